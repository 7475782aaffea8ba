"""Counts a genome's codon usage, site motifs and intron lengths in predicted genes, and adds them to a model.

Fine-tuning learns little from genes that the network already predicts. Counting learns from all of them.
"""

import copy
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from genecrf.crf.constants import INTRON, SITE_COLUMNS, UNKNOWN_BASE, SiteType
from genecrf.crf.grammar import Grammar
from genecrf.crf.length_scores import MAX_TABLE_LENGTH, add_coding_bias, add_intron_scores
from genecrf.crf.windows import Windows, encode_strand
from genecrf.genes import STRANDS, Transcript, orient_spans
from genecrf.genome import Genome, Region, count_bases
from genecrf.kernels.kmer_lookup import encode_hexamers
from genecrf.models.model import Model
from genecrf.scorers.base import Scorer
from genecrf.scorers.markov import CODING_KMER_LENGTH, SITE_LENGTH, SITE_OFFSETS, MarkovScorer
from genecrf.scorers.network import NetworkScorer

_KMER_COUNT = 4**CODING_KMER_LENGTH
_NONCODING, _UNCERTAIN = INTRON, INTRON + 1  # the classes of a base, after the three codon positions
_CODING_PSEUDOCOUNT = 2.0
_SITE_PRIOR_COUNT = 200  # the weight of the background distribution, in sites
_BASES_PER_BACKGROUND_STEP = 150_000  # every nth candidate is counted, which gives about 20,000 of each type
# The density of log intron lengths: a kernel width for 1,000 introns, a floor, and the range past the table.
_BANDWIDTH, _MIN_DENSITY, _TAIL_LOG_RANGE = 0.07, 0.01, 2.0


@dataclass(frozen=True)
class MarkovConfig:
    """The genes that are counted, and the weights of the resulting models relative to the network's scores."""

    min_exon_posterior: float = 0.6
    max_masked_fraction: float = 0.3
    # Below both, many predicted genes are fragments or transposons, and learning their codons lowers accuracy.
    min_coding_fraction: float = 0.2
    min_genic_coding_fraction: float = 0.6
    coding_weight: float = 0.2
    site_weight: float = 0.4
    intron_length_weight: float = 0.8
    # In nats, for a compact genome. A model misses more genes of a new species than it invents.
    exon_bonus: float = 0.4
    coding_bonus: float = 0.003  # per base
    # The fractions of the counted genes' mean log odds that are subtracted, since the network has scored them.
    coding_centering: float = 0.5
    site_centering: float = 0.65
    threshold_reduction: float = 1.0
    # The factors of the product are not independent, so it is overconfident.
    temperature: float = 1.3
    calibration_offset: float = -0.7  # in log odds


def is_countable(transcript: Transcript, config: MarkovConfig) -> bool:
    """Return whether `transcript` is complete, lies outside repeats and has a high-confidence exon."""
    return (
        not transcript.partial
        and (transcript.masked_share or 0) <= config.max_masked_fraction
        and max(transcript.exon_probabilities) >= config.min_exon_posterior
    )


def is_compact(transcripts: Sequence[Transcript], regions: Iterable[Region], config: MarkovConfig) -> bool:
    """Return whether `transcripts` code for much of `regions` or, as a model may miss most genes, of their spans."""
    coding_length = sum(transcript.length for transcript in transcripts)
    genic_length = sum(transcript.end - transcript.start for transcript in transcripts)
    return (
        coding_length >= config.min_coding_fraction * count_bases(regions)
        or coding_length >= config.min_genic_coding_fraction * genic_length
    )


def add_markov_models(
    model: Model,
    genome: Genome,
    regions: Sequence[Region],
    transcripts: Sequence[Transcript],
    config: MarkovConfig,
) -> Model:
    """Return `model` times models counted in `transcripts`, the predictions in `regions` of `genome`."""
    counts = _Counts(genome, Grammar(model.genetic_code), config, count_bases(regions))
    transcripts_by_name = defaultdict(list)
    for transcript in transcripts:
        transcripts_by_name[transcript.sequence].append(transcript)
    for region in regions:
        counts.add_region(
            region,
            [item for item in transcripts_by_name[region.name] if region.start <= item.start < region.end],
        )
    factor = 1 / config.temperature
    has_compact_genome = is_compact(transcripts, regions, config)
    coding_weight = config.coding_weight * has_compact_genome
    markov_scorer = MarkovScorer(
        (factor * coding_weight * counts.estimate_coding_scores()).astype(np.float32, "C"),
        (factor * config.site_weight * counts.estimate_site_scores()).astype(np.float32),
    )
    scorers = [_scale_network(scorer, factor) for scorer in model.scorers if scorer.name != MarkovScorer.name]
    intron_scores = config.intron_length_weight * counts.estimate_intron_scores()
    lengths = factor * add_intron_scores(model.lengths, intron_scores)
    if has_compact_genome:
        lengths = add_coding_bias(lengths, config.exon_bonus, config.coding_bonus)
    slope, intercept = model.calibration
    return replace(
        model,
        scorers=[*scorers, markov_scorer],
        lengths=lengths,
        thresholds=factor * (model.thresholds - config.threshold_reduction),
        calibration=(slope, intercept + config.calibration_offset),
    )


def _scale_network(scorer: Scorer, factor: float) -> Scorer:
    if isinstance(scorer, NetworkScorer):
        scorer = copy.copy(scorer)  # which shares the loaded graphs
        scorer.scale = factor * scorer.scale
    return scorer


