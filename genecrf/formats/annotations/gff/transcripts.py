"""Interprets the rows of one transcript: partial ends, phases, pseudogenes and scores."""

from collections.abc import Iterable
from dataclasses import replace
from enum import Enum, auto

from genecrf.attributes import NO_ATTRIBUTES, Attributes
from genecrf.formats.annotation_builder import Annotation
from genecrf.formats.annotations.gff.splitting import has_partial_codons
from genecrf.formats.transcript_attributes import extract_scores
from genecrf.genes import Transcript
from genecrf.kernels.gff import (
    CDS,
    CODING_EXON,
    EXON,
    SELENOCYSTEINE,
    START_CODON,
    STOP_CODON,
    Node,
    Structure,
)

STANDARD_LINKS = ("Parent", "transcript_id", "variant")
CORRECTED_PHASES = "corrected the phases of CDS that are intact from their first base"

# The types of CODING_EXON rows that state their position in the gene.
_SINGLE_TYPES = {"esngl", "single", "cdso", "sngl"}
_START_TYPES = {"einit", "first", "initial", "cdsf", "init"} | _SINGLE_TYPES
_STOP_TYPES = {"eterm", "terminal", "cdsl", "term"} | _SINGLE_TYPES
_BIOTYPE_KEYS = ("biotype", "gene_biotype", "gene_type", "transcript_biotype")


class Flag(Enum):
    PSEUDO = auto()
    TRANS_SPLICED = auto()
    LEFT_PARTIAL = auto()
    RIGHT_PARTIAL = auto()
    NO_START = auto()
    NO_STOP = auto()


NO_FLAGS: frozenset[Flag] = frozenset()


def read_node_flags(node: Node) -> frozenset[Flag]:
    """Return the flags of the row that defines `node`."""
    # An mRNA with unknown UTRs is partial even if its CDS is complete.
    flags = (
        _parse_flags(node.attributes) - {Flag.LEFT_PARTIAL, Flag.RIGHT_PARTIAL}
        if node.is_marked
        else NO_FLAGS
    )
    return flags | {Flag.PSEUDO} if node.type[:9].lower() == "pseudogen" else flags


def read_flags(node: Node, structure: Structure) -> frozenset[Flag]:
    """Return the flags of `node` and of its coding rows, which `structure` describes."""
    flags = read_node_flags(node)
    if structure.marked_attributes:
        flags = flags.union(*map(_parse_flags, set(structure.marked_attributes)))
    if node.cds_roles:
        types = {row.type.lower() for row in node.read_rows() if row.role == CDS}
        if not any("_" in name for name in types):  # unlike coding_exon
            flags |= {Flag.NO_START} if types.isdisjoint(_START_TYPES) else NO_FLAGS
            flags |= {Flag.NO_STOP} if types.isdisjoint(_STOP_TYPES) else NO_FLAGS
    return flags


def _parse_flags(text: str) -> frozenset[Flag]:
    attributes = Attributes(text)
    partial = attributes.get("partial")  # Prodigal writes a digit for each end
    conditions = {
        Flag.PSEUDO: "pseudo" in text
        and (
            attributes.get("pseudo", "").lower() == "true"
            or "pseudogene" in attributes
            or any("pseudogene" in attributes.get(key, "") for key in _BIOTYPE_KEYS)
        ),
        Flag.TRANS_SPLICED: "trans-splicing" in attributes.get("exception", ""),
        Flag.LEFT_PARTIAL: "start_range" in attributes or partial in ("10", "11"),
        Flag.RIGHT_PARTIAL: "end_range" in attributes or partial in ("01", "11"),
        Flag.NO_START: "cds_start_NF" in text,
        Flag.NO_STOP: "cds_end_NF" in text,
    }
    return frozenset(flag for flag, is_set in conditions.items() if is_set)


