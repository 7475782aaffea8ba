"""Writing GFF3 and GTF."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from operator import itemgetter
from typing import Any
from urllib.parse import quote

from genecrf.attributes import Attributes, escape_value
from genecrf.errors import format_name_list
from genecrf.formats.transcript_attributes import format_scores
from genecrf.formats.writers.context import Context, Entry, get_partial_ends, get_row_span, list_partial_tags
from genecrf.genes import Feature, Gene, Span, Transcript
from genecrf.kernels.gff import (
    TranscriptFormatter,
    format_gtf_attributes,
    format_partial_attributes,
    format_score,
    merge_attributes,
)

log = logging.getLogger(__name__)

# (start, line), or (start, head, parent, tail) for a row that several parents share.
OutputRow = tuple[Any, ...]

_DEFAULT_SOURCE = "genecrf"
# Other characters stay, because tabix and gffread look a name up without unescaping it.
_RESERVED_IN_NAME = re.compile(r'^[>#]|[%;,=&"\s\x00-\x1f\x7f]')


def format_gff3(entries: Iterable[Entry], context: Context) -> Iterator[str]:
    """Yield the GFF3 text of `entries`, sorted by position."""
    yield "##gff-version 3\n"
    yield from format_header_comments(context)
    escaped_names = list(filter(_RESERVED_IN_NAME.search, context.lengths))
    escapes = {name: _escape_name(name) for name in escaped_names}
    yield "".join(
        [
            f"##sequence-region {escapes.get(name, name)} 1 {length}\n"
            for name, length in context.lengths.items()
            if length
        ]
    )
    if escaped_names:
        log.warning(
            "GFF3 must escape characters in the sequence names %s, so column 1 differs from the FASTA name, which "
            "gffread and tabix do not match. GTF keeps the names.",
            format_name_list(escaped_names),
        )
    yield from sort_rows(entries, _format_gff3_entry)


def format_gtf(entries: Iterable[Entry], context: Context) -> Iterator[str]:
    """Yield the GTF text of `entries`. Readers expect a transcript's rows together; only an index needs them sorted."""

    def format_rows(entry: Entry) -> Iterator[OutputRow]:
        return ((int(line.split("\t", 4)[3]), line) for line in _format_gtf_entry(entry, context))

    yield from format_header_comments(context)
    if context.destination.index_paths:
        yield from sort_rows(entries, format_rows)
    else:
        yield from ("".join(_format_gtf_entry(entry, context)) for entry in entries)


def format_header_comments(context: Context) -> Iterator[str]:
    """Yield a `#!` line for each header comment of `context`."""
    return (f"#!{comment}\n" for comment in context.header_comments)


def sort_rows(entries: Iterable[Entry], format_rows: Callable[[Entry], Iterable[OutputRow]]) -> Iterator[str]:
    """Yield the rows that `format_rows` gives for `entries`, interleaved by start. Parents stay first."""
    rows: list[OutputRow] = []
    sequence, max_start = "", 0
    for entry in entries:
        # A feature as long as the sequence must not hold back all rows, so the rows' starts decide.
        if entry.item.sequence != sequence or entry.span[0] > max_start:
            yield _join_rows(rows)
            rows, sequence, max_start = [], entry.item.sequence, 0
        new_rows = list(format_rows(entry))
        max_start = max(max_start, max(map(itemgetter(0), new_rows), default=0))
        rows += new_rows
    yield _join_rows(rows)


def _join_rows(rows: list[OutputRow]) -> str:
    rows.sort(key=itemgetter(0))
    parents: dict[tuple[str, str], list[str]] = {}
    for _, head, parent, tail in [row for row in rows if len(row) > 2]:
        parents.setdefault((head, tail), []).append(parent)
    if not parents:
        return "".join(map(itemgetter(1), rows))
    lines = []
    for row in reversed(rows):  # a shared row follows all its parents
        if len(row) == 2:
            lines.append(row[1])
        elif names := parents.pop((row[1], row[3]), None):
            lines.append(row[1] + ",".join(dict.fromkeys(names)) + row[3])
    return "".join(reversed(lines))


@lru_cache(maxsize=1)
def _escape_name(name: str) -> str:
    return _RESERVED_IN_NAME.sub(lambda match: quote(match[0]), name)


