"""Adaptation to a genome without an annotation: the implementation of `genecrf adapt`."""

import logging
import math
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from genecrf import __version__
from genecrf.adaptation.config import DEFAULT_CONFIG, AdaptationConfig
from genecrf.adaptation.genetic_code_check import check_genetic_code
from genecrf.adaptation.genome_sample import GenomeSample
from genecrf.crf.grammar import Grammar
from genecrf.evaluation.summary import Summary, summarise
from genecrf.evidence.reading import EvidenceLike, open_evidence
from genecrf.formats.genomes import GenomeLike, as_genome
from genecrf.genetic_code import get_genetic_code
from genecrf.genome import Genome
from genecrf.models.model import Model, load_model
from genecrf.models.selection import SELF_TRAINED_MODELS
from genecrf.prediction.genome_sampling import sample_regions
from genecrf.prediction.input_checks import warn_on_unsupported_input
from genecrf.prediction.model_selection import compute_card_statistics, select_model
from genecrf.prediction.predict import set_shift_count
from genecrf.prediction.repeat_mask import RemaskedGenome
from genecrf.prediction.self_training import add_genome_statistics
from genecrf.training.config import DEFAULT_MINUTES, DEFAULT_VIEWS, MIN_GENE_COUNT
from genecrf.training.dependencies import require_pytorch
from genecrf.training.provenance import serialize_config, shorten_path
from genecrf.util.atomic_files import FilePath, check_writable
from genecrf.util.parallel import count_available_cores

log = logging.getLogger(__name__)

_REPORT_BASE_COUNT = 2_000_000  # the minimum sample for the summaries and the card
_CODE_CHECK_BASE_COUNT = 1_000_000


class AdaptationResult(NamedTuple):
    """The adapted model, and statistics of the genes in one sample of the genome before and after."""

    model: Model
    before: Summary
    after: Summary


def adapt(
    genome: GenomeLike,
    start: Model | FilePath | None = None,
    *,
    evidence: EvidenceLike = None,
    repeats: FilePath | None = None,
    views: int = DEFAULT_VIEWS,
    genetic_code: int | None = None,
    minutes: float = DEFAULT_MINUTES,
    steps: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    output: FilePath | None = None,
    config: AdaptationConfig = DEFAULT_CONFIG,
) -> AdaptationResult:
    """Fine-tune a model on its own high-confidence predictions in a genome.

    Args:
        genome: A Genome, or the path of a FASTA, GenBank or EMBL file.
        start: A Model, a model file or a bundled name. Default: the bundled model that matches `genome` best.
        evidence: An Evidence, or the paths of evidence directories and raw evidence files.
        repeats: A BED, GFF or RepeatMasker .out file, to use as the repeat mask instead of the letter case.
        views: The number of input shifts over which the adapted network averages its scores.
        genetic_code: An NCBI table number. Default: the one that `genome` states, or else that of `start`.
        minutes: The budget, which converts to a step count at a fixed rate. The clock is not read.
        steps: The maximum step count, in place of `minutes`.
        seed: The seed of all random choices.
        threads: The thread count, which does not affect the result. Default: the available cores.
        output: A path at which to save the model.
        config: The hyperparameters.

    Returns:
        The model, and summaries of the genes before and after. The summaries omit probabilities, because the
        two models' are calibrated differently.

    Raises:
        InputError: An input is invalid, or too few genes are predicted with high confidence.
    """
    require_pytorch()
    from genecrf.adaptation.self_training import run_self_training
    from genecrf.training.network.conversion import get_network_scorer

    check_writable(*filter(None, [output]))
    genome, threads = as_genome(genome), threads or count_available_cores()
    genetic_code = genetic_code or _find_stated_genetic_code(genome)
    masked_genome = RemaskedGenome(genome, repeats) if repeats else genome
    start = start or select_model(masked_genome, thread_count=threads)
    base_model = load_model(start)
    trained_stop_codons = get_genetic_code(base_model.genetic_code).stop_codons
    base_model = replace(base_model, genetic_code=genetic_code or base_model.genetic_code)
    if get_genetic_code(base_model.genetic_code).stop_codons != trained_stop_codons:
        # The model finds few genes until it has learned the reassigned codons, so it must start from few.
        config = replace(
            config,
            min_label_count=MIN_GENE_COUNT,
            requires_compact_genome=False,
            round_count=config.recoded_round_count,
        )
    base_name = base_model.card.get("name", "a model")
    log.info("Starting from %s.", base_name)
    opened_evidence = open_evidence(evidence, genome, genetic_code=base_model.genetic_code, threads=threads)
    warn_on_unsupported_input(
        base_model.bind_evidence(opened_evidence), opened_evidence, base_model.genetic_code
    )

    def sample_genome(base_count: float) -> GenomeSample:
        regions = sample_regions(genome.regions, base_count, config.chunk_size, seed)
        return GenomeSample(masked_genome, regions, opened_evidence, threads)

    check_genetic_code(
        get_genetic_code(base_model.genetic_code),
        replace(sample_genome(_CODE_CHECK_BASE_COUNT), evidence=None),
    )
    reference_model = base_model
    if start in SELF_TRAINED_MODELS:  # as in `predict`, whose accuracy the result must not fall below
        reference_model = add_genome_statistics(
            base_model, masked_genome, Grammar(base_model.genetic_code), threads
        )
    max_step_count = steps or math.ceil(minutes * config.steps_per_minute)
    sample = sample_genome(config.sample_base_count)
    model, round_count, step_count, label_count = run_self_training(
        base_model, sample, config, max_step_count=max_step_count, seed=seed
    )
    if not round_count:
        model = reference_model
        log.info("Self-training did not improve on %s, so its network is unchanged.", base_name)
    shift_count = views if round_count else max(views, get_network_scorer(base_model).shift_count)
    model = set_shift_count(model, shift_count)

    report_sample = sample_genome(_REPORT_BASE_COUNT)
    card = {
        **({"name": Path(output).stem} if output else {}),
        "made by": f"genecrf {__version__} adapt, from model-labelled genes",
        "from": base_name,
        "seed": seed,
        "rounds": round_count,
        "steps": step_count,
        "shifts": shift_count,
        "hyperparameters": serialize_config(config),
        **compute_card_statistics(model, [(masked_genome, report_sample.regions)], threads),
        "data": [{"genome": shorten_path(genome.source), "bases": sample.base_count, "genes": label_count}],
    }
    model = replace(model, card=card)
    if output:
        model.save(output)
    return AdaptationResult(
        model, _summarize_model(reference_model, report_sample), _summarize_model(model, report_sample)
    )


def _find_stated_genetic_code(genome: Genome) -> int | None:
    """Return the table that `genome` states for most of its bases, or None if it states none for most."""
    base_counts: Counter[int | None] = Counter()
    for name, length in genome.lengths.items():
        base_counts[genome.genetic_codes.get(name)] += length
    return base_counts.most_common(1)[0][0]


def _summarize_model(model: Model, sample: GenomeSample) -> Summary:
    summary = summarise(sample.predict_genes(model), sample.base_count)
    return replace(summary, mean_probability=None, high_probability_fraction=None)
