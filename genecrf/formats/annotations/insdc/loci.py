"""Groups INSDC features into genes. Unlike GFF rows, they do not name their parents."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice, pairwise
from urllib.parse import unquote

from genecrf.attributes import NO_ATTRIBUTES, Attributes
from genecrf.formats.annotation_builder import DISORDERED, PSEUDOGENE, Annotation
from genecrf.formats.annotations.insdc.parsing import InsdcFeature
from genecrf.formats.insdc_terms import GENE_PART_KEYS, RNA_KEYS, get_attribute_key, get_feature_type
from genecrf.formats.transcript_attributes import extract_scores
from genecrf.genes import Feature, Span, Transcript, compute_extent
from genecrf.kernels.gff import format_partial_attributes, merge_attributes, parse_attributes
from genecrf.util.intervals import merge_adjacent_spans

_MAX_MRNA_CANDIDATES = 500  # keeps the pairing linear
_PLACEHOLDER_SOURCE = {"organism": ["unidentified"], "mol_type": ["genomic DNA"]}


class _Item:
    """An INSDC `feature` with a part on `sequence`, and the values derived from it."""

    def __init__(self, feature: InsdcFeature, sequence: str) -> None:
        self.feature, self.sequence, self.key = feature, sequence, feature.key
        self.parts = [part for part in feature.parts if not part.is_remote]
        self.spans = [part.span for part in self.parts]
        self.extent = compute_extent(self.spans)
        self.gene_name = feature.get_qualifier("locus_tag", "gene")
        self.is_pseudo = "pseudo" in feature.qualifiers or "pseudogene" in feature.qualifiers
        # A feature table cannot state the strand of a single base.
        strands = {part.strand for part in self.parts if part.span[1] - part.span[0] > 1} or {
            self.parts[0].strand
        }
        self.strand = min(strands)
        ascending_spans = self.spans[:: 1 if self.strand == "+" else -1]
        self.is_disordered = (
            len(strands) > 1
            or "trans_splicing" in feature.qualifiers
            or any(left[1] > right[0] for left, right in pairwise(ascending_spans))
        )
        # genecrf writes IDs, and attributes that have no qualifier, into a note.
        notes = [note for note in feature.qualifiers.get("note", []) if note.startswith("ID=")]
        self.note = parse_attributes(notes[0].replace(" ", "")) if notes else {}
        self.id, self.parent_id, self.type = (
            unquote(self.note.pop(key, "")) for key in ("ID", "Parent", "so_type")
        )
        self.id = "" if self.id == "." else self.id
        self.type = self.type or get_feature_type(self.key)

    @cached_property
    def attributes(self) -> Attributes:
        values = {}
        for name, items in self.feature.qualifiers.items():
            if name == "note":
                items = [note for note in items if not note.startswith("ID=")]
            elif name == "codon_start" or (name == "locus_tag" and items[0] in (self.id, self.parent_id)):
                continue
            key = name if name == "Is_circular" else get_attribute_key(re.sub(r"\W", "_", name) or "_")
            values[key] = [item or "true" for item in items]
        if self.type == "sequence_feature" and self.key != "misc_feature":
            values["gbkey"] = [self.key]
        if "trans_splicing" in values:
            values.setdefault("exception", ["trans-splicing"])
        note_text = ";".join(f"{key}={value}" for key, value in self.note.items() if value)
        return Attributes(note_text.replace("%20", " ")).with_values(values)

    def contains(self, other: _Item) -> bool:
        start, end = self.spans[0] if self.is_disordered and not other.is_disordered else self.extent
        return start <= other.extent[0] and other.extent[1] <= end

    def build_rows(self, feature_type: str, feature_id: str, attributes: Attributes) -> list[Feature]:
        """Return a Feature for each part."""
        rows = []
        phase = {"2": 1, "3": 2}.get(self.feature.get_qualifier("codon_start"), 0)
        for ordinal, part in enumerate(self.parts, 1):
            text = format_partial_attributes(*part.span, part.is_left_partial, part.is_right_partial)
            if self.is_disordered:
                text = merge_attributes(text, f"part={ordinal}")
            row = Feature(
                feature_type,
                self.sequence,
                part.strand if self.is_disordered else self.strand,
                *part.span,
                feature_id,
                attributes=Attributes(merge_attributes(attributes.text, text)),
                phase=str(phase) if feature_type == "CDS" else ".",
            )
            rows.append(row)
            phase = (phase - row.end + row.start) % 3
        return rows

    def build_features(self, default_id: str) -> list[Feature]:
        """Return an RNA with its exons, or a row for each part of any other feature."""
        feature_id = self.id or (default_id if self.key in RNA_KEYS or len(self.parts) > 1 else "")
        if self.key not in RNA_KEYS:
            return self.build_rows(self.type, feature_id, self.attributes)
        exons = tuple(self.build_rows("exon", "", NO_ATTRIBUTES))
        location = self.sequence, self.strand, *self.extent
        return [Feature(self.type, *location, feature_id, children=exons, attributes=self.attributes)]


@dataclass
class _Locus:
    name: str
    gene: _Item | None = None
    members: list[_Item] = field(default_factory=list)
    end: int = 0


def add_features(annotation: Annotation, sequence: str, features: Iterable[InsdcFeature]) -> None:
    """Add the `features` of `sequence` to `annotation`."""
    items = [
        _Item(feature, sequence) for feature in features if not all(part.is_remote for part in feature.parts)
    ]
    annotation.has_rows |= any(item.key != "source" for item in items)
    for locus in _group_loci(items):
        _add_locus(annotation, sequence, locus)


def _group_loci(items: Iterable[_Item]) -> list[_Locus]:
    loci: list[_Locus] = []
    by_name: dict[str, _Locus] = {}
    last_gene = unnamed = None
    for item in items:
        locus = by_name.get(item.gene_name)
        if item.key == "gene":
            # Copies of a gene share its /gene name.
            name = f"{item.gene_name}_{item.extent[0] + 1}" if locus and locus.gene else item.gene_name
            if locus is None or locus.gene:
                loci.append(locus := _Locus(item.id or name))
            locus.gene, last_gene = item, locus
            if item.gene_name:
                by_name[item.gene_name] = locus
            continue
        is_gene_part = item.key == "CDS" or item.key in RNA_KEYS or bool(item.parent_id)
        if not (is_gene_part or (locus and item.key in GENE_PART_KEYS)):
            loci.append(locus := _Locus(""))
        elif not item.gene_name:
            # A feature table names a gene only on the gene feature, which precedes its parts.
            if last_gene and last_gene.gene and last_gene.gene.contains(item):
                locus = last_gene
            elif unnamed and item.extent[0] < unnamed.end:
                locus = unnamed
            else:
                loci.append(locus := _Locus(""))
                unnamed = locus
        elif locus is None or (locus.gene and not locus.gene.contains(item)):
            loci.append(locus := _Locus(item.gene_name))
            by_name.setdefault(item.gene_name, locus)
        locus.members.append(item)
        locus.end = max(locus.end, item.extent[1])
    return loci


def _add_locus(annotation: Annotation, sequence: str, locus: _Locus) -> None:
    gene = locus.gene
    if gene and gene.is_pseudo:
        annotation.skip(PSEUDOGENE, locus.name or "?", sequence, gene.spans, is_feature=True)
    mrnas = [item for item in locus.members if item.key == "mRNA" and not item.is_disordered]
    unpaired_mrnas = dict.fromkeys(mrnas)
    transcripts, other_members, gene_id = [], [], locus.name
    for item in locus.members:
        if (
            item.key == "CDS"
            and not (gene and gene.is_pseudo)
            and (transcript := _build_transcript(annotation, item))
        ):
            transcripts.append(_add_mrna(transcript, item, unpaired_mrnas, mrnas))
            gene_id = item.parent_id or gene_id
        else:
            other_members.append(item)
    paired_mrnas = set(mrnas) - unpaired_mrnas.keys()
    children: list[Feature] = []
    for item in other_members if annotation.keeps_features else ():
        is_local = item.key != "CDS" or len(item.parts) == len(item.feature.parts)
        if is_local and item not in paired_mrnas and item.feature.qualifiers != _PLACEHOLDER_SOURCE:
            name = item.feature.get_qualifier("protein_id", "transcript_id")
            children += item.build_features(
                name or f"{locus.name or sequence}.{item.key}{item.extent[0] + 1}"
            )
    gene_rows = (
        gene.build_rows("pseudogene" if gene.is_pseudo else gene.type, gene_id, gene.attributes)
        if gene
        else []
    )
    if transcripts and gene:
        origin = gene_rows[0] if len(gene_rows) == 1 else None
        gene_id = gene_id or f"{transcripts[0].id}.gene"
        annotation.add_gene(gene_id, transcripts, gene.attributes, tuple(children), origin)
    elif transcripts:
        annotation.add_gene(gene_id, transcripts, NO_ATTRIBUTES, tuple(children) if gene_id else ())
        annotation.features += () if gene_id else children
    elif annotation.keeps_features:
        annotation.features += (
            [replace(gene_rows[0], children=tuple(children)), *gene_rows[1:]] if gene else children
        )


def _build_transcript(annotation: Annotation, cds: _Item) -> Transcript | None:
    """Return the transcript of `cds`, or record why it has none."""
    feature, sequence = cds.feature, cds.sequence
    name = cds.id or feature.get_qualifier("protein_id", "locus_tag", "gene").rpartition("|")[2]
    name = name or f"{sequence}.cds{cds.extent[0] + 1}"
    if cds.is_pseudo:
        annotation.skip(PSEUDOGENE, name, sequence, cds.spans, is_feature=True)
        return None
    if len(cds.parts) < len(feature.parts):
        annotation.skip("CDS that continue in another record", name, sequence, cds.spans)
        return None
    if cds.is_disordered:
        for span in cds.spans:
            annotation.skip(DISORDERED, name, sequence, [span], is_feature=True)
        return None
    codon_start = feature.get_qualifier("codon_start") or "1"
    if codon_start not in ("1", "2", "3"):
        raise annotation.make_error(
            feature.line_number, f"codon_start is {codon_start[:20]!r}, not 1, 2 or 3."
        )
    table = feature.get_qualifier("transl_table")
    first, last = cds.parts[0], cds.parts[-1]
    lacks_start = first.is_left_partial if first.strand == "+" else first.is_right_partial
    lacks_stop = last.is_right_partial if last.strand == "+" else last.is_left_partial
    scores, text = extract_scores(
        cds.attributes.without_keys([] if "exception" in feature.qualifiers else ["translation"]).text
    )
    return Transcript(
        sequence,
        cds.strand,
        merge_adjacent_spans(cds.spans),
        name,
        phase=int(codon_start) - 1,
        has_start=not lacks_start and codon_start == "1",
        has_stop=not lacks_stop,
        genetic_code=annotation.parse_genetic_code(sequence, table) if table else 1,
        cds_attributes=Attributes(text),
        **scores,
    )


def _add_mrna(
    transcript: Transcript, cds: _Item, unpaired: dict[_Item, None], mrnas: list[_Item]
) -> Transcript:
    """Return `transcript` with the UTRs and attributes of its mRNA, which is removed from `unpaired`."""
    candidates = [*islice(unpaired, _MAX_MRNA_CANDIDATES), *mrnas[:_MAX_MRNA_CANDIDATES]]
    transcript_id = cds.feature.get_qualifier("transcript_id")
    candidates.sort(
        key=lambda mrna: (
            mrna.id != cds.id,
            mrna.feature.get_qualifier("transcript_id") != transcript_id and bool(transcript_id),
        )
    )
    for mrna in candidates:
        exons = merge_adjacent_spans(mrna.spans)
        if (
            mrna.strand == transcript.strand
            and _clip_spans(exons, transcript.start, transcript.end) == transcript.exons
        ):
            unpaired.pop(mrna, None)
            return replace(transcript.with_mrna_exons(exons), attributes=mrna.attributes)
    return transcript


def _clip_spans(spans: Iterable[Span], start: int, end: int) -> tuple[Span, ...]:
    return tuple((max(low, start), min(high, end)) for low, high in spans if low < end and high > start)
