"""Validation of transcripts against the genome sequence."""

from dataclasses import dataclass, replace
from enum import Enum

from genecrf.genes import Span, Strand, Transcript
from genecrf.genetic_code import GeneticCode
from genecrf.genome import Genome, reverse_complement

MIN_INTRON_LENGTH = 10  # the INSDC databases reject shorter ones
CANONICAL_SPLICE_MOTIFS = (b"GTAG", b"GCAG")
_SPLICE_MOTIFS = (*CANONICAL_SPLICE_MOTIFS, b"ATAC")
_STRAND_BY_MOTIF: dict[bytes, Strand] = dict.fromkeys(_SPLICE_MOTIFS, "+")
_STRAND_BY_MOTIF.update(dict.fromkeys(map(reverse_complement, _SPLICE_MOTIFS), "-"))
_GAP = b"N" * 10


class Violation(Enum):
    """Why a transcript is invalid. A value completes the phrase "transcripts with"."""

    BEYOND_SEQUENCE = "an end beyond the sequence"
    PARTIAL = "a partial CDS"
    GAP_IN_CDS = "a gap in the CDS"
    AMBIGUOUS_BASES = "ambiguous bases in the CDS"
    NO_START_CODON = "no start codon"
    NO_STOP_CODON = "no stop codon"
    INTERNAL_STOP_CODON = "an internal stop codon"
    SHORT_INTERNAL_EXON = "an internal exon below the minimum length"
    SHORT_INTRON = "an intron below the minimum length"
    NONCANONICAL_INTRON = "an intron that is not GT-AG or GC-AG"


@dataclass(frozen=True, kw_only=True)
class Rules:
    """What `validate_transcript` requires."""

    min_intron_length: int = MIN_INTRON_LENGTH
    min_internal_exon_length: int = 0
    canonical: bool = False  # a complete CDS of ACGT only, with an ATG and canonical splice motifs


INSDC_RULES = Rules()


def validate_transcript(
    transcript: Transcript, genome: Genome, code: GeneticCode, rules: Rules = INSDC_RULES
) -> Violation | None:
    """Return the first violation of `rules` by `transcript` on `genome` under `code`, or None if it is valid."""
    if transcript.end > genome.lengths.get(transcript.sequence, 0):
        return Violation.BEYOND_SEQUENCE
    cds = genome.extract_cds(transcript).upper()
    if rules.canonical:
        if transcript.partial:
            return Violation.PARTIAL
        if cds.strip(b"ACGT"):
            return Violation.AMBIGUOUS_BASES
        if not cds.startswith(b"ATG"):
            return Violation.NO_START_CODON
    if any(end - start < rules.min_intron_length for start, end in transcript.introns):
        return Violation.SHORT_INTRON
    if _GAP in cds:
        return Violation.GAP_IN_CDS
    cds = cds[transcript.phase :]
    exceptions = {} if rules.canonical else transcript.translation_exceptions
    protein = code.translate(cds, exceptions)
    if "*" in (protein if 3 * len(protein) < len(cds) else protein[:-1]):
        return Violation.INTERNAL_STOP_CODON
    if transcript.has_start and not _has_start_codon(transcript, cds, code, exceptions):
        return Violation.NO_START_CODON
    if transcript.has_stop and not _has_stop_codon(transcript, cds, code, exceptions):
        return Violation.NO_STOP_CODON
    if any(end - start < rules.min_internal_exon_length for start, end in transcript.exons[1:-1]):
        return Violation.SHORT_INTERNAL_EXON
    if rules.canonical and any(
        get_splice_motif(genome, transcript.sequence, intron, transcript.strand)
        not in CANONICAL_SPLICE_MOTIFS
        for intron in transcript.introns
    ):
        return Violation.NONCANONICAL_INTRON
    return None


def get_splice_motif(genome: Genome, sequence: str, intron: Span, strand: Strand = "+") -> bytes:
    """Return the first two and last two bases of `intron` on `strand` of `sequence`, in upper case."""
    start, end = intron
    motif = (genome.fetch(sequence, start, start + 2) + genome.fetch(sequence, end - 2, end)).upper()
    return motif if strand == "+" else reverse_complement(motif)


def get_intron_strand(genome: Genome, sequence: str, intron: Span) -> Strand | None:
    """Return the strand of `sequence` on which `intron` is GT-AG, GC-AG or AT-AC, or None."""
    return _STRAND_BY_MOTIF.get(get_splice_motif(genome, sequence, intron))


def infer_partial_ends(transcript: Transcript, genome: Genome, code: GeneticCode) -> Transcript:
    """Return `transcript` with an end marked partial where `genome` has no start or stop codon of `code`."""
    cds = genome.extract_cds(transcript)
    exceptions = transcript.translation_exceptions
    # BED has no phase, and GFF often omits it. A terminal stop codon then determines the frame.
    remainder = len(cds) % 3
    is_out_of_frame = remainder and not (transcript.phase or exceptions) and "*" in code.translate(cds)
    if is_out_of_frame and code.translate(cds[remainder:]).find("*") == len(cds) // 3 - 1:
        return replace(transcript, phase=remainder, has_start=False, has_stop=True)
    cds = cds[transcript.phase :]
    has_start = transcript.has_start and _has_start_codon(transcript, cds, code, exceptions)
    has_stop = _has_stop_codon(transcript, cds, code, exceptions)
    if (has_start, has_stop) == (transcript.has_start, transcript.has_stop):
        return transcript
    return replace(transcript, has_start=has_start, has_stop=has_stop)


def _has_start_codon(
    transcript: Transcript, cds: bytes, code: GeneticCode, exceptions: dict[int, str]
) -> bool:
    return not transcript.phase and (exceptions.get(0) == "M" or code.can_be_start(cds[:3]))


def _has_stop_codon(
    transcript: Transcript, cds: bytes, code: GeneticCode, exceptions: dict[int, str]
) -> bool:
    """A stop codon that the poly(A) tail completes is a translation exception."""
    if (last_index := (len(cds) - 1) // 3) in exceptions:
        return exceptions[last_index] == "*"
    return len(cds) % 3 == 0 and (code.can_be_stop if transcript.has_stop else code.is_stop)(cds[-3:])
