"""The introns, coverage and long reads of BAM, SAM and CRAM, read with pysam."""

import io
import logging
import os
import re
from array import array
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache, partial
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from genecrf.errors import InputError
from genecrf.formats.evidence.records import HINT, RUN, Alignment, AlignmentType, Batch, select_alignments
from genecrf.formats.evidence.tabular import SequenceIndex, read_text_blocks
from genecrf.formats.streams import decode_text
from genecrf.genes import MAX_POSITION, Span

if TYPE_CHECKING:
    import pysam

log = logging.getLogger(__name__)

_PAIRED_FLAG, _UNMAPPED_FLAG = 0x1, 0x4
_SKIPPED_FLAGS = _UNMAPPED_FLAG | 0x100 | 0x200 | 0x400 | 0x800  # secondary, failed, duplicate, supplementary
_MIN_LONG_READ_LENGTH = 400
_MAX_BATCH_SIZE = 1 << 20  # in characters of CIGAR strings
_CIGAR_LENGTHS = re.compile(r"([0-9]+)[MD=X]").findall
# Flag, reference, position, CIGAR and tags. Without the bases, htslib looks for no reference, locally or online.
_CRAM_OPTIONS: list = [b"required_fields=0x82e", b"decode_md=0"]
_CRAM_END_MARKER = b"\xe0EOF"
_CRAM_END_SIZE = 38
_BLANK_LINES = re.compile(r"^\s+", re.MULTILINE)


def read_alignments(stream: io.BufferedReader, index: SequenceIndex) -> Iterator[Batch]:
    """Yield the uniquely mapped reads of the decompressed `stream`, for the sequences of `index`."""
    with _open_alignments(stream, index) as file:
        references = file.references
        for name, length in zip(references, file.lengths, strict=True):
            index.check_length(name, length)
        # Four integers for each read: its reference, position, CIGAR index and flag.
        reads, cigars, batch_size, unplaced_count = array("q"), dict[str, int](), 0, 0
        for read in file:
            if (flag := read.flag) & _SKIPPED_FLAGS:
                # htslib marks a read as unmapped if the header lacks its reference.
                unplaced_count += read.reference_id < 0 <= read.reference_start
            elif not (read.has_tag("NH") and read.get_tag("NH") not in (0, 1)) and (
                cigar := read.cigarstring
            ):
                reads.extend(
                    (read.reference_id, read.reference_start, cigars.setdefault(cigar, len(cigars)), flag)
                )
                if (batch_size := batch_size + len(cigar)) > _MAX_BATCH_SIZE:
                    yield _convert_reads(reads, list(cigars), references, index)
                    reads, cigars, batch_size = array("q"), {}, 0
        if reads:
            yield _convert_reads(reads, list(cigars), references, index)
    if unplaced_count:
        log.warning("%s: skipped %d reads on sequences that its header lacks.", index.source, unplaced_count)


def _convert_reads(
    reads: array, cigars: list[str], references: tuple[str, ...], index: SequenceIndex
) -> Batch:
    reference_ids, positions, cigar_indices, flags = np.array(reads).reshape(-1, 4).T
    if min(reference_ids.min(), positions.min()) < 0 or reference_ids.max() >= len(references):
        raise ValueError("a mapped read has no position")
    used_ids, used_indices = np.unique(reference_ids, return_inverse=True)
    sequences = np.array([index.get_index(references[used_id]) for used_id in used_ids])[used_indices]

    # Each distinct CIGAR is parsed once, and its exons are repeated for each of its reads.
    cigar_exons = list(map(_parse_cigar, cigars))
    exon_counts = np.array(list(map(len, cigar_exons)))
    counts = exon_counts[cigar_indices]
    read_rows = np.repeat(np.arange(len(counts)), counts)
    exon_rows = (exon_counts.cumsum()[cigar_indices] - counts.cumsum())[read_rows] + np.arange(len(read_rows))
    offsets = np.array(list(chain.from_iterable(cigar_exons)), int).reshape(-1, 2)
    runs = np.ones(len(read_rows), RUN)
    runs["start"], runs["end"] = offsets[exon_rows].T + positions[read_rows]
    runs["sequence"] = sequences[read_rows]
    # An unspliced read may overhang the end of a circular sequence.
    runs["end"] = np.where(
        counts[read_rows] > 1, runs["end"], np.minimum(runs["end"], index.get_lengths(runs["sequence"]))
    )
    is_known = index.select_known(runs["sequence"], runs["end"], None)

    left_rows = np.flatnonzero((read_rows[1:] == read_rows[:-1]) & is_known[1:])
    hints = np.zeros(len(left_rows), HINT)
    hints["start"], hints["end"] = runs["end"][left_rows], runs["start"][left_rows + 1]
    hints["sequence"], hints["reads"] = runs["sequence"][left_rows], 1

    lengths = np.bincount(read_rows, runs["end"] - runs["start"], len(counts))
    long_reads = []
    for row in np.flatnonzero((lengths >= _MIN_LONG_READ_LENGTH) & (flags & _PAIRED_FLAG == 0)).tolist():
        first, end = read_rows.searchsorted((row, row + 1))
        exons = list(zip(runs["start"][first:end].tolist(), runs["end"][first:end].tolist(), strict=True))
        long_reads.append(Alignment(0, references[reference_ids[row]], ".", exons, AlignmentType.READ))
    return Batch(
        hints, select_alignments(long_reads, index), runs.compress(is_known & (runs["start"] < runs["end"]))
    )