class _Counts:
    """Integer counts, so that the estimates do not depend on the order of regions and strands."""

    def __init__(self, genome: Genome, grammar: Grammar, config: MarkovConfig, base_count: int) -> None:
        self._genome, self._grammar, self._config = genome, grammar, config
        self._background_step = base_count // _BASES_PER_BACKGROUND_STEP + 1
        self._kmers = np.zeros((_UNCERTAIN + 1, _KMER_COUNT), int)
        self._sites, self._background = np.zeros((2, len(SITE_COLUMNS), SITE_LENGTH, 16), int)
        self._intron_lengths = np.zeros(MAX_TABLE_LENGTH + 1, int)

    def add_region(self, region: Region, transcripts: Sequence[Transcript]) -> None:
        for strand in STRANDS:
            start, end = region.get_strand_span(strand, self._genome)
            codes = encode_strand(self._genome, region.name, strand, start, end)
            self._add_strand(codes, start, [item for item in transcripts if item.strand == strand])

    def _add_strand(self, codes: np.ndarray, origin: int, transcripts: Sequence[Transcript]) -> None:
        classes = np.full(len(codes), _NONCODING, np.uint16)
        sites: list[list[int]] = [[] for _ in SITE_COLUMNS]
        for transcript in transcripts:
            exons = orient_spans(
                transcript.exons, transcript.strand, self._genome.lengths[transcript.sequence]
            )
            posteriors = transcript.exon_probabilities[:: 1 if transcript.strand == "+" else -1]
            is_counted, cds_offset = is_countable(transcript, self._config), 0
            for index, (start, end) in enumerate((start - origin, end - origin) for start, end in exons):
                if is_counted and posteriors[index] >= self._config.min_exon_posterior:
                    classes[start:end] = np.arange(cds_offset, cds_offset + end - start) % 3
                    left_site = (SiteType.ACCEPTOR, start - 1) if index else (SiteType.START, start)
                    right_site = (SiteType.DONOR, end) if index + 1 < len(exons) else (SiteType.STOP, end - 1)
                    for site_type, position in (left_site, right_site):
                        sites[site_type].append(position)
                else:
                    classes[start:end] = _UNCERTAIN
                cds_offset += end - start
            for start, end in transcript.introns if is_counted else ():
                self._intron_lengths[min(end - start, MAX_TABLE_LENGTH)] += 1
        classes[codes & UNKNOWN_BASE > 0] = _UNCERTAIN
        windows = Windows.from_rows(codes[None], self._grammar)
        kmers = encode_hexamers(windows.bases, 5)[0, : len(codes)] & _KMER_COUNT - 1  # ending at each base
        self._kmers += np.bincount(classes * _KMER_COUNT + kmers, minlength=self._kmers.size).reshape(
            -1, _KMER_COUNT
        )
        for site_type, candidates in zip(SiteType, windows.candidates, strict=False):
            self._sites[site_type] += _count_dinucleotides(kmers, np.array(sites[site_type], int), site_type)
            self._background[site_type] += _count_dinucleotides(
                kmers, candidates[:: self._background_step], site_type
            )

    def estimate_coding_scores(self) -> np.ndarray:
        """Return the log odds of each k-mer at each codon position, against noncoding DNA."""
        counts = self._kmers + _CODING_PSEUDOCOUNT
        log_probabilities = _compute_log_conditionals(counts)
        log_odds = log_probabilities[:_NONCODING] - log_probabilities[_NONCODING]
        return (
            log_odds - self._config.coding_centering * np.average(log_odds, weights=counts[:_NONCODING])
        ).T

    def estimate_site_scores(self) -> np.ndarray:
        """Return the log odds of each dinucleotide around the counted sites, against all candidates."""
        background = self._background + 0.1
        background /= background.sum(axis=2, keepdims=True)
        smoothed = self._sites + _SITE_PRIOR_COUNT * background
        log_odds = _compute_log_conditionals(smoothed) - _compute_log_conditionals(background)
        means = np.average(log_odds, axis=2, weights=self._sites + background, keepdims=True)
        return log_odds - self._config.site_centering * means

    def estimate_intron_scores(self) -> np.ndarray:
        """Return the log density of the log intron length, by length, with a mean of 0 over the counted introns."""
        intron_count = max(self._intron_lengths.sum(), 1)
        fractions = self._intron_lengths / intron_count
        bandwidth = _BANDWIDTH * (1000 / intron_count) ** 0.2
        positions = np.log(np.arange(MAX_TABLE_LENGTH + 1).clip(1)) / bandwidth
        observed = np.flatnonzero(fractions[:-1])
        kernel = np.exp(-0.5 * (positions[:, None] - positions[observed]) ** 2) / np.sqrt(2 * np.pi)
        density = kernel @ fractions[observed] / bandwidth
        # The table's last entry stands for all longer introns, whose density also fades in just before it.
        tail_density = fractions[-1] / _TAIL_LOG_RANGE
        density += tail_density * (1 + np.tanh(positions - positions[-1])) / 2
        density[-1] = tail_density
        scores = np.log(density + _MIN_DENSITY)
        return scores - np.average(scores, weights=fractions + 1e-12)


def _count_dinucleotides(kmers: np.ndarray, positions: np.ndarray, site_type: int) -> np.ndarray:
    """Return counts by offset and dinucleotide around `positions`, from the `kmers` that end at each base."""
    offsets = np.arange(SITE_LENGTH)
    dinucleotides = kmers.take(positions[:, None] + SITE_OFFSETS[site_type] + offsets, mode="clip") & 15
    return np.bincount((16 * offsets + dinucleotides).ravel(), minlength=16 * SITE_LENGTH).reshape(-1, 16)


def _compute_log_conditionals(counts: np.ndarray) -> np.ndarray:
    """Convert `counts` of k-mers, along the last axis, to log probabilities of each k-mer's last base."""
    by_context = counts.reshape(*counts.shape[:-1], -1, 4)
    return np.log(by_context / by_context.sum(axis=-1, keepdims=True)).reshape(counts.shape)
