"""The Python interface of the lattice kernel."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from genecrf.crf.constants import INTERGENIC, INTRON, NO_INTRON_HINTS, SiteType
from genecrf.crf.grammar import Grammar
from genecrf.genes import Span
from genecrf.kernels import lattice

_STEP_FIELDS = (
    *("position", "posterior", "fraction", "score"),
    *("sequence_index", "site_index", "site_type", "state", "previous_state"),
)
_START_TYPES = (SiteType.START, SiteType.SPLIT_START)
_STOP_TYPES = (SiteType.STOP, SiteType.SPLIT_STOP)


class Call(NamedTuple):
    """A transcript on a path. Positions count from its strand's 5' end."""

    sequence_index: int
    exons: tuple[Span, ...]
    phase: int
    has_start: bool
    has_stop: bool
    probability: float
    exon_probabilities: tuple[float, ...]
    log_odds: float  # against labelling the same bases intergenic
    first_site: int
    last_site: int

    @property
    def key(self) -> tuple[int, tuple[Span, ...], int, bool, bool]:
        """The fields that identify the transcript, without its scores."""
        return self.sequence_index, self.exons, self.phase, self.has_start, self.has_stop


class Solution(NamedTuple):
    """The partition function, posteriors and best path of a site table."""

    log_z: np.ndarray  # for each sequence; -inf if the labels allow no path
    best_score: np.ndarray
    occupancy: np.ndarray  # for each site, the posterior of each frame and of INTRON just before it
    marginals: np.ndarray  # for each site, its posterior by phase
    length_counts: np.ndarray  # the expected count of each length weight
    hint_marginals: np.ndarray
    best_steps: np.ndarray
    alternative_steps: np.ndarray

    def list_best_calls(self) -> list[Call]:
        """List the transcripts of the best path, by position."""
        return sorted(_parse_steps(self.best_steps))

    def list_alternative_calls(self) -> list[Call]:
        """List every transcript that reaches min_alternative_probability, the most probable first."""
        calls: dict[tuple, Call] = {}
        # A hinted intron can have two edges. The more probable one carries the total probability.
        for call in sorted(_parse_steps(self.alternative_steps), key=lambda call: -call.probability):
            calls.setdefault(call.key, call)
        return list(calls.values())


def solve_lattice(
    sites: np.ndarray,
    grammar: Grammar,
    length_weights: np.ndarray,
    intron_hints: np.ndarray = NO_INTRON_HINTS,
    min_alternative_probability: float = 0.0,
) -> Solution:
    """Run forward-backward and Viterbi on each sequence of `sites`, under `grammar` and `length_weights`.

    A table that is cut from the middle of a sequence begins and ends in the intergenic state. Each of
    `intron_hints` gets an edge with its bonus. A positive `min_alternative_probability` also traces every
    transcript with at least that posterior.
    """
    return Solution(
        **lattice.solve(
            sites,
            length_weights,
            intron_hints,
            min_alternative_probability,
            may_be_stop=grammar.may_be_stop,
            class_phase=grammar.class_phase,
            junction=grammar.junction,
            intron_class=grammar.intron_class,
            split_start_class=grammar.split_start_class,
            min_intron=grammar.min_intron,
            max_intron=grammar.max_intron or 0,
            min_partial_intron=grammar.min_partial_intron,
            gap_end_score=grammar.gap_scores.partial_end,
            gap_crossing_score=grammar.gap_scores.crossing,
        )
    )


def _parse_steps(steps: np.ndarray) -> Iterator[Call]:
    exons: list[Span] = []
    exon_probabilities: list[float] = []
    segment_start = first_site = phase = 0
    path_fraction, has_start, score_before = 1.0, True, 0.0
    for step in steps[list(_STEP_FIELDS)].tolist():
        position, posterior, fraction, score, sequence_index, site_index, site_type, state, previous_state = (
            step
        )
        if previous_state == INTERGENIC:
            exons, exon_probabilities, path_fraction = [], [], 1.0
            first_site, has_start, score_before = site_index, site_type in _START_TYPES, score
        else:
            path_fraction *= fraction
        if previous_state < INTRON:
            if not exons:
                phase = (previous_state - segment_start) % 3
            exons.append((segment_start, position))
            exon_probabilities.append(posterior * fraction)
        if state == INTERGENIC and exons:
            yield Call(
                sequence_index=sequence_index,
                exons=tuple(exons),
                phase=phase,
                has_start=has_start,
                has_stop=site_type in _STOP_TYPES,
                probability=posterior * path_fraction,
                exon_probabilities=tuple(exon_probabilities),
                log_odds=score - score_before,
                first_site=first_site,
                last_site=site_index,
            )
        segment_start = position
