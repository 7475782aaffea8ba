"""Reading BED: transcripts in twelve columns, and plain intervals."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import cast
from urllib.parse import unquote

from genecrf.attributes import NO_ATTRIBUTES
from genecrf.errors import InputError
from genecrf.formats.annotation_builder import DISORDERED, Annotation
from genecrf.genes import MAX_POSITION, STRANDS, Feature, Span, Strand, Transcript
from genecrf.kernels.gff import parse_attributes
from genecrf.util.intervals import merge_adjacent_spans

_ISOFORM_ID = re.compile(r"(.+)\.t[0-9]+")
_GFF_ROW = re.compile(
    rb'(?m)^[^#\t\n][^\t\n]*\t[^\t\n]*\t"?[A-Za-z][^\t\n]*\t[0-9]+\t[0-9]+\t[^\t\n]*\t[-+.]\t'
)


def infer_gene_id(transcript_id: str) -> str:
    """Return X for the `transcript_id` X.t1 or X.t2, and otherwise an empty string. BED has no genes."""
    return match[1] if (match := _ISOFORM_ID.fullmatch(transcript_id)) else ""


def is_bed(head: bytes) -> bool:
    """Return whether `head`, a file's first bytes, is BED: its third column is a position, not a GFF type."""
    rows = (
        fields for _, fields in _split_rows(head.decode(errors="replace").splitlines()) if len(fields) > 2
    )
    first_row = next((fields for fields in rows if not fields[0].startswith("#")), None)
    has_positions = first_row is not None and all(field.strip('"')[:1].isdigit() for field in first_row[1:3])
    return has_positions and not _GFF_ROW.search(head)


def read_bed_intervals(lines: Iterable[str], source: str) -> dict[str, list[Span]]:
    """Return the sorted spans of `lines`, by sequence. `source` names the file in messages."""
    spans = defaultdict(list)
    for line_number, fields in _split_rows(lines):
        if fields[0].startswith("#"):
            continue
        try:
            start, end = map(int, fields[1:3])
        except ValueError:
            start = end = -1
        if not 0 <= start <= end <= MAX_POSITION:
            row = " ".join(fields[:3])[:60]
            raise InputError(
                f"{source}, line {line_number}: {row!r} is not a sequence name, a start and a later end."
            )
        spans[fields[0]].append((start, end))
    return {name: sorted(sequence_spans) for name, sequence_spans in spans.items()}


def read_bed(lines: Iterable[str], annotation: Annotation) -> None:
    """Read the BED12 `lines` into `annotation`."""
    details_by_id: dict[str, dict[str, str]] = {}  # what genecrf's header comments state about a row
    genes: dict[tuple[str, str, str], list[Transcript]] = defaultdict(list)
    for line_number, fields in _split_rows(lines):
        if fields[0].startswith("#"):
            comment = " ".join(fields).lstrip("#! ")
            annotation.add_comment(comment)
            if comment.startswith("ID="):
                details = {key: unquote(value) for key, value in parse_attributes(comment).items()}
                details_by_id[details.get("ID", "")] = details
            continue
        annotation.has_rows = True
        try:
            blocks, cds = _parse_blocks(fields)
        except ValueError as error:
            raise annotation.make_error(line_number, f"this is not a BED12 row: {error}.") from None
        sequence, name, strand = fields[0], fields[3], fields[5]
        if not cds:
            if blocks and annotation.keeps_features:
                annotation.features.append(_build_noncoding_gene(sequence, strand, name, blocks))
        elif strand not in STRANDS:
            raise annotation.make_error(
                line_number, f"the strand is {strand[:20]!r}, but a CDS needs + or -."
            )
        elif any(left[1] > right[0] for left, right in pairwise(blocks)):
            annotation.skip(DISORDERED, name, sequence, cds)
        else:
            details = details_by_id.get(name, {})
            tags, table = details.get("tag", ""), details.get("transl_table")
            transcript = Transcript(
                sequence,
                cast(Strand, strand),
                cds,
                name,
                phase={"1": 1, "2": 2}.get(details.get("phase", ""), 0),
                has_start="cds_start_NF" not in tags,
                has_stop="cds_end_NF" not in tags,
                genetic_code=annotation.parse_genetic_code(sequence, table) if table else 1,
            )
            gene_key = sequence, details.get("Parent") or infer_gene_id(name), details.get("locus_tag", "")
            genes[gene_key].append(transcript if blocks == cds else transcript.with_mrna_exons(blocks))
    for (_, gene_id, locus_tag), transcripts in genes.items():
        attributes = NO_ATTRIBUTES.with_values({"locus_tag": locus_tag}) if locus_tag else NO_ATTRIBUTES
        annotation.add_gene(gene_id, transcripts, attributes)


def _split_rows(lines: Iterable[str]) -> Iterator[tuple[int, list[str]]]:
    for line_number, line in enumerate(lines, 1):
        line = line.strip()
        if line and not line.startswith(("track ", "browser ")):
            yield line_number, [field.strip('" ') for field in line.split("\t" if "\t" in line else None)]


def _parse_blocks(fields: list[str]) -> tuple[tuple[Span, ...], tuple[Span, ...]]:
    """Return the blocks of a row and their thick parts. Raises ValueError with the cause."""
    if len(fields) < 12:
        raise ValueError(f"it has {len(fields)} columns")
    try:
        start, end, thick_start, thick_end, block_count = (int(fields[index]) for index in (1, 2, 6, 7, 9))
        sizes, offsets = ([int(item) for item in field.rstrip(",").split(",")] for field in fields[10:12])
    except ValueError:
        raise ValueError("columns 2, 3, 7, 8 and 10 to 12 must be integers") from None
    if not block_count == len(sizes) == len(offsets):
        raise ValueError(
            f"it states {fields[9][:20]} blocks, but has {len(sizes)} sizes and {len(offsets)} starts"
        )
    blocks = [(start + offset, start + offset + size) for size, offset in zip(sizes, offsets, strict=True)]
    if not all(0 <= start <= low <= high <= end <= MAX_POSITION for low, high in blocks):
        raise ValueError(f"its blocks do not lie between {fields[1][:20]} and {fields[2][:20]}")
    thick_parts = [(max(low, thick_start), min(high, thick_end)) for low, high in blocks]
    exons, cds = (
        merge_adjacent_spans(span for span in spans if span[0] < span[1]) for spans in (blocks, thick_parts)
    )
    return exons, cds


def _build_noncoding_gene(sequence: str, strand: str, name: str, blocks: tuple[Span, ...]) -> Feature:
    location = sequence, strand, blocks[0][0], blocks[-1][1]
    exons = tuple(Feature("exon", sequence, strand, start, end) for start, end in blocks)
    transcript = Feature("transcript", *location, name, children=exons)
    return Feature("gene", *location, infer_gene_id(name) or f"{name}.gene", children=(transcript,))
