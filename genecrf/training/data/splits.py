"""Labels a dataset, and divides it between genes into training and validation regions."""

import logging
import zlib
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise

from genecrf.crf.grammar import Grammar
from genecrf.errors import InputError
from genecrf.evidence.reading import Evidence
from genecrf.genes import STRANDS, Gene, Span, Strand, StrandChoice, get_strands
from genecrf.genome import Genome, Region, count_bases
from genecrf.training.config import DEFAULT_CONFIG, MIN_GENE_COUNT, SplitConfig
from genecrf.training.data.dataset import Dataset
from genecrf.training.data.encoded_genome import EncodedGenome
from genecrf.training.data.labels import IsoformSelection, allow_other_isoforms, select_isoforms
from genecrf.validation import Violation

log = logging.getLogger(__name__)


@dataclass
class DatasetSplit:
    """Regions of an encoded genome, with the reference genes that lie in them."""

    encoded: EncodedGenome
    regions: list[Region]
    genes: list[Gene]
    evidence: Evidence | None = None
    strand: StrandChoice = "both"
    is_partial: bool = False  # whether a prediction at a locus without labels may be a true gene

    @property
    def genome(self) -> Genome:
        return self.encoded.genome

    @property
    def grammar(self) -> Grammar:
        return self.encoded.grammar

    @property
    def base_count(self) -> int:
        return count_bases(self.regions)

    def sample_regions(self, base_count: float) -> DatasetSplit:
        """Return a deterministic subset of the regions, with about `base_count` bases."""
        region_count = max(round(min(base_count / self.base_count, 1) * len(self.regions)), 1)
        regions = sorted(sorted(self.regions, key=_hash_region)[:region_count])
        genes = chain.from_iterable(_group_genes(regions, self.genes).values())
        return replace(self, regions=regions, genes=list(genes))


def split_dataset(
    dataset: Dataset, grammar: Grammar, config: SplitConfig = DEFAULT_CONFIG.split
) -> tuple[DatasetSplit, DatasetSplit]:
    """Return the training and validation splits of `dataset`. They do not depend on a seed."""
    complete = build_labels(dataset, grammar, config)
    if dataset.held_out:
        return complete, build_labels(dataset.held_out, grammar, config)
    genes_by_region = _group_genes(complete.regions, dataset.genes)
    fraction = min(config.validation_fraction, config.max_validation_base_count / complete.base_count)
    target_gene_count = min(fraction * len(dataset.genes), config.max_validation_gene_count)
    training, validation = (replace(complete, regions=[], genes=[]) for _ in range(2))
    for region in sorted(complete.regions, key=_hash_region):
        genes = genes_by_region[region]
        is_validation = len(validation.genes) < target_gene_count and len(genes) < len(dataset.genes) / 2
        split = validation if is_validation else training
        split.regions.append(region)
        split.genes += genes
    if not validation.genes:
        raise InputError(
            f"The {len(dataset.genes)} genes of {dataset.genome.source} lie in one segment, so none can be "
            "held out. Provide more genes, or --held-out."
        )
    return training, validation


def build_labels(
    dataset: Dataset, grammar: Grammar, config: SplitConfig = DEFAULT_CONFIG.split
) -> DatasetSplit:
    """Return all of `dataset` as one split, labelled with the transcripts that `grammar` can express."""
    genome = dataset.genome
    selection = select_isoforms(dataset.genes, genome, grammar)
    _check_selection(selection, genome.source)
    unknown_spans: dict[tuple[str, Strand], list[Span]] = defaultdict(list)
    for name, length in genome.lengths.items():
        for strand in STRANDS:
            is_annotated = strand in get_strands(dataset.strand)
            unknown_spans[name, strand] += dataset.unknown.get(name, ()) if is_annotated else [(0, length)]
    for gene in [*selection.invalid, *selection.overlapping]:
        unknown_spans[gene.sequence, gene.strand].append((gene.start, gene.end))
    encoded = EncodedGenome(
        genome, grammar, [gene.transcripts[0] for gene in selection.usable], unknown_spans
    )
    for gene in selection.usable:
        allow_other_isoforms(encoded.get_strand(gene.sequence, gene.strand)[1], gene)
    regions = segment_genome(genome, dataset.genes, config)
    return DatasetSplit(encoded, regions, list(dataset.genes), dataset.evidence, dataset.strand)


def _check_selection(selection: IsoformSelection, source: str) -> None:
    """Log the counts of used and skipped genes. Raise InputError if too few are usable."""
    counts = Counter({violation.value: count for violation, count in selection.violation_counts.items()})
    counts += Counter({"an overlap on the same strand": len(selection.overlapping)})
    reasons = "; ".join(f"{count:,} with {reason}" for reason, count in counts.most_common())
    usable_count = len(selection.usable)
    if len(selection.invalid) - selection.violation_counts[Violation.PARTIAL] > usable_count:
        raise InputError(
            f"Most genes do not match the start codons, stop codons and splice sites of {source} ({reasons}). "
            "Check that the annotation belongs to this assembly, and check --genetic-code."
        )
    if usable_count < MIN_GENE_COUNT:
        raise InputError(f"{source} has {usable_count} usable genes. Training requires {MIN_GENE_COUNT}.")
    details = reasons and f" ({reasons})"
    log.info("%s: %s genes used, %s skipped%s", source, f"{usable_count:,}", f"{counts.total():,}", details)


def segment_genome(
    genome: Genome, genes: Iterable[Gene], config: SplitConfig = DEFAULT_CONFIG.split
) -> list[Region]:
    """Divide the sequences of `genome` into regions whose boundaries lie outside `genes`."""
    size = min(config.segment_length, sum(genome.lengths.values()) // config.min_segment_count)
    size = max(size, config.min_segment_length)
    spans_by_name = defaultdict(list)
    for gene in genes:
        spans_by_name[gene.sequence].append((gene.start, gene.end))
    regions = []
    for name, length in genome.lengths.items():
        boundaries, max_end = [0], 0
        for start, end in [*sorted(spans_by_name[name]), (length, length)]:
            # A boundary keeps a margin from the genes on either side, or bisects a narrow gap.
            margin = min((start - max_end) // 2, size // 10)
            limit = min(start - margin, length - size // 2)
            while margin > 0 and (boundary := max(boundaries[-1] + size, max_end + margin)) <= limit:
                boundaries.append(boundary)
            max_end = max(max_end, end)
        regions += [Region(name, start, end) for start, end in pairwise([*boundaries, length]) if end > start]
    return regions


def _hash_region(region: Region) -> int:
    return zlib.crc32(repr(tuple(region)).encode())


def _group_genes(regions: Sequence[Region], genes: Iterable[Gene]) -> dict[Region, list[Gene]]:
    """Map each of `regions` to the `genes` that start in it."""
    ordered = sorted(genes, key=lambda gene: (gene.sequence, gene.start))
    keys = [(gene.sequence, gene.start) for gene in ordered]
    return {
        region: ordered[
            bisect_left(keys, (region.name, region.start)) : bisect_left(keys, (region.name, region.end))
        ]
        for region in regions
    }
