"""Evidence for the predicted genes, as the prediction report shows it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from genecrf.genes import Transcript


class SupportRow(NamedTuple):
    label: str
    definition: str
    gene_count: int


def has_full_rna_support(transcript: Transcript) -> bool:
    """Return whether an assembled transcript contains the CDS of `transcript`, or RNA has all its introns."""
    intron_count = len(transcript.exons) - 1
    return bool(transcript.transcript_support) or 0 < intron_count == transcript.supported_introns


def _has_utr(transcript: Transcript, is_five_prime: bool) -> bool:
    start, end = transcript.span
    return start < transcript.start if is_five_prime == (transcript.strand == "+") else end > transcript.end


def count_support(transcripts: Sequence[Transcript]) -> list[SupportRow]:
    """Count the `transcripts` with each type of support that the run measured."""
    has_rna = any(
        transcript.supported_introns is not None or transcript.transcript_support is not None
        for transcript in transcripts
    )
    has_proteins = any(transcript.has_full_length_homolog is not None for transcript in transcripts)
    has_utrs = any(transcript.utrs for transcript in transcripts)
    criteria: list[tuple[bool, str, str, Callable[[Transcript], object]]] = [
        (
            has_rna and has_proteins,
            "Homolog or RNA",
            "either of the next two",
            lambda transcript: transcript.has_full_length_homolog or has_full_rna_support(transcript),
        ),
        (
            has_proteins,
            "Full-length homolog",
            "one alignment covers most of both proteins",
            lambda transcript: transcript.has_full_length_homolog,
        ),
        (has_rna, "Full RNA support", "every intron, or the CDS in one transcript", has_full_rna_support),
        (
            has_rna or has_utrs,
            "5′ UTR",
            "exonic bases before the CDS",
            lambda transcript: _has_utr(transcript, is_five_prime=True),
        ),
        (
            has_rna or has_utrs,
            "3′ UTR",
            "exonic bases after the CDS",
            lambda transcript: _has_utr(transcript, is_five_prime=False),
        ),
        (
            has_proteins,
            "Named product",
            "from the description of a homolog",
            lambda transcript: transcript.product,
        ),
        (
            has_proteins,
            "Transposon",
            "the best hit is a transposon protein",
            lambda transcript: transcript.attributes.get("transposon"),
        ),
    ]
    return [
        SupportRow(label, definition, sum(map(bool, map(predicate, transcripts))))
        for is_measured, label, definition, predicate in criteria
        if is_measured
    ]
