"""Builds an evidence directory from a protein search or from tables of hits."""

import tempfile
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from os import PathLike
from pathlib import Path

import numpy as np

from genecrf.errors import InputError
from genecrf.evidence.aligners import Aligner
from genecrf.evidence.alignments import find_group_starts
from genecrf.evidence.chaining import build_chains
from genecrf.evidence.hit_filters import apply_identity_cap, remove_duplicate_hits
from genecrf.evidence.protein_tables import write_alignment_tables, write_hit_tables
from genecrf.evidence.schema import PARTITION_SIZE, compute_sequence_offsets
from genecrf.evidence.search import Search, search_hits
from genecrf.evidence.store import DirectoryWriter, write_directory
from genecrf.formats.evidence.blast_tabular import HIT, ProteinIndices, read_hits, tee_hits
from genecrf.formats.genomes import GenomeLike, as_genome
from genecrf.genome import Genome
from genecrf.util.atomic_files import FilePath, open_text_output
from genecrf.util.external_sort import concatenate_rows, sort_by_start
from genecrf.util.progress import create_progress_bar


def blastx_features(
    genome: GenomeLike,
    output: FilePath,
    source: Search | FilePath | Sequence[FilePath],
    *,
    max_identity: float | None = None,
    columns: str | None = None,
    write_hits: FilePath | None = None,
) -> int:
    """Build an evidence directory from protein hits, and return the number of distinct hits.

    Args:
        genome: A `Genome`, or the path of a genome file.
        output: The evidence directory to write.
        source: A `Search` to run, or the paths of BLAST tabular files to read.
        max_identity: Drop a protein's hits at each locus where one has at least this percent identity.
        columns: The column keywords of tables without a header, as given to BLAST's `-outfmt`.
        write_hits: Also write the retained hits to this path, as a table.
    """
    if write_hits and Path(write_hits).resolve().is_relative_to(Path(output).resolve()):
        raise InputError(f"{write_hits} is inside the evidence directory {output}. Choose a path outside it.")
    if max_identity is not None and not 0 < max_identity <= 100:
        raise InputError(f"max_identity must be a percentage above 0, not {max_identity}.")
    genome = as_genome(genome)
    proteins: ProteinIndices = {}
    provenance: dict[str, object] = {"command": "blastx-features", "max_identity": max_identity}
    with ExitStack() as stack:
        if isinstance(source, Search):
            temporary_directory = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="genecrf-")))
            aligner = Aligner(source, temporary_directory.absolute())
            provenance |= {"database": str(source.database), "tool": aligner.read_version()}
            provenance |= {name: getattr(source, name) for name in ("shard", "max_hits", "exhaustive")}
            search, hits = (source, aligner), search_hits(genome, source, aligner, max_identity, proteins)
        else:
            paths = [source] if isinstance(source, str | PathLike) else source
            provenance |= {"hits": list(map(str, paths))}
            search = None
            hits = apply_identity_cap(_read_tables(paths, genome, columns, proteins), max_identity)
        writer = stack.enter_context(write_directory(output, genome, provenance))
        batches: Iterable[np.ndarray] = stack.enter_context(closing(hits))
        if write_hits:
            batches = tee_hits(batches, stack.enter_context(open_text_output(write_hits)), genome, proteins)
        return write_hit_tables(_align_hits(batches, proteins, genome, writer, search), genome, writer)


def _align_hits(
    batches: Iterable[np.ndarray],
    proteins: ProteinIndices,
    genome: Genome,
    writer: DirectoryWriter,
    search: tuple[Search, Aligner] | None,
) -> Iterator[np.ndarray]:
    """Write the alignments of the hits in `batches`, and yield the distinct hits on the strand axis."""
    chains = []
    for hits in map(remove_duplicate_hits, _group_by_sequence(batches, genome)):
        chains.append(build_chains(hits))
        yield hits
    names = [name.decode(errors="replace") for name in proteins]
    new_hits = write_alignment_tables(chains, names, genome, writer, search)
    # The `blastx` scorer reads only hits, and would take an exon that was not searched for one without a homolog.
    if search and not search[0].exhaustive:
        yield new_hits


def _read_tables(
    paths: Sequence[FilePath], genome: Genome, columns: str | None, proteins: ProteinIndices
) -> Generator[np.ndarray]:
    with create_progress_bar("Reading", unit=" hits", unit_scale=True) as bar:
        for path in paths:
            for hits in read_hits(path, genome, columns, proteins):
                bar.update(len(hits))
                yield hits


def _group_by_sequence(batches: Iterable[np.ndarray], genome: Genome) -> Iterator[np.ndarray]:
    """Move hits to the strand axis of the store, and yield batches of complete sequences on one strand."""
    lengths = np.array(list(genome.lengths.values()))
    offsets = compute_sequence_offsets(genome.lengths.values())

    def orient_hits(hits: np.ndarray) -> np.ndarray:
        hits, indices = hits.copy(), hits["sequence_index"]
        spans = np.array([hits["start"], hits["end"]])
        mirrored = PARTITION_SIZE + lengths[indices] - spans[::-1]
        hits["start"], hits["end"] = offsets[indices] + np.where(hits["is_minus"], mirrored, spans)
        return hits

    pending: list[np.ndarray] = []
    for batch in sort_by_start(map(orient_hits, batches), HIT):
        for hits in np.split(batch, find_group_starts(batch["is_minus"]))[1:]:
            if pending and pending[-1]["is_minus"][-1] != hits["is_minus"][0]:
                yield concatenate_rows(pending, HIT)
                pending = []
            if split := hits["sequence_index"].searchsorted(hits["sequence_index"][-1]):
                yield concatenate_rows([*pending, hits[:split]], HIT)
                pending = []
            pending.append(hits[split:])
    if pending:
        yield concatenate_rows(pending, HIT)
