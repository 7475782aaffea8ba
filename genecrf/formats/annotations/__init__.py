"""Reading GFF3, GTF, GFF2, BED12, GenBank, EMBL and feature tables. The format is detected from the content."""

import gc
import io
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from genecrf.errors import InputError
from genecrf.formats.annotation_builder import Annotation
from genecrf.formats.annotations.bed import is_bed, read_bed, read_bed_intervals
from genecrf.formats.annotations.gff import read_gff
from genecrf.formats.annotations.insdc import add_record, read_feature_table
from genecrf.formats.annotations.reconciliation import correct_reading_frames, map_to_genome
from genecrf.formats.genomes import GenomeLike, as_genome, is_insdc, read_sequences
from genecrf.formats.genomes.insdc import read_records
from genecrf.formats.streams import decode_text, get_display_name, open_binary, open_text
from genecrf.genes import Feature, Gene, Span, Transcript
from genecrf.genome import Genome
from genecrf.util.atomic_files import FilePath


def read_annotation(
    path: FilePath, genome: GenomeLike | None = None, *, allow_empty: bool = False
) -> list[Gene]:
    """Read the coding genes of an annotation, sorted by sequence and start.

    Args:
        path: The annotation, plain or compressed, or `-` for standard input.
        genome: A Genome or its path. It determines the sequence names and bounds.
        allow_empty: Accept a file that has only a header, such as a prediction of no genes.

    Raises:
        InputError: If the file is malformed, has no genes, or does not match `genome`.
    """
    return load_annotation(path, genome, allow_empty=allow_empty)[0].genes


def read_features(path: FilePath, genome: GenomeLike | None = None) -> list[Gene | Feature]:
    """Read everything in the annotation `path`: the coding genes, and then the other features.

    `genome` is as for `read_annotation`. `write_genes` takes the result.
    """
    annotation, _ = load_annotation(path, genome, keeps_features=True, allow_empty=True)
    return [*annotation.genes, *annotation.features]


def read_annotated_genome(
    genome: GenomeLike, annotation_path: FilePath | None = None
) -> tuple[Genome, list[Gene], dict[str, list[Span]]]:
    """Return `genome`, the genes of `annotation_path`, and the spans of the coding loci that were skipped.

    Without `annotation_path`, `genome` is a GenBank or EMBL file that has the genes too.
    """
    if annotation_path is not None and annotation_path != genome:
        genome = as_genome(genome)
        annotation, _ = load_annotation(annotation_path, genome)
    elif isinstance(genome, Genome):
        raise InputError(f"{genome.source} was read without genes. Give an annotation too.")
    else:
        annotation = Annotation(get_display_name(genome))
        with open_binary(genome) as stream:
            genome = read_sequences(stream, annotation.source, partial(add_record, annotation))
        if not annotation.aliases:
            raise InputError(f"{annotation.source} is FASTA, which has no genes. Give an annotation too.")
        _complete_annotation(annotation, genome)
    skipped_spans = {
        name: [(start, min(end, length)) for start, end in spans if start < length]
        for name, spans in annotation.get_skipped_spans().items()
        if (length := genome.lengths.get(name))
    }
    return genome, annotation.genes, skipped_spans


def read_intervals(path: FilePath) -> dict[str, list[Span]]:
    """Return the sorted spans of the BED file `path`, by sequence."""
    with open_text(path) as lines:
        return read_bed_intervals(lines, get_display_name(path))


def load_annotation(
    path: FilePath,
    genome: GenomeLike | None = None,
    *,
    keeps_features: bool = False,
    reads_sequences: bool = False,
    allow_empty: bool = False,
    genetic_code: int | None = None,
) -> tuple[Annotation, Genome | None]:
    """Return the contents of `path`, reconciled with `genome`, and the genome.

    With `reads_sequences`, GenBank and EMBL records replace a missing `genome`. `genetic_code` overrides
    the codes that the file states. See `Annotation` for `keeps_features`, `read_annotation` for `allow_empty`.
    """
    annotation = Annotation(get_display_name(path), keeps_features=keeps_features)
    genome = None if genome is None else as_genome(genome)
    with disable_gc():
        with open_binary(path) as stream:
            is_blank = not stream.peek().strip()
            genome = _read_stream(stream, annotation, reads_sequences and genome is None) or genome
        has_only_header = not (is_blank or annotation.has_rows)
        if not (allow_empty and has_only_header):
            _complete_annotation(annotation, genome, genetic_code)
    return annotation, genome


def _read_stream(stream: io.BufferedReader, annotation: Annotation, reads_sequences: bool) -> Genome | None:
    head = stream.peek()
    lines = decode_text(stream, annotation.source)
    if is_insdc(head):
        blocks = read_records(lines, annotation.source, partial(add_record, annotation))
        if reads_sequences and (genome := Genome(blocks, annotation.source)).lengths:
            return genome
        deque(blocks, maxlen=0)
    elif head.lstrip().startswith(b">Feature"):
        read_feature_table(lines, annotation)
    elif head.lstrip().startswith(b">"):
        raise InputError(f"{annotation.source} is FASTA, which has no genes. Give an annotation here.")
    elif is_bed(head):
        read_bed(lines, annotation)
    else:
        read_gff(lines, annotation)
    return None


def _complete_annotation(
    annotation: Annotation, genome: Genome | None, genetic_code: int | None = None
) -> None:
    # Exons of plain transcripts are an assembly, which is not an annotation.
    types = (member.type for feature in annotation.features for member in feature.iter_tree())
    is_noncoding = not annotation.genes and any(
        name != "mRNA" and name.endswith(("RNA", "pseudogene")) for name in types
    )
    if genome and (annotation.genes or is_noncoding):
        map_to_genome(annotation, genome)
    if not (annotation.genes or is_noncoding):
        cause = "it has no CDS rows, and exons alone do not show what is coding"
        if annotation.skipped:
            cause = f"it has only {annotation.skipped[-1].reason} ({annotation.skipped[-1].name})"
        elif annotation.notices:
            message, names = next(iter(annotation.notices.items()))
            cause = f"it has no CDS rows; {message} ({names[0]})"
        elif not annotation.has_rows:
            cause = "it has no CDS"
        raise InputError(f"{annotation.source} has no genes: {cause}.")
    default_codes = (genome.genetic_codes if genome else {}) | annotation.genetic_codes

    def set_genetic_code(transcript: Transcript) -> Transcript:
        is_stated = "transl_table" in transcript.cds_attributes or transcript.genetic_code != 1
        table = genetic_code or (
            transcript.genetic_code if is_stated else default_codes.get(transcript.sequence, 1)
        )
        return transcript if table == transcript.genetic_code else replace(transcript, genetic_code=table)

    if genetic_code or set(default_codes.values()) - {1}:
        annotation.map_transcripts(set_genetic_code)
    if genome:
        correct_reading_frames(annotation, genome)
    annotation.sort_genes()
    annotation.log_warnings()


@contextmanager
def disable_gc() -> Iterator[None]:
    """Pause the garbage collector. An annotation is millions of objects without cycles, so it only costs time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
