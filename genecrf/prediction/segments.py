"""Cuts a long region's calls into segments, whose genes are written while other threads scan the rest."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from genecrf.crf.batching import StrandRegion
from genecrf.crf.lattice import Call
from genecrf.genes import orient_spans
from genecrf.genome import Genome


class _LocatedCall(NamedTuple):
    start: int  # on the plus strand
    end: int
    call: Call


def generate_segments(
    blocks: Iterable[list[Call]], strand_regions: Sequence[StrandRegion], genome: Genome
) -> Iterator[list[Call]]:
    """Regroup `blocks` of calls into segments, from left to right, whose strand conflicts are independent.

    `strand_regions` are the minus strand of one region, followed by its plus strand.
    """
    length = genome.lengths[strand_regions[0].name]
    minus_calls: list[_LocatedCall] = []  # from right to left
    pending: list[_LocatedCall] = []
    for block in blocks:
        for call in block:
            strand = strand_regions[call.sequence_index].strand
            ((start, end),) = orient_spans(((call.exons[0][0], call.exons[-1][1]),), strand, length)
            if strand == "-":
                minus_calls.append(_LocatedCall(start, end, call))
                continue
            while minus_calls and minus_calls[-1].start < start:
                pending.append(minus_calls.pop())
            pending.append(_LocatedCall(start, end, call))
        if boundary := _find_last_boundary(pending):
            yield [located.call for located in pending[:boundary]]
            del pending[:boundary]
    yield [located.call for located in pending + minus_calls]


def _find_last_boundary(calls: Sequence[_LocatedCall]) -> int:
    """Return the last index of the sorted `calls` that has an isolated call of each strand on either side, or 0.

    Such a call has no conflict, and a locus that is solved again ends at it.
    """
    max_ends = accumulate((located.end for located in calls), max, initial=0)
    follows_gap = [located.start >= end for located, end in zip(calls, max_ends, strict=False)]
    for index in range(len(calls) - 3, 1, -1):
        strands = [located.call.sequence_index for located in calls[index - 2 : index + 2]]
        if all(follows_gap[index - 2 : index + 3]) and strands[0] != strands[1] and strands[2] != strands[3]:
            return index
    return 0