def _get_source(entry: Entry, origin: Any) -> str:
    return entry.source or (origin and origin.source) or _DEFAULT_SOURCE


def _format_gene_columns(gene: Gene, entry: Entry, sequence: str, feature_type: str) -> str:
    source = _get_source(entry, gene.origin or gene.transcripts[0].origin)
    score = gene.origin.score if gene.origin else "."
    return f"{sequence}\t{source}\t{feature_type}\t{entry.span[0] + 1}\t{entry.span[1]}\t{score}\t{gene.strand}\t.\t"


def _prepare_transcript(
    transcript: Transcript, entry: Entry, sequence: str, feature_type: str
) -> tuple[Span, str, TranscriptFormatter]:
    """Return the span and the first eight columns of the row of `transcript`, and a formatter for its children."""
    origin, probability = transcript.origin, transcript.probability
    source = _get_source(entry, origin)
    start, end = span = get_row_span(transcript)
    score = origin.score if origin and probability is None else format_score(probability)
    cds_attributes = transcript.cds_attributes.text
    if transcript.genetic_code != 1 or "transl_table=" in cds_attributes:
        cds_attributes = merge_attributes(cds_attributes, f"transl_table={transcript.genetic_code}")
    if not origin and "product" not in transcript.cds_attributes and transcript.product:
        cds_attributes = Attributes(cds_attributes).with_values({"product": transcript.product}).text
    columns = f"{sequence}\t{source}\t{feature_type}\t{start + 1}\t{end}\t{score}\t{transcript.strand}\t.\t"
    return span, columns, TranscriptFormatter(transcript, sequence, source, not entry.source, cds_attributes)


def _format_feature_columns(feature: Feature, entry: Entry, sequence: str, feature_type: str) -> str:
    location = f"{feature.start + 1}\t{feature.end}\t{feature.score}\t{feature.strand or '.'}\t{feature.phase or '.'}"
    return f"{sequence}\t{_get_source(entry, feature)}\t{feature_type}\t{location}\t"


def _join_pairs(*texts: str) -> str:
    return ";".join(filter(None, texts)) or "."


def _format_gff3_entry(entry: Entry) -> list[OutputRow]:
    gene, sequence = entry.item, _escape_name(entry.item.sequence)
    if isinstance(gene, Feature):
        return list(_format_gff3_feature(gene, "", entry, sequence))
    gene_id = escape_value(gene.id)
    rows: list[OutputRow] = []
    is_gene_left_partial = is_gene_right_partial = False
    for transcript in gene.transcripts:
        is_segment = transcript.origin and transcript.origin.type.endswith("_segment")
        feature_type = transcript.origin.type if is_segment else "mRNA"
        (start, end), columns, formatter = _prepare_transcript(transcript, entry, sequence, feature_type)
        is_left_partial, is_right_partial = get_partial_ends(transcript)
        is_left_partial &= start == transcript.start
        is_right_partial &= end == transcript.end
        is_gene_left_partial |= is_left_partial and start == entry.span[0]
        is_gene_right_partial |= is_right_partial and end == entry.span[1]
        marks = format_partial_attributes(start, end, is_left_partial, is_right_partial)
        attributes = merge_attributes(
            merge_attributes(transcript.attributes.text, format_scores(transcript)), marks
        )
        rows.append(
            (
                start,
                f"{columns}{_join_pairs(f'ID={escape_value(transcript.id)};Parent={gene_id}', attributes)}\n",
            )
        )
        rows += formatter.format_gff3(entry.id_prefix)
    for child in gene.children:
        rows += _format_gff3_feature(child, gene_id, entry, sequence)
    columns = _format_gene_columns(gene, entry, sequence, gene.origin.type if gene.origin else "gene")
    marks = format_partial_attributes(*entry.span, is_gene_left_partial, is_gene_right_partial)
    attributes = merge_attributes(gene.attributes.text, marks)
    return [(entry.span[0], f"{columns}{_join_pairs(f'ID={gene_id}', attributes)}\n"), *rows]


