"""The first pass over a GFF file: checks each line, and assigns rows to the names that they refer to."""

import re
import tempfile
from collections import defaultdict
from typing import TextIO
from urllib.parse import unquote

from genecrf.formats.annotation_builder import Annotation
from genecrf.genes import MAX_POSITION
from genecrf.kernels.gff import (
    CDS,
    OTHER,
    SELENOCYSTEINE,
    START_CODON,
    STOP_CODON,
    TRANSCRIPT,
    Index,
    Node,
    Row,
    parse_attributes,
)

Nodes = dict[str | int, Node]

_BLOCK_SIZE = 1 << 20
# Without Parent and transcript_id, the first of these that a row has names its transcript.
_LINK_KEYS = (
    *("ID", "Transcript", "mRNA", "CDS", "GenePrediction", "Sequence", "name"),
    *("protein_id", "locus_tag", "Name", "gene_id"),
)
_SEQUENCE_REGION = re.compile(r"##sequence-region\s+(\S+)\s+1\s+([0-9]{1,15})\s*$")
_BARE_GROUP = re.compile(r'[^=";]+')


def build_index(stream: TextIO, annotation: Annotation) -> dict[str, Nodes]:
    """Return the nodes of each sequence in `stream`. Directives and warnings go to `annotation`."""
    handler = _LineHandler(annotation)
    with tempfile.TemporaryFile() as spool:
        index = Index(spool, handler, annotation.keeps_features)
        while block := stream.read(_BLOCK_SIZE) + stream.readline():
            if handler.is_in_fasta and "\t" not in block:
                index.line_count += block.count("\n")
                continue
            end = block.rfind("\n") + 1
            index.add_lines(block[:end].encode())
            if last_line := block[end:]:
                if _is_truncated(last_line, index.sequences):
                    message = "skipped the last row, which has no newline and no defined parent: the file is truncated"
                    annotation.notices[message].append(f"line {index.line_count + 1}")
                else:
                    index.add_lines(f"{last_line}\n".encode())
    annotation.has_rows = index.row_count > 0
    for nodes in index.sequences.values():
        _resolve_child_ids(nodes, annotation.keeps_features)
    return index.sequences


class _LineHandler:
    """The cases that the kernel does not handle itself."""

    def __init__(self, annotation: Annotation) -> None:
        self.annotation = annotation
        self.is_in_fasta = False

    def handle_line(self, line: str, line_number: int) -> None:
        fields, line = line.split("\t"), line.strip()
        if line.startswith(("##FASTA", ">", "##gff-version")):
            self.is_in_fasta = not line.startswith("##gff")
        elif line.startswith("#"):
            if region := _SEQUENCE_REGION.match(line):
                self.annotation.lengths[unquote(region[1])] = min(int(region[2]), MAX_POSITION)
            elif len(fields) >= 9 and fields[2] == "CDS":
                self.annotation.notices["skipped CDS rows that start with #"].append(f"line {line_number}")
            else:
                self.annotation.add_comment(line.lstrip("#! "))
        elif line and not self.is_in_fasta and not line.startswith(("track ", "browser ")):
            if len(words := line.split(None, 8)) >= 8 and words[3].isdigit():
                cause = "columns need tabs between them, but this line has spaces."
            else:
                cause = (
                    f"expected 9 tab-separated columns, found {len(fields)}. "
                    "Is this complete GFF3, GTF, BED12, GenBank or EMBL?"
                )
            raise self.annotation.make_error(line_number, cause)

    def check_row(self, row: Row, line_number: int) -> bool:
        is_coding = row.role & (CDS | START_CODON | STOP_CODON)
        fields = [row.get_field(index)[:20] for index in range(8)]
        if row.extra_field_count > 6 and row.has_span:
            cause = (
                f"{9 + row.extra_field_count} columns instead of 9. Is a newline missing between two rows?"
            )
            raise self.annotation.make_error(line_number, cause)
        if not row.has_span or (row.is_reversed and is_coding and row.strand != "-"):
            cause = f"{fields[3]!r} to {fields[4]!r} is not a span: give integers from 1 to {MAX_POSITION}, in order."
        elif not (fields[0] and row.type):
            cause = "the sequence name or the type is empty."
        elif is_coding and row.phase < 0:
            cause = f"the phase is {fields[7]!r}, not 0, 1, 2 or a dot."
        elif is_coding and row.strand not in ("+", "-", "?"):
            cause = f"the strand is {fields[6]!r}, but a CDS needs + or -."
        else:
            if row.is_reversed:
                self.annotation.notices["swapped a start and an end that are reversed"].append(
                    f"line {line_number}"
                )
            return True
        if is_coding:
            raise self.annotation.make_error(line_number, cause)
        if any(fields):
            self.annotation.notices["skipped rows that are not valid GFF or GTF"].append(
                f"line {line_number}"
            )
        return False

    def find_link(self, row: Row, line_number: int) -> tuple[str, str] | None:
        text = row.get_field(8)
        attributes = parse_attributes(text)
        for key in _LINK_KEYS:
            if name := attributes.get(key):
                return key, unquote(name) if row.is_gff3 else name
        if _BARE_GROUP.fullmatch(group := text.rstrip("; ")) and group != ".":
            return "group", group
        if row.role == CDS:
            raise self.annotation.make_error(line_number, "this CDS row has no Parent, transcript_id or ID.")
        return None


