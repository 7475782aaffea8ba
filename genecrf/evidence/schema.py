"""The tables of an evidence directory, and how their rows are summed.

A table concatenates all sequences on one axis, once for each partition: a strand, or a reading frame of a
strand. Its rows are sorted along that axis, so that one binary search finds a window.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from genecrf.util.intervals import pile_up_intervals

PARTITION_SIZE = 1 << 48
_SUMMED_COLUMNS = {"hits", "total_score", "reads", "value"}  # every other column keeps its maximum


def compute_sequence_offsets(lengths: Iterable[int]) -> np.ndarray:
    """Return the axis position of each sequence of `lengths`. One spare base separates neighbours."""
    return np.cumsum([0, *(length + 1 for length in lengths)], dtype=np.int64)[:-1]


def get_column_names(rows: np.ndarray) -> tuple[str, ...]:
    return rows.dtype.names or ()


def merge_equal_rows(rows: np.ndarray, keys: Sequence[str] = ("end", "start")) -> np.ndarray:
    """Sort `rows`, by the last of `keys` first, and merge the rows that are equal in all keys."""
    keys = [name for name in keys if name in get_column_names(rows)]
    rows = rows.take(np.lexsort([rows[name] for name in keys]))
    is_group_start = np.ones(len(rows), bool)
    is_group_start[1:] = np.any([rows[name][1:] != rows[name][:-1] for name in keys], axis=0)
    group_starts = np.flatnonzero(is_group_start)
    if len(group_starts) == len(rows):
        return rows
    merged = rows.take(group_starts)
    for name in set(get_column_names(rows)) - set(keys):
        merged[name] = (np.add if name in _SUMMED_COLUMNS else np.maximum).reduceat(rows[name], group_starts)
    return merged


def pile_up_rows(rows: np.ndarray) -> np.ndarray:
    """Turn overlapping `rows` into sorted, disjoint ones."""
    return pile_up_intervals(rows, _SUMMED_COLUMNS)


@dataclass(frozen=True)
class TableSchema:
    dtype: np.dtype
    sum_rows: Callable[[np.ndarray], np.ndarray]

    def make_rows(self, **columns: Any) -> np.ndarray:
        """Return rows with the given `columns`, which must include `start`. The other columns are 0."""
        rows = np.zeros(np.shape(columns["start"]), self.dtype)
        for name, values in columns.items():
            rows[name] = values
        return rows


def _make_dtype(**columns: str) -> np.dtype:
    # Aligned, or numpy would copy a complete column before each binary search.
    return np.dtype(list(columns.items()), align=True)


SEGMENTS = TableSchema(
    _make_dtype(start="<i8", end="<i8", hits="<i4", best_score="<f4", total_score="<f4", identity="<f4"),
    pile_up_rows,
)
POINTS = TableSchema(
    _make_dtype(start="<i8", hits="<i4", best_score="<f4", terminal_score="<f4", identity="<f4"),
    merge_equal_rows,
)
INTRONS = TableSchema(_make_dtype(start="<i8", end="<i8", reads="<i8"), merge_equal_rows)
TRACK = TableSchema(_make_dtype(start="<i8", end="<i8", value="<f8"), pile_up_rows)

# One row for each exon. `alignment` is a hash that the exons of one transcript or alignment share.
_merge_equal_exons = partial(merge_equal_rows, keys=("alignment", "end", "start"))
TRANSCRIPT_EXONS = TableSchema(
    _make_dtype(start="<i8", end="<i8", alignment="<i8", reads="<i8"), _merge_equal_exons
)
ALIGNED_EXONS = TableSchema(
    _make_dtype(
        start="<i8",
        end="<i8",
        alignment="<i8",
        protein="<i8",
        protein_start="<i4",
        protein_end="<i4",
        protein_length="<i4",
        score="<f4",
        identity="<f4",
        start_score="<f4",
        end_score="<f4",
        phase="u1",
        disruption_count="u1",
        source="u1",
    ),
    _merge_equal_exons,
)

TRACK_PREFIX = "track."
SCHEMAS = {
    "protein": SEGMENTS,
    "protein_begins": POINTS,
    "protein_ends": POINTS,
    "rna_introns": INTRONS,
    "protein_introns": INTRONS,
    "protein_exons": INTRONS,
    "protein_starts": INTRONS,
    "protein_stops": INTRONS,
    "predicted_introns": INTRONS,
    "predicted_exons": INTRONS,
    "predicted_starts": INTRONS,
    "predicted_stops": INTRONS,
    "protein_alignments": ALIGNED_EXONS,
    "protein_matches": ALIGNED_EXONS,
    "transcripts": TRANSCRIPT_EXONS,
    "rna_coverage": TRACK,
}


def get_schema(table_name: str) -> TableSchema:
    return TRACK if table_name.startswith(TRACK_PREFIX) else SCHEMAS[table_name]
