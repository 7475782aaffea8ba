"""Assembled transcripts and long reads, and their open reading frames. Positions count along the strand."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from genecrf.errors import InputError
from genecrf.genes import STRANDS, Span, Strand, orient_spans
from genecrf.genetic_code import get_genetic_code
from genecrf.genome import reverse_complement

if TYPE_CHECKING:
    from genecrf.evidence.reading import Evidence

_START_CODON = re.compile(b"ATG")
_MIN_ORF_LENGTH = 60
_SAMPLE_SIZE, _MIN_SAMPLED_LENGTH = 1000, 450


class Chain(NamedTuple):
    """The exons of one assembled transcript, or of long reads with the same introns."""

    exons: tuple[Span, ...]
    reads: int

    def slice_exons(self, start: int, end: int) -> tuple[Span, ...]:
        """Return the exonic spans between the offsets `start` and `end` of the spliced sequence."""
        spans, offset = [], 0
        for left, right in self.exons:
            if start < offset + right - left and offset < end:
                spans.append((left + max(start - offset, 0), min(left + end - offset, right)))
            offset += right - left
        return tuple(spans)

    def find_offset(self, position: int) -> int | None:
        """Return the offset of `position` in the spliced sequence, or None if it is not exonic."""
        offset = 0
        for start, end in self.exons:
            if start <= position < end:
                return offset + position - start
            offset += end - start
        return None

    def contains_exons(self, exons: Sequence[Span]) -> bool:
        """Return whether `exons` are a part of the chain, with the same introns."""
        offset = self.find_offset(exons[0][0])
        length = sum(end - start for start, end in exons)
        return offset is not None and self.slice_exons(offset, offset + length) == tuple(exons)


class Orf(NamedTuple):
    """A maximal open reading frame. Its fields are offsets in the spliced sequence."""

    open_start: int  # after the previous stop codon of its frame, or the first complete codon
    start: int | None  # its first ATG
    end: int  # after its stop codon, or after the last complete codon
    has_stop: bool

    @property
    def is_open(self) -> bool:
        """Whether the frame may continue upstream of the transcript."""
        return self.open_start < 3

    @property
    def effective_length(self) -> float:
        """The length from the ATG. An open part upstream of it counts half, since it may be a UTR."""
        start = self.end if self.start is None else self.start
        return self.end - start + (start - self.open_start) / 2 * self.is_open


class StrandChains:
    """The chains of `evidence` on one `strand` of `sequence`, sorted by start."""

    def __init__(self, evidence: Evidence, sequence: str, strand: Strand) -> None:
        self._evidence, self._sequence, self._strand = evidence, sequence, strand
        rows = evidence.get_strand_rows("transcripts", sequence, strand)
        rows = rows[np.lexsort((rows["start"], rows["alignment"]))]
        bounds = np.flatnonzero(np.diff(rows["alignment"], prepend=-1, append=-1)).tolist()
        exons, reads = rows[["start", "end"]].tolist(), rows["reads"].tolist()
        self.chains = sorted(Chain(tuple(exons[first:end]), reads[first]) for first, end in pairwise(bounds))
        self._starts = [chain.exons[0][0] for chain in self.chains]
        self._max_ends = list(accumulate((chain.exons[-1][1] for chain in self.chains), max))

    def find_overlapping(self, start: int, end: int) -> list[Chain]:
        """Return the chains whose span overlaps `start` to `end`."""
        candidates = self.chains[bisect_right(self._max_ends, start) : bisect_left(self._starts, end)]
        return [chain for chain in candidates if chain.exons[-1][1] > start]

    def fetch_bases(self, spans: tuple[Span, ...]) -> bytes:
        """Return the concatenated bases of `spans`, in upper case."""
        if (genome := self._evidence.genome) is None:
            raise InputError(
                "Transcript evidence needs the genome's bases. Give the genome to Evidence.open."
            )
        spans = orient_spans(spans, self._strand, genome.lengths[self._sequence])
        bases = b"".join(genome.fetch(self._sequence, *span) for span in spans).upper()
        return bases if self._strand == "+" else reverse_complement(bases)

    def find_orfs(self, chain: Chain) -> list[Orf]:
        """Return the ORFs of `chain`, by decreasing effective length."""
        orfs = _scan_orfs(self.fetch_bases(chain.exons), self._evidence.genetic_code)
        return sorted(orfs, key=lambda orf: -orf.effective_length)


def estimate_truncation(evidence: Evidence) -> float:
    """Return the excess fraction of the long ORFs in `evidence` that a transcript's end truncates.

    A truncated 3' end has no stop codon. At a truncated 5' end, the bases before the first ATG have no stop codon
    in the ORF's frame, whereas a UTR has one there as often as in the other frames.
    """
    truncated_count, orf_count = 1.0, 1  # a small sample counts as truncated
    stop_pattern = _compile_stop_pattern(evidence.genetic_code)
    for name in sorted(evidence.sequences & evidence.lengths.keys()):
        if orf_count > _SAMPLE_SIZE:
            break
        for chains in (StrandChains(evidence, name, strand) for strand in STRANDS):
            for chain in chains.chains[:: 1 + len(chains.chains) // _SAMPLE_SIZE]:
                for orf in chains.find_orfs(chain)[:1]:
                    if orf.effective_length >= _MIN_SAMPLED_LENGTH:
                        leader = chains.fetch_bases(chain.exons)[: orf.start]
                        closed_frames = {match.start() % 3 for match in stop_pattern.finditer(leader)}
                        truncated_count += (
                            orf.is_open - (1 - len(closed_frames - {orf.end % 3}) / 2) + (not orf.has_stop)
                        )
                        orf_count += 1
    return truncated_count / orf_count


def _scan_orfs(bases: bytes, genetic_code: int) -> Iterator[Orf]:
    start_offsets: list[list[int]] = [[], [], []]
    end_offsets: list[list[int]] = [[], [], []]
    for match in _START_CODON.finditer(bases):
        start_offsets[match.start() % 3].append(match.start())
    for match in _compile_stop_pattern(genetic_code).finditer(bases):
        end_offsets[match.start() % 3].append(match.start() + 3)
    for frame, (starts, ends) in enumerate(zip(start_offsets, end_offsets, strict=True)):
        last_end = len(bases) - (len(bases) - frame) % 3
        for index, (open_start, end) in enumerate(pairwise([frame, *ends, last_end])):
            if end - open_start >= _MIN_ORF_LENGTH:
                first = bisect_left(starts, open_start)
                start = starts[first] if first < len(starts) and starts[first] < end else None
                if (
                    orf := Orf(open_start, start, end, index < len(ends))
                ).effective_length >= _MIN_ORF_LENGTH:
                    yield orf


@cache
def _compile_stop_pattern(genetic_code: int) -> re.Pattern[bytes]:
    return re.compile(
        f"(?={'|'.join(sorted(get_genetic_code(genetic_code).stop_codons)) or '(?!)'})".encode()
    )