class Dialect:
    """The conventions that all `nodes` of a file show, mostly for each source (column 2)."""

    def __init__(self, nodes: Iterable[Node], annotation: Annotation) -> None:
        self.annotation = annotation
        self.linked_sources: set[str] = set()  # whose CDS rows have a Parent or a transcript_id
        self.names_are_links = False
        self._source_roles: dict[str, int] = {}
        self._has_wrong_phases = False
        self._suspect_phase_nodes: set[Node] = set()
        for node in nodes:
            if roles := node.child_roles:
                self._source_roles[node.source] = self._source_roles.get(node.source, 0) | roles
                if roles & CDS and node.link in STANDARD_LINKS:
                    self.linked_sources.add(node.source)
                elif node.link == "Name" and not self.names_are_links:
                    self.names_are_links = has_partial_codons(node.read_rows())
        # genecrf marks every partial end, and copies codon rows only from inputs that have them.
        self._marks_partial_ends = bool(annotation.header_comments)

    def find_cds_roles(self, node: Node) -> int:
        """Return the roles of the rows that stand for the CDS of `node`, which has no CDS row."""
        is_snap = (
            node.link == "group" and self._source_roles[node.source] & (CODING_EXON | CDS) == CODING_EXON
        )
        return node.child_roles & (CODING_EXON | EXON if is_snap else CODING_EXON)

    def build_transcript(
        self, sequence: str, node: Node, structure: Structure, flags: frozenset[Flag]
    ) -> Transcript:
        """Return the transcript of `node` on `sequence`, given its `structure` and `flags`."""
        # A missing codon row marks a partial end only where other transcripts have one.
        codon_roles = 0 if self._marks_partial_ends else self._source_roles.get(node.source, 0)
        has_start = structure.has_start_row or not codon_roles & START_CODON
        has_stop = structure.has_stop_row or not codon_roles & STOP_CODON
        scores, text = extract_scores(node.attributes)
        cds_attributes = Attributes(structure.cds_attributes) if structure.cds_attributes else NO_ATTRIBUTES
        if flags:
            ends = Flag.LEFT_PARTIAL, Flag.RIGHT_PARTIAL
            upstream_flag, downstream_flag = ends if structure.strand == "+" else ends[::-1]
            has_start = has_start and flags.isdisjoint((upstream_flag, Flag.NO_START))
            has_stop = has_stop and flags.isdisjoint((downstream_flag, Flag.NO_STOP))
            cds_attributes = cds_attributes.without_keys(("start_range", "end_range"))
        if "probability" in scores:
            scores["exon_probabilities"] = structure.read_exon_probabilities()
        for marked_text in (
            (*structure.marked_attributes, text) if structure.marked_attributes or node.is_marked else ()
        ):
            if table := Attributes(marked_text).get("transl_table"):
                scores["genetic_code"] = self.annotation.parse_genetic_code(sequence, table)
                break
        if node.child_roles & SELENOCYSTEINE and "transl_except" not in cds_attributes:
            cds_attributes = cds_attributes.with_values({"transl_except": _list_selenocysteines(node)})
        transcript = Transcript(
            sequence,
            structure.strand,
            structure.exons,
            node.name,
            phase=structure.phase,
            has_start=has_start and not structure.phase,
            has_stop=has_stop,
            utrs=structure.utrs,
            attributes=Attributes(text) if text else NO_ATTRIBUTES,
            cds_attributes=cds_attributes,
            origin=node,
            **scores,
        )
        # With both ends complete, a CDS of whole codons cannot have a phase.
        if structure.phase and has_start and has_stop and structure.length % 3 == 0:
            self._suspect_phase_nodes.add(node)
            self._has_wrong_phases |= structure.has_start_row or not structure.has_consistent_phases
        return transcript

    def correct_phases(self) -> None:
        """Reset the suspect phases if some contradict their own rows. Otherwise they may mark partial ends."""

        def correct_phase(transcript: Transcript) -> Transcript:
            if transcript.origin not in self._suspect_phase_nodes:
                return transcript
            self.annotation.notices[CORRECTED_PHASES].append(transcript.id)
            return replace(transcript, phase=0, has_start=True)

        if self._has_wrong_phases:
            self.annotation.map_transcripts(correct_phase)


def _list_selenocysteines(node: Node) -> list[str]:
    rows = [row for row in node.read_rows() if row.role == SELENOCYSTEINE]
    template = "(pos:complement({}..{}),aa:Sec)" if rows[0].strand == "-" else "(pos:{}..{},aa:Sec)"
    return [template.format(row.start + 1, row.end) for row in rows]
