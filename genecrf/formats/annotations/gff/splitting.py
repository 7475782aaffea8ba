"""Separates the transcripts that a GFF file gives the same name."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import pairwise
from operator import attrgetter

from genecrf.genes import Span, compute_extent
from genecrf.kernels.gff import CDS, EXON, GENE, START_CODON, STOP_CODON, Node, Row

Rows = list[Row]

_MAX_FRAMESHIFT_OVERLAP = 10
_MAX_VARIANT_COUNT = 100  # each variant gets all exons, which must stay linear


class Definitions:
    """The rows that define one name, which can be at several loci."""

    def __init__(self, nodes: Iterable[Node]) -> None:
        unique_nodes: dict[Hashable, Node] = {}
        for node in nodes:
            unique_nodes.setdefault((node.start, node.end, node.strand, node.parent), node)
        self.nodes = list(unique_nodes.values())
        self._by_start = sorted(self.nodes, key=attrgetter("start"))

    @classmethod
    def from_node(cls, node: Node, *, prefers_genes: bool) -> Definitions:
        """Collect the definitions of `node`. A gene and its transcript can have the same name."""
        nodes = [node, *(node.repeats or ())] if node.type else []
        return cls(
            [definition for definition in nodes if (definition.role == GENE) == prefers_genes] or nodes
        )

    def find_parent(self, child: Node | Row) -> Node | None:
        """Return the definition that precedes `child` in the file if it contains it, else the nearest one."""
        if not self.nodes:
            return None
        previous = self.nodes[max(bisect_right(self.nodes, child.offset, key=attrgetter("offset")) - 1, 0)]
        if previous.start <= child.start and child.end <= previous.end:
            return previous
        index = bisect_right(self._by_start, child.start, key=attrgetter("start"))
        neighbours = self._by_start[max(index - 1, 0) : index + 1]
        return min(neighbours, key=lambda node: max(node.start - child.start, child.end - node.end))


def split_transcripts(node: Node, *, names_are_links: bool) -> list[Node] | None:
    """Return a node for each transcript among the children of `node`, or None if they cannot be separated.

    `names_are_links` states that the file joins the exons of a transcript by their Name.
    """
    definitions = Definitions.from_node(node, prefers_genes=False)
    groups = _split_by_gene(node.read_rows())
    if len(definitions.nodes) > 1:
        loci = [_group_rows(rows, definitions.find_parent) for rows in groups]
        # Otherwise the definitions may be the exons of one discontinuous feature.
        if not all(len(parts) == 1 or all(map(_is_plausible_cds, parts)) for parts in loci):
            return None
        groups = [rows for parts in loci for rows in parts]
    groups = [part for rows in groups for part in _split_by_codons(rows)]
    if node.link != "Parent" and not node.type:
        groups = [
            part for rows in groups for part in _accept_split(rows, _group_rows(rows, attrgetter("strand")))
        ]
    groups = [part for rows in groups for part in _accept_split(rows, _split_by_numbering(rows))]
    if node.link == "Name" and (" " in node.name or not names_are_links):
        groups = [part for rows in groups for part in _split_into_single_rows(rows)]
    nodes = []
    for rows in groups:
        first_row = _select_cds(rows)[0]
        definition = definitions.find_parent(first_row)
        if definition and len(groups) > 1 and not definition.start <= first_row.start < definition.end:
            definition = None
        variants = _split_by_cds_id(rows)
        for variant in variants:
            name = node.name if len(variants) == 1 else _select_cds(variant)[0].id or node.name
            nodes.append(node.derive(name, variant, definition))
            if len(variants) > 1:
                nodes[-1].link = "variant"
    return nodes


def has_partial_codons(rows: Iterable[Row]) -> bool:
    """Return whether some CDS row of `rows` starts or ends inside a codon."""
    return any(row.phase or (row.end - row.start) % 3 for row in rows if row.role == CDS)


def _select_cds(rows: Iterable[Row]) -> Rows:
    return sorted((row for row in rows if row.role == CDS), key=attrgetter("start", "end"))


def _group_rows(rows: Rows, get_key: Callable[[Row], Hashable]) -> list[Rows]:
    groups = defaultdict(list)
    for row in rows:
        groups[get_key(row)].append(row)
    return [group for group in groups.values() if any(row.role == CDS for row in group)]


def _is_plausible_cds(rows: Rows) -> bool:
    """Return whether the CDS of `rows` ends with a complete codon, or is marked as an exception."""
    cds_rows = _select_cds(rows)
    phase = cds_rows[0 if cds_rows[0].strand == "+" else -1].phase
    length = sum(end - start for start, end in {(row.start, row.end) for row in cds_rows})
    return (length - phase) % 3 == 0 or any(row.is_marked or row.role == START_CODON for row in rows)


def _accept_split(rows: Rows, parts: list[Rows]) -> list[Rows]:
    return parts if all(map(_is_plausible_cds, parts)) else [rows]


def _split_by_numbering(rows: Rows) -> list[Rows]:
    """Split between CDS rows where the protein_id changes or an exon_number repeats."""
    cds_rows = _select_cds(rows)
    if any(left.end > right.start for left, right in pairwise(cds_rows)):
        return [rows]
    midpoints, seen_numbers = [], {cds_rows[0].exon_number}
    for left, right in pairwise(cds_rows):
        is_new_protein = left.protein_id and right.protein_id and left.protein_id != right.protein_id
        if is_new_protein or (right.exon_number >= 0 and right.exon_number in seen_numbers):
            midpoints.append((left.end + right.start) // 2)
            seen_numbers.clear()
        seen_numbers.add(right.exon_number)
    return _group_by_midpoint(rows, midpoints)


def _split_by_gene(rows: Rows) -> list[Rows]:
    default_id = next(filter(None, (row.gene_id for row in rows)), "")
    return _group_rows(rows, lambda row: row.gene_id or default_id)


def _split_into_single_rows(rows: Rows) -> list[Rows]:
    is_spliced = has_partial_codons(rows) or any(row.role != CDS for row in rows)
    return [rows] if is_spliced else _group_rows(rows, attrgetter("start", "end", "strand"))


def _split_by_codons(rows: Rows) -> list[Rows]:
    """Split before each start codon and after each stop codon, if there are several of either."""
    if all(len(_find_codons(rows, role)) <= 1 for role in (START_CODON, STOP_CODON)):
        return [rows]
    groups = []
    for strand_rows in _group_rows(rows, attrgetter("strand")):
        is_plus = strand_rows[0].strand == "+"
        left_role, right_role = (START_CODON, STOP_CODON) if is_plus else (STOP_CODON, START_CODON)
        cuts = [start for start, _ in _find_codons(strand_rows, left_role)]
        cuts = sorted(cuts + [end for _, end in _find_codons(strand_rows, right_role)])
        cds_rows = _select_cds(strand_rows)
        if any(bisect_right(cuts, row.start) != bisect_right(cuts, row.end - 1) for row in cds_rows):
            return [rows]  # an alternative start inside the CDS
        # Cutting halfway between two CDS keeps each UTR with its own.
        midpoints = [
            (left.end + right.start) // 2
            for left, right in pairwise(cds_rows)
            if bisect_right(cuts, left.start) != bisect_right(cuts, right.start)
        ]
        groups += _group_by_midpoint(strand_rows, midpoints)
    return groups


def _group_by_midpoint(rows: Rows, boundaries: Sequence[int]) -> list[Rows]:
    return _group_rows(rows, lambda row: bisect_right(boundaries, (row.start + row.end) // 2))


def _find_codons(rows: Rows, role: int) -> list[Span]:
    """Return the extent of each codon of `role`. An intron can split one into several rows."""
    codons: list[Span] = []
    length = 3
    for start, end in sorted({(row.start, row.end) for row in rows if row.role == role}):
        codons.append((start, end) if length >= 3 else (codons.pop()[0], end))
        length = end - start + (length if length < 3 else 0)
    return codons


def _split_by_cds_id(rows: Rows) -> list[Rows]:
    """One parent can have several CDS that differ in ID. Yet many files give each row of one CDS its own ID."""
    cds_rows = _select_cds(rows)
    groups = _group_rows(cds_rows, attrgetter("id"))
    overlaps = [left.end - right.start for left, right in pairwise(cds_rows)]
    if len(groups) == len(cds_rows):
        spans = sorted({(row.start, row.end) for row in cds_rows})
        is_single = all(left[1] - right[0] < _MAX_FRAMESHIFT_OVERLAP for left, right in pairwise(spans))
    else:
        is_single = max(overlaps) <= 0 and not all(map(_is_plausible_cds, groups))
    if is_single or len(groups) == 1 or len(groups) > _MAX_VARIANT_COUNT:
        return [rows]
    variants = []
    for group in groups:
        start, end = compute_extent((row.start, row.end) for row in group)
        codon_rows = [row for row in rows if row.role & (START_CODON | STOP_CODON)]
        terminal_rows = [
            row for row in codon_rows if start in (row.start, row.end) or end in (row.start, row.end)
        ]
        variants.append(group + terminal_rows + [row for row in rows if row.role == EXON])
    return variants
