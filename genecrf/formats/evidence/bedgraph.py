"""Values along the genome: bedGraph and wiggle."""

import re
from collections.abc import Iterable, Iterator
from itertools import batched
from typing import TextIO

import numpy as np

from genecrf.errors import InputError
from genecrf.formats.evidence.lines import is_header_row, split_fields
from genecrf.formats.evidence.records import RUN
from genecrf.formats.evidence.tabular import Rows, SequenceIndex, read_rows, read_text_blocks

WIGGLE_DECLARATIONS = ("variableStep", "fixedStep")
_MAX_VALUE = 1e9
_HEADER_LINE = re.compile(r"^(?:track|browser)\s", re.MULTILINE)
_FIRST_ROW = re.compile(r"^[^\S\n]*+([^#\s].*)", re.MULTILINE)
_BATCH_SIZE = 1 << 16


def read_bedgraph(stream: TextIO, index: SequenceIndex) -> Iterator[np.ndarray]:
    """Yield batches of RUN from `stream`, for the sequences of `index`."""
    for rows in read_rows(_normalize_blocks(stream), index.source, "lnnn", False, [index.indices]):
        message = "a bedGraph has 4 columns (sequence, start, end and value), not {}."
        rows.require(rows.column_counts == 4, message, rows.column_counts)
        yield _convert_rows(rows, index)


def _normalize_blocks(stream: TextIO) -> Iterator[str]:
    """Turn header lines into comments, and a spreadsheet's export into plain columns."""
    titles, is_csv = None, False
    for block in read_text_blocks(stream):
        if "track" in block or "browser" in block:
            block = _HEADER_LINE.sub(r"#\g<0>", block)
        if titles is None and (first_row := _FIRST_ROW.search(block)):
            titles = first_row[1] if is_header_row(split_fields(first_row[1].strip())) else ""
            is_csv = len(first_row[1].split()) < 4
        if titles:
            block = block.replace(titles, "#")
        block = block.replace('"', "")
        yield block.replace(",", " ").replace(";", " ") if is_csv else block


def read_wiggle(stream: TextIO, index: SequenceIndex) -> Iterator[np.ndarray]:
    """Yield batches of RUN from `stream`, for the sequences of `index`."""
    for batch in batched(_parse_wiggle(stream, index), _BATCH_SIZE, strict=False):
        values = np.array(batch, float).T
        yield _convert_rows(
            Rows(index.source, values, values[4].astype(np.int64), np.full(len(batch), 4)), index
        )


def _parse_wiggle(lines: Iterable[str], index: SequenceIndex) -> Iterator[tuple[float, ...]]:
    """Yield the bedGraph columns of each value, and its line number."""
    sequence = start = span = step = 0
    for line_number, line in enumerate(lines, 1):
        fields = line.split()
        try:
            if not fields or fields[0].startswith("#") or fields[0] in ("track", "browser"):
                continue
            if fields[0] in WIGGLE_DECLARATIONS:
                tags = dict(field.split("=", 1) for field in fields[1:])
                sequence, span = index.get_index(tags["chrom"]), int(tags.get("span", 1))
                is_fixed = fields[0] == "fixedStep"
                start, step = (int(tags["start"]) - 1, int(tags.get("step", 1))) if is_fixed else (0, 0)
                continue
            if not step:
                start = int(fields.pop(0)) - 1
            (value,) = map(float, fields)
            yield sequence, float(start), float(start + span), value, line_number
            start += step
        except (ValueError, KeyError, OverflowError) as error:
            raise InputError(
                f"{index.source}, line {line_number}: {line.strip()[:80]!r} is not valid wiggle."
            ) from error


def _convert_rows(rows: Rows, index: SequenceIndex) -> np.ndarray:
    """Validate `rows`, and keep the non-zero runs on the genome's sequences."""
    runs = np.empty(len(rows.line_numbers), RUN)
    runs["sequence"], runs["value"] = rows.values[0], rows.values[3]
    runs["start"], runs["end"] = rows.get_integers(1, "start", 0), rows.get_integers(2, "end", 0)
    rows.require(runs["start"] <= runs["end"], "the end {} is less than the start.", runs["end"])
    rows.require(
        abs(runs["value"]) <= _MAX_VALUE, "the value is {}, not a number from -1e9 to 1e9.", runs["value"]
    )
    is_known = index.select_known(runs["sequence"], runs["end"], rows.line_numbers)
    return runs.compress(is_known & (runs["value"] != 0) & (runs["start"] < runs["end"]))
