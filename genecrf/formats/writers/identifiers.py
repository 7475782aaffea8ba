"""Assigns unique IDs and locus tags."""

import re
from collections.abc import Iterable
from dataclasses import replace

from genecrf.attributes import Attributes
from genecrf.formats.destination import Destination
from genecrf.formats.writers.context import DEFAULT_PRODUCT
from genecrf.genes import Feature, Gene, Transcript

REFERENCE_KEYS = ("Parent", "Derives_from")  # attributes whose values are IDs

# These would end an ID in FASTA, GTF or BED.
_UNSAFE_CHARACTER = re.compile(r'[\s";\x00-\x1f\x7f]')


class IdAllocator:
    """Makes IDs unique within one output."""

    def __init__(self) -> None:
        self._use_counts: dict[str, int] = {}
        self._feature_ids: dict[tuple[str, ...], str] = {}  # the rows of a discontinuous feature share an ID
        self._parent_keys: set[tuple[str, ...]] = set()  # only one of those rows has children
        self._item_count = 0

    def assign_ids(self, item: Gene | Feature, prefix: str) -> Gene | Feature:
        """Return `item` with `prefix` before its IDs, and a suffix on those that are in use."""
        self._item_count += 1
        if isinstance(item, Feature):
            return self._assign_feature_ids(item, prefix, "", f"f{self._item_count}")
        stem = item.id or f"g{self._item_count}"
        old_ids = [transcript.id for transcript in item.transcripts]
        names = (
            old_ids if all(old_ids) else [name or f"{stem}.t{index}" for index, name in enumerate(old_ids, 1)]
        )
        new_ids = [self._claim_id(prefix + name) for name in names]
        gene_id = self._claim_id(f"{prefix}{stem}.gene" if stem in names else prefix + stem)
        if gene_id == item.id and new_ids == old_ids and not item.children:
            return item
        return replace(
            item,
            id=gene_id,
            transcripts=tuple(
                replace(isoform, id=name) for isoform, name in zip(item.transcripts, new_ids, strict=True)
            ),
            attributes=_prefix_references(item.attributes, prefix),
            children=self._assign_child_ids(item, prefix, gene_id),
        )

    def _claim_id(self, requested_id: str) -> str:
        name = stem = _UNSAFE_CHARACTER.sub("_", requested_id)
        while name in self._use_counts:
            self._use_counts[stem] += 1
            name = f"{stem}_{self._use_counts[stem]}"
        self._use_counts[name] = 1
        return name

    def _assign_child_ids(self, parent: Gene | Feature, prefix: str, parent_id: str) -> tuple[Feature, ...]:
        return tuple(
            self._assign_feature_ids(child, prefix, parent_id, f"{parent_id.removeprefix(prefix)}.f{ordinal}")
            for ordinal, child in enumerate(parent.children, 1)
        )

    def _assign_feature_ids(self, feature: Feature, prefix: str, parent_id: str, default_id: str) -> Feature:
        new_id = ""
        if name := feature.id or (default_id if feature.children or feature.is_gene else ""):
            key = prefix + name, feature.sequence, feature.type, "" if feature.is_shared else parent_id
            if key not in self._feature_ids or (feature.children and key in self._parent_keys):
                self._feature_ids[key] = self._claim_id(prefix + name)
            if feature.children:
                self._parent_keys.add(key)
            new_id = self._feature_ids[key]
        if new_id == feature.id and not (feature.children or prefix):
            return feature
        children = self._assign_child_ids(feature, prefix, new_id)
        return replace(
            feature, id=new_id, attributes=_prefix_references(feature.attributes, prefix), children=children
        )


def _prefix_references(attributes: Attributes, prefix: str) -> Attributes:
    if not prefix:
        return attributes
    return attributes.with_values(
        {key: [prefix + name for name in attributes.get_values(key)] for key in REFERENCE_KEYS}
    )


class LocusTagAllocator:
    """Adds what a submission with the locus tag prefix of `destination` requires.

    Existing locus tags stay, and new ones avoid those of `existing_items`.
    """

    def __init__(self, destination: Destination, existing_items: Iterable[Gene | Feature]) -> None:
        self._prefix = destination.locus_tag
        self._is_table = destination.output_format == "tbl"
        self._used_tags = set(map(get_locus_tag, existing_items))
        self._number = 0

    def add_submission_attributes(self, item: Gene | Feature) -> Gene | Feature:
        """Return `item` with a locus tag if it is a gene, and products and IDs on its coding transcripts."""
        if isinstance(item, Feature) and not item.is_gene:
            return item
        tag = get_locus_tag(item)
        self._used_tags.add(tag)
        while not tag:
            self._number += 1
            if (candidate := f"{self._prefix}_{self._number:06d}") not in self._used_tags:
                tag = candidate
        item = replace(item, attributes=item.attributes.with_values({"locus_tag": tag}))
        if isinstance(item, Feature):
            return item
        numbered_transcripts = enumerate(item.transcripts, 1)
        return item.with_transcripts(
            self._add_ids(isoform, f"{tag}.t{index}") for index, isoform in numbered_transcripts
        )

    def _add_ids(self, transcript: Transcript, name: str) -> Transcript:
        """These IDs tie an mRNA to its CDS."""
        old_values = {**transcript.attributes, **transcript.cds_attributes}
        values = {"product": transcript.product or DEFAULT_PRODUCT}
        for key, new_id in (("protein_id", name), ("transcript_id", f"mrna.{name}")):
            old_id = old_values.get(key, "")
            is_usable = "|" in old_id if self._is_table else bool(old_id)
            values[key] = old_id if is_usable else f"gnl|{self._prefix}|{new_id}"
            if old_id and not is_usable:
                values[f"orig_{key}"] = old_id
        mrna_product = transcript.attributes.get("product") or values["product"]
        return replace(
            transcript,
            attributes=transcript.attributes.with_values(values | {"product": mrna_product}),
            cds_attributes=transcript.cds_attributes.with_values(
                values | {"transl_table": str(transcript.genetic_code)}
            ),
        )


def get_locus_tag(item: Gene | Feature) -> str:
    """Return the locus tag of `item` or of one of its transcripts, or an empty string."""
    candidates = [item.attributes]
    for transcript in item.transcripts if isinstance(item, Gene) else ():
        candidates += transcript.attributes, transcript.cds_attributes
    return next((attributes["locus_tag"] for attributes in candidates if "locus_tag" in attributes), "")