def _is_truncated(line: str, sequences: dict[str, Nodes]) -> bool:
    """Return whether `line`, which has no newline, is a row that ends inside the name of its transcript."""
    fields = line.split("\t")
    if (
        len(fields) < 9
        or fields[2] not in ("CDS", "exon", "stop_codon")
        or not re.fullmatch("[0-9]{1,15}", fields[3])
    ):
        return False
    attributes = parse_attributes(fields[8])
    names = unquote(attributes.get("Parent") or attributes.get("transcript_id") or attributes.get("ID", ""))
    if names.startswith('"'):
        return True
    nodes = sequences.get(unquote(fields[0]), {})
    node = nodes.get(names) or nodes.get(names.rpartition(",")[2])
    if node and (node.role == TRANSCRIPT or node.child_roles):
        return False
    return any(node.role == TRANSCRIPT and node.start < int(fields[3]) <= node.end for node in nodes.values())


def _resolve_child_ids(nodes: Nodes, keeps_features: bool) -> None:
    """Handle names that are the ID of a child row, which the index does not record.

    A CDS under an exon belongs to the exon's transcript, and a CDS row that lacks the Parent of the other
    rows with its ID belongs to that parent. A row of an unknown type that has children is a transcript.
    """
    undefined = {
        node.name: node
        for node in nodes.values()
        if not node.type
        and node.link in ("Parent", "ID")
        and (keeps_features or node.child_roles & (CDS | SELENOCYSTEINE))
    }
    new_parents: dict[Node, dict[Node, None]] = defaultdict(dict)
    promoted_offsets: dict[Node, set[int]] = defaultdict(set)
    for parent in nodes.values() if undefined else ():
        for row in parent.read_rows() if parent.link == "Parent" else ():
            if (node := undefined.get(row.id)) is None or node is parent:
                continue
            if row.role == OTHER and node.link == "Parent":
                node.add_definition(row, parent.name)
                promoted_offsets[parent].add(row.offset)
            else:
                new_parents[node][parent] = None
    moved_rows = {node: node.read_rows() for node in new_parents}
    for node, parents in new_parents.items():
        if targets := [parent for parent in parents if parent not in new_parents]:
            for parent in targets:
                for row in moved_rows[node]:
                    parent.add_child(row)
            del nodes[node.name]
    for parent, offsets in promoted_offsets.items():
        rows = [row for row in parent.read_rows() if row.offset not in offsets]
        nodes[parent.name] = parent.derive(parent.name, rows, parent)
