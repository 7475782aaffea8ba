"""Evidence in GFF and GTF: hints, transcripts, and spliced alignments of RNA and proteins."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple
from urllib.parse import unquote

from genecrf.formats.evidence.lines import Row, parse_count, parse_rows
from genecrf.formats.evidence.records import Alignment, AlignmentType, ExonDetails, Hint, HintType
from genecrf.kernels.gff import parse_attributes

_PROTEIN_MATCH_TYPES = ("protein_match", "nucleotide_to_protein_match")
_RNA_MATCH_TYPES = ("cdna_match", "est_match", "expressed_sequence_match", "match")
# Several types may describe the exons of one chain. The first one present is used.
_PART_TYPES = ("match_part", "exon", *_RNA_MATCH_TYPES, "cds", *_PROTEIN_MATCH_TYPES, "intron")
_USED_TYPES = {*_PART_TYPES, "gene", "mrna", "start", "start_codon", "stop", "stop_codon", "cdspart"}
_PROTEIN_HINT_TYPES = {
    **dict.fromkeys(("start", "start_codon"), HintType.PROTEIN_START),
    **dict.fromkeys(("stop", "stop_codon"), HintType.PROTEIN_STOP),
    "cdspart": HintType.PROTEIN_EXON,
    "intron": HintType.PROTEIN_INTRON,
}
_PROTEIN_PROGRAM = re.compile(r"miniprot|prothint|spaln_scorer|protein2genome|protein_gff")
_PREDICTOR_NAMES = (
    r"augustus|snap|genemark|^gmst$|glimmer|geneid|genscan|fgenesh|helixer|tiberius|annevo|^evm$"
)
_GENE_FINDER = re.compile(rf"{_PREDICTOR_NAMES}|genecrf|braker|galba|maker|funannotate|prediction")
# MAKER also writes repeats, unspliced BLAST hits and ab initio predictions as matches.
_NON_SPLICING_PROGRAM = re.compile(rf"{_PREDICTOR_NAMES}|blast|repeat|pred_gff|model_gff")


class _Part(NamedTuple):
    start: int
    end: int
    line_number: int
    reads: int
    phase: str
    details: ExonDetails | None


@dataclass(slots=True)
class _Chain:
    """The rows of one transcript or alignment."""

    parts: dict[str, list[_Part]] = field(default_factory=dict)  # by feature type
    is_protein: bool = False
    is_predicted: bool = False
    protein_name: str = ""
    identity: float = 0.0


def parse_gff(rows: Iterable[Row], source: str) -> Iterator[Hint | Alignment]:
    """Yield the hints among `rows` of the file `source`, and each chain of exons with its introns."""
    chains: dict[tuple[str, str, str, str], _Chain] = defaultdict(_Chain)
    gene_ids: dict[str, str] = {}  # the latest of each GTF transcript ID
    exonerate_id = ""

    def parse_row(line_number: int, fields: list[str]) -> Iterator[Hint]:
        nonlocal exonerate_id
        name, program, feature_type, first, last, score, strand, phase = fields[:8]
        name, program, feature_type = unquote(name), program.lower(), feature_type.lower()
        start, end = int(first) - 1, int(last)
        if feature_type not in _USED_TYPES or (
            "match" in feature_type and _NON_SPLICING_PROGRAM.search(program)
        ):
            return
        tags = parse_attributes(fields[8] if len(fields) > 8 else "")
        is_protein = tags.get("src", tags.get("source")) in ("P", "C") or bool(
            _PROTEIN_PROGRAM.search(program)
        )
        is_protein |= feature_type in _PROTEIN_MATCH_TYPES
        parents = tags.get("Parent") or tags.get("transcript_id")
        if feature_type in ("gene", "mrna"):
            exonerate_id = f"line {line_number}"
            parents = tags.get("ID") if is_protein else ""
        if parents is None and program.startswith("exonerate"):
            parents = exonerate_id  # its rows belong to the last gene row
        if feature_type in _PROTEIN_HINT_TYPES and not parents:
            if is_protein or feature_type == "intron":
                hint_type = _PROTEIN_HINT_TYPES[feature_type] if is_protein else HintType.RNA_INTRON
                yield Hint(
                    line_number, name, start, end, parse_count(tags.get("mult", score)), strand, hint_type
                )
            return
        if not (parents := tags.get("ID") if parents is None else parents):
            return
        details = _parse_details(tags, score) if is_protein or "Target" in tags else None
        part = _Part(start, end, line_number, parse_count(tags.get("cov", "1")), phase, details)
        # Transcripts of different genes may share a placeholder ID.
        if "gene_id" in tags and "transcript_id" in tags and "Parent" not in tags:
            gene_ids[parents] = tags["gene_id"]
        for parent in parents.split(","):
            chain = chains[name, strand, parent, gene_ids.get(parents, "")]
            chain.parts.setdefault(feature_type, []).append(part)
            chain.is_protein |= is_protein or (feature_type == "cds" and "Target" in tags)
            chain.is_predicted |= feature_type == "cds" and bool(_GENE_FINDER.search(program))
            if details and not chain.protein_name:
                chain.protein_name = tags.get("Target", tags.get("sequence", tags.get("Name", ""))).partition(
                    " "
                )[0]
                chain.identity = details.identity

    yield from parse_rows(rows, parse_row, source, "GFF")
    for (name, strand, _, _), chain in chains.items():
        convert = _convert_prediction if chain.is_predicted and not chain.is_protein else _convert_chain
        yield from convert(name, strand, chain)


def _convert_prediction(name: str, strand: str, chain: _Chain) -> Iterator[Hint]:
    """Yield the features of a predicted CDS. A partial end has no start or stop codon, so its hint has no effect."""
    parts = sorted(chain.parts["cds"], key=lambda part: (part.start, part.end))

    def make_hint(part: _Part, hint_type: HintType, start: int, end: int) -> Hint:
        return Hint(part.line_number, name, start, end, 1, strand, hint_type)

    def make_end_hint(part: _Part, hint_type: HintType, is_left: bool) -> Hint:
        position = part.start if is_left else part.end - 1
        return make_hint(part, hint_type, position, position + 1)

    yield from _generate_introns(
        name, strand, [part._replace(reads=1) for part in parts], HintType.PREDICTED_INTRON
    )
    is_plus = strand == "+"
    parts = parts[:: 1 if is_plus else -1]
    for part, phase in zip(parts, _generate_phases(parts), strict=True):
        offset = min(phase, max(part.end - part.start, 0))
        span = (part.start + offset, part.end) if is_plus else (part.start, part.end - offset)
        yield make_hint(part, HintType.PREDICTED_EXON, *span)
    yield make_end_hint(parts[0], HintType.PREDICTED_START, is_left=is_plus)
    # In GTF, the CDS rows may exclude the stop codon.
    last_part = (max if is_plus else min)(chain.parts.get("stop_codon", parts), key=lambda part: part.end)
    yield make_end_hint(last_part, HintType.PREDICTED_STOP, is_left=not is_plus)


def _generate_introns(name: str, strand: str, parts: list[_Part], hint_type: HintType) -> Iterator[Hint]:
    for left, right in pairwise(parts):
        if left.end < right.start:
            reads = min(left.reads, right.reads)
            yield Hint(right.line_number, name, left.end, right.start, reads, strand, hint_type)


def _generate_phases(parts: Iterable[_Part]) -> Iterator[int]:
    """Yield the stated phase of each of `parts`, from 5' to 3', or else the one that its predecessors imply."""
    phase = 0
    for part in parts:
        phase = int(part.phase) if part.phase in ("0", "1", "2") else phase
        yield phase
        phase = (phase - (part.end - part.start)) % 3


def _convert_chain(name: str, strand: str, chain: _Chain) -> Iterator[Hint | Alignment]:
    if not (feature_type := next((key for key in _PART_TYPES if key in chain.parts), None)):
        return
    parts = sorted(chain.parts[feature_type], key=lambda part: (part.start, part.end))
    hint_type = HintType.PROTEIN_INTRON if chain.is_protein or feature_type == "cds" else HintType.RNA_INTRON
    if feature_type == "intron":
        yield from (
            Hint(part.line_number, name, part.start, part.end, part.reads, strand, hint_type)
            for part in parts
        )
        return
    yield from _generate_introns(name, strand, parts, hint_type)
    if chain.is_protein:
        if strand in ("+", "-") and all(left.end <= right.start for left, right in pairwise(parts)):
            yield _make_protein_alignment(name, strand, parts, chain)
    elif feature_type != "cds":
        exons = [(part.start, part.end) for part in parts]
        alignment_type = (
            AlignmentType.TRANSCRIPT if feature_type in ("exon", "cdna_match") else AlignmentType.READ
        )
        reads = sorted(part.reads for part in parts)[len(parts) // 2]
        yield Alignment(parts[-1].line_number, name, strand, exons, alignment_type, reads)


def _make_protein_alignment(name: str, strand: str, parts: list[_Part], chain: _Chain) -> Alignment:
    step = 1 if strand == "+" else -1
    parts, last_part = parts[::step], parts[::step][-1]
    protein_length = 0
    if stop_codons := chain.parts.get("stop_codon"):
        protein_length = last_part.details.protein_end if last_part.details else 0
        # miniprot's last CDS row includes the stop codon.
        if last_part.start < stop_codons[0].start < last_part.end and strand == "+":
            parts[-1] = last_part._replace(end=stop_codons[0].start)
        elif last_part.start < stop_codons[0].end < last_part.end and strand == "-":
            parts[-1] = last_part._replace(start=stop_codons[0].end)
    details = []
    for part, phase in zip(parts, _generate_phases(parts), strict=True):
        stated = part.details or _parse_details({}, ".")
        details.append(
            stated._replace(
                phase=phase, protein_length=protein_length, identity=stated.identity or chain.identity
            )
        )
    exons = [(part.start, part.end) for part in parts[::step]]
    return Alignment(
        last_part.line_number,
        name,
        strand,
        exons,
        AlignmentType.PROTEIN,
        1,
        chain.protein_name,
        details[::step],
    )


def _parse_details(tags: dict[str, str], score: str) -> ExonDetails:
    residues = re.search(r"[ +]([0-9]{1,9})[ +]([0-9]{1,9})(?: [+-])?$", tags.get("Target", ""))
    first, last = sorted(map(int, residues.groups())) if residues else (0, 0)
    # miniprot's Identity is a fraction, and exonerate's identity a percentage.
    identity = _parse_number(tags.get("Identity", tags.get("identity", "")), 100)
    disruption_count = sum(
        _parse_number(tags.get(key, ""), 50) for key in ("Frameshift", "StopCodon", "frameshifts")
    )
    return ExonDetails(
        protein_start=max(first - 1, 0),
        protein_end=last,
        protein_length=0,
        score=_parse_number(score, 1e9),
        identity=100 * identity if identity <= 1 else identity,
        phase=0,
        disruption_count=int(disruption_count),
    )


def _parse_number(text: str, maximum: float) -> float:
    """Return `text` as a number of at most `maximum`, or 0: other programs may use the same keys differently."""
    return min(float(text), maximum) if re.fullmatch(r"[0-9]{1,15}(\.[0-9]*)?", text) else 0.0