@lru_cache(maxsize=1 << 12)
def _parse_cigar(cigar: str) -> list[Span]:
    """Return the exons of `cigar`, relative to the read's position."""
    exons, position = [], 0
    parts = re.split(r"([0-9]+)N", cigar)
    for operations, intron_length in zip(parts[::2], [*parts[1::2], 0], strict=True):
        if length := sum(map(int, _CIGAR_LENGTHS(operations))):
            exons.append((position, position + length))
        position += length + int(intron_length)
    return exons


@contextmanager
def _open_alignments(stream: io.BufferedReader, index: SequenceIndex) -> Iterator[pysam.AlignmentFile]:
    """htslib reads only file descriptors, so a thread copies `stream` into a pipe."""
    import pysam

    is_cram = stream.peek().startswith(b"CRAM")
    if is_cram:
        chunks = _read_cram_chunks(stream, index.source)
    elif stream.peek().startswith(b"BAM\1"):
        chunks = iter(partial(stream.read, 1 << 20), b"")
    else:
        chunks = _read_sam_chunks(stream, index)
    read_descriptor, write_descriptor = os.pipe()
    with ThreadPoolExecutor(1) as executor:
        copy = executor.submit(_write_chunks, chunks, write_descriptor)
        try:
            with ExitStack() as stack:
                stack.callback(pysam.set_verbosity, pysam.set_verbosity(0))
                pipe = stack.enter_context(open(read_descriptor, "rb"))
                options = _CRAM_OPTIONS if is_cram else None
                yield stack.enter_context(pysam.AlignmentFile(pipe, check_sq=False, format_options=options))
        except (OSError, ValueError, IndexError, NotImplementedError) as error:
            copy.result()
            raise InputError(
                f"{index.source} has a truncated or corrupt record. Copy or download it again."
            ) from error
        copy.result()


def _write_chunks(chunks: Iterable[bytes], descriptor: int) -> None:
    with suppress(BrokenPipeError), open(descriptor, "wb") as pipe:
        pipe.writelines(chunks)


def _read_cram_chunks(stream: io.BufferedReader, source: str) -> Iterator[bytes]:
    """In a pipe, htslib accepts a CRAM that is truncated between two containers."""
    tail = b""
    for chunk in iter(partial(stream.read, 1 << 20), b""):
        tail = (tail + chunk)[-_CRAM_END_SIZE:]
        yield chunk
    if _CRAM_END_MARKER not in tail:
        raise InputError(f"{source} is truncated. Copy or download it again.")


def _read_sam_chunks(stream: io.BufferedReader, index: SequenceIndex) -> Iterator[bytes]:
    """htslib accepts neither blank lines nor the output of `samtools view`, which has no header."""
    head = stream.peek().decode(errors="replace")
    if "@SQ\t" not in head:
        rows = (line.split("\t") for line in head.splitlines()[:-1] if not line.startswith("@"))
        lengths = {fields[2]: MAX_POSITION for fields in rows if len(fields) > 2 and fields[2] != "*"}
        yield "".join(
            f"@SQ\tSN:{name}\tLN:{length}\n" for name, length in (lengths | index.genome.lengths).items()
        ).encode()
    for block in read_text_blocks(decode_text(stream, index.source)):
        yield (_BLANK_LINES.sub("", block) if "\n\n" in block or block[0].isspace() else block).encode()
