"""The open reading frames of assembled transcripts and long reads, as evidence for complete genes.

One primary ORF of each locus has features along its entire length, so that the best path follows one intron
chain and does not mix isoforms. The other ORFs have features at their sites only.
"""

import copy
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from enum import IntEnum
from functools import lru_cache, partial
from itertools import pairwise
from typing import TYPE_CHECKING, Self

import numpy as np

from genecrf.crf.constants import INTRON, INTRON_HINT, SiteType
from genecrf.crf.gaps import contains_gap
from genecrf.evidence.orf_ranking import OrfCandidate, rank_orfs, select_nested, select_primaries
from genecrf.evidence.transcripts import StrandChains, estimate_truncation
from genecrf.genes import Span, Strand, Transcript
from genecrf.scorers.evidence_base import (
    CODING,
    IN_FRAME,
    INTRONIC,
    OUT_OF_FRAME,
    POOLED_SITE_EFFECTS,
    SITE_EFFECTS,
    STARTS,
    STOPS,
    RunFeatures,
    ScoreWindow,
    assign_bins,
)
from genecrf.scorers.run_scorer import FeatureRuns, RunScorer, get_dna_scores

if TYPE_CHECKING:
    from genecrf.evidence.reading import Evidence

_FLANK_BOUNDS = (0, 15, 40, 100, 250, 1000)  # distances beyond the ends of a transcript
_MAX_FULL_LENGTH_TRUNCATION = 0.12
# In nats. Two partial genes that end at a gap collect the same site and base features as the intron across it.
_GAP_INTRON_BONUS = 10.0

_LENGTH_EDGES, _RATIO_EDGES = (150, 300, 600, 1200), (1, 1.3, 2, 4)
_MIN_CLEAR_LENGTH = 300
_DNA_SCORE_EDGES = (-20, -10, -6, -3, 0)
_LEADER_EDGES, _INTRON_LENGTH_EDGES = (1, 20, 60, 150, 400), (300, 2000, 10_000)


class _OrfClass(IntEnum):
    SHORT = 0  # or not its transcript's longest
    TRAILED = 1  # introns follow its stop codon, as after a splicing error
    INCOMPLETE = 2
    COMPLETE = 3


# The bins that all features of a primary ORF share: a constant, its class, its length, its length relative to the
# transcript's next ORF, its intron count, and whether its 5' end is open. The first two have a weak penalty.
_ORF_BINS = (1, len(_OrfClass), len(_LENGTH_EDGES) + 1, len(_RATIO_EDGES) + 1, 3, 2)
_ORF_PENALTIES = (0.05, 0.2, 4, 4, 4, 4)


def _make_group(effects: tuple[np.ndarray, ...], *extra_bins: int) -> RunFeatures:
    return RunFeatures((*_ORF_BINS, *extra_bins), effects, (*_ORF_PENALTIES, *[0.5] * len(extra_bins)))


# A start codon also has bins for the length of its leader, open or not, and for the introns in that.
_START = _make_group((STARTS,), 2 * (len(_LEADER_EDGES) + 1), 3)
_PRIMARY_SITES = [_START, *(_make_group((effect,)) for effect in SITE_EFFECTS[1:])]
_EXON = _make_group((IN_FRAME, OUT_OF_FRAME, INTRONIC, *POOLED_SITE_EFFECTS))
_INTRON = _make_group((CODING, *POOLED_SITE_EFFECTS), len(_INTRON_LENGTH_EDGES) + 1)
_LEADER, _TRAILER = (_make_group((CODING, *POOLED_SITE_EFFECTS)) for _ in range(2))
# By distance, and by whether the ORF reaches that end of the transcript.
_UPSTREAM, _DOWNSTREAM = (
    _make_group((CODING, *POOLED_SITE_EFFECTS), 2 * (len(_FLANK_BOUNDS) - 1)) for _ in range(2)
)
_OPPOSITE = _make_group((CODING, STARTS + STOPS))
# Where the DNA score of a part of the ORF is negative, these cancel a fitted fraction of it.
_DEFICITS = {
    group: RunFeatures(_ORF_BINS[:2], (effect / effect.max(),), (2, 10))
    for group, effect in zip(
        (*_PRIMARY_SITES, _EXON, _INTRON), (*SITE_EFFECTS, IN_FRAME, INTRONIC), strict=True
    )
}
# By the ORF's length, by whether it is its transcript's longest, and by the DNA score.
_OTHER_SITES = [
    RunFeatures((len(_LENGTH_EDGES) + 1, 2, len(_DNA_SCORE_EDGES) + 1), (effect,)) for effect in SITE_EFFECTS
]
_GROUPS = (
    *_PRIMARY_SITES,
    *_OTHER_SITES,
    _EXON,
    _INTRON,
    _LEADER,
    _TRAILER,
    _UPSTREAM,
    _DOWNSTREAM,
    _OPPOSITE,
    *_DEFICITS.values(),
)
# Full-length transcripts deserve more trust than fragments. In such a library, each feature has a second weight.
_FULL_LENGTH_GROUPS = {group: copy.copy(group) for group in _GROUPS}
# By site effect, in nats. The fitted weights alone left 38 exact ORFs of the dev splits, to correct 8 wrong ones.
_FULL_LENGTH_MARGINS = {
    **dict.fromkeys(_PRIMARY_SITES, (2,)),
    **dict.fromkeys((_EXON, _INTRON), (-4, -4, -4)),
    **dict.fromkeys((_LEADER, _TRAILER), (-2, -2, -2)),
}