def _format_gff3_feature(
    feature: Feature, parent_id: str, entry: Entry, sequence: str
) -> Iterator[OutputRow]:
    feature_id, text = escape_value(feature.id), feature.attributes.text
    columns, id_pair = (
        _format_feature_columns(feature, entry, sequence, feature.type),
        feature_id and f"ID={feature_id}",
    )
    if feature.is_shared and parent_id:
        yield (
            feature.start,
            columns + _join_pairs(id_pair, "Parent="),
            parent_id,
            f";{text}\n" if text else "\n",
        )
    else:
        yield feature.start, f"{columns}{_join_pairs(id_pair, parent_id and f'Parent={parent_id}', text)}\n"
    for child in feature.children:
        yield from _format_gff3_feature(child, feature_id, entry, sequence)


def _format_gtf_entry(entry: Entry, context: Context) -> list[str]:
    gene = entry.item
    sequence, gene_link = gene.sequence, f'gene_id "{gene.id}";'
    if isinstance(gene, Feature):
        return list(_format_gtf_noncoding_gene(gene, entry, context))
    columns = _format_gene_columns(gene, entry, sequence, "gene")
    lines = [f"{columns}{gene_link}{format_gtf_attributes(gene.attributes.text)}\n"]
    for transcript in gene.transcripts:
        links = f'{gene_link} transcript_id "{transcript.id}";'
        attributes = transcript.attributes
        if context.destination.locus_tag and "locus_tag" not in attributes:
            links += format_gtf_attributes(f"locus_tag={escape_value(gene.attributes['locus_tag'])}")
        if transcript.partial:
            tags = dict.fromkeys([*attributes.get_values("tag"), *list_partial_tags(transcript)])
            attributes = attributes.with_values({"tag": tags})
        _, columns, formatter = _prepare_transcript(transcript, entry, sequence, "transcript")
        text = merge_attributes(attributes.text, format_scores(transcript))
        lines.append(f"{columns}{links}{format_gtf_attributes(text)}\n")
        lines += formatter.format_gtf(links)
    if gene.children:
        lines += _format_gtf_children(gene, entry)
    return lines


def _format_gtf_noncoding_gene(feature: Feature, entry: Entry, context: Context) -> Iterator[str]:
    if feature.is_gene:
        # The type of a GTF gene row is always `gene`.
        is_unmarked = feature.type == "pseudogene" and "pseudo" not in feature.attributes.text
        yield _format_gtf_feature(
            feature, entry, "gene", f'gene_id "{feature.id}";' + ' pseudo "true";' * is_unmarked
        )
        yield from _format_gtf_children(feature, entry)
    elif feature.is_transcript:
        yield from _format_gtf_transcript(feature, feature.id, entry)
    else:
        context.omitted_counts[f"{feature.type} features"] += 1


def _format_gtf_children(gene: Gene | Feature, entry: Entry) -> Iterator[str]:
    for child in gene.children:
        if child.is_transcript:
            yield from _format_gtf_transcript(child, gene.id, entry)
        else:
            for row in child.iter_tree():
                yield _format_gtf_feature(
                    row, entry, row.type, f'gene_id "{gene.id}"; transcript_id "{gene.id}";'
                )


def _format_gtf_transcript(transcript: Feature, gene_id: str, entry: Entry) -> Iterator[str]:
    links = f'gene_id "{gene_id}"; transcript_id "{transcript.id or gene_id}";'
    has_biotype = transcript.type == "transcript" or "transcript_biotype" in transcript.attributes
    biotype = (
        "" if has_biotype else format_gtf_attributes(f"transcript_biotype={escape_value(transcript.type)}")
    )
    yield _format_gtf_feature(transcript, entry, "transcript", links + biotype)
    if not transcript.children:
        yield f"{_format_feature_columns(transcript, entry, transcript.sequence, 'exon')}{links}\n"
    for child in transcript.children:
        if child.is_transcript:
            yield from _format_gtf_transcript(child, gene_id, entry)
        else:
            yield from (_format_gtf_feature(row, entry, row.type, links) for row in child.iter_tree())


def _format_gtf_feature(feature: Feature, entry: Entry, feature_type: str, links: str) -> str:
    columns = _format_feature_columns(feature, entry, feature.sequence, feature_type)
    return f"{columns}{links}{format_gtf_attributes(feature.attributes.text)}\n"
