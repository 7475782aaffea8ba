"""Random in-place modifications of a training window that keep its labels valid."""

from functools import cache
from itertools import product

import numpy as np
from Bio.Align import substitution_matrices

from genecrf.crf.constants import INTRON, KEEP_SITE, UNKNOWN_BASE
from genecrf.crf.windows import MASKED
from genecrf.genetic_code import GeneticCode, get_genetic_code
from genecrf.training.config import AugmentationConfig
from genecrf.training.data.labels import LABEL_OF_MASK

_ENCODED_CODONS = {
    "".join("ACGT"[base] for base in bases): np.array(bases, np.uint8)
    for bases in product(range(4), repeat=3)
}
_DIGIT_VALUES = np.array([16, 4, 1])
_SOURCE_RADIUS = 10  # in codons, within which a substituted base is drawn
_CONSERVED_OFFSETS = np.arange(-5, 6)  # around a labelled site, where no base is substituted
_GC_COUNTS = np.array([codon.count("C") + codon.count("G") for codon in _ENCODED_CODONS])
_GC_BIAS_DEVIATION = 0.8  # in log odds per G or C
_NONSYNONYMOUS_WEIGHT = 0.015  # gives about one amino acid substitution for four synonymous ones
_NONCODING_DRIFT = 0.3  # the rate of transitions outside codons, relative to the rate of codon substitutions
_UNMASKED_BEFORE, _UNMASKED_AFTER = 25, 12  # around a labelled site, where no long repeat is placed
_LONG_REPEAT_SPACING, _LONG_REPEAT_LOG_MEAN, _LONG_REPEAT_LOG_DEVIATION = 500, 5.5, 0.8
_SIMPLE_REPEAT_SPACING, _SIMPLE_REPEAT_LENGTHS = 1500, (20, 120)


def augment_window(
    rng: np.random.Generator,
    codes: np.ndarray,
    label_mask: np.ndarray,
    genetic_code: GeneticCode,
    config: AugmentationConfig,
) -> None:
    """Mutate, remask and recode `codes`, so that `label_mask` remains a valid path under `genetic_code`."""
    if config.max_divergence:
        _simulate_divergence(rng, codes, label_mask, genetic_code, config.max_divergence * rng.random())
    if config.max_mutation_rate:
        _mutate_bases(rng, codes, label_mask, genetic_code, config.max_mutation_rate)
    _randomize_repeat_mask(rng, codes, label_mask, config)
    _insert_reassigned_codons(rng, codes, label_mask, genetic_code, config.max_recoding_rate)


def _list_conserved_positions(label_mask: np.ndarray) -> np.ndarray:
    positions = np.flatnonzero(label_mask & KEEP_SITE)[:, None] + _CONSERVED_OFFSETS
    return np.clip(positions, 0, len(label_mask) - 1)


@cache
def _compute_codon_similarities(genetic_code: GeneticCode) -> np.ndarray:
    """Return the weight of each substitution of a codon: 1 for a synonym, and otherwise by BLOSUM62."""
    amino_acids = np.array([genetic_code.translate(codon.encode()) for codon in _ENCODED_CODONS])
    blosum = substitution_matrices.load("BLOSUM62")
    scores = np.array([[blosum[old, new] for new in amino_acids] for old in amino_acids])
    is_sense = amino_acids != "*"
    nonsynonymous = _NONSYNONYMOUS_WEIGHT * 2 ** (scores / 2) * is_sense * is_sense[:, None]
    return np.where(amino_acids == amino_acids[:, None], 1, nonsynonymous)


def _simulate_divergence(
    rng: np.random.Generator,
    codes: np.ndarray,
    label_mask: np.ndarray,
    genetic_code: GeneticCode,
    rate: float,
) -> None:
    """Resample `rate` of the codons, and fewer noncoding bases, as in a relative with another GC content."""
    labels, gc_bias = LABEL_OF_MASK[label_mask], rng.normal(0, _GC_BIAS_DEVIATION)
    labels[_list_conserved_positions(label_mask)] = labels[codes & UNKNOWN_BASE > 0] = -1
    is_codon = (labels[:-2] == 0) & (labels[1:-1] == 1) & (labels[2:] == 2)
    codons = np.flatnonzero(is_codon)[:, None] + np.arange(3)
    indices = (codes[codons] & 3) @ _DIGIT_VALUES
    usage = np.sqrt(np.bincount(indices, minlength=64) + 2) * np.exp(gc_bias * _GC_COUNTS)
    is_chosen = rng.random(len(codons)) < rate
    codons, weights = codons[is_chosen], (_compute_codon_similarities(genetic_code) * usage).cumsum(axis=1)
    weights = weights[indices[is_chosen]]
    indices = (weights < rng.random((len(codons), 1)) * weights[:, -1:]).sum(axis=1)
    codes[codons] = codes[codons] & MASKED | indices[:, None] // _DIGIT_VALUES % 4

    # Transitions preserve the pyrimidine tracts.
    targets = rng.integers(len(codes), size=int(_NONCODING_DRIFT * rate * len(codes)))
    targets = targets[labels[targets] >= INTRON]
    is_gc, gc_fraction = (codes[targets] & 3) % 3 > 0, ((codes & 3) % 3 > 0).mean()
    gc_weight = gc_fraction * np.exp(gc_bias)
    becomes_gc = rng.random(len(targets)) * (gc_weight + 1 - gc_fraction) < gc_weight
    codes[targets[is_gc != becomes_gc]] ^= 2


