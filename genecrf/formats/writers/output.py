"""Writes genes, proteins and coding sequences together, atomically."""

import logging
import pkgutil
from codecs import getwriter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO, TextIO, cast

from genecrf import __version__
from genecrf.errors import InputError, format_name_list
from genecrf.formats.destination import Destination, as_destination, get_compression
from genecrf.formats.genomes import GenomeLike, as_genome
from genecrf.formats.genomes.fasta import write_fasta
from genecrf.formats.writers.context import Context, Entry
from genecrf.formats.writers.entries import check_sequence_names, generate_entries
from genecrf.genes import Feature, Gene
from genecrf.genome import Region
from genecrf.util.atomic_files import FilePath, is_standard_output, open_text_output, write_atomically

log = logging.getLogger(__name__)

_FORMATTERS = {  # imported on use
    "gff3": "gff:format_gff3",
    "gtf": "gff:format_gtf",
    "bed": "bed:format_bed",
    "genbank": "insdc:format_genbank",
    "embl": "insdc:format_embl",
    "tbl": "insdc:format_feature_table",
}
_MAX_TBI_POSITION = 1 << 29


def write_genes(
    genes: Iterable[Gene | Feature],
    destination: Destination | FilePath,
    genome: GenomeLike | None = None,
    *,
    kept: Sequence[Gene | Feature] = (),
    region: Region | None = None,
    header_comments: Iterable[str] = (),
    lengths: Mapping[str, int] | None = None,
    is_sorted: bool = False,
) -> int:
    """Write genes in any output format. Each transcript is translated with its own genetic code.

    Args:
        genes: Genes and other features. A list can have any order. An iterator is consumed one sequence at a
            time, so it must follow the genome's order of sequences.
        destination: The output path, or a Destination with options.
        genome: A Genome or its path. Proteins, coding sequences, GenBank and EMBL need it.
        kept: More features, to be written unchanged. The IDs and locus tags of `genes` avoid theirs.
        region: The span that a GenBank or EMBL record is limited to.
        header_comments: Header lines, each written after `genecrf VERSION`.
        lengths: The lengths of the sequences, if there is no `genome`.
        is_sorted: Each sequence's `genes` are in the order of their starts, UTRs included, so each can be written
            as it arrives.

    Returns:
        The number of coding genes written.

    Raises:
        InputError: If `genome` is needed but missing, or the format cannot represent a sequence name.
    """
    destination = as_destination(destination)
    genome = None if genome is None else as_genome(genome)
    output_format = destination.output_format
    if genome is None and (destination.proteins or destination.cds or output_format in ("genbank", "embl")):
        raise InputError("Proteins, coding sequences, GenBank and EMBL need the sequence. Give --genome.")
    comments = [_format_comment(comment) for comment in list(header_comments) or [""]]
    lengths = lengths or (genome.lengths if genome else {})
    context = Context(destination, genome, comments, lengths, region, is_sorted)
    if not isinstance(genes, Sequence):  # before a long prediction
        check_sequence_names([region.name] if region else context.lengths, output_format)
    gene_count = max_end = 0

    def write_sequences(proteins: TextIO | None, cds: TextIO | None) -> Iterator[Entry]:
        nonlocal gene_count, max_end
        for entry in generate_entries(genes, kept, context):
            max_end = max(max_end, entry.span[1])
            if isinstance(entry.item, Gene):
                gene_count += 1
                for transcript in entry.item.transcripts if proteins or cds else ():
                    assert genome
                    if proteins:
                        write_fasta(proteins, transcript.id, transcript.translate(genome))
                    if cds:
                        write_fasta(cds, transcript.id, transcript.extract_cds(genome))
            yield entry

    format_entries = pkgutil.resolve_name(f"genecrf.formats.writers.{_FORMATTERS[output_format]}")
    # A full disk may show only when a stream is closed, so all are closed before any file is renamed.
    with ExitStack() as renames:
        paths = [destination.path or "-", destination.proteins, destination.cds]
        temporary_paths = [
            renames.enter_context(write_atomically(path)) if path and not is_standard_output(path) else None
            for path in paths
        ]
        with ExitStack() as streams:
            output, proteins, cds = (
                streams.enter_context(_open_output(path, temporary_path)) if path else None
                for path, temporary_path in zip(paths, temporary_paths, strict=True)
            )
            assert output
            for text in format_entries(write_sequences(proteins, cds), context):
                output.write(text)
        if destination.index_paths and temporary_paths[0] and temporary_paths[0].is_file():
            is_csi = max(max_end, *context.lengths.values(), 0) > _MAX_TBI_POSITION
            with write_atomically(destination.index_paths[is_csi]) as index_path:
                _build_index(temporary_paths[0], index_path, output_format, is_csi)
                # An older index must never be next to the new file.
                for stale_path in destination.index_paths:
                    Path(stale_path).unlink(missing_ok=True)
                renames.close()
    if omissions := [f"{name} ({count})" for name, count in context.omitted_counts.most_common() if count]:
        log.warning("The %s format cannot hold: %s.", output_format, format_name_list(omissions, 10))
    return gene_count


def _format_comment(comment: str) -> str:
    comment = " ".join(comment.split()).encode(errors="replace").decode()
    return comment if comment.startswith("genecrf ") else f"genecrf {__version__} {comment}".strip()


@contextmanager
def _open_output(path: FilePath, temporary_path: Path | None) -> Iterator[TextIO]:
    compression = get_compression(path)
    if temporary_path is None:
        with open_text_output(None) as stream:
            yield stream
    elif compression == "bgzip":
        from Bio.bgzf import BgzfWriter

        with open(temporary_path, "wb") as file:
            writer = BgzfWriter(fileobj=file)
            yield cast(TextIO, getwriter("utf-8")(cast(BinaryIO, writer)))
            writer.close()
    elif compression:
        from xopen import xopen

        with xopen(temporary_path, "wt", threads=0, format=compression, newline="\n") as stream:
            yield stream
    else:
        with open(temporary_path, "w", encoding="utf-8", newline="\n") as stream:
            yield stream


def _build_index(path: Path, index_path: Path, output_format: str, is_csi: bool) -> None:
    import pysam

    pysam.tabix_index(
        str(path),
        force=True,
        preset="bed" if output_format == "bed" else "gff",
        index=str(index_path),
        csi=is_csi,
        keep_original=True,
    )
