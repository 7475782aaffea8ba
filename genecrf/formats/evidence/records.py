"""The records that the evidence readers yield, and their validation."""

from collections.abc import Iterable, Iterator, Sequence
from enum import Enum, IntEnum, auto
from itertools import batched, pairwise
from typing import NamedTuple

import numpy as np

from genecrf.errors import InputError
from genecrf.formats.evidence.tabular import SequenceIndex
from genecrf.genes import MAX_POSITION, Span

HINT = np.dtype(
    [("start", "i8"), ("end", "i8"), ("reads", "i8"), ("sequence", "i4"), ("strand", "i1"), ("type", "u1")],
    align=True,
)
RUN = np.dtype([("start", "i8"), ("end", "i8"), ("value", "f8"), ("sequence", "i8")])
STRAND_SIGNS = {"+": 1, "-": -1, ".": 0, "?": 0}
_BATCH_SIZE = 1 << 16
_MAX_READ_COUNT = 1 << 40


class HintType(IntEnum):
    RNA_INTRON = 0
    PROTEIN_INTRON = 1
    PROTEIN_EXON = 2
    PROTEIN_START = 3
    PROTEIN_STOP = 4
    PREDICTED_INTRON = 5
    PREDICTED_EXON = 6  # from its first complete codon
    PREDICTED_START = 7
    PREDICTED_STOP = 8

    @property
    def is_intron(self) -> bool:
        return self in (HintType.RNA_INTRON, HintType.PROTEIN_INTRON, HintType.PREDICTED_INTRON)


class Hint(NamedTuple):
    """One feature with a count, in plus-strand coordinates."""

    line_number: int
    sequence: str
    start: int
    end: int
    reads: int = 1
    strand: str = "."
    type: HintType = HintType.RNA_INTRON


class AlignmentType(Enum):
    TRANSCRIPT = auto()  # assembled or curated: its ends are kept
    READ = auto()  # a long read or an EST: reads with the same introns are merged
    PROTEIN = auto()


class ExonDetails(NamedTuple):
    """What a protein aligner reports for one exon. 0 stands for unknown."""

    protein_start: int
    protein_end: int
    protein_length: int
    score: float
    identity: float
    phase: int
    disruption_count: int  # frameshifts and stop codons


class Alignment(NamedTuple):
    """A chain of exons, in ascending plus-strand coordinates."""

    line_number: int
    sequence: str
    strand: str
    exons: Sequence[Span]
    type: AlignmentType
    reads: int = 1
    protein_name: str = ""
    details: Sequence[ExonDetails] = ()  # for each exon of a protein alignment

    def generate_intron_hints(self) -> Iterator[Hint]:
        for (_, start), (end, _) in pairwise(self.exons):
            yield Hint(self.line_number, self.sequence, start, end, self.reads, self.strand)


class Batch(NamedTuple):
    """Validated records, all on sequences of the genome."""

    hints: np.ndarray = np.empty(0, HINT)
    alignments: Sequence[Alignment] = ()
    runs: np.ndarray = np.empty(0, RUN)


def batch_records(records: Iterable[Hint | Alignment], index: SequenceIndex) -> Iterator[Batch]:
    """Validate `records`, and yield those on the sequences of `index`."""
    for batch in batched(records, _BATCH_SIZE, strict=False):
        hints = _convert_hints([record for record in batch if isinstance(record, Hint)], index)
        yield Batch(
            hints, select_alignments([record for record in batch if isinstance(record, Alignment)], index)
        )


def select_alignments(alignments: Sequence[Alignment], index: SequenceIndex) -> list[Alignment]:
    """Validate `alignments`, and return those on the sequences of `index`, under the genome's names."""
    for alignment in alignments:
        for start, end in alignment.exons:
            _validate_record(alignment, "exon", start, end, index.source)
    sequences = np.array([index.get_index(alignment.sequence) for alignment in alignments], int)
    ends = np.array([max(end for _, end in alignment.exons) for alignment in alignments], int)
    is_known = index.select_known(sequences, ends, [alignment.line_number for alignment in alignments])
    return [
        alignments[row]._replace(sequence=index.names[sequences[row]])
        for row in np.flatnonzero(is_known).tolist()
    ]


def _convert_hints(hints: Sequence[Hint], index: SequenceIndex) -> np.ndarray:
    rows = np.zeros(len(hints), HINT)
    if not hints:
        return rows
    for hint in hints:
        feature = "intron" if hint.type.is_intron else "feature"
        _validate_record(hint, feature, hint.start, hint.end, index.source)
    line_numbers, sequences, rows["start"], rows["end"], rows["reads"], strands, rows["type"] = zip(
        *hints, strict=True
    )
    rows["sequence"] = list(map(index.get_index, sequences))
    rows["strand"] = [STRAND_SIGNS[strand] for strand in strands]
    return rows.compress(
        index.select_known(rows["sequence"], rows["end"], line_numbers) & (rows["reads"] > 0)
    )


def _validate_record(record: Hint | Alignment, feature: str, start: int, end: int, source: str) -> None:
    if start > end:
        problem = f"{feature} start {start + 1} is greater than end {end}"
    elif start < 0 or end >= MAX_POSITION:
        problem = f"{feature} {start + 1}-{end} is outside 1-{MAX_POSITION - 1}"
    elif not 0 <= record.reads < _MAX_READ_COUNT:
        problem = f"read count {record.reads} is outside 0-{_MAX_READ_COUNT - 1}"
    elif record.strand not in STRAND_SIGNS:
        problem = f"strand {record.strand[:20]!r} is not one of + - . ?"
    else:
        return
    raise InputError(f"{source}, line {record.line_number}: {problem}.")
