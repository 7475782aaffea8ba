"""What the annotation readers collect from a file."""

import logging
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

from genecrf.attributes import NO_ATTRIBUTES, Attributes
from genecrf.errors import InputError, format_name_list
from genecrf.genes import STRANDS, Feature, Gene, Span, Transcript, compute_extent

log = logging.getLogger(__name__)

PSEUDOGENE = "pseudogenes"
DISORDERED = "CDS that are trans-spliced, or whose parts overlap or are out of order"
# Transcripts that only share a gene name are separate genes beyond this distance.
_MAX_ISOFORM_DISTANCE = 50_000


class SkippedLocus(NamedTuple):
    """A coding locus that is not represented as a Transcript."""

    reason: str
    name: str
    sequence: str
    span: Span
    is_feature: bool  # it is represented as a Feature instead


class Annotation:
    """The contents of the annotation file `source`. Only with `keeps_features` are non-coding features read."""

    def __init__(self, source: str, *, keeps_features: bool = False) -> None:
        self.source = source
        self.keeps_features = keeps_features
        self.genes: list[Gene] = []
        self.features: list[Feature] = []
        self.skipped: list[SkippedLocus] = []
        self.notices: dict[str, list[str]] = defaultdict(list)  # warning -> the names it applies to
        self.lengths: dict[str, int] = {}
        self.genetic_codes: dict[str, int] = {}  # by sequence
        self.aliases: dict[str, str] = {}  # a sequence's other name, such as its LOCUS
        self.header_comments: list[str] = []  # those that genecrf wrote
        self.has_rows = False

    def make_error(self, line_number: int, cause: str) -> InputError:
        return InputError(f"{self.source}, line {line_number}: {cause}")

    def add_gene(
        self,
        gene_id: str,
        transcripts: Sequence[Transcript],
        attributes: Attributes = NO_ATTRIBUTES,
        children: tuple[Feature, ...] = (),
        origin: Any = None,
    ) -> None:
        """Add `transcripts` as one gene, or as several if they lie at different loci.

        `origin` is the gene's own row or feature, which vouches for distant transcripts.
        Without `gene_id`, each transcript is a gene.
        """
        if not gene_id:
            loci: Sequence[Sequence[Transcript]] = [(transcript,) for transcript in transcripts]
        else:
            loci = [transcripts] if len(transcripts) == 1 else _split_loci(transcripts, origin is not None)
        for locus in filter(None, loci):
            self.genes.append(
                Gene(
                    gene_id or locus[0].id,
                    tuple(locus),
                    attributes=attributes,
                    children=children,
                    origin=origin,
                )
            )
            children = ()

    def skip(
        self, reason: str, name: str, sequence: str, spans: Iterable[Span], *, is_feature: bool = False
    ) -> None:
        """Record that the coding locus `name`, at `spans` of `sequence`, gives no Transcript for `reason`."""
        self.skipped.append(SkippedLocus(reason, name, sequence, compute_extent(spans), is_feature))

    def add_comment(self, comment: str) -> None:
        """Keep `comment` if it is from a header that genecrf wrote."""
        if comment.startswith("genecrf "):
            self.header_comments.append(comment.strip())

    def parse_genetic_code(self, sequence: str, table: str) -> int:
        """Return `table` as a number, and make it the default for `sequence`."""
        if not re.fullmatch("[0-9]{1,2}", table):
            raise InputError(
                f"{self.source}: transl_table {table[:20]!r} on {sequence} is not a table number."
            )
        self.genetic_codes[sequence] = int(table)
        return int(table)

    def map_transcripts(self, function: Callable[[Transcript], Transcript | None]) -> None:
        """Replace each transcript with the result of `function`. None removes it, and a gene with its last one."""
        genes = (gene.with_transcripts(filter(None, map(function, gene.transcripts))) for gene in self.genes)
        self.genes = [gene for gene in genes if gene.transcripts]

    def sort_genes(self) -> None:
        """Order the genes by sequence, as in the file, and then by start."""
        groups: dict[str, list[Gene]] = {sequence: [] for sequence in self.lengths}
        for gene in self.genes:
            groups.setdefault(gene.sequence, []).append(gene)
        self.genes = [gene for group in groups.values() for gene in sorted(group, key=attrgetter("start"))]

    def get_skipped_spans(self) -> dict[str, list[Span]]:
        """Return the sorted spans of the skipped loci, by sequence."""
        spans = defaultdict(list)
        for locus in sorted(self.skipped, key=attrgetter("span")):
            spans[locus.sequence].append(locus.span)
        return dict(spans)

    def log_warnings(self) -> None:
        """Log the notices and the loci that were skipped."""
        messages = defaultdict(list, self.notices)
        for locus in self.skipped:
            if not (locus.is_feature and self.keeps_features):
                messages[f"skipped {locus.reason}"].append(locus.name)
            elif locus.reason != PSEUDOGENE:
                messages[f"copied, without checks, filters or translation, {locus.reason}"].append(locus.name)
        for message, names in messages.items():
            level = logging.INFO if message == f"skipped {PSEUDOGENE}" else logging.WARNING
            unique_names = dict.fromkeys(names)
            log.log(
                level,
                "%s: %s (%d): %s.",
                self.source,
                message,
                len(unique_names),
                format_name_list(unique_names),
            )


def _split_loci(transcripts: Sequence[Transcript], has_gene_row: bool) -> list[Sequence[Transcript]]:
    strands = {transcript.strand for transcript in transcripts}
    if len(strands) > 1:
        by_strand = (
            [transcript for transcript in transcripts if transcript.strand == strand] for strand in STRANDS
        )
        return [locus for group in by_strand for locus in _split_loci(group, has_gene_row)]
    if has_gene_row:
        return [transcripts]
    has_repeated_id = len({transcript.id for transcript in transcripts}) < len(transcripts)
    max_distance = 0 if has_repeated_id else _MAX_ISOFORM_DISTANCE
    loci: list[Sequence[Transcript]] = []
    max_end = 0
    for transcript in sorted(transcripts, key=attrgetter("span")):
        start, end = transcript.span
        if not loci or start >= max_end + max_distance:
            loci.append(locus := [])
        locus.append(transcript)
        max_end = max(max_end, end)
    return loci if len(loci) > 1 else [transcripts]
