"""Errors and warnings about the inputs of `predict`."""

import logging
import re
from typing import TYPE_CHECKING

from genecrf.crf.constants import MIN_GAP_LENGTH
from genecrf.errors import InputError
from genecrf.genes import MAX_POSITION
from genecrf.genetic_code import get_genetic_code
from genecrf.genome import Genome
from genecrf.models.model import Model
from genecrf.validation import MIN_INTRON_LENGTH

if TYPE_CHECKING:
    from genecrf.evidence.reading import Evidence

log = logging.getLogger(__name__)

_SAMPLE_SIZE, _PROBE_SIZE = 500_000, 10_000
# Hard masking makes many more runs of N than scaffolding does, and of many lengths.
_MIN_HARD_MASKED_FRACTION, _MAX_HARD_MASKED_SPACING, _MIN_DISTINCT_RUN_LENGTHS = 0.03, 10_000, 10


def check_arguments(
    strand: str,
    min_intron: int | None,
    max_intron: int | None,
    min_probability: float,
    isoforms: int,
    threads: int | None,
) -> None:
    """Raise InputError if one of these arguments of `predict` is out of range."""
    if strand not in ("+", "-", "both"):
        raise InputError(f"strand must be '+', '-' or 'both', not {strand!r}.")
    for name, value, minimum, maximum in (
        ("min_intron", min_intron, MIN_INTRON_LENGTH, MAX_POSITION),
        ("max_intron", max_intron, MIN_INTRON_LENGTH, MAX_POSITION),
        ("min_probability", min_probability, 0, 1),
        ("isoforms", isoforms, 1, MAX_POSITION),
        ("threads", threads, 1, MAX_POSITION),
    ):
        if value is not None and not minimum <= value <= maximum:
            raise InputError(f"{name} must be from {minimum} to {maximum:,}, not {value}.")


def warn_on_unsupported_input(model: Model, evidence: Evidence | None, genetic_code: int) -> None:
    """Warn if `model` was not fitted for `genetic_code` or for a type of `evidence`."""
    if get_genetic_code(genetic_code).stop_codons != get_genetic_code(model.genetic_code).stop_codons:
        log.warning(
            "The model was fitted for genetic code %d, whose stop codons differ from those of code %d. "
            "`genecrf adapt --genetic-code %d` makes a more accurate model.",
            *(model.genetic_code, genetic_code, genetic_code),
        )
    used_types = {evidence_type for scorer in model.scorers for evidence_type in scorer.evidence_types}
    used_types |= {"coverage", "rna_coverage"}  # the UTR step reads them
    if evidence and "protein" in used_types & evidence.kinds:
        used_types.add("protein_alignments")  # built from the same hits
    for evidence_type in sorted({*evidence.kinds, *evidence.track_names} - used_types) if evidence else ():
        log.warning(
            "The model has no weights for the evidence %s, which is ignored. `train -e` fits them.",
            evidence_type,
        )


def detect_hard_masking(genome: Genome) -> float:
    """Return the fraction of N in a sample of `genome` if its runs of N are typical of hard masking, or else 0."""
    step = max(sum(genome.lengths.values()) * _PROBE_SIZE // _SAMPLE_SIZE, _PROBE_SIZE)
    probes, offset = [], 0
    for name, length in genome.lengths.items():
        probes += [
            genome.fetch(name, start, start + _PROBE_SIZE) for start in range(-offset % step, length, step)
        ]
        offset += length
    sample = b"-".join(probes).upper()
    unknown_fraction = sample.count(b"N") / max(len(sample), 1)
    if unknown_fraction < _MIN_HARD_MASKED_FRACTION:
        return 0.0
    run_lengths = list(map(len, re.findall(b"(?<=[ACGT])N{%d,}(?=[ACGT])" % MIN_GAP_LENGTH, sample)))
    is_dense = len(run_lengths) * _MAX_HARD_MASKED_SPACING >= len(sample)
    return unknown_fraction if is_dense and len(set(run_lengths)) >= _MIN_DISTINCT_RUN_LENGTHS else 0.0


def warn_on_hard_masking(genome: Genome, unknown_fraction: float) -> None:
    """Warn about the cost of hard masking, if detect_hard_masking gave `genome` a positive `unknown_fraction`."""
    if unknown_fraction:
        log.warning(
            "%s looks hard-masked: about %.0f%% of it is N, in many short runs. Every gene with an exon under the "
            "mask is lost, partial or wrong. Use the soft-masked or unmasked assembly if there is one.",
            genome.source,
            100 * unknown_fraction,
        )
