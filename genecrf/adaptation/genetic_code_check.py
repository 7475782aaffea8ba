"""Detects whether a genome's stop codons are those of the chosen genetic code."""

import logging
from dataclasses import replace

from genecrf.adaptation.genome_sample import GenomeSample
from genecrf.genetic_code import GeneticCode, get_genetic_code
from genecrf.models.model import Model, load_model

log = logging.getLogger(__name__)

_REASSIGNED_STOPS = {6: "TAA and TAG", 4: "TGA"}  # each table represents all that reassign these codons
_BLOCK_LENGTH = 50  # in codons
_MIN_BLOCK_COUNT = 100
_MAX_MASKED_FRACTION = 0.3
# Fractions of blocks with a reassigned stop codon. Genomes of the standard code stay under 0.05.
_MIN_REASSIGNED_FRACTION, _MAX_STANDARD_FRACTION = 0.15, 0.08


def check_genetic_code(genetic_code: GeneticCode, sample: GenomeSample) -> None:
    """Log a warning if the genes in `sample` do not use the stop codons of `genetic_code`."""
    model = load_model()  # a species' own model would read through the introns of another species
    for table, codons in _REASSIGNED_STOPS.items():
        fraction = _compute_readthrough_fraction(replace(model, genetic_code=table), sample)
        if fraction is None:
            continue
        are_stops = bool(genetic_code.stop_codons - get_genetic_code(table).stop_codons)
        if are_stops and fraction > _MIN_REASSIGNED_FRACTION:
            log.warning("The genes appear to read through %s. Try --genetic-code %d.", codons, table)
        elif not are_stops and fraction < _MAX_STANDARD_FRACTION:
            log.warning(
                "The genes do not appear to read through %s, as table %d does. Check --genetic-code.",
                codons,
                genetic_code.table,
            )


def _compute_readthrough_fraction(model: Model, sample: GenomeSample) -> float | None:
    """Return the fraction of codon blocks in the genes of `model` that contain a standard stop codon.

    A wrong code extends genes into noncoding DNA, so only blocks between two stop-free blocks count.
    """
    outcomes = []
    for transcript in sample.predict_transcripts(model):
        if (transcript.masked_share or 0) < _MAX_MASKED_FRACTION:
            protein = get_genetic_code(1).translate(sample.genome.extract_cds(transcript)[transcript.phase :])
            starts = range(0, len(protein) - _BLOCK_LENGTH, _BLOCK_LENGTH)
            has_stop = ["*" in protein[start : start + _BLOCK_LENGTH] for start in starts]
            triples = zip(has_stop, has_stop[1:], has_stop[2:], strict=False)
            outcomes += [current for previous, current, following in triples if not (previous or following)]
    return sum(outcomes) / len(outcomes) if len(outcomes) >= _MIN_BLOCK_COUNT else None
