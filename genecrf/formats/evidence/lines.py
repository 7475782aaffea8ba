"""Line-by-line parsing of evidence tables."""

import re
from collections.abc import Callable, Iterable, Iterator

from genecrf.errors import InputError

type Row = tuple[int, list[str]]  # the line number and the fields

_COLUMN_TITLE = re.compile(r"[A-Za-z_][^=\t]*")
_EXONERATE_PREAMBLE = "Command line: ["


def split_lines(lines: Iterable[str]) -> Iterator[Row]:
    """Yield the rows of `lines`, without comments and headers."""
    is_psl_header = is_exonerate_report = False
    titles = None
    for line_number, line in enumerate(lines, 1):
        line = line.strip()
        if line.startswith("##FASTA"):
            return
        if is_exonerate_report or (line_number == 1 and line.startswith(_EXONERATE_PREAMBLE)):
            is_exonerate_report = True
            if "\texonerate:" not in line:
                continue
        if is_psl_header or line.startswith("psLayout"):
            is_psl_header = not line.startswith("---")
        elif line and not line.startswith(("#", "track ", "track\t", "browser ")):
            fields = split_fields(line)
            if titles is None:
                titles = fields if is_header_row(fields) else []
            if fields != titles:  # concatenated tables repeat their header
                yield line_number, fields


def split_fields(line: str) -> list[str]:
    """Split `line` at tabs, else at the commas or semicolons of a spreadsheet's export, else at spaces."""
    if "\t" in line:
        fields = [field.strip() for field in line.split("\t")]
    elif " " not in line or (line.startswith('"') and '" ' not in line):
        fields = re.split("[,;]", line)
    else:
        fields = line.split(None, 8)
    # R and spreadsheets quote text columns. The attributes of a GTF row keep their quotes.
    return [field.strip('"') for field in fields[:8]] + fields[8:] if line.startswith('"') else fields


def is_header_row(fields: list[str]) -> bool:
    """Return whether `fields` are column titles."""
    return len(fields) >= 4 and all(_COLUMN_TITLE.fullmatch(field.strip('"')) for field in fields)


def parse_rows[T](
    rows: Iterable[Row], parse_row: Callable[[int, list[str]], Iterable[T]], source: str, format_name: str
) -> Iterator[T]:
    """Yield what `parse_row` returns for each of `rows`. Its errors name the line of `source`."""
    for line_number, fields in rows:
        try:
            yield from parse_row(line_number, fields)
        except (ValueError, LookupError, OverflowError) as error:
            raise InputError(
                f"{source}, line {line_number}: not a row of {format_name}: {' '.join(fields)[:80]!r}. "
                "Is a column missing or not a number?"
            ) from error


def parse_count(text: str) -> int:
    """Return the read count `text`. A row without a count represents one read."""
    return 1 if text == "." else max(round(float(text)), 1)
