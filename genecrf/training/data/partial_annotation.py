"""Detects a partial annotation, and removes the intergenic labels of the loci that it omits."""

import logging
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from statistics import fmean
from typing import NamedTuple

from genecrf.crf.constants import INTERGENIC, make_label_mask
from genecrf.genes import STRANDS, Gene
from genecrf.genome import Genome, Region
from genecrf.models.model import Model
from genecrf.training.config import PartialAnnotationConfig
from genecrf.training.data.splits import DatasetSplit
from genecrf.training.validation import predict_split

log = logging.getLogger(__name__)


class _SpanIndex:
    """Answers overlap queries on a set of regions."""

    def __init__(self, regions: Iterable[Region]) -> None:
        self._regions = sorted(regions)
        self._max_ends = list(accumulate(((name, end) for name, _, end in self._regions), max))

    def has_overlap(self, name: str, start: int, end: int) -> bool:
        index = bisect_left(self._regions, (name, end))
        return index > 0 and self._max_ends[index - 1] > (name, start)


class _Locus(NamedTuple):
    """The exons of a predicted gene that the annotation does not account for."""

    region: Region
    posteriors: list[float]


def exclude_unannotated_loci(
    splits: Sequence[DatasetSplit], model: Model, config: PartialAnnotationConfig, threads: int
) -> list[DatasetSplit]:
    """Return `splits` of one genome with no intergenic labels around the unannotated genes that `model` finds.

    The labels are modified in place. If the annotation is nearly complete, nothing changes: its unannotated
    predictions are mostly false positives, which are the most useful negative examples.
    """
    model = replace(model, genetic_code=splits[0].grammar.code.table, min_confidence=0.0)
    largest = max(splits, key=lambda split: split.base_count)
    missing_fraction = _estimate_missing_fraction(largest, model, config, threads)
    if missing_fraction <= config.max_missing_fraction:
        return list(splits)
    splits = [_limit_regions(split, config.max_base_count) for split in splits]
    loci = [
        locus.region
        for split in splits
        for locus in _find_unannotated_loci(split, predict_split(model, split, threads))
        if _update_posterior(fmean(locus.posteriors), missing_fraction) >= config.min_gene_posterior
    ]
    genes = [gene for split in splits for gene in split.genes]
    for name, start, end in _extend_to_midpoints(loci, genes, largest.genome):
        for strand in STRANDS:
            label_mask = largest.encoded.get_label_mask(name, strand)[start:end]
            label_mask[label_mask == make_label_mask(INTERGENIC)] = 0
    log.info(
        "%s: the annotation lacks about %.0f%% of the genes. %s predicted loci get no labels.",
        largest.genome.source,
        100 * missing_fraction,
        f"{len(loci):,}",
    )
    return [replace(split, is_partial=True) for split in splits]


def _estimate_missing_fraction(
    split: DatasetSplit, model: Model, config: PartialAnnotationConfig, threads: int
) -> float:
    """Return the unannotated fraction of the high-confidence exons in a sample of `split`."""
    gene_based_size = split.base_count * config.sample_gene_count / max(len(split.genes), 1)
    sample = split.sample_regions(min(gene_based_size, config.max_sample_base_count))
    genes = predict_split(model, sample, threads)
    all_posteriors = [posterior for gene in genes for posterior in gene.transcripts[0].exon_probabilities]
    missing = [posterior for locus in _find_unannotated_loci(sample, genes) for posterior in locus.posteriors]
    missing_count, total_count = (
        sum(posterior >= config.min_exon_posterior for posterior in posteriors)
        for posteriors in (missing, all_posteriors)
    )
    return missing_count / max(total_count, 1)


def _update_posterior(posterior: float, missing_fraction: float) -> float:
    """Return the probability that a locus is a gene, given its `posterior` and that it is not annotated."""
    return posterior * missing_fraction / (posterior * missing_fraction + 1 - posterior)


def _limit_regions(split: DatasetSplit, max_base_count: int) -> DatasetSplit:
    """Bound the DNA to predict, preferring the regions that contain annotated genes."""
    if split.base_count <= max_base_count:
        return split
    genes = _SpanIndex(Region(gene.sequence, gene.start, gene.end) for gene in split.genes)
    regions = [region for region in split.regions if genes.has_overlap(*region)]
    return replace(split, regions=regions).sample_regions(max_base_count)


def _find_unannotated_loci(split: DatasetSplit, predictions: Iterable[Gene]) -> Iterator[_Locus]:
    """Yield the predicted exons that are labelled intergenic and are not antisense to an annotated exon."""
    annotated_exons = _SpanIndex(
        Region(gene.sequence, *exon)
        for gene in split.genes
        for transcript in gene.transcripts
        for exon in transcript.exons
    )
    for gene in predictions:
        transcript, label_mask = gene.transcripts[0], split.encoded.get_label_mask(gene.sequence, gene.strand)
        exons = {
            exon: posterior
            for exon, posterior in zip(transcript.exons, transcript.exon_probabilities, strict=True)
            if (label_mask[slice(*exon)] == make_label_mask(INTERGENIC)).all()
            and not annotated_exons.has_overlap(gene.sequence, *exon)
        }
        if exons:
            yield _Locus(Region(gene.sequence, min(exons)[0], max(exons)[1]), list(exons.values()))


def _extend_to_midpoints(loci: Sequence[Region], genes: Iterable[Gene], genome: Genome) -> Iterator[Region]:
    """Extend each locus halfway to its neighbours, so that the labels keep the genome's ratio of genes to spacers."""
    neighbours = [*loci, *(Region(gene.sequence, gene.start, gene.end) for gene in genes)]
    starts = sorted((name, start) for name, start, _ in neighbours)
    ends = sorted((name, end) for name, _, end in neighbours)
    for name, start, end in loci:
        index = bisect_left(ends, (name, start + 1))
        has_previous = index > 0 and ends[index - 1][0] == name
        extended_start = (ends[index - 1][1] + start) // 2 if has_previous else 0
        index = bisect_left(starts, (name, end))
        has_next = index < len(starts) and starts[index][0] == name
        extended_end = (end + starts[index][1]) // 2 if has_next else genome.lengths[name]
        yield Region(name, extended_start, extended_end)
