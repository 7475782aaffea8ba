"""Scores from protein alignments: two small networks combine each alignment with the DNA scores."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from genecrf.evidence.alignments import count_in_frame_bases, read_aligned_exons
from genecrf.genes import Span, Strand, Transcript
from genecrf.kernels.evidence_features import apply_run_features
from genecrf.scorers import window_features
from genecrf.scorers.alignment_features import AlignedExons, describe_exons
from genecrf.scorers.evidence_base import EvidenceScorer, ScoreWindow
from genecrf.scorers.perceptron import Perceptron
from genecrf.scorers.window_features import BASIS_COUNT, RUN_EFFECTS, RUN_TYPE_COUNT, RunInputs, SiteInputs

if TYPE_CHECKING:
    from genecrf.evidence.reading import Evidence

_HIDDEN_WIDTH = 32
_RUN_OUTPUT_SHAPE = (RUN_TYPE_COUNT, len(RUN_EFFECTS), BASIS_COUNT)
_SITE_NETWORK = Perceptron(
    window_features.SITE_FEATURE_COUNT, _HIDDEN_WIDTH, _HIDDEN_WIDTH, window_features.SITE_HEAD_COUNT
)
_RUN_NETWORK = Perceptron(
    window_features.RUN_FEATURE_COUNT, _HIDDEN_WIDTH, _HIDDEN_WIDTH, int(np.prod(_RUN_OUTPUT_SHAPE))
)


class NetworkOutput(NamedTuple):
    site_scores: np.ndarray
    run_scores: np.ndarray  # [run, column], per base; columns 0 to 2 count from the run's frame
    backpropagate: Callable[[np.ndarray, np.ndarray], np.ndarray]  # from the gradients of both to the weights


def run_networks(weights: np.ndarray, sites: SiteInputs, runs: RunInputs) -> NetworkOutput:
    """Return the scores of `sites` and `runs` under `weights`."""
    site_weights, run_weights = np.split(weights, [_SITE_NETWORK.weight_count])
    site_activations = _SITE_NETWORK.compute_activations(site_weights, sites.inputs)
    run_activations = _RUN_NETWORK.compute_activations(run_weights, runs.inputs)
    site_heads, run_heads = (
        (np.arange(len(sites.heads)), sites.heads),
        (np.arange(len(runs.types)), runs.types),
    )

    effects = (run_activations[-1].reshape(-1, *_RUN_OUTPUT_SHAPE)[run_heads] * runs.scales).sum(axis=2)
    # In the training data, a close single-exon match is often a mammalian retrocopy. Elsewhere it is a gene.
    is_active = ~(runs.is_intact_orf & (effects @ RUN_EFFECTS[:, 0] < 0))[:, None]

    def backpropagate(site_gradient: np.ndarray, run_gradient: np.ndarray) -> np.ndarray:
        site_delta, run_delta = np.zeros_like(site_activations[-1]), np.zeros_like(run_activations[-1])
        site_delta[site_heads] = site_gradient * sites.weights
        run_delta.reshape(-1, *_RUN_OUTPUT_SHAPE)[run_heads] = (is_active * run_gradient @ RUN_EFFECTS.T)[
            ..., None
        ] * runs.scales
        return np.r_[
            _SITE_NETWORK.compute_gradient(site_weights, site_activations, site_delta),
            _RUN_NETWORK.compute_gradient(run_weights, run_activations, run_delta),
        ]

    return NetworkOutput(
        site_activations[-1][site_heads] * sites.weights, is_active * effects @ RUN_EFFECTS, backpropagate
    )


class HomologyScorer(EvidenceScorer):
    """Its initial weights are random, drawn with `seed`, and give scores of 0."""

    name = "homology"
    evidence_types = ("protein_alignments", "protein")
    margin = 0
    _get_exons: Callable[[str, Strand], AlignedExons | None]

    def __init__(self, required: bool = False, seed: int = 0) -> None:
        super().__init__(0, required)
        rng = np.random.default_rng(seed)
        self.weights = np.r_[_SITE_NETWORK.make_initial_weights(rng), _RUN_NETWORK.make_initial_weights(rng)]

    def bind_evidence(self, evidence: Evidence | None) -> Self | None:
        if bound := super().bind_evidence(evidence):
            bound._get_exons = lru_cache(maxsize=64)(bound._read_exons)
        return bound

    def scale_run_scores(self, factor: float) -> None:
        """Multiply the output of the run network by `factor`."""
        _RUN_NETWORK.scale_output(self.weights[_SITE_NETWORK.weight_count :], factor)

    def compute_features(self, window: ScoreWindow) -> tuple[SiteInputs, RunInputs] | None:
        """Return the networks' inputs for `window`, or None if its strand has no alignment."""
        exons = self._get_exons(window.location.name, window.location.strand)
        if exons is None:
            return None
        return window_features.compute_site_features(exons, window), window_features.compute_run_features(
            exons, window
        )

    def apply_features(self, window: ScoreWindow, weights: np.ndarray) -> None:
        if not (features := self.compute_features(window)):
            return
        sites, runs = features
        output = run_networks(self.weights, sites, runs)
        run_values = np.zeros_like(output.run_scores) if window.is_backward else output.run_scores
        apply_run_features(
            window.columns, runs.starts, runs.ends, runs.frames, run_values, window.is_backward
        )
        if window.is_backward:
            weights += output.backpropagate(window.columns[sites.positions, sites.columns], run_values)
        else:
            np.add.at(window.columns, (sites.positions, sites.columns), output.site_scores.astype(np.float32))

    def annotate_support(self, transcript: Transcript, exons: tuple[Span, ...]) -> Transcript:
        covered_count = 0
        if aligned := self._get_exons(transcript.sequence, transcript.strand):
            nearby = (aligned.starts < exons[-1][1]) & (aligned.ends > exons[0][0])
            spans = np.column_stack(
                [array[nearby] for array in (aligned.starts, aligned.ends, aligned.frames)]
            )
            covered_count = count_in_frame_bases(exons, transcript.phase, spans)
        return replace(transcript, protein_share=covered_count / transcript.length)

    def _read_exons(self, name: str, strand: Strand) -> AlignedExons | None:
        exons = read_aligned_exons(self.evidence, name, strand)
        return describe_exons(exons) if len(exons) else None
