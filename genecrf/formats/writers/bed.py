"""Writing BED12."""

from collections.abc import Iterable, Iterator, Sequence

from genecrf.attributes import NO_ATTRIBUTES
from genecrf.formats.annotations.bed import infer_gene_id
from genecrf.formats.writers.context import Context, Entry, list_partial_tags
from genecrf.formats.writers.gff import OutputRow, format_header_comments, sort_rows
from genecrf.genes import PARTIAL_KEYS, Feature, Gene, Span, Transcript

_REPRESENTED_KEYS = frozenset([*PARTIAL_KEYS, "locus_tag", "transl_table"])


def format_bed(entries: Iterable[Entry], context: Context) -> Iterator[str]:
    """Yield the BED text of `entries`, sorted by position.

    What BED has no column for is in comments, all before the first row: most versions of tabix fail on later ones.
    """
    comments: list[str] = []

    def format_rows(entry: Entry) -> Iterator[OutputRow]:
        item = entry.item
        for transcript in item.transcripts if isinstance(item, Gene) else ():
            assert isinstance(item, Gene)
            comments.append(_format_comment(transcript, item))
            keys = {*item.attributes, *transcript.attributes, *transcript.cds_attributes}
            context.omitted_counts["attributes of transcripts"] += not keys <= _REPRESENTED_KEYS
            score = round(1000 * (transcript.probability or 0))
            blocks = transcript.mrna_exons if transcript.utrs else transcript.exons
            yield _format_row(transcript, transcript.id, blocks, (transcript.start, transcript.end), score)
        for feature in item.children if isinstance(item, Gene) else [item]:
            yield from _format_noncoding_rows(feature, context)

    rows = list(sort_rows(entries, format_rows))
    yield from format_header_comments(context)
    yield from comments
    yield from rows


def _format_comment(transcript: Transcript, gene: Gene) -> str:
    details = {
        "locus_tag": gene.attributes.get("locus_tag", ""),
        "transl_table": str(transcript.genetic_code) if transcript.genetic_code != 1 else "",
        "tag": list_partial_tags(transcript),
        "phase": str(transcript.phase) if transcript.partial else "",
    }
    implied_id = infer_gene_id(transcript.id)
    if not (any(details.values()) or (implied_id != gene.id and (implied_id or len(gene.transcripts) > 1))):
        return ""
    return f"#{NO_ATTRIBUTES.with_values({'ID': transcript.id, 'Parent': gene.id, **details}).text}\n"


def _format_noncoding_rows(feature: Feature, context: Context) -> Iterator[OutputRow]:
    """Yield a row without a thick part for each transcript, or for a gene that has none."""
    transcripts = [member for member in feature.iter_tree() if member.is_transcript]
    if not (transcripts or feature.is_gene):
        context.omitted_counts[f"{feature.type} features"] += 1
        return
    for member in transcripts or [feature]:
        context.omitted_counts["attributes of transcripts"] += bool(member.attributes)
        blocks: list[Span] = []
        for start, end in sorted(
            (child.start, child.end) for child in member.children if child.type.endswith("exon")
        ):
            previous = (
                blocks.pop() if blocks and start < blocks[-1][1] else (start, end)
            )  # blocks cannot overlap
            blocks.append((previous[0], max(previous[1], end)))
        blocks = blocks or [(member.start, member.end)]
        yield _format_row(member, member.id or feature.id or ".", blocks, (blocks[0][0], blocks[0][0]), 0)


def _format_row(
    item: Transcript | Feature, name: str, blocks: Sequence[Span], thick_span: Span, score: int
) -> OutputRow:
    start, end = blocks[0][0], blocks[-1][1]
    sizes = ",".join([str(high - low) for low, high in blocks])
    offsets = ",".join([str(low - start) for low, _ in blocks])
    fields = item.sequence, start, end, name, score, item.strand, *thick_span, 0, len(blocks), sizes, offsets
    return start, "\t".join(map(str, fields)) + "\n"
