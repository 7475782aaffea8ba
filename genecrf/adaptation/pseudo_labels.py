"""Pseudo-labels for self-training: a model's high-confidence exons, with no labels where it is uncertain."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from genecrf.adaptation.config import PseudoLabelConfig
from genecrf.adaptation.genome_sample import GenomeSample
from genecrf.crf import length_scores
from genecrf.crf.constants import KEEP_SITE
from genecrf.crf.grammar import Grammar
from genecrf.genes import Span, Transcript
from genecrf.genome import Genome
from genecrf.models.model import Model
from genecrf.training.data.encoded_genome import EncodedGenome
from genecrf.training.data.labels import find_grammar_violation
from genecrf.training.data.splits import DatasetSplit

_SPLICE_SITE_LENGTH = 3  # intron bases that keep their label next to a labelled exon


def build_pseudo_labels(
    sample: GenomeSample, model: Model, transcripts: Sequence[Transcript], config: PseudoLabelConfig
) -> DatasetSplit:
    """Return a copy of `sample`, labelled from `transcripts`, the unfiltered predictions of `model` in it."""
    genome, grammar = sample.copy_regions(), Grammar(model.genetic_code, model.min_intron)
    predicted = list(sample.convert_coordinates(transcripts))
    positives = [
        transcript
        for transcript in predicted
        if (transcript.masked_share or 0) <= config.max_masked_fraction
        and max(transcript.exon_probabilities) >= config.min_exon_posterior
        and not find_grammar_violation(transcript, genome, grammar)
    ]
    encoded = EncodedGenome(genome, grammar, positives, {})

    def clear_labels(transcript: Transcript, is_uncertain: Sequence[bool]) -> None:
        label_mask = encoded.get_label_mask(transcript.sequence, transcript.strand)
        for start, end in _list_uncertain_spans(transcript, is_uncertain, config.flank_length):
            label_mask[max(start, 0) : end] &= KEEP_SITE

    for transcript in positives:
        is_uncertain = [posterior < config.min_exon_posterior for posterior in transcript.exon_probabilities]
        clear_labels(transcript, is_uncertain)
    # Genes that the model misses must not be taught to it as intergenic DNA.
    possible = sample.convert_coordinates(sample.predict_transcripts(_bias_towards_genes(model, config)))
    for transcript in {*predicted, *_exclude_overlapping(possible, positives, genome)} - {*positives}:
        if (transcript.masked_share or 0) < config.min_repeat_masked_fraction:
            clear_labels(transcript, [True] * len(transcript.exons))
    return DatasetSplit(encoded, list(genome.regions), [])


def _bias_towards_genes(model: Model, config: PseudoLabelConfig) -> Model:
    length_weights = length_scores.add_coding_bias(model.lengths, config.exon_bonus, config.coding_bonus)
    return replace(model, lengths=length_weights, thresholds=model.thresholds - config.threshold_reduction)


def _exclude_overlapping(
    transcripts: Iterator[Transcript], positives: Sequence[Transcript], genome: Genome
) -> list[Transcript]:
    """Return the `transcripts` that have no exon within one of `positives`, on either strand."""
    is_genic = {name: np.zeros(length, bool) for name, length in genome.lengths.items()}
    for positive in positives:
        is_genic[positive.sequence][positive.start : positive.end] = True
    return [
        transcript
        for transcript in transcripts
        if not any(is_genic[transcript.sequence][start:end].any() for start, end in transcript.exons)
    ]


def _list_uncertain_spans(
    transcript: Transcript, is_uncertain: Sequence[bool], flank_length: int
) -> Iterator[Span]:
    """Yield each uncertain exon with its adjacent introns, or with `flank_length` bases at the gene's ends."""
    exons = transcript.exons
    starts = [exons[0][0] - flank_length, *(end + _SPLICE_SITE_LENGTH for _, end in exons[:-1])]
    ends = [*(start - _SPLICE_SITE_LENGTH for start, _ in exons[1:]), exons[-1][1] + flank_length]
    return compress(zip(starts, ends, strict=True), is_uncertain)
