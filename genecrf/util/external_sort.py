"""Storing and sorting structured arrays that are larger than memory."""

import tempfile
from collections.abc import Iterable, Iterator
from typing import IO

import numpy as np

RUN_ROW_COUNT = 1 << 20
BATCH_ROW_COUNT = 1 << 16  # fits in the CPU cache


class RowSpool:
    """An append-only array of `dtype` in the open temporary `file`."""

    def __init__(self, file: IO[bytes], dtype: np.dtype) -> None:
        self._file, self._dtype = file, dtype
        self._row_count = 0

    def append(self, rows: np.ndarray) -> range:
        """Store `rows`, and return their indices."""
        self._file.seek(self._row_count * self._dtype.itemsize)
        self._file.write(rows.view(np.uint8).data)
        self._row_count += len(rows)
        return range(self._row_count - len(rows), self._row_count)

    def read(self, indices: range) -> np.ndarray:
        """Return the rows at `indices`."""
        self._file.seek(indices.start * self._dtype.itemsize)
        return np.frombuffer(self._file.read(len(indices) * self._dtype.itemsize), self._dtype)


def concatenate_rows(batches: Iterable[np.ndarray], dtype: np.dtype) -> np.ndarray:
    """Concatenate `batches` of `dtype` as raw bytes, which is several times faster than field by field."""
    raw_dtype = np.dtype((np.void, dtype.itemsize))
    return np.concatenate([np.empty(0, raw_dtype), *(batch.view(raw_dtype) for batch in batches)]).view(dtype)


def sort_by_start(batches: Iterable[np.ndarray], dtype: np.dtype) -> Iterator[np.ndarray]:
    """Yield the rows of `batches`, of `dtype`, in non-empty batches in order of their `start` field."""
    with tempfile.TemporaryFile() as file:
        spool = RowSpool(file, dtype)
        runs = [spool.append(_sort_rows(run)) for run in regroup_batches(batches, dtype)]
        head_size = max(BATCH_ROW_COUNT // max(len(runs), 1), 1 + BATCH_ROW_COUNT // 64)
        while runs:
            heads = [spool.read(run[:head_size]) for run in runs]
            max_start = min(head["start"][-1] for head in heads)  # no unread row starts before it
            heads = [head[: head["start"].searchsorted(max_start, "right")] for head in heads]
            yield _sort_rows(concatenate_rows(heads, dtype))
            runs = [run[len(head) :] for run, head in zip(runs, heads, strict=True) if len(run) > len(head)]


def regroup_batches(batches: Iterable[np.ndarray], dtype: np.dtype) -> Iterator[np.ndarray]:
    """Concatenate small `batches` of `dtype` into arrays of about RUN_ROW_COUNT rows."""
    pending, row_count = [], 0
    for batch in batches:
        pending.append(batch)
        row_count += len(batch)
        if row_count >= RUN_ROW_COUNT:
            yield concatenate_rows(pending, dtype)
            pending, row_count = [], 0
    if row_count:
        yield concatenate_rows(pending, dtype)


def _sort_rows(rows: np.ndarray) -> np.ndarray:
    return rows.take(np.ascontiguousarray(rows["start"]).argsort())
