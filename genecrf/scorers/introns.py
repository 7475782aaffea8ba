"""Observed introns, as edges of the lattice and as features of the sites around them."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from genecrf.crf.constants import INTRON_HINT
from genecrf.crf.windows import Windows
from genecrf.genes import Span, Strand, Transcript
from genecrf.scorers.evidence_base import (
    STARTS,
    STOPS,
    RunFeatures,
    ScoreWindow,
    assign_bins,
    compute_interval_maxima,
)
from genecrf.scorers.intron_features import (
    ALL_EFFECTS,
    HINT_FEATURES,
    INTRON_GROUPS,
    MAX_EXON_LENGTH,
    READ_BINS,
    READ_EDGES,
    StrandIntrons,
    bin_introns,
    generate_intron_runs,
)
from genecrf.scorers.run_scorer import FeatureRuns, RunScorer

if TYPE_CHECKING:
    from genecrf.evidence.reading import Evidence

# Unchained protein hints, as from ProtHint.
_PROTEIN_HINTS = {
    "protein_starts": RunFeatures((1, READ_BINS), (STARTS,)),
    "protein_stops": RunFeatures((1, READ_BINS), (STOPS,)),
    "protein_exons": RunFeatures((1, READ_BINS), ALL_EFFECTS),
}


class IntronScorer(RunScorer):
    name = "rna_introns"
    evidence_types: tuple[str, ...] = ("rna_introns",)
    margin = MAX_EXON_LENGTH
    _groups: tuple[RunFeatures, ...] = INTRON_GROUPS
    _get_introns: Callable[[str, Strand], StrandIntrons]

    def __init__(self, required: bool = False) -> None:
        super().__init__(self._groups, required)

    def bind_evidence(self, evidence: Evidence | None) -> Self | None:
        if bound := super().bind_evidence(evidence):
            bound._get_introns = lru_cache(maxsize=1024)(lambda *key: bin_introns(bound._query_introns(*key)))
        return bound

    def get_intron_hints(self, name: str, strand: Strand) -> np.ndarray:
        introns = self._get_introns(name, strand)
        hints = np.zeros(len(introns.donors), INTRON_HINT)
        hints["donor"], hints["acceptor"] = introns.donors, introns.acceptors
        # A softplus, since an observation must never lower an intron's score.
        hints["bonus"] = np.logaddexp(
            0, self.weights[HINT_FEATURES.get_weight_indices(introns.get_hint_bins())].sum(axis=0)
        )
        return hints

    def match_hints(self, name: str, strand: Strand, hints: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows of `hints` that are this scorer's on `strand` of `name`, and their weights' indices."""
        introns = self._get_introns(name, strand)
        keys = _make_keys(introns.donors, introns.acceptors), _make_keys(hints["donor"], hints["acceptor"])
        _, intron_rows, hint_rows = np.intersect1d(*keys, assume_unique=True, return_indices=True)
        return hint_rows, HINT_FEATURES.get_weight_indices(introns.select_rows(intron_rows).get_hint_bins())

    def compute_hint_gradient(self, windows: Windows, hint_gradient: np.ndarray) -> np.ndarray:
        gradient = np.zeros(len(self.weights))
        for location in windows.locations:
            hints = hint_gradient[hint_gradient["sequence_index"] == location.sequence_index]
            rows, indices = self.match_hints(location.name, location.strand, hints)
            slopes = 1 - np.exp(-np.logaddexp(0, self.weights[indices].sum(axis=0)))
            np.add.at(gradient, indices, np.broadcast_to(slopes * hints["bonus"][rows], indices.shape))
        return gradient

    def generate_runs(self, window: ScoreWindow) -> Iterator[FeatureRuns]:
        name, strand, start, end = window.get_span()
        return generate_intron_runs(self._get_introns(name, strand).select_overlapping(start, end), window)

    def annotate_support(self, transcript: Transcript, exons: tuple[Span, ...]) -> Transcript:
        introns = self._get_introns(transcript.sequence, transcript.strand)
        rows = slice(*introns.donors.searchsorted((exons[0][0], exons[-1][1])))
        spans = set(zip(introns.donors[rows].tolist(), introns.acceptors[rows].tolist(), strict=True))
        supported_count = sum((left[1], right[0]) in spans for left, right in pairwise(exons))
        return replace(transcript, supported_introns=supported_count)

    def _query_introns(self, name: str, strand: Strand) -> np.ndarray:
        return self.evidence.get_strand_rows(self.name, name, strand)


class ProteinIntronScorer(IntronScorer):
    """The same features for the introns of spliced protein alignments, and features for their other hints.

    With `skips_aligned`, it leaves the introns of complete alignments to the scorer that reads those.
    """

    name = "protein_introns"
    evidence_types = ("protein_introns",)
    _groups = (*INTRON_GROUPS, *_PROTEIN_HINTS.values())

    def __init__(self, required: bool = False, skips_aligned: bool = False) -> None:
        super().__init__(required)
        self.skips_aligned = skips_aligned

    def get_settings(self) -> dict[str, Any]:
        return super().get_settings() | {"skips_aligned": self.skips_aligned}

    def generate_runs(self, window: ScoreWindow) -> Iterator[FeatureRuns]:
        yield from super().generate_runs(window)
        for table_name, group in _PROTEIN_HINTS.items():
            rows = self.evidence.get_window_rows(table_name, *window.get_span(MAX_EXON_LENGTH))
            starts, ends, reads, depths = compute_interval_maxima(rows["start"], rows["end"], rows["reads"])
            yield FeatureRuns(
                group, starts, ends, [depths * 0, assign_bins(np.maximum(reads, depths), READ_EDGES)]
            )

    def annotate_support(self, transcript: Transcript, exons: tuple[Span, ...]) -> Transcript:
        return transcript

    def _query_introns(self, name: str, strand: Strand) -> np.ndarray:
        introns = super()._query_introns(name, strand)
        if not self.skips_aligned:
            return introns
        exons = self.evidence.get_strand_rows("protein_alignments", name, strand)
        exons = exons[np.lexsort((exons["start"], exons["alignment"]))]
        aligned = _make_keys(exons["end"][:-1], exons["start"][1:])[np.diff(exons["alignment"]) == 0]
        return introns[~np.isin(_make_keys(introns["start"], introns["end"]), aligned)]


def _make_keys(donors: np.ndarray, acceptors: np.ndarray) -> np.ndarray:
    return donors + 1j * acceptors  # complex numbers sort lexicographically
