"""The histograms of the prediction report."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from genecrf.evaluation.summary import HIGH_PROBABILITY
from genecrf.genes import Transcript
from genecrf.reports import charts

_MAX_EXON_COUNT = 20
_FRACTION_EDGES = np.linspace(0, 1, 21)


class Distribution(NamedTuple):
    title: str
    caption: str
    chart: str


def has_low_probability(transcript: Transcript) -> bool:
    """Return whether `transcript` has a probability below HIGH_PROBABILITY."""
    return transcript.probability is not None and transcript.probability < HIGH_PROBABILITY


def build_distributions(transcripts: Sequence[Transcript]) -> Iterator[Distribution]:
    """Yield a histogram of each quantity for which any of `transcripts` has a value."""
    is_low_probability = np.array(list(map(has_low_probability, transcripts)), bool)
    exon_counts = np.array([len(transcript.exons) for transcript in transcripts], int)

    def plot_values(
        title: str,
        x_label: str,
        caption: str,
        values: Sequence[float | None] | np.ndarray,
        edges: np.ndarray | None = None,
        *,
        y_label: str = "genes",
        flags: np.ndarray = is_low_probability,
    ) -> Iterator[Distribution]:
        """Yield a histogram, on a log scale unless `edges` is given, if any of `values` is not None."""
        array = np.array(values, float)
        if (is_known := ~np.isnan(array)).any():
            chart = charts.plot_histogram(
                array[is_known],
                flags[is_known],
                _compute_log_edges(array[is_known]) if edges is None else edges,
                x_label=x_label,
                y_label=y_label,
                log_scale=edges is None,
            )
            yield Distribution(title, caption, chart)

    yield from plot_values(
        "Probability",
        "probability of the exact structure",
        "Many low values can mean that the model does not match this genome.",
        [transcript.probability for transcript in transcripts],
        _FRACTION_EDGES,
    )
    yield from plot_values(
        "CDS length",
        "bases",
        "A second peak of short, low-probability genes indicates spurious reading frames.",
        [transcript.length for transcript in transcripts],
    )
    yield from plot_values(
        "Exons per gene",
        f"coding exons (last bar: {_MAX_EXON_COUNT} or more)",
        "More single-exon genes than in related species can indicate transposons or contamination.",
        exon_counts,
        np.arange(_MAX_EXON_COUNT + 1) + 0.5,
    )
    yield from plot_values(
        "Intron length",
        "bases",
        "A long intron in a low-probability gene may fuse two adjacent genes.",
        [end - start for transcript in transcripts for start, end in transcript.introns],
        y_label="introns",
        flags=np.repeat(is_low_probability, exon_counts - 1),
    )
    utr_lengths = [sum(end - start for start, end in transcript.utrs) for transcript in transcripts]
    yield from plot_values(
        "UTR length",
        "bases, both UTRs together",
        "Genes with a UTR only. A very long one may include a missed gene or coding exons.",
        [length or None for length in utr_lengths],
    )
    yield from plot_values(
        "Masked fraction",
        "fraction of the CDS in the repeat mask",
        "Genes mostly inside the mask are often transposons.",
        [transcript.masked_share for transcript in transcripts],
        _FRACTION_EDGES,
    )
    yield from plot_values(
        "RNA support",
        "fraction of a gene's introns with RNA support",
        "Spliced genes only. A gene without support may not be expressed in these samples.",
        list(map(_get_supported_fraction, transcripts)),
        _FRACTION_EDGES,
    )
    yield from plot_values(
        "Protein support",
        "fraction of the CDS under protein hits",
        "A gene without hits has no homolog in the database, or is a false positive.",
        [transcript.protein_share for transcript in transcripts],
        _FRACTION_EDGES,
    )


def _get_supported_fraction(transcript: Transcript) -> float | None:
    is_measured = transcript.supported_introns is not None and len(transcript.exons) > 1
    return transcript.supported_intron_fraction if is_measured else None


def _compute_log_edges(lengths: np.ndarray) -> np.ndarray:
    """Span at least a factor of ten, so that the axis has a labelled tick."""
    min_length = max(lengths.min(), 1)
    return np.geomspace(min_length, max(lengths.max(), 10 * min_length), 31)
