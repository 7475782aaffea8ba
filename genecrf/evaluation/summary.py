"""Statistics that describe a set of genes without a reference."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from statistics import fmean, median
from typing import Any

from genecrf.genes import Gene

HIGH_PROBABILITY = 0.9


def _define_statistic(label: str, format_spec: str) -> Any:
    return field(metadata={"label": label, "format_spec": format_spec})


@dataclass(frozen=True, kw_only=True)
class Summary:
    """Each gene counts once, by its primary transcript. None means that there was nothing to measure."""

    gene_count: int = _define_statistic("Genes", ",")
    transcript_count: int = _define_statistic("Transcripts", ",")
    genes_per_mb: float | None = _define_statistic("Genes per Mb", ",.1f")
    coding_fraction: float | None = _define_statistic("Coding DNA", ".1%")
    exons_per_gene: float | None = _define_statistic("Exons per gene", ".2f")
    single_exon_fraction: float | None = _define_statistic("Single-exon genes", ".1%")
    partial_fraction: float | None = _define_statistic("Partial genes", ".1%")
    median_cds_length: float | None = _define_statistic("Median CDS length", ",.0f")
    median_intron_length: float | None = _define_statistic("Median intron length", ",.0f")
    mean_probability: float | None = _define_statistic("Mean probability", ".2f")
    high_probability_fraction: float | None = _define_statistic(f"Probability ≥ {HIGH_PROBABILITY}", ".1%")
    supported_intron_fraction: float | None = _define_statistic("Introns with RNA support", ".1%")
    repeat_gene_fraction: float | None = _define_statistic("Genes mostly in repeats", ".1%")

    def format_rows(self) -> dict[str, str]:
        """Return each statistic as text under its label, with a dash for None."""
        return {
            statistic.metadata["label"]: (
                "–"
                if (value := getattr(self, statistic.name)) is None
                else format(value, statistic.metadata["format_spec"])
            )
            for statistic in fields(self)
        }


def summarise(genes: Sequence[Gene], total_bases: int) -> Summary:
    """Return the statistics of `genes`, which were predicted on `total_bases` of sequence."""
    transcripts = [gene.primary_transcript for gene in genes]

    def collect_values(name: str) -> list[Any]:
        return [value for transcript in transcripts if (value := getattr(transcript, name)) is not None]

    cds_lengths, probabilities = collect_values("length"), collect_values("probability")
    supported_counts = collect_values("supported_introns")
    intron_lengths = [end - start for transcript in transcripts for start, end in transcript.introns]
    return Summary(
        gene_count=len(genes),
        transcript_count=sum(len(gene.transcripts) for gene in genes),
        genes_per_mb=1e6 * len(genes) / total_bases if total_bases else None,
        coding_fraction=sum(cds_lengths) / total_bases if total_bases else None,
        exons_per_gene=_compute_mean([len(transcript.exons) for transcript in transcripts]),
        single_exon_fraction=_compute_mean([len(transcript.exons) == 1 for transcript in transcripts]),
        partial_fraction=_compute_mean(collect_values("partial")),
        median_cds_length=median(cds_lengths) if cds_lengths else None,
        median_intron_length=median(intron_lengths) if intron_lengths else None,
        mean_probability=_compute_mean(probabilities),
        high_probability_fraction=_compute_mean([value >= HIGH_PROBABILITY for value in probabilities]),
        supported_intron_fraction=(
            sum(supported_counts) / len(intron_lengths) if supported_counts and intron_lengths else None
        ),
        repeat_gene_fraction=_compute_mean([value > 0.5 for value in collect_values("masked_share")]),
    )


def _compute_mean(values: Sequence[float]) -> float | None:
    return fmean(values) if values else None
