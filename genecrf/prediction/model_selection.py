"""Selects a bundled model, and measures how well a model matches a genome, without a reference annotation."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

from genecrf.crf.grammar import Grammar
from genecrf.genome import Genome, Region, count_bases
from genecrf.models.model import DEFAULT_MODEL, Model, load_model
from genecrf.models.selection import CLADE_MODELS, MIN_SPECIES_SCORE, load_default_model, rank_models
from genecrf.prediction.decoder import DecodedGroup, Decoder
from genecrf.prediction.genome_sampling import sample_regions
from genecrf.util.parallel import map_in_order

log = logging.getLogger(__name__)

_COMPARISON_BASE_COUNT, _COMPARISON_CHUNK_SIZE = 300_000, 25_000
_MIN_EXON_COUNT = 150
_MIN_POSTERIOR_RATIO = 0.75  # relative to the mean exon posterior in the model card
_MIN_CODING_RATIO = 0.4  # relative to the coding length that the card expects, and to the default model's
_MIN_CODING_LENGTH = 10_000
_MIN_CLADE_SCORE = 0.2
_MIN_VERTEBRATE_SCORE = 0.5  # decides alone, since a sample of a vertebrate has too few exons to compare
_EXON_PSEUDOCOUNT = 10  # so that the scores decide where a sample has few exons
_CONFIDENCE_EXPONENT = 6  # a model of the wrong clade predicts many exons of moderate posterior
# The wrong clade's model loses far more than the right one's gains, so a low score counts against a clade.
_NEUTRAL_SCORE, _SCORE_WEIGHT = 0.5, 0.8
_MIN_CONTIG_LENGTH = 5000  # on a shorter sequence, even a matching model has low posteriors


@dataclass
class PosteriorStatistics:
    """Sums over the exons of complete genes. A matching model predicts many exons with high posteriors."""

    exon_count: int = 0
    posterior_sum: float = 0.0
    confident_exon_count: float = 0.0  # the sum of a high power of the posteriors
    weighted_coding_length: float = 0.0  # the sum of exon length × posterior²

    @property
    def mean_posterior(self) -> float:
        return self.posterior_sum / max(self.exon_count, 1)

    def accumulate(self, groups: Iterable[DecodedGroup]) -> Iterator[DecodedGroup]:
        """Yield `groups` unchanged, and add their exons to the sums."""
        for group in groups:
            for call in group.calls:
                if call.has_start and call.has_stop:
                    self.exon_count += len(call.exons)
                    self.posterior_sum += sum(call.exon_probabilities)
                    self.confident_exon_count += sum(
                        posterior**_CONFIDENCE_EXPONENT for posterior in call.exon_probabilities
                    )
                    self.weighted_coding_length += sum(
                        (end - start) * posterior**2
                        for (start, end), posterior in zip(call.exons, call.exon_probabilities, strict=True)
                    )
            yield group


def compute_posterior_statistics(
    model: Model, genome: Genome, regions: Sequence[Region], grammar: Grammar, thread_count: int
) -> PosteriorStatistics:
    """Decode `regions` of `genome` with `model` and `grammar`, without evidence, on `thread_count` threads."""
    statistics = PosteriorStatistics()
    decoder = Decoder(model.bind_evidence(None), genome, grammar, thread_count)
    for _ in statistics.accumulate(decoder.decode(regions)):
        pass
    return statistics


def compute_card_statistics(
    model: Model, samples: Iterable[tuple[Genome, Sequence[Region]]], thread_count: int
) -> dict[str, float]:
    """Return the card entries that warn_on_model_mismatch compares with, measured for `model` on `samples`."""
    grammar, mean_posteriors, coding_fractions = Grammar(model.genetic_code, model.min_intron), [], []
    for genome, regions in samples:
        statistics = compute_posterior_statistics(model, genome, regions, grammar, thread_count)
        mean_posteriors.append(statistics.mean_posterior)
        coding_fractions.append(statistics.weighted_coding_length / count_bases(regions))
    return {
        "mean exon posterior": round(fmean(mean_posteriors), 3),
        "expected coding fraction": round(min(coding_fractions), 4),
    }


def select_model(genome: Genome, scores: dict[str, float] | None = None, thread_count: int = 1) -> str:
    """Return the name of the bundled model to use for `genome`. `scores` are those of rank_models, if known.

    The scores mistake the clade of one left-out species in five, so the likely clades are compared by prediction.
    """
    scores = rank_models(genome, thread_count) if scores is None else scores
    for name, score in scores.items():
        if name not in CLADE_MODELS and score >= MIN_SPECIES_SCORE:
            return name
    if scores.get("vertebrate", 0) >= _MIN_VERTEBRATE_SCORE:
        return "vertebrate"
    clades = [name for name in scores if name in CLADE_MODELS and scores[name] >= _MIN_CLADE_SCORE][:2]
    if not clades:
        return DEFAULT_MODEL

    sample = _sample_for_comparison(genome.regions)

    def compute_utility(name: str) -> float:
        model = load_default_model() if name == DEFAULT_MODEL else load_model(name, with_evidence=False)
        statistics = compute_posterior_statistics(model, genome, sample, Grammar(), 1)
        factor = 1 if name == DEFAULT_MODEL else 1 + _SCORE_WEIGHT * (scores[name] - _NEUTRAL_SCORE)
        return factor * (statistics.confident_exon_count + _EXON_PSEUDOCOUNT)

    names = [*clades, DEFAULT_MODEL]
    utilities = list(map_in_order(compute_utility, names, thread_count))
    return names[utilities.index(max(utilities))]


def _sample_for_comparison(regions: Sequence[Region]) -> list[Region]:
    return sample_regions(regions, _COMPARISON_BASE_COUNT, _COMPARISON_CHUNK_SIZE)


def warn_on_model_mismatch(
    statistics: PosteriorStatistics,
    model: Model,
    genome: Genome,
    regions: Sequence[Region],
    grammar: Grammar,
    thread_count: int,
) -> None:
    """Log a warning if the `statistics` of `model` on `regions` of `genome` are far below those in its card."""
    short_contigs = [region for region in regions if region.end - region.start < _MIN_CONTIG_LENGTH]
    expected_posterior = model.card.get("mean exon posterior")
    if expected_posterior is None or 2 * count_bases(short_contigs) > count_bases(regions):
        return
    mean_posterior = statistics.mean_posterior
    if (
        statistics.exon_count >= _MIN_EXON_COUNT
        and mean_posterior < _MIN_POSTERIOR_RATIO * expected_posterior
    ):
        reason = f"the mean exon posterior is {mean_posterior:.2f}, expected {expected_posterior:.2f}"
    elif _is_missing_genes(statistics, model, genome, regions, grammar, thread_count):
        reason = f"it misses most of the genes that `{DEFAULT_MODEL}` predicts"
    else:
        return
    best_name = select_model(genome, thread_count=thread_count)
    advice = "" if best_name == model.card.get("name") else f"The best bundled model is {best_name}. "
    log.warning(
        "The model does not match %s: %s. %s`genecrf adapt` trains a model for this genome.",
        *(genome.source, reason, advice),
    )


def _is_missing_genes(
    statistics: PosteriorStatistics,
    model: Model,
    genome: Genome,
    regions: Sequence[Region],
    grammar: Grammar,
    thread_count: int,
) -> bool:
    """The genome itself may have a low gene density, so also compare with the default model."""
    expected_length = model.card.get("expected coding fraction", 0) * count_bases(regions)
    if (
        expected_length < _MIN_CODING_LENGTH
        or statistics.weighted_coding_length >= _MIN_CODING_RATIO * expected_length
    ):
        return False
    sample = _sample_for_comparison(regions)
    model_length, default_length = (
        compute_posterior_statistics(candidate, genome, sample, grammar, thread_count).weighted_coding_length
        for candidate in (model, load_default_model())
    )
    return default_length >= _MIN_CODING_LENGTH and model_length < _MIN_CODING_RATIO * default_length
