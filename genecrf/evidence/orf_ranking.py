"""Ranks the open reading frames of transcripts, and selects one for each locus."""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from genecrf.evidence.transcripts import Chain, Orf, StrandChains
from genecrf.genes import Span

_ORFS_PER_CHAIN = 3
_MIN_SECOND_GENE_LENGTH = 450  # an ORF other than its transcript's longest is primary only from this length
_MIN_NESTED_LENGTH = 240  # nearly every fragment of unspliced RNA has a shorter ORF
_INCOMPLETE_FACTOR = 0.8  # on an ORF's rank, for each sign of a truncated or mis-spliced transcript
_MIN_RIVAL_LENGTH = 50  # stands for the next ORF of a transcript that has only one


class OrfCandidate(NamedTuple):
    chain: Chain
    orf: Orf
    exons: tuple[Span, ...]  # from the ATG, or from the transcript's start if the ORF has none
    ratio: float  # of its length to that of the chain's longest other ORF
    trailing_intron_count: int


def rank_orfs(strand_chains: StrandChains) -> list[OrfCandidate]:
    """Return the longest ORFs of each of `strand_chains`, the most credible first."""
    candidates = [
        candidate for chain in strand_chains.chains for candidate in _list_candidates(chain, strand_chains)
    ]
    compute_agreement = _make_agreement_function(strand_chains.chains)

    def compute_rank(candidate: OrfCandidate) -> float:
        defect_count = (
            (candidate.orf.start is None)
            + (not candidate.orf.has_stop)
            + (candidate.trailing_intron_count > 0)
        )
        return (
            candidate.orf.effective_length
            * _INCOMPLETE_FACTOR**defect_count
            * compute_agreement(candidate.exons) ** 0.5
        )

    candidates.sort(key=compute_rank, reverse=True)
    return candidates


def _list_candidates(chain: Chain, strand_chains: StrandChains) -> Iterator[OrfCandidate]:
    orfs = strand_chains.find_orfs(chain)[:_ORFS_PER_CHAIN]
    for orf in orfs:
        exons = chain.slice_exons(orf.open_start if orf.start is None else orf.start, orf.end)
        rival_length = max(
            (other.effective_length for other in orfs if other is not orf), default=_MIN_RIVAL_LENGTH
        )
        trailing_intron_count = sum(start >= exons[-1][1] for start, _ in chain.exons[1:])
        yield OrfCandidate(chain, orf, exons, orf.effective_length / rival_length, trailing_intron_count)


def _make_agreement_function(chains: Sequence[Chain]) -> Callable[[Sequence[Span]], float]:
    """The function returns the minimum, along given exons and their introns, of the fraction of reads that agree."""
    bounds = np.unique([bound for chain in chains for exon in chain.exons for bound in exon]).tolist()
    indices = {bound: index for index, bound in enumerate(bounds)}
    exon_steps, span_steps = np.zeros((2, len(bounds)))
    for chain in chains:
        for steps, spans in (
            (exon_steps, chain.exons),
            (span_steps, [(chain.exons[0][0], chain.exons[-1][1])]),
        ):
            for start, end in spans:
                steps[indices[start]] += chain.reads
                steps[indices[end]] -= chain.reads
    exon_fractions = (exon_steps.cumsum() / np.maximum(span_steps.cumsum(), 1)).tolist()

    def get_fractions(start: int, end: int) -> list[float]:
        return exon_fractions[bisect_right(bounds, start) - 1 : bisect_left(bounds, end)]

    def compute_agreement(exons: Sequence[Span]) -> float:
        intron_fractions = (1 - max(get_fractions(left[1], right[0])) for left, right in pairwise(exons))
        return max(min((*(min(get_fractions(*exon)) for exon in exons), *intron_fractions)), 0)

    return compute_agreement


def select_primaries(candidates: Sequence[OrfCandidate]) -> list[OrfCandidate]:
    """Return, sorted by position, each of the ranked `candidates` that overlaps no better one that was selected."""
    spans: list[Span] = []
    primaries = []
    for candidate in candidates:
        if candidate.ratio >= 1 or candidate.orf.effective_length >= _MIN_SECOND_GENE_LENGTH:
            start, end = candidate.exons[0][0], candidate.exons[-1][1]
            index = bisect_left(spans, (end, 0))
            if not index or spans[index - 1][1] <= start:
                insort(spans, (start, end))
                primaries.append(candidate)
    return sorted(primaries, key=lambda primary: primary.exons[0])


def select_nested(candidates: Sequence[OrfCandidate]) -> list[OrfCandidate]:
    """Return the long ones of the ranked `candidates` whose entire transcript lies within an intron of a primary."""
    introns = [
        (left[1], right[0])
        for primary in select_primaries(candidates)
        for left, right in pairwise(primary.exons)
    ]
    return [
        candidate
        for candidate in candidates
        if candidate.orf.effective_length >= _MIN_NESTED_LENGTH
        and (index := bisect_left(introns, candidate.chain.exons[0][:1]))
        and candidate.chain.exons[-1][1] < introns[index - 1][1]
    ]