# The rows of a table are start, end, frame, and the bins that need no DNA score.
type _Tables = dict[RunFeatures, np.ndarray]


class TranscriptScorer(RunScorer):
    name = "transcripts"
    evidence_types = ("transcripts",)
    margin = 0
    _is_full_length: bool
    _get_chains: Callable[[str, Strand], StrandChains]
    _get_candidates: Callable[[str, Strand], list[OrfCandidate]]
    _get_tables: Callable[[str, Strand], _Tables]

    def __init__(self, required: bool = False) -> None:
        super().__init__([*_GROUPS, *_FULL_LENGTH_GROUPS.values()], required)

    def bind_evidence(self, evidence: Evidence | None) -> Self | None:
        if bound := super().bind_evidence(evidence):
            bound._is_full_length = estimate_truncation(bound.evidence) <= _MAX_FULL_LENGTH_TRUNCATION
            bound._get_chains = lru_cache(maxsize=16)(partial(StrandChains, bound.evidence))
            bound._get_candidates = lru_cache(maxsize=16)(lambda *key: rank_orfs(bound._get_chains(*key)))
            bound._get_tables = lru_cache(maxsize=1024)(
                lambda *key: _build_tables(bound._get_candidates(*key))
            )
        return bound

    def bind_nested_orfs(self) -> Self:
        """Return a copy of this bound scorer, for only the transcripts within introns of its primary ORFs."""
        nested = copy.copy(self)
        nested._get_tables = lru_cache(maxsize=16)(
            lambda *key: _build_tables(select_nested(self._get_candidates(*key)))
        )
        return nested

    def find_primary_stops(self, name: str, strand: Strand, start: int, end: int) -> list[int]:
        """Return the last bases of the primary ORFs' stop codons from `start` to `end`."""
        if (table := self._get_tables(name, strand).get(_PRIMARY_SITES[SiteType.STOP])) is None:
            return []
        return table[0, slice(*table[0].searchsorted((start, end)))].tolist()

    def add_full_length_margins(self) -> None:
        """Make the best path follow a complete primary ORF of a full-length library. Call it once, after fitting."""
        for group, margins in _FULL_LENGTH_MARGINS.items():
            table = self.weights[self.weight_slices[_FULL_LENGTH_GROUPS[group]]].reshape(
                -1, len(group.effects)
            )
            table[_ORF_BINS[0] + _OrfClass.COMPLETE, -len(margins) :] += margins

    def get_intron_hints(self, name: str, strand: Strand) -> np.ndarray:
        """Return the introns of the primary ORFs, so that those without a motif have edges too."""
        table = self._get_tables(name, strand).get(_INTRON, np.empty((2, 0), int))
        hints = np.zeros(table.shape[1], INTRON_HINT)
        hints["donor"], hints["acceptor"] = table[0] - 1, table[1] + 1
        fetch_bases = self._get_chains(name, strand).fetch_bases
        hints["bonus"] = [
            _GAP_INTRON_BONUS * contains_gap(fetch_bases((span,)))
            for span in hints[["donor", "acceptor"]].tolist()
        ]
        return hints

    def generate_runs(self, window: ScoreWindow) -> Iterator[FeatureRuns]:
        name, strand, start, end = window.get_span()
        tables = dict(self._get_tables(name, strand))
        if (opposite := self._get_tables(name, "-" if strand == "+" else "+").get(_EXON)) is not None:
            tables[_OPPOSITE] = np.vstack([self.evidence.lengths[name] - opposite[1::-1], opposite[2:]])
        for group, table in tables.items():
            starts, ends, frames, *bins = table[:, (table[0] < end) & (table[1] > start)]
            if group in _OTHER_SITES:
                dna_scores = get_dna_scores(window, SiteType(_OTHER_SITES.index(group)), starts)
                bins.append(assign_bins(dna_scores, _DNA_SCORE_EDGES))
            runs = [FeatureRuns(group, starts, ends, bins, frames)]
            if group in _DEFICITS:
                deficits = np.maximum(-_compute_mean_scores(window, runs[0]), 0)
                runs.append(FeatureRuns(_DEFICITS[group], starts, ends, bins[:2], frames, deficits))
            yield from runs
            if self._is_full_length:
                yield from (run._replace(features=_FULL_LENGTH_GROUPS[run.features]) for run in runs)

    def annotate_support(self, transcript: Transcript, exons: tuple[Span, ...]) -> Transcript:
        chains = self._get_chains(transcript.sequence, transcript.strand).find_overlapping(*exons[0])
        return replace(transcript, transcript_support=sum(chain.contains_exons(exons) for chain in chains))


