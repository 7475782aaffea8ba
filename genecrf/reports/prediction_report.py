"""The page that `predict --report` writes, for assessing a run without a reference."""

import heapq
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from genecrf.evaluation.summary import HIGH_PROBABILITY, summarise
from genecrf.genes import Gene, Transcript
from genecrf.reports.distributions import build_distributions, has_low_probability
from genecrf.reports.rendering import write_page
from genecrf.reports.support import count_support
from genecrf.util.atomic_files import FilePath

_MAX_SEQUENCE_COUNT = 24
_MAX_WINDOW_COUNT = 150
_MIN_GENES_PER_WINDOW = 4  # on average; with fewer, the bars would show only sampling noise
_MIN_LENGTHS = {
    "under 1 kb": 0,
    "1–10 kb": 10**3,
    "10–100 kb": 10**4,
    "100 kb–1 Mb": 10**5,
    "1 Mb or more": 10**6,
}


class GeneDensity(NamedTuple):
    name: str
    start: int
    length: int
    gene_counts: list[int]  # by window
    high_probability_counts: list[int]


class SizeClass(NamedTuple):
    label: str
    sequence_count: int
    base_count: int
    gene_count: int
    partial_count: int


def write_prediction_report(
    path: FilePath,
    genes: Sequence[Gene],
    sequence_lengths: Mapping[str, int],
    metadata: Mapping[str, str],
    region_starts: Mapping[str, int] | None = None,
    recovered_proteins: tuple[int, int, int] | None = None,
) -> None:
    """Write the report on `genes` to `path`. `metadata` is listed verbatim.

    For a sequence of which only a region was decoded, `sequence_lengths` has the region's length and
    `region_starts` its start. `recovered_proteins` counts the database proteins that the genes match
    completely, partially and not at all.
    """
    transcripts = [gene.primary_transcript for gene in genes]
    total_bases = sum(sequence_lengths.values())
    max_length = max(sequence_lengths.values(), default=0)
    plotted_lengths = {
        name: length
        for name, length in heapq.nlargest(
            _MAX_SEQUENCE_COUNT, sequence_lengths.items(), key=lambda item: item[1]
        )
        if _MAX_WINDOW_COUNT * length >= max_length
    }
    window_size = _round_up_size(
        max(max_length / _MAX_WINDOW_COUNT, _MIN_GENES_PER_WINDOW * total_bases / max(len(genes), 1))
    )
    write_page(
        path,
        "prediction.html",
        metadata=metadata,
        sequence_count=len(sequence_lengths),
        total_bases=total_bases,
        summary=summarise(genes, total_bases),
        support_rows=count_support(transcripts),
        recovered_proteins=recovered_proteins,
        high_probability=HIGH_PROBABILITY,
        window_size=window_size,
        densities=_compute_densities(transcripts, plotted_lengths, region_starts or {}, window_size),
        size_classes=_compute_size_classes(transcripts, sequence_lengths),
        distributions=list(build_distributions(transcripts)),
    )


def _round_up_size(size: float) -> int:
    return next(step * 10**power for power in range(20) for step in (1, 2, 5) if step * 10**power >= size)


def _compute_densities(
    transcripts: Sequence[Transcript], lengths: Mapping[str, int], starts: Mapping[str, int], window_size: int
) -> list[GeneDensity]:
    densities = {}
    for name, length in lengths.items():
        window_count = (length - 1) // window_size + 1
        densities[name] = GeneDensity(
            name, starts.get(name, 0), length, [0] * window_count, [0] * window_count
        )
    for transcript in transcripts:
        if density := densities.get(transcript.sequence):
            midpoint = (transcript.start + transcript.end) // 2 - density.start
            index = (
                min(max(midpoint, 0), density.length - 1) // window_size
            )  # a gene may extend past a region
            density.gene_counts[index] += 1
            density.high_probability_counts[index] += not has_low_probability(transcript)
    return list(densities.values())


def _compute_size_classes(transcripts: Sequence[Transcript], lengths: Mapping[str, int]) -> list[SizeClass]:
    def sum_by_class(sizes: Sequence[int], weights: Sequence[int] | None = None) -> list[int]:
        classes = np.searchsorted(list(_MIN_LENGTHS.values()), sizes, "right") - 1
        return np.bincount(classes, weights, len(_MIN_LENGTHS)).astype(int).tolist()

    sizes = list(lengths.values())
    size_by_gene = [lengths[transcript.sequence] for transcript in transcripts]
    columns = (
        sum_by_class(sizes),
        sum_by_class(sizes, sizes),
        sum_by_class(size_by_gene),
        sum_by_class(size_by_gene, [transcript.partial for transcript in transcripts]),
    )
    return [row for row in map(SizeClass, _MIN_LENGTHS, *columns, strict=True) if row.base_count]
