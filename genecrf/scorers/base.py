"""The scorer interface. Subclass LinearScorer to add features."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from genecrf.crf.batching import StrandRegion
from genecrf.crf.constants import COLUMNS, NO_INTRON_HINTS
from genecrf.crf.windows import Windows, round_up_to_grid
from genecrf.genes import Span, Strand, Transcript

if TYPE_CHECKING:
    from genecrf.evidence.reading import Evidence

_SCAN_MARGIN = 3  # the site scan reads this many bases beyond a chunk, and their scores


class Scorer(ABC):
    """Adds to the score columns. A scorer with no `evidence_types` is a DNA scorer."""

    name: ClassVar[str]
    evidence_types: tuple[str, ...] = ()  # the evidence tables or tracks that it reads
    required = False  # whether the model needs that evidence
    margin: int  # its receptive field to either side of a base

    @abstractmethod
    def add_scores(self, windows: Windows, scores: np.ndarray) -> None:
        """Add the scores of `windows` to `scores`, a float32 array of window count × width × COLUMNS.

        The method must be thread-safe, and must not depend on the values in `scores`.
        """

    def get_intron_hints(self, name: str, strand: Strand) -> np.ndarray:
        """Return the INTRON_HINT rows for `strand` of sequence `name`. Their sequence_index is ignored."""
        return NO_INTRON_HINTS

    def bind_evidence(self, evidence: Evidence | None) -> Scorer | None:
        """Return the scorer to use with `evidence`, or None if it has no input."""
        return self

    def annotate_support(self, transcript: Transcript, exons: tuple[Span, ...]) -> Transcript:
        """Return `transcript` with its evidence support recorded. `exons` count from its strand's 5' end."""
        return transcript

    def get_state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """Return the settings and arrays for the model file."""
        raise NotImplementedError(f"The scorer {self.name} needs get_state() and from_state() to be saved.")

    @classmethod
    def from_state(cls, settings: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        """Rebuild a scorer from the `settings` and `arrays` that get_state returned."""
        raise NotImplementedError


class LinearScorer(Scorer):
    """A scorer whose scores are linear in a flat vector of weights, so that L-BFGS can fit it."""

    weights: np.ndarray

    @abstractmethod
    def gradient(self, windows: Windows, score_gradient: np.ndarray) -> np.ndarray:
        """Return the gradient of the weights, given `score_gradient` on the score columns of `windows`."""

    def compute_hint_gradient(self, windows: Windows, hint_gradient: np.ndarray) -> np.ndarray | float:
        """Return the gradient of the weights, given `hint_gradient`: INTRON_HINT rows with a gradient as bonus."""
        return 0.0

    def get_l2_penalty(self) -> np.ndarray | float:
        """Return the L2 penalty: one value, or one per weight."""
        return 1.0

    def get_settings(self) -> dict[str, Any]:
        """Return the constructor's arguments, for the model file."""
        return {}

    def get_state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        return self.get_settings(), {"weights": self.weights.astype(np.float32)}

    @classmethod
    def from_state(cls, settings: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        scorer = cls(**settings)
        scorer.weights = arrays["weights"].astype(float).reshape(scorer.weights.shape)
        return scorer


class ConditionalScorer(LinearScorer):
    """An evidence scorer whose features depend on the sum of the DNA scorers, which it treats as a constant."""

    @abstractmethod
    def add_conditional_scores(self, windows: Windows, dna_scores: np.ndarray, scores: np.ndarray) -> None:
        """Like add_scores, given the read-only `dna_scores` of `windows`."""

    @abstractmethod
    def compute_conditional_gradient(
        self, windows: Windows, dna_scores: np.ndarray, score_gradient: np.ndarray
    ) -> np.ndarray:
        """Like gradient, given the read-only `dna_scores` of `windows`."""

    def add_scores(self, windows: Windows, scores: np.ndarray) -> None:
        raise TypeError(f"The scorer {self.name} needs DNA scores; call add_conditional_scores.")

    def gradient(self, windows: Windows, score_gradient: np.ndarray) -> np.ndarray:
        raise TypeError(f"The scorer {self.name} needs DNA scores; call compute_conditional_gradient.")


def is_dna_scorer(scorer: Scorer) -> bool:
    """Return whether `scorer` reads nothing but the DNA."""
    return not scorer.evidence_types and not isinstance(scorer, ConditionalScorer)


def compute_dna_scores(
    scorers: Iterable[Scorer], windows: Windows, base_scores: np.ndarray | None = None
) -> np.ndarray:
    """Return `base_scores` (default 0) plus the scores of `windows` by the DNA scorers among `scorers`."""
    scores = np.empty((*windows.codes.shape, COLUMNS), np.float32)
    scores[:] = 0 if base_scores is None else base_scores  # np.zeros would hold the GIL
    for scorer in filter(is_dna_scorer, scorers):
        scorer.add_scores(windows, scores)
    return scores


def add_evidence_scores(scorers: Iterable[Scorer], windows: Windows, dna_scores: np.ndarray) -> np.ndarray:
    """Return a new array: `dna_scores` plus the scores of `windows` by the evidence scorers among `scorers`."""
    scores = dna_scores.copy()
    for scorer in scorers:
        if isinstance(scorer, ConditionalScorer):
            scorer.add_conditional_scores(windows, dna_scores, scores)
        elif scorer.evidence_types:
            scorer.add_scores(windows, scores)
    return scores


def compute_scores(
    scorers: Sequence[Scorer], windows: Windows, base_scores: np.ndarray | None = None
) -> np.ndarray:
    """Return `base_scores` (default 0) plus the scores of `windows` by all `scorers`, in any list order."""
    dna_scores = compute_dna_scores(scorers, windows, base_scores)
    return (
        dna_scores if all(map(is_dna_scorer, scorers)) else add_evidence_scores(scorers, windows, dna_scores)
    )


def compute_weight_gradient(
    scorer: LinearScorer, windows: Windows, dna_scores: np.ndarray, score_gradient: np.ndarray
) -> np.ndarray:
    """Return the gradient of the weights of `scorer`, passing `dna_scores` to it if it is conditional."""
    if isinstance(scorer, ConditionalScorer):
        return scorer.compute_conditional_gradient(windows, dna_scores, score_gradient)
    return scorer.gradient(windows, score_gradient)


def collect_intron_hints(scorers: Iterable[Scorer], strand_regions: Sequence[StrandRegion]) -> np.ndarray:
    """Return the intron hints of `scorers` that lie within `strand_regions`, in the kernel's sort order."""
    tables = [NO_INTRON_HINTS]
    for scorer in scorers:
        if type(scorer).get_intron_hints is Scorer.get_intron_hints:
            continue
        for index, region in enumerate(strand_regions):
            hints = scorer.get_intron_hints(region.name, region.strand)
            hints = hints[(hints["donor"] > region.start) & (hints["acceptor"] < region.end)]
            hints["sequence_index"] = index
            tables.append(hints)
    hints = np.concatenate(tables)
    if not len(hints):
        return hints
    keys = ("donor", "acceptor", "sequence_index")
    hints = hints[np.lexsort([hints[key] for key in keys])]
    # An intron that two scorers hint is one edge, with the sum of their bonuses.
    first_rows = np.flatnonzero(np.any([np.diff(hints[key], prepend=-1) for key in keys], axis=0))
    merged = hints[first_rows]
    merged["bonus"] = np.add.reduceat(hints["bonus"], first_rows)
    return merged


def get_max_margin(scorers: Iterable[Scorer]) -> int:
    """Return the context that a chunk needs on either side for `scorers`, as a multiple of GRID."""
    return round_up_to_grid(max(scorer.margin for scorer in scorers) + _SCAN_MARGIN)
