"""Groups the transcripts of one sequence into genes, and builds the trees of its other features."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from operator import attrgetter, itemgetter

from genecrf.attributes import NO_ATTRIBUTES, Attributes
from genecrf.formats.annotation_builder import DISORDERED, PSEUDOGENE, Annotation
from genecrf.formats.annotations.gff.indexing import Nodes
from genecrf.formats.annotations.gff.splitting import Definitions, split_transcripts
from genecrf.formats.annotations.gff.transcripts import (
    STANDARD_LINKS,
    Dialect,
    Flag,
    read_flags,
    read_node_flags,
)
from genecrf.genes import Feature, Span, Transcript, compute_extent
from genecrf.kernels.gff import CDS, GENE, TRANSCRIPT, Node, Row, Structure

Parent = Node | str  # the row that defines it, or else its name; empty for none

_REPEATED_ID = "transcripts that share an ID on one sequence, as in files joined with cat"
_MAX_UNCONFIRMED_INTRON_LENGTH = 100_000
_MAX_DEPTH = 20


class GeneCollector:
    """Adds the `nodes` of `sequence` to `annotation`, by the conventions of `dialect`."""

    def __init__(self, sequence: str, nodes: Nodes, dialect: Dialect, annotation: Annotation) -> None:
        self.sequence, self.nodes, self.dialect, self.annotation = sequence, nodes, dialect, annotation
        self._transcripts: dict[Parent, list[Transcript]] = defaultdict(list)
        self._other_nodes: list[Node] = []  # not represented by a transcript
        self._definitions: dict[Node, Definitions] = {}  # of the repeated names
        self._pseudogenes: set[Node] = set()
        self._children: dict[Parent, list[Node]] = defaultdict(list)
        self._child_rows: dict[Node, list[Row]] = defaultdict(list)

    def collect_genes(self) -> None:
        """Add the genes and, if the annotation keeps them, the other features."""
        for node in self.nodes.values():
            if (
                node.role == GENE
                and (node.is_marked or node.type != "gene")
                and Flag.PSEUDO in read_node_flags(node)
            ):
                self._pseudogenes.add(node)
                self.annotation.skip(
                    PSEUDOGENE, node.name, self.sequence, [(node.start, node.end)], is_feature=True
                )
        for node in self.nodes.values():
            roles = node.child_roles
            if roles and not roles & CDS:
                node.cds_roles = self.dialect.find_cds_roles(node)
            if not ((roles & CDS or node.cds_roles) and self._add_transcripts(node)):
                self._other_nodes.append(node)
                if node.type == "mRNA" and not (roles & CDS or node.is_marked):
                    self.annotation.notices["mRNA rows have no CDS rows, and count as non-coding"].append(
                        node.name
                    )
        if self.annotation.keeps_features:
            self._link_features()
        for parent, transcripts in self._transcripts.items():
            self._add_gene(parent, transcripts)
        if self.annotation.keeps_features:
            self.annotation.features += self._build_top_level_features()

    def _add_transcripts(self, node: Node) -> bool:
        """Add or skip the transcripts of `node`. Return False if it is to be kept as a Feature instead."""
        structure = Structure(node)
        flags = read_flags(node, structure)
        parent = self._find_gene(node, node, structure)
        if parent in self._pseudogenes:
            return False
        if flags and (Flag.PSEUDO in flags or Flag.TRANS_SPLICED in flags):
            return self._skip(PSEUDOGENE if Flag.PSEUDO in flags else DISORDERED, node, is_feature=True)
        if node.role and node.type.lower().endswith(("protein", "peptide")) and _has_only_shared_cds(node):
            self._other_nodes.append(
                node.derive(node.name, [], node)
            )  # TAIR gives each CDS this second parent
            return True
        linked_sources = self.dialect.linked_sources
        if node.link not in STANDARD_LINKS and linked_sources and node.source not in linked_sources:
            return self._skip(
                f"CDS of source {node.source}, which have no Parent while the other sources' do", node
            )
        if (
            not node.type
            and node.link in ("ID", "Parent")
            and node.source in linked_sources
            and self._transcript_spans
        ):
            if node.link == "ID" and self._is_inside_transcript(structure):
                return self._skip("CDS rows that lie inside a transcript but have no Parent", node)
            self.annotation.notices["CDS rows have no defined parent, and count as separate genes"].append(
                node.name
            )
        is_regular = not (
            structure.is_ambiguous or structure.is_disordered or node.repeats or node.link == "Name"
        )
        if is_regular and node.role != GENE:
            self._add_transcript(node, structure, flags, parent)
            return True
        parts = split_transcripts(node, names_are_links=self.dialect.names_are_links)
        if parts is None:
            self._transcripts.setdefault(parent, [])
            return self._skip(_REPEATED_ID, node)
        structures = [Structure(part) for part in parts]
        if all(structure.is_disordered for structure in structures):
            return self._skip(DISORDERED, node, is_feature=True)
        for ordinal, (part, structure) in enumerate(zip(parts, structures, strict=True), 1):
            parent = self._find_gene(node, part, structure)
            if part.role == GENE:  # the CDS rows are children of the gene row
                name = f"{part.name}.t{ordinal}" if part.link == "Parent" else part.name
                flags, part = read_flags(part, structure), part.derive(name, part.read_rows())
                structure = Structure(part)
            else:
                flags = read_flags(part, structure)
            if structure.is_disordered:
                self._skip(DISORDERED, part)
            else:
                self._add_transcript(part, structure, flags, parent)
        return True

    def _add_transcript(
        self, node: Node, structure: Structure, flags: frozenset[Flag], parent: Parent
    ) -> None:
        transcript = self.dialect.build_transcript(self.sequence, node, structure, flags)
        self._transcripts[parent].append(transcript)
        notices, exons = self.annotation.notices, structure.exons
        if node.type:
            if exons[0][0] < node.start - 3 or exons[-1][1] > node.end + 3:
                notices["CDS rows lie outside the span of their transcript row"].append(node.name)
        elif node.link == "Name" and len(exons) > 1:
            notices["joined CDS rows that share only a Name"].append(node.name)
        elif structure.max_intron_length > _MAX_UNCONFIRMED_INTRON_LENGTH and not structure.has_start_row:
            message = "joined CDS rows over 100 kb apart that have no transcript row; check for a repeated ID"
            notices[message].append(node.name)

    @cached_property
    def _transcript_spans(self) -> dict[str, list[Span]]:
        """The merged spans of the rows of coding transcripts, by strand."""
        spans: dict[str, list[Span]] = {}
        nodes = (node for node in self.nodes.values() if node.role == TRANSCRIPT and node.child_roles & CDS)
        for node in sorted(nodes, key=attrgetter("start")):
            merged = spans.setdefault(node.strand, [])
            start, end = merged.pop() if merged and node.start < merged[-1][1] else (node.start, node.end)
            merged.append((start, max(end, node.end)))
        return spans

    def _is_inside_transcript(self, structure: Structure) -> bool:
        spans = self._transcript_spans.get(structure.strand, [])
        index = bisect_right(spans, structure.exons[0][0], key=itemgetter(0))
        return index > 0 and structure.exons[-1][1] <= spans[index - 1][1]

    def _skip(self, reason: str, node: Node, *, is_feature: bool = False) -> bool:
        spans = [(row.start, row.end) for row in node.read_rows() if row.role == CDS]
        self.annotation.skip(reason, node.name, self.sequence, spans, is_feature=is_feature)
        return not is_feature

    def _find_gene(self, node: Node, part: Node, structure: Structure) -> Parent:
        """Return the gene of `part`, which is `node` or one of its transcripts."""
        name = node.name if part.role == GENE else part.parent or structure.gene_id
        parent = self._find_parent(name, part)
        if isinstance(parent, Node) and parent.role != GENE and parent.child_roles & CDS:
            return name  # a transcript with the same name
        return parent

    def _find_parent(self, name: str, child: Node | Row) -> Parent:
        node = self.nodes.get(name)
        if node is None or not node.type:
            return name
        if not node.repeats:
            return node
        if node not in self._definitions:
            self._definitions[node] = Definitions.from_node(node, prefers_genes=True)
        return self._definitions[node].find_parent(child) or node

    def _add_gene(self, parent: Parent, transcripts: list[Transcript]) -> None:
        children = self._build_children(parent, 1) if parent and self.annotation.keeps_features else ()
        if isinstance(parent, str):
            self.annotation.add_gene(parent, transcripts, NO_ATTRIBUTES, children)
            return
        attributes = Attributes(parent.attributes) if parent.attributes else NO_ATTRIBUTES
        if parent.parent and self.annotation.keeps_features and parent.parent != parent.name:
            attributes = self._add_parent_attribute(attributes, parent)
        self.annotation.add_gene(parent.name, transcripts, attributes, children, parent)

    def _add_parent_attribute(self, attributes: Attributes, node: Node) -> Attributes:
        """Keep a link that the model has no field for, such as that of a gene to its operon."""
        parent = self.nodes.get(node.parent)
        return attributes.with_values({"Parent": node.parent}) if parent and parent.type else attributes

    def _link_features(self) -> None:
        """Assign the nodes and rows that are not part of a transcript to their parents."""
        for node in self._other_nodes:
            if node in self._transcripts and not (node.child_roles or node.repeats):
                continue
            node.cds_roles = 0
            rows = node.read_rows()
            if not node.type:
                self._child_rows[node] = rows
                self._children[self._find_parent(rows[0].gene_id, rows[0]) if rows else ""].append(node)
                continue
            definitions = Definitions.from_node(node, prefers_genes=False) if node.repeats else None
            for row in rows:
                self._child_rows[(definitions and definitions.find_parent(row)) or node].append(row)
            for definition in (node, *(node.repeats or ())):
                if definition not in self._transcripts:
                    parent = self._find_parent(definition.parent, definition)
                    self._children[node.name if parent is definition else parent].append(definition)

    def _build_top_level_features(self) -> Iterator[Feature]:
        for node in self._children.pop("", ()):
            yield from self._build_features(node, 1)
        for name in [parent for parent in self._children if isinstance(parent, str)]:
            if children := self._build_children(name, 1):
                yield self._build_implied_feature("gene", name, children)
        # What remains is below a transcript, too deep, or in a cycle.
        while self._children:
            parent, nodes = self._children.popitem()
            is_below_transcript = isinstance(parent, Node) and parent.child_roles & CDS
            for node in nodes:
                for feature in self._build_features(node, 1):
                    attributes = self._add_parent_attribute(feature.attributes, node)
                    yield replace(feature, attributes=attributes) if is_below_transcript else feature

    def _build_children(self, parent: Parent, depth: int) -> tuple[Feature, ...]:
        rows = self._child_rows.pop(parent, ()) if isinstance(parent, Node) else ()
        nodes = self._children.pop(parent, ()) if depth < _MAX_DEPTH else ()
        if not (rows or nodes):
            return ()
        features = [feature for node in nodes for feature in self._build_features(node, depth + 1)]
        return (*map(self._convert_row, rows), *features)

    def _build_features(self, node: Node, depth: int) -> tuple[Feature, ...]:
        children = self._build_children(node, depth)
        if node.type:
            feature = Feature(
                node.type,
                self.sequence,
                node.strand,
                node.start,
                node.end,
                node.name,
                children=children,
                attributes=Attributes(node.attributes),
                source=node.source,
                score=node.score,
            )
            return (feature,)
        if node.link == "ID" or not children:
            return children
        return (self._build_implied_feature("transcript", node.name, children),)

    def _build_implied_feature(self, feature_type: str, name: str, children: tuple[Feature, ...]) -> Feature:
        start, end = compute_extent((child.start, child.end) for child in children)
        first = children[0]
        return Feature(
            feature_type,
            self.sequence,
            first.strand,
            start,
            end,
            name,
            children=children,
            source=first.source,
        )

    def _convert_row(self, row: Row) -> Feature:
        return Feature(
            row.type,
            self.sequence,
            row.strand,
            row.start,
            row.end,
            row.id,
            attributes=Attributes(row.attributes),
            source=row.source,
            score=row.score,
            phase=row.get_field(7),
            is_shared=len(row.parents) > 1,
        )


def _has_only_shared_cds(node: Node) -> bool:
    return all(len(row.parents) > 1 for row in node.read_rows() if row.role == CDS)
