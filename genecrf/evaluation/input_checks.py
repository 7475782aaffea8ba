"""Loads the annotations to compare, and detects mismatches that would make a score misleading."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from os import PathLike

from genecrf.errors import format_name_list
from genecrf.formats.annotations import read_annotation
from genecrf.formats.genomes import GenomeLike, as_genome
from genecrf.formats.sequence_names import resolve_names
from genecrf.formats.streams import get_display_name
from genecrf.genes import Gene, Transcript
from genecrf.genome import Genome
from genecrf.util.atomic_files import FilePath
from genecrf.validation import CANONICAL_SPLICE_MOTIFS, get_splice_motif

log = logging.getLogger(__name__)

AnnotationLike = FilePath | Iterable[Gene]
_MAX_CHECKED_GENE_COUNT = 500


def load_annotations(
    reference: AnnotationLike, predictions: Sequence[AnnotationLike], genome: GenomeLike | None
) -> list[list[Gene]]:
    """Return the genes of `reference`, then those of each of `predictions`.

    With `genome`, each file is checked against it. Without, the sequence names of a prediction are resolved
    against those of the reference, unless both are in memory already.
    """
    genome = None if genome is None else as_genome(genome)
    reference_name = _get_name(reference)
    annotations = [_load_genes(reference, genome, allow_empty=False)]
    for source in predictions:
        name, genes = _get_name(source), _load_genes(source, genome, allow_empty=True)
        if name and not genes:
            log.warning("%s contains no genes, so it scores zero.", name)
        elif genome is None and (name or reference_name) and genes:
            genes = _resolve_sequences(
                genes, annotations[0], name or "the prediction", reference_name or "the reference"
            )
        annotations.append(genes)
    return annotations


def _get_name(source: AnnotationLike) -> str | None:
    return get_display_name(source) if isinstance(source, str | PathLike) else None


def _load_genes(source: AnnotationLike, genome: Genome | None, allow_empty: bool) -> list[Gene]:
    if not isinstance(source, str | PathLike):
        return list(source)
    genes = read_annotation(source, genome, allow_empty=allow_empty)
    if genome is not None:
        sample = genes[:: len(genes) // _MAX_CHECKED_GENE_COUNT + 1]
        results = [is_valid for gene in sample for is_valid in _check_signals(gene.transcripts[0], genome)]
        if sum(results) < len(results) / 2:
            log.warning(
                "%s does not match %s: %d of %d sampled start codons and introns lack their motif. "
                "It may be from another version of the assembly.",
                *(get_display_name(source), genome.source, results.count(False), len(results)),
            )
    return genes


def _check_signals(transcript: Transcript, genome: Genome) -> Iterator[bool]:
    """Yield whether each signal that is independent of the genetic code has its motif."""
    if transcript.has_start:
        yield genome.extract_cds(transcript)[:3].upper() == b"ATG"
    for intron in transcript.introns:
        yield (
            get_splice_motif(genome, transcript.sequence, intron, transcript.strand)
            in CANONICAL_SPLICE_MOTIFS
        )


def _resolve_sequences(
    genes: list[Gene], reference: list[Gene], name: str, reference_name: str
) -> list[Gene]:
    """Return `genes` with the sequence names of `reference`, and warn of sequences that only one side has."""
    predicted_names, reference_names = (
        dict.fromkeys(g.sequence for g in side) for side in (genes, reference)
    )
    resolved = resolve_names(predicted_names, reference_names, name, reference_name)
    if unmatched := [gene.sequence for gene in genes if gene.sequence not in resolved]:
        log.warning(
            "%s: genes on sequences where the reference has none count as wrong (%d): %s.",
            *(name, len(unmatched), format_name_list(dict.fromkeys(unmatched))),
        )
    matched_names = set(resolved.values())
    unmatched = [gene.sequence for gene in reference if gene.sequence not in matched_names]
    if len(unmatched) > len(reference) / 10:
        log.warning(
            "%s: reference genes on sequences where it has none count as missed (%d): %s.",
            *(name, len(unmatched), format_name_list(dict.fromkeys(unmatched))),
        )
    return [_rename_sequence(gene, resolved.get(gene.sequence, gene.sequence)) for gene in genes]


def _rename_sequence(gene: Gene, sequence: str) -> Gene:
    if gene.sequence == sequence:
        return gene
    return replace(
        gene, transcripts=tuple(replace(isoform, sequence=sequence) for isoform in gene.transcripts)
    )
