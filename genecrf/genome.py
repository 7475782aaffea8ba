"""A genome as one memory-mapped byte string, and regions of it."""

import mmap
import tempfile
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise, repeat
from typing import NamedTuple

from genecrf.errors import InputError
from genecrf.genes import Span, Strand, Transcript
from genecrf.kernels.sequence_text import count_cases

_COMPLEMENT = bytes.maketrans(b"ACGTRYKMBVDHacgtrykmbvdh", b"TGCAYRMKVBHDtgcayrmkvbhd")
_CHUNK_SIZE = 1 << 22
_READ_AHEAD_BITS = 16  # a page fault maps a block of this size
_MAX_MAPPED_BLOCK_COUNT = 64
_PROBE_COUNT, _PROBE_SIZE = 64, 1000
_MAX_MASKED_FRACTION = (
    0.98  # a sequence with more lower case is written that way, as GenBank does, and not masked
)
_UPPER_CASE, _LOWER_CASE = b"ACGT", b"acgt"


def reverse_complement(sequence: bytes) -> bytes:
    """Return the reverse complement of an IUPAC `sequence`, preserving letter case."""
    return sequence.translate(_COMPLEMENT)[::-1]


class SequenceBlock(NamedTuple):
    """Consecutive bases of a genome, with the sequences that begin in them. Leading bases continue a sequence."""

    bases: bytes
    names: Sequence[str] = ()
    starts: Sequence[int] = (0,)  # of each of `names`, in `bases`


class Genome:
    """Named IUPAC sequences, stored in an unnamed temporary file."""

    def __init__(self, blocks: Iterable[SequenceBlock], source: str = "the genome") -> None:
        """Store the sequences of `blocks`. `source` names the genome in messages."""
        self.source = source
        self.genetic_codes: dict[str, int] = {}  # the NCBI tables that the input states, by sequence
        self._has_mask: dict[str, bool] = {}
        names: list[str] = []
        offsets: list[int] = []
        has_upper = has_lower = False
        file_size = 0
        with tempfile.TemporaryFile(buffering=1 << 18) as file:
            for block in blocks:
                if block.names:
                    names += block.names
                    offsets += [file_size + start for start in block.starts]
                file_size += file.write(block.bases)
                has_upper = has_upper or any(map(block.bases.__contains__, _UPPER_CASE))
                has_lower = has_lower or any(map(block.bases.__contains__, _LOWER_CASE))
            file.write(b"\n")  # an empty file cannot be mapped
            file.flush()
            self._data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        self._offsets = dict(zip(names, offsets, strict=True))
        lengths = [end - start for start, end in pairwise([*offsets, file_size])]
        self.lengths = dict(zip(names, lengths, strict=True))
        if len(self.lengths) < len(names):
            [(name, _)] = Counter(names).most_common(1)
            raise InputError(f"{source} has two sequences named {name}. Names must be unique.")
        self._mapped_blocks: set[int] = set()
        # A genome in lower case throughout, as GenBank writes it, has no repeat mask.
        self.is_soft_masked = has_upper and has_lower

    @classmethod
    def from_strings(cls, sequences: dict[str, str]) -> Genome:
        """Build a genome from `sequences`, which maps names to bases."""
        return cls(SequenceBlock(sequence.encode(), [name]) for name, sequence in sequences.items())

    @cached_property
    def regions(self) -> Sequence[Region]:
        """One region for each sequence, covering all of it."""
        return tuple(map(Region, self.lengths, repeat(0), self.lengths.values()))

    def fetch(self, name: str, start: int, end: int) -> bytes:
        """Return the plus strand of sequence `name` from `start` to `end`, clipped to its length, in its own case."""
        offset, length = self._offsets[name], self.lengths[name]
        if start < 0 or not 0 <= end <= length:
            start, end = max(start, 0), max(min(end, length), 0)
        start, end = offset + start, offset + end
        bases = self._data[start:end]
        self._mapped_blocks.update(range(start >> _READ_AHEAD_BITS, (end >> _READ_AHEAD_BITS) + 1))
        if len(self._mapped_blocks) >= _MAX_MAPPED_BLOCK_COUNT:
            # Mapped pages count as resident memory, which would otherwise grow with the genome.
            self._data.madvise(mmap.MADV_DONTNEED)
            self._mapped_blocks.clear()
        return bases

    def has_repeat_mask(self, name: str) -> bool:
        """Return whether lower case marks repeats in sequence `name`, judging by evenly spaced probes."""
        if self.is_soft_masked and name not in self._has_mask:
            length = self.lengths[name]
            step = max(length // _PROBE_COUNT, _PROBE_SIZE)
            if step == _PROBE_SIZE:  # the probes are adjacent
                sample = self.fetch(name, 0, length)
            else:
                sample = b"".join(
                    [self.fetch(name, start, start + _PROBE_SIZE) for start in range(0, length, step)]
                )
            upper_count, lower_count = count_cases(sample)
            self._has_mask[name] = lower_count <= _MAX_MASKED_FRACTION * (upper_count + lower_count)
        return self.is_soft_masked and self._has_mask[name]

    def iter_chunks(self, name: str) -> Iterator[bytes]:
        """Yield sequence `name` in consecutive chunks."""
        for start in range(0, self.lengths[name], _CHUNK_SIZE):
            yield self.fetch(name, start, start + _CHUNK_SIZE)

    def extract_cds(self, transcript: Transcript) -> bytes:
        """Return the coding sequence of `transcript`, 5' to 3', in its own case."""
        cds = b"".join(self.fetch(transcript.sequence, *exon) for exon in transcript.exons)
        return cds if transcript.strand == "+" else reverse_complement(cds)

    def compute_checksum(self, name: str) -> int:
        """Return the CRC-32 of sequence `name` in upper case."""
        checksum = 0
        for chunk in self.iter_chunks(name):
            checksum = zlib.crc32(chunk.upper(), checksum)
        return checksum


class Region(NamedTuple):
    """A 0-based, half-open span of a sequence, on the plus strand."""

    name: str
    start: int
    end: int

    @property
    def length(self) -> int:
        return self.end - self.start

    def get_strand_span(self, strand: Strand, genome: Genome) -> Span:
        """Return the span counted from the 5' end of `strand` of its sequence in `genome`."""
        length = genome.lengths[self.name]
        return (self.start, self.end) if strand == "+" else (length - self.end, length - self.start)


def count_bases(regions: Iterable[Region]) -> int:
    """Return the total length of `regions`."""
    return sum([region.end - region.start for region in regions])
