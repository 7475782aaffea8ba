"""The steps between decoding and output. Each is a generator over genes in the order of their sequences."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from genecrf.genes import Gene
from genecrf.genome import Genome
from genecrf.models.model import Model
from genecrf.prediction.summary import PredictionSummary

if TYPE_CHECKING:
    from genecrf.evidence.reading import Evidence


class PostprocessOptions(NamedTuple):
    model: Model  # bound to the evidence
    isoforms: int
    min_probability: float
    drop_transposons: bool
    kept_ids: frozenset[str]  # of the genes from `keep`, which no step may drop


def postprocess_genes(
    genes: Iterator[Gene],
    genome: Genome,
    evidence: Evidence | None,
    options: PostprocessOptions,
    summary: PredictionSummary,
) -> Iterator[Gene]:
    """Apply the steps that `evidence` and `options` enable to `genes` of `genome`, and count them in `summary`."""
    if evidence and ("transcripts" in evidence.kinds or evidence.has_rna_coverage()):
        genes = _apply_rna(genes, evidence, options, summary)
    if evidence and "protein_alignments" in evidence.kinds:
        genes = _apply_homology(genes, evidence, options, summary)
    return genes


def _apply_rna(
    genes: Iterator[Gene], evidence: Evidence, options: PostprocessOptions, summary: PredictionSummary
) -> Iterator[Gene]:
    from genecrf.postprocessing.isoforms import add_transcript_isoforms
    from genecrf.postprocessing.utrs import add_utrs

    # An isoform that only the evidence proposes has no probability, so min_probability excludes it.
    if options.isoforms > 1 and not options.min_probability:
        genes = add_transcript_isoforms(
            genes, evidence, options.model.scorers, options.isoforms, options.kept_ids
        )
    for gene in add_utrs(genes, evidence, options.kept_ids):
        summary.counts["with UTRs"] += any(transcript.utrs for transcript in gene.transcripts)
        yield gene


def _apply_homology(
    genes: Iterator[Gene], evidence: Evidence, options: PostprocessOptions, summary: PredictionSummary
) -> Iterator[Gene]:
    from genecrf.postprocessing.homology import annotate_homologs, is_transposon

    for gene in annotate_homologs(genes, evidence):
        if gene.id not in options.kept_ids:
            if options.drop_transposons and is_transposon(gene):
                summary.dropped["encoding transposon proteins"] += 1
                continue
            summary.counts["with a product name"] += gene.primary_transcript.product is not None
            summary.counts["flagged as transposons"] += is_transposon(gene)
        yield gene