def _compute_mean_scores(window: ScoreWindow, runs: FeatureRuns) -> np.ndarray:
    """Return the mean DNA score of each of `runs`, as the site, exon or intron that it is in its ORF."""
    if runs.features in _PRIMARY_SITES:
        return get_dna_scores(window, SiteType(_PRIMARY_SITES.index(runs.features)), runs.starts)
    origin, means = window.location.origin, []
    for start, end, frame in zip(runs.starts - origin, runs.ends - origin, runs.frames - origin, strict=True):
        rows = np.arange(max(start, 0), min(end, len(window.dna_scores)))
        means.append(window.dna_scores[rows, (rows - frame) % 3 if runs.features is _EXON else INTRON].mean())
    return np.array(means)


def _build_tables(candidates: list[OrfCandidate]) -> _Tables:
    primaries = select_primaries(candidates)
    rows: dict[RunFeatures, list[tuple[int, ...]]] = defaultdict(list)
    ends = [0, *(primary.exons[-1][1] for primary in primaries)]
    starts = [*(primary.exons[0][0] for primary in primaries[1:]), np.iinfo(np.int64).max]
    for primary, previous_end, next_start in zip(primaries, ends, starts, strict=False):
        for group, *row in _generate_primary_rows(primary, previous_end, next_start):
            if row[0] < row[1]:
                rows[group].append(tuple(row))
    used_sites = {site for primary in primaries for site in _list_sites(primary)}
    for candidate in candidates:
        bins = bisect_right(_LENGTH_EDGES, candidate.orf.effective_length), int(candidate.ratio >= 1)
        for site_type, position in set(_list_sites(candidate)) - used_sites:
            used_sites.add((site_type, position))
            rows[_OTHER_SITES[site_type]].append((position, position + 1, 0, *bins))
    return {group: np.array(sorted(rows[group])).T for group in _GROUPS if group in rows}


def _list_sites(candidate: OrfCandidate) -> list[tuple[SiteType, int]]:
    """Return the bases that carry the scores of the sites of `candidate`."""
    sites = [(SiteType.START, candidate.exons[0][0])] * (candidate.orf.start is not None)
    sites += [(SiteType.STOP, candidate.exons[-1][1] - 1)] * candidate.orf.has_stop
    for (_, donor), (acceptor, _) in pairwise(candidate.exons):
        sites += [(SiteType.DONOR, donor), (SiteType.ACCEPTOR, acceptor - 1)]
    return sites


def _generate_primary_rows(primary: OrfCandidate, previous_end: int, next_start: int) -> Iterator[tuple]:
    """Yield a group with each table row. No row extends into the neighbouring primary ORFs."""
    chain, orf, exons, ratio, trailing_intron_count = primary
    start, end = exons[0][0], exons[-1][1]
    if orf.effective_length < _MIN_CLEAR_LENGTH or ratio < 1:
        orf_class = _OrfClass.SHORT
    elif trailing_intron_count:
        orf_class = _OrfClass.TRAILED
    else:
        orf_class = _OrfClass.COMPLETE if orf.has_stop and orf.start is not None else _OrfClass.INCOMPLETE
    bins = (
        0,
        orf_class,
        bisect_right(_LENGTH_EDGES, orf.effective_length),
        bisect_right(_RATIO_EDGES, ratio),
        min(len(exons) - 1, 2),
        int(orf.is_open),
    )
    leader_bins = (
        2 * bisect_right(_LEADER_EDGES, orf.start or 0) + orf.is_open,
        min(sum(exon_end <= start for _, exon_end in chain.exons), 2),
    )
    for site_type, position in _list_sites(primary):
        yield (
            _PRIMARY_SITES[site_type],
            position,
            position + 1,
            0,
            *bins,
            *leader_bins * (site_type == SiteType.START),
        )
    offset = 0
    for exon_start, exon_end in exons:
        # The ORF's own start and stop codons are not part of the run.
        yield _EXON, max(exon_start, start + 1), min(exon_end, end - 1), (exon_start - offset) % 3, *bins
        offset += exon_end - exon_start
    for (_, donor), (acceptor, _) in pairwise(exons):
        length_bin = bisect_right(_INTRON_LENGTH_EDGES, acceptor - donor)
        yield _INTRON, donor + 1, acceptor - 1, 0, *bins, length_bin
    chain_start, chain_end = max(chain.exons[0][0], previous_end), min(chain.exons[-1][1], next_start)
    yield _LEADER, chain_start, start, 0, *bins
    yield _TRAILER, end, chain_end, 0, *bins
    for index, (near, far) in enumerate(pairwise(_FLANK_BOUNDS)):
        yield (
            _UPSTREAM,
            max(chain_start - far, previous_end),
            chain_start - near,
            0,
            *bins,
            2 * index + orf.is_open,
        )
        yield (
            _DOWNSTREAM,
            chain_end + near,
            min(chain_end + far, next_start),
            0,
            *bins,
            2 * index + orf.has_stop,
        )
