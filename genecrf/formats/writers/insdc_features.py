"""Converts genes and other features to INSDC features."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from genecrf.attributes import NO_ATTRIBUTES, Attributes
from genecrf.formats.insdc_terms import (
    FEATURE_QUALIFIERS,
    FLAG_QUALIFIERS,
    KEY_BY_TYPE,
    NCRNA_CLASSES,
    SOURCE_QUALIFIERS,
    XREF_DATABASES,
    get_feature_type,
)
from genecrf.formats.transcript_attributes import format_scores, shift_positions
from genecrf.formats.writers.context import DEFAULT_PRODUCT, Context, Entry, get_partial_ends
from genecrf.formats.writers.identifiers import REFERENCE_KEYS, get_locus_tag
from genecrf.genes import PARTIAL_KEYS, Feature, Gene, Span, Transcript
from genecrf.kernels.gff import OTHER, merge_attributes

Qualifiers = list[tuple[str, str]]  # a flag has an empty value

_ACCESSION = re.compile(r"[A-Z]{2,3}_?[0-9]+(\.[0-9]+)?")
_PARENTHESIZED_VALUE = re.compile(r"\(pos:[^:]{1,100},aa:\w+(?:,seq:\w+)?\)")
_CONTROL_CHARACTER = re.compile(r"[\s\x00-\x1f\x7f]+")


class OutputFeature(NamedTuple):
    key: str
    parts: Sequence[tuple[Span, str]]  # with their strands, 5' to 3'
    partial_ends: tuple[bool, bool]  # left, right
    qualifiers: Qualifiers


class FeatureConverter:
    """Converts entries for GenBank or EMBL if `is_flat_file`, and otherwise for a feature table."""

    def __init__(self, context: Context, *, is_flat_file: bool) -> None:
        self.context, self.is_flat_file = context, is_flat_file
        self.offset = context.region.start if is_flat_file and context.region else 0

    def convert_entries(self, entries: Iterable[Entry]) -> Iterator[OutputFeature]:
        """Yield the features of `entries`, which lie on one sequence, each gene before its parts."""
        groups: dict[object, list[Entry]] = defaultdict(list)  # the rows of each discontinuous feature
        for index, entry in enumerate(entries):
            groups[entry.item.id or index].append(entry)
        for group in groups.values():
            if isinstance(item := group[0].item, Gene):
                yield from self._convert_gene(item, group[0])
            else:
                rows = [entry.item for entry in group if isinstance(entry.item, Feature)]
                yield from self._convert_features(
                    rows, "", (get_locus_tag(item) or item.id) if item.is_gene else ""
                )

    def _convert_gene(self, item: Gene, entry: Entry) -> Iterator[OutputFeature]:
        locus_tag = get_locus_tag(item) or item.id
        features = [
            feature
            for isoform in item.transcripts
            for feature in self._convert_transcript(isoform, item, locus_tag)
        ]
        mrnas = [
            (isoform.span, mrna.partial_ends)
            for isoform, mrna in zip(item.transcripts, features[::2], strict=True)
        ]
        is_left_partial = any(ends[0] for span, ends in mrnas if span[0] == entry.span[0])
        is_right_partial = any(ends[1] for span, ends in mrnas if span[1] == entry.span[1])
        qualifiers = self._list_qualifiers(
            "gene", _add_gene_name(item, locus_tag), locus_tag, {"ID": item.id}
        )
        yield OutputFeature(
            "gene", [(entry.span, item.strand)], (is_left_partial, is_right_partial), qualifiers
        )
        yield from features
        yield from self._convert_features(item.children, item.id, locus_tag)

    def convert_source(self, region: Feature | None, span: Span) -> OutputFeature:
        """Return the source feature of a record at `span`, with the attributes of `region`."""
        attributes = Attributes("organism=unidentified;mol_type=genomic DNA")
        if region:
            attributes = Attributes(merge_attributes(attributes.text, region.attributes.text))
        qualifiers = self._list_qualifiers(
            "source", attributes.without_keys(["Is_circular"]), "", {"ID": (region and region.id) or "source"}
        )
        return OutputFeature("source", [(span, "+")], (False, False), qualifiers)

    def _convert_transcript(
        self, transcript: Transcript, gene: Gene, locus_tag: str
    ) -> Iterator[OutputFeature]:
        origin, strand = transcript.origin, transcript.strand
        self.context.omitted_counts["transcripts' parts other than exons, UTRs and CDS"] += bool(
            origin and origin.child_roles & OTHER
        )
        links = {"ID": transcript.id, "Parent": gene.id}
        product = transcript.product or DEFAULT_PRODUCT
        # Without a UTR, the end of the mRNA is unknown.
        partial_ends = (
            transcript.span[0] == transcript.start or "start_range" in transcript.attributes,
            transcript.span[1] == transcript.end or "end_range" in transcript.attributes,
        )
        attributes = transcript.attributes.with_values(
            {"product": transcript.attributes.get("product") or product}
        )
        qualifiers = self._list_qualifiers(
            "mRNA",
            attributes.without_keys(["transl_except", "transl_table"]),
            locus_tag,
            links,
            has_note=bool(transcript.utrs) and len(gene.transcripts) > 1,
        )
        yield OutputFeature("mRNA", _orient_parts(transcript.mrna_exons, strand), partial_ends, qualifiers)
        values = {"product": product, "transl_table": str(transcript.genetic_code), "translation": ""}
        if "transl_except" not in transcript.cds_attributes:
            values["transl_except"] = transcript.attributes.get("transl_except", "")
        attributes = Attributes(
            merge_attributes(transcript.cds_attributes.with_values(values).text, format_scores(transcript))
        )
        qualifiers = self._list_qualifiers("CDS", attributes, locus_tag, links, has_note=True)
        qualifiers.append(("codon_start", str(transcript.phase + 1)))
        if self.is_flat_file and self.context.genome:
            qualifiers.append(("translation", transcript.translate(self.context.genome)))
        yield OutputFeature(
            "CDS", _orient_parts(transcript.exons, strand), get_partial_ends(transcript), qualifiers
        )

    def _convert_features(
        self, siblings: Iterable[Feature], parent_id: str, locus_tag: str
    ) -> Iterator[OutputFeature]:
        groups: dict[object, list[Feature]] = defaultdict(list)  # the rows of each discontinuous feature
        for index, row in enumerate(siblings):
            is_joined = row.id or row.type == "CDS"
            groups[(row.type, row.id) if is_joined else index].append(row)
        for rows in groups.values():
            feature = rows[0]
            key, attributes = _find_key(feature, locus_tag)
            if key is None or key == "source":
                self.context.omitted_counts[f"{feature.type} features"] += 1
                continue
            children = tuple(child for row in rows for child in row.children)
            if feature.is_transcript and (
                exons := [child for child in children if child.type.endswith("exon")]
            ):
                rows, children = exons, tuple(child for child in children if not child.type.endswith("exon"))
            rows = _order_rows(rows)
            links = {"ID": feature.id, "Parent": parent_id, "so_type": feature.type}
            if get_feature_type(key) == feature.type or feature.type == "pseudogene":
                del links["so_type"]
            has_note = "so_type" in links or bool(feature.id and feature.id != locus_tag)
            qualifiers = self._list_qualifiers(
                key, attributes.without_keys(["part"]), locus_tag, links, has_note=has_note
            )
            if key == "CDS" and rows[0].phase in ("1", "2"):
                qualifiers.append(("codon_start", str(int(rows[0].phase) + 1)))
            is_left_partial, is_right_partial = (
                any(name in row.attributes for row in (feature, *rows))
                for name in ("start_range", "end_range")
            )
            parts = [((row.start, row.end), row.strand) for row in rows]
            yield OutputFeature(key, parts, (is_left_partial, is_right_partial), qualifiers)
            yield from self._convert_features(children, feature.id, locus_tag)

    def _list_qualifiers(
        self,
        key: str,
        attributes: Attributes,
        locus_tag: str,
        links: Mapping[str, str],
        *,
        has_note: bool = False,
    ) -> Qualifiers:
        """Return the qualifiers for `attributes`. Those that have none go into a note after `links`."""
        names = SOURCE_QUALIFIERS if key == "source" else FEATURE_QUALIFIERS
        attributes = shift_positions(attributes, -self.offset).without_keys([*PARTIAL_KEYS, *REFERENCE_KEYS])
        # A feature table names a gene only on the gene feature.
        is_named = key == "gene" or self.is_flat_file or not locus_tag
        qualifiers = [("locus_tag", locus_tag)] if locus_tag and is_named else []
        written_keys = ["locus_tag"] if locus_tag else []
        for attribute_key, text in attributes.items():
            name = names.get(attribute_key)
            if name is None or attribute_key in written_keys or not self._is_allowed(key, name, text):
                continue
            written_keys.append(attribute_key)
            if name in FLAG_QUALIFIERS:
                qualifiers += [(name, "")] * (text.lower() == "true")
            elif name in ("transl_except", "anticodon"):
                qualifiers += [(name, value) for value in _PARENTHESIZED_VALUE.findall(text)]
            elif (name, text) == ("exception", "trans-splicing"):
                qualifiers.append(("trans_splicing", ""))
            elif name != "gene" or is_named:
                values = [text] if name == "product" else attributes.get_values(attribute_key)
                qualifiers += [(name, _CONTROL_CHARACTER.sub(" ", value).strip()) for value in values]
        other_text = attributes.without_keys(written_keys).text
        if other_text or has_note:
            text = merge_attributes(
                NO_ATTRIBUTES.with_values({**links, "ID": links["ID"] or "."}).text, other_text
            )
            qualifiers.append(("note", text.replace(" ", "%20").replace(";", "; ")))
        return list(dict.fromkeys(qualifiers))

    def _is_allowed(self, key: str, qualifier: str, value: str) -> bool:
        if qualifier == "db_xref" and not self.is_flat_file:
            return all(xref.partition(":")[0] in XREF_DATABASES for xref in value.split(","))
        if qualifier not in ("protein_id", "transcript_id"):
            return True
        if not self.is_flat_file:
            return key in ("mRNA", "CDS") and "|" in value
        # In a flat file these hold accessions only.
        return (key == "CDS") == (qualifier == "protein_id") and bool(_ACCESSION.fullmatch(value))


def _orient_parts(spans: Sequence[Span], strand: str) -> list[tuple[Span, str]]:
    return [(span, strand) for span in (reversed(spans) if strand == "-" else spans)]


def _order_rows(rows: list[Feature]) -> list[Feature]:
    """Sort the parts of one feature 5' to 3'. NCBI numbers those whose positions do not show the order."""
    numbers = [row.attributes.get("part", "") for row in rows]
    if all(re.fullmatch("[0-9]{1,9}", number) for number in numbers):
        return sorted(rows, key=lambda row: int(row.attributes["part"]))
    if "exception" in rows[0].attributes or len({row.strand for row in rows}) > 1:
        return rows
    return sorted(rows, key=lambda row: row.start, reverse=rows[0].strand == "-")


def _add_gene_name(gene: Gene | Feature, locus_tag: str) -> Attributes:
    attributes = gene.attributes
    name = attributes.get("gene") or attributes.get("Name") or attributes.get("gene_name")
    return attributes if name in (None, locus_tag, gene.id) else attributes.with_values({"gene": name or ""})


def _find_key(feature: Feature, locus_tag: str) -> tuple[str | None, Attributes]:
    """Return the INSDC key of `feature`, if there is one, and its attributes with those that the key requires."""
    attributes = feature.attributes
    if feature.type.startswith("pseudogen") and "pseudogene" not in attributes:
        attributes = attributes.with_values({"pseudo": "true"})
    if feature.is_gene:
        return "gene", Attributes(merge_attributes(_add_gene_name(feature, locus_tag).text, attributes.text))
    feature_type = feature.type.removeprefix("pseudogenic_")
    if feature_type == "transcript" and (biotype := attributes.get("transcript_biotype", "")).endswith("RNA"):
        feature_type = biotype
    if (feature_type in KEY_BY_TYPE and feature_type != "ncRNA") or not feature.is_transcript:
        return KEY_BY_TYPE.get(feature_type), attributes
    if not feature_type.endswith("RNA"):
        return "misc_RNA", attributes
    rna_class = feature_type.replace("lnc_RNA", "lncRNA")
    rna_class = attributes.get("ncRNA_class") or (rna_class if rna_class in NCRNA_CLASSES else "other")
    return "ncRNA", attributes.with_values({"ncRNA_class": rna_class})
