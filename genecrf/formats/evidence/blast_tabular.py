"""Tables of protein hits, as BLAST+ and DIAMOND write them (formats 6 and 7)."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import TextIO

import numpy as np

from genecrf.errors import InputError
from genecrf.formats.evidence.tabular import Rows, SequenceIndex, read_rows, read_text_blocks
from genecrf.formats.streams import get_display_name, open_text
from genecrf.genome import Genome
from genecrf.util.atomic_files import FilePath

log = logging.getLogger(__name__)

HIT = np.dtype(
    [
        ("start", "i8"),  # on the plus strand
        ("end", "i8"),
        ("protein", "i8"),  # an index into ProteinIndices
        ("sequence_index", "i4"),
        ("score", "f4"),  # bits
        ("identity", "f4"),  # percent
        ("first_residue", "i4"),  # 1-based, or 0 if unknown
        ("last_residue", "i4"),
        ("protein_length", "i4"),
        ("is_minus", "?"),
        ("is_context", "?"),  # outside the shard, and used only to chain and filter the hits within it
    ],
    align=True,
)
ProteinIndices = dict[bytes, int]

STANDARD_COLUMNS = "qseqid sseqid pident length mismatch gapopen qstart qend sstart send evalue bitscore"
# The columns that we read: BLAST's title first, then other keywords and DIAMOND's titles.
_TITLES = {
    "qseqid": ("query id", "qacc", "qaccver", "query acc.", "query acc.ver", "query seq - id"),
    "sseqid": ("subject id", "sacc", "saccver", "subject acc.", "subject acc.ver", "subject seq - id"),
    "pident": ("% identity", "percentage of identical matches"),
    "qstart": ("q. start", "start of alignment in query"),
    "qend": ("q. end", "end of alignment in query"),
    "sstart": ("s. start", "start of alignment in subject"),
    "send": ("s. end", "end of alignment in subject"),
    "slen": ("subject length", "subject sequence length"),
    "bitscore": ("bit score",),
}
_KEYWORDS = {title: keyword for keyword, titles in _TITLES.items() for title in titles}
_REQUIRED_COLUMNS = ("qseqid", "sseqid", "pident", "qstart", "qend", "bitscore")
_MAX_PROTEIN_LENGTH = 10_000_000
_FIELDS_LINE = re.compile(r"# Fields:(.*)")
_FIRST_ROW = re.compile(r"^[^\S\n]*([^#\s].*)", re.MULTILINE)
_COLUMNS_HINT = "Name the table's columns with --columns, such as --columns 'std qlen slen'."


def read_hits(
    path: FilePath, genome: Genome, columns: str | None, proteins: ProteinIndices
) -> Iterator[np.ndarray]:
    """Yield the hits of `genome` in the table at `path`, in batches of HIT.

    `columns` names the columns of a table without a header. `proteins` collects the protein names.
    """
    names = SequenceIndex(source := get_display_name(path), genome)
    hit_count = frameshift_count = 0
    with open_text(path) as stream:
        for rows, hits in _parse_table(read_text_blocks(stream), source, columns, names.indices, proteins):
            is_known = names.select_known(hits["sequence_index"], hits["end"], rows.line_numbers)
            is_in_frame = (hits["end"] - hits["start"]) % 3 == 0
            hit_count += len(hits)
            frameshift_count += len(hits) - int(is_in_frame.sum())
            yield hits.compress(is_known & is_in_frame)
    names.report_unknown()
    if frameshift_count > hit_count / 2:
        raise InputError(
            f"{source}: {frameshift_count} of {hit_count} hit lengths are not a multiple of 3. "
            "Give the result of blastx or diamond blastx, with the genome as the query."
        )
    if frameshift_count:
        log.warning("Skipped %d hits with a frameshift in %s.", frameshift_count, source)


def _parse_table(
    blocks: Iterator[str],
    source: str,
    columns: str | None,
    queries: dict[bytes, int],
    proteins: ProteinIndices,
) -> Iterator[tuple[Rows, np.ndarray]]:
    head = []
    for block in blocks:
        head.append(block)
        if first_row := _FIRST_ROW.search(block):
            break
    else:
        return
    is_tab_separated = "\t" in first_row[1]
    fields = first_row[1].split("\t" if is_tab_separated else None)
    blocks = chain(head, blocks)
    if "qstart" in _normalize_titles(fields):
        declared = _normalize_titles(fields)
        # Tables that were joined with cat repeat their header.
        blocks = (block.replace(first_row[1], "#") for block in blocks)
    elif fields_line := _FIELDS_LINE.search("".join(head)):
        declared = _normalize_titles(fields_line[1].split(","))
        blocks = _check_field_lines(blocks, fields_line[1], source)
    else:
        declared = _normalize_titles(re.findall(r"[^\s,]+", (columns or "").replace("std", STANDARD_COLUMNS)))
        declared = declared[1:] if declared[:1] in (["6"], ["7"]) else declared
    keywords = declared or STANDARD_COLUMNS.split()
    if missing := [keyword for keyword in _REQUIRED_COLUMNS if keyword not in keywords]:
        raise InputError(
            f"{source} lacks the column {missing[0]}. Required columns: {', '.join(_REQUIRED_COLUMNS)}."
        )
    if len(keywords) > 100:
        raise InputError(f"{source} has {len(keywords)} columns; the limit for a table of hits is 100.")
    types_by_keyword = dict.fromkeys(_TITLES, "n") | {
        "qseqid": "l",
        "sseqid": "l",
    }
    has_extra_columns = not declared and len(fields) > len(keywords)
    column_types = "".join(
        types_by_keyword.get(key, "n" if has_extra_columns and key == "evalue" else "-") for key in keywords
    )
    column_types = column_types.rstrip("-")
    name_indices = [{"qseqid": queries, "sseqid": proteins}.get(keyword) for keyword in keywords]
    for rows in read_rows(blocks, source, column_types, is_tab_separated, name_indices):
        if declared:
            rows.require(
                rows.column_counts >= len(column_types),
                f"expected {len(keywords)} columns. Is the file truncated?",
            )
        else:
            rows.require(
                rows.column_counts >= 12, f"expected BLAST's 12 tab-separated columns. {_COLUMNS_HINT}"
            )
        if has_extra_columns:
            rows.require(
                rows.values[10] <= 10, f"column 11 is {{}}, not an E-value. {_COLUMNS_HINT}", rows.values[10]
            )
        yield rows, convert_rows(rows, keywords)


def _check_field_lines(blocks: Iterable[str], fields: str, source: str) -> Iterator[str]:
    for block in blocks:
        if "#" in block and set(_FIELDS_LINE.findall(block)) - {fields}:
            raise InputError(f"{source} joins tables with different columns. Give each as a file of its own.")
        yield block


def _normalize_titles(titles: Iterable[str]) -> list[str]:
    return [_KEYWORDS.get(title, title) for title in (title.strip().lower() for title in titles)]


def convert_rows(rows: Rows, keywords: Sequence[str]) -> np.ndarray:
    """Validate `rows`, whose columns are named by `keywords`, and convert them to an array of HIT."""
    column = {keyword: keywords.index(keyword) for keyword in keywords}
    first, last = (rows.get_integers(column[keyword], keyword, 1) for keyword in ("qstart", "qend"))
    identity, score = rows.values[column["pident"]], rows.values[column["bitscore"]]
    rows.require(
        (identity >= 0) & (identity <= 100), f"pident is {{}}, not a percentage. {_COLUMNS_HINT}", identity
    )
    rows.require((score >= 1) & (score < 1e9), f"bitscore is {{}}, not from 1 to 1e9. {_COLUMNS_HINT}", score)
    hits = np.zeros(len(first), HIT)
    hits["start"], hits["end"] = np.minimum(first, last) - 1, np.maximum(first, last)
    hits["is_minus"], hits["score"], hits["identity"] = first > last, score, identity
    hits["sequence_index"], hits["protein"] = rows.values[column["qseqid"]], rows.values[column["sseqid"]]
    for field, keyword in (("first_residue", "sstart"), ("last_residue", "send"), ("protein_length", "slen")):
        if keyword in column:
            values = rows.get_integers(column[keyword], keyword, 0)
            rows.require(
                values <= _MAX_PROTEIN_LENGTH,
                f"{keyword} is {{}}; the limit is {_MAX_PROTEIN_LENGTH:,}.",
                values,
            )
            hits[field] = values
    if "sstart" in column and "send" in column:
        rows.require(
            hits["first_residue"] <= hits["last_residue"],
            "sstart is greater than send. Give the result of blastx, with the genome as the query.",
        )
    else:
        hits["last_residue"] = np.maximum(hits["first_residue"], hits["last_residue"])
    return hits


def tee_hits(
    batches: Iterable[np.ndarray], stream: TextIO, genome: Genome, proteins: ProteinIndices
) -> Iterator[np.ndarray]:
    """Yield `batches` unchanged, and write their hits to `stream` as a table with a header."""
    stream.write(f"# Fields: {', '.join(titles[0] for titles in _TITLES.values())}\n")
    sequences = list(genome.lengths)
    names: list[str] = []
    for hits in batches:
        names += [name.decode(errors="replace") for name in islice(proteins, len(names), None)]
        rows = hits.compress(~hits["is_context"]).tolist()
        for start, end, protein, sequence, score, identity, *residues, is_minus, _ in rows:
            span = (end, start + 1) if is_minus else (start + 1, end)
            fields = (sequences[sequence], names[protein], f"{identity:g}", *span, *residues, f"{score:g}")
            stream.write("\t".join(map(str, fields)) + "\n")
        yield hits