def _mutate_bases(
    rng: np.random.Generator,
    codes: np.ndarray,
    label_mask: np.ndarray,
    genetic_code: GeneticCode,
    max_rate: float,
) -> None:
    """Resample up to `max_rate` of the labelled bases, so that the network cannot memorise its genes."""
    original = codes.copy()
    targets = rng.integers(len(codes), size=int(len(codes) * max_rate * rng.random()))
    # A base from the same position of a nearby codon preserves the local composition.
    offsets = 3 * rng.integers(-_SOURCE_RADIUS, _SOURCE_RADIUS + 1, len(targets))
    sources = np.clip(targets + offsets, 0, len(codes) - 1)
    is_mutable = (original[targets] | original[sources]) & UNKNOWN_BASE == 0
    is_mutable &= LABEL_OF_MASK[label_mask[targets]] >= 0
    targets, sources = targets[is_mutable], sources[is_mutable]
    codes[targets] = original[targets] & MASKED | original[sources] & 3
    conserved = _list_conserved_positions(label_mask)
    codes[conserved] = original[conserved]
    codons = np.flatnonzero(label_mask[:-2] & 1 == 0)[:, None] + np.arange(3)
    stop_indices = [_ENCODED_CODONS[codon] @ _DIGIT_VALUES for codon in genetic_code.stop_codons]
    nonsense = codons[np.isin((codes[codons] & 3) @ _DIGIT_VALUES, stop_indices)]
    codes[nonsense] = original[nonsense]


def _randomize_repeat_mask(
    rng: np.random.Generator, codes: np.ndarray, label_mask: np.ndarray, config: AugmentationConfig
) -> None:
    """Remove, synthesise or harden the repeat mask, since genomes at prediction time have any of these."""
    draw = rng.random()
    if draw < config.unmasked_fraction:
        codes &= MASKED - 1
        return
    if draw < config.unmasked_fraction + config.synthetic_mask_fraction and codes.max() < MASKED:
        # Long repeats avoid exons, as real ones mostly do. Simple repeats occur anywhere.
        is_repeat = np.zeros(len(codes), bool)
        for start in _sample_repeat_starts(rng, len(codes), _LONG_REPEAT_SPACING):
            length = int(rng.lognormal(_LONG_REPEAT_LOG_MEAN, _LONG_REPEAT_LOG_DEVIATION))
            is_repeat[start : start + length] = True
        is_repeat &= _find_maskable_bases(label_mask)
        for start in _sample_repeat_starts(rng, len(codes), _SIMPLE_REPEAT_SPACING):
            is_repeat[start : start + rng.integers(*_SIMPLE_REPEAT_LENGTHS)] = True
        codes[is_repeat] |= MASKED
    if rng.random() < config.hard_mask_fraction:
        codes[(codes >= MASKED) & _find_maskable_bases(label_mask)] = UNKNOWN_BASE
        codes &= MASKED - 1


def _sample_repeat_starts(rng: np.random.Generator, length: int, min_mean_spacing: int) -> list[int]:
    return rng.integers(length, size=rng.integers(1 + length // min_mean_spacing)).tolist()


def _find_maskable_bases(label_mask: np.ndarray) -> np.ndarray:
    """Return whether each base is labelled noncoding and is distant from all labelled sites."""
    is_maskable = LABEL_OF_MASK[label_mask] >= INTRON
    for site in np.flatnonzero(label_mask & KEEP_SITE).tolist():
        is_maskable[max(site - _UNMASKED_BEFORE, 0) : site + _UNMASKED_AFTER] = False
    return is_maskable


@cache
def _list_reassigned_codons(genetic_code: GeneticCode) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return the encoded pairs (synonym, standard stop codon that is a sense codon in `genetic_code`)."""
    standard_stops = get_genetic_code(1).stop_codons
    return [
        (_ENCODED_CODONS[synonym], _ENCODED_CODONS[stop])
        for stop in sorted(standard_stops - genetic_code.stop_codons)
        for synonym in sorted(_ENCODED_CODONS.keys() - standard_stops)
        if genetic_code.translate(synonym.encode()) == genetic_code.translate(stop.encode())
    ]


def _insert_reassigned_codons(
    rng: np.random.Generator,
    codes: np.ndarray,
    label_mask: np.ndarray,
    genetic_code: GeneticCode,
    max_rate: float,
) -> None:
    """Replace up to `max_rate` of their synonyms with reassigned stop codons, so that they are seen as sense."""
    for synonym, reassigned in _list_reassigned_codons(genetic_code):
        codons = np.flatnonzero(LABEL_OF_MASK[label_mask[:-2]] == 0)[:, None] + np.arange(3)
        is_synonym = (codes[codons] == synonym).all(axis=1) & (LABEL_OF_MASK[label_mask[codons[:, 2]]] == 2)
        codes[codons[is_synonym & (rng.random(len(codons)) < max_rate * rng.random())]] = reassigned
