"""Supervised training: the implementation of `genecrf train`."""

import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from genecrf import __version__
from genecrf.crf.grammar import MIN_INTRON, Grammar
from genecrf.errors import InputError
from genecrf.evaluation.metrics import Accuracy
from genecrf.evidence.reading import EvidenceLike
from genecrf.genes import StrandChoice
from genecrf.genome import Genome
from genecrf.models.model import DEFAULT_MODEL, Model, load_model
from genecrf.prediction.model_selection import compute_card_statistics
from genecrf.scorers.base import LinearScorer
from genecrf.training.budget import Budget
from genecrf.training.calibration import calibrate_model
from genecrf.training.config import DEFAULT_CONFIG, DEFAULT_MINUTES, DEFAULT_VIEWS, TrainingConfig
from genecrf.training.data.dataset import (
    Dataset,
    DatasetLike,
    as_dataset,
    find_stated_genetic_code,
    read_dataset,
)
from genecrf.training.data.partial_annotation import exclude_unannotated_loci
from genecrf.training.data.splits import DatasetSplit, split_dataset
from genecrf.training.dependencies import require_pytorch
from genecrf.training.linear.evidence_weights import (
    fit_evidence_weights,
    get_evidence_scorers,
    replace_evidence_scorers,
)
from genecrf.training.linear.trainer import train_linear
from genecrf.training.provenance import serialize_config, shorten_path
from genecrf.training.validation import LEVELS, format_accuracies
from genecrf.util.atomic_files import FilePath, check_writable
from genecrf.util.parallel import count_available_cores

log = logging.getLogger(__name__)

_STATISTICS_BASE_COUNT = 2_000_000


def train(
    datasets: Sequence[DatasetLike] | Dataset | Genome | FilePath,
    scorers: Sequence[LinearScorer] | FilePath | None = None,
    *,
    annotation: FilePath | None = None,
    ignore: FilePath | None = None,
    evidence: EvidenceLike = None,
    held_out: DatasetLike | None = None,
    strand: StrandChoice = "both",
    start: Model | FilePath | None = DEFAULT_MODEL,
    views: int = DEFAULT_VIEWS,
    genetic_code: int | None = None,
    min_intron: int = MIN_INTRON,
    prune: int | None = None,
    length_scores: bool = True,
    l2: float = 1.0,
    minutes: float = DEFAULT_MINUTES,
    steps: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    output: FilePath | None = None,
    checkpoint: FilePath | None = None,
    config: TrainingConfig = DEFAULT_CONFIG,
) -> Model:
    """Train a model on annotated genomes, and return it.

    Args:
        datasets: One genome, or a list whose items are Datasets, GenBank or EMBL paths, or
            (genome, annotation[, ignore]) tuples.
        scorers: Linear scorers to fit by L-BFGS. None trains the network. A path in this position is the
            annotation, as on the command line: `train("genome.fa", "genes.gff3")`.
        annotation, ignore, evidence, held_out, strand: For one genome; see `read_dataset`.
        start: The model, model file or bundled name whose network is fine-tuned. None initialises at random.
        views: The number of input shifts over which the trained network averages its scores.
        genetic_code: An NCBI table number. The default is the one that the files state, or that of `start`.
        min_intron: The minimum intron length.
        prune: For linear scorers, the length to which introns and intergenic runs are shortened.
        length_scores: For linear scorers, whether to learn length distributions that are not geometric.
        l2: For linear scorers, a factor on the L2 penalty.
        minutes: The wall-clock budget.
        steps: A fixed step count in place of `minutes`, which makes the model reproducible.
        seed: The seed of all random choices.
        threads: The thread count. The default is the number of available cores.
        output: A path at which to save the model.
        checkpoint: A file from which an interrupted network run resumes. It is deleted on success.
        config: The hyperparameters.

    Raises:
        InputError: An input is invalid, or has too few usable genes.
    """
    budget, threads = Budget(minutes, steps), threads or count_available_cores()
    if isinstance(scorers, str | os.PathLike):
        annotation, scorers = scorers, None
    if scorers is None:
        require_pytorch(" Or train without it, with --features conj,histogram.")
    check_writable(*filter(None, [output]))
    if isinstance(datasets, Genome | str | os.PathLike):
        datasets = read_dataset(
            datasets, annotation, ignore, evidence=evidence, held_out=held_out, strand=strand
        )
    elif annotation or ignore or evidence or held_out or strand != "both":
        raise InputError(
            "annotation, ignore, evidence, held_out and strand apply to one genome. "
            "For a Dataset, pass them to read_dataset."
        )
    loaded_datasets = [datasets] if isinstance(datasets, Dataset) else list(map(as_dataset, datasets))
    base_model = None if scorers or start is None else load_model(start)
    genetic_code = genetic_code or find_stated_genetic_code(loaded_datasets)
    grammar = Grammar(genetic_code or (base_model.genetic_code if base_model else 1), min_intron)
    training, validation = zip(
        *(_prepare_splits(dataset, grammar, base_model, config, threads) for dataset in loaded_datasets),
        strict=True,
    )
    log.info("Holding out %s genes for validation.", f"{sum(len(split.genes) for split in validation):,}")
    card: dict[str, Any] = {"name": Path(output).stem} if output else {}
    card |= {"made by": f"genecrf {__version__} train", "seed": seed}
    card |= {"minutes": minutes} if steps is None else {"steps": steps}

    if scorers is None:
        from genecrf.training.network.checkpoint import Checkpoint, compute_fingerprint
        from genecrf.training.network.trainer import train_network

        card |= {"from": base_model and base_model.card.get("name", "a model")}
        card |= {"hyperparameters": serialize_config(config)}
        resume_from = None
        if checkpoint:
            resume_from = Checkpoint(Path(checkpoint), compute_fingerprint(card, [*training, *validation]))
        model = train_network(
            training,
            validation,
            base_model,
            budget,
            config,
            seed=seed,
            threads=threads,
            shift_count=views,
            checkpoint=resume_from,
        )
        model = replace_evidence_scorers(model, get_evidence_scorers(base_model))
        model = fit_evidence_weights(model, validation, threads)
    else:
        card |= {"prune": prune, "length scores": length_scores, "l2": l2}
        card |= {"hyperparameters": {name: serialize_config(config)[name] for name in ("split", "refit")}}
        model = train_linear(
            training,
            validation,
            scorers,
            budget,
            config.refit,
            threads=threads,
            prune=prune,
            fits_length_tables=length_scores,
            l2=l2,
        )

    model, accuracies = calibrate_model(model, validation, threads, config.refit)
    log.info("Validation %s", format_accuracies(accuracies))
    card |= model.card | _compute_statistics(model, validation, threads)
    card["data"] = list(map(_describe_dataset, training, validation, accuracies, strict=True))
    model = replace(model, card=card)
    if output:
        model.save(output)
    if checkpoint:
        Path(checkpoint).unlink(missing_ok=True)
    return model


def _prepare_splits(
    dataset: Dataset, grammar: Grammar, base_model: Model | None, config: TrainingConfig, threads: int
) -> list[DatasetSplit]:
    """Return the training and validation splits of `dataset`, without labels at its unannotated genes."""
    splits, model = split_dataset(dataset, grammar, config.split), base_model or load_model()
    groups = [[split] for split in splits] if dataset.held_out else [list(splits)]  # by genome
    return [
        split
        for group in groups
        for split in exclude_unannotated_loci(group, model, config.partial_annotation, threads)
    ]


def _compute_statistics(model: Model, validation: Sequence[DatasetSplit], threads: int) -> dict[str, float]:
    if any(scorer.required for scorer in model.scorers):
        return {}
    samples = ((split.genome, split.sample_regions(_STATISTICS_BASE_COUNT).regions) for split in validation)
    return compute_card_statistics(model, samples, threads)


def _describe_dataset(training: DatasetSplit, validation: DatasetSplit, accuracy: Accuracy) -> dict[str, Any]:
    return {
        "genome": shorten_path(training.genome.source),
        "bases": training.base_count,
        "genes": len(training.genes),
        "held-out genes": len(validation.genes),
        "held-out F1": {level: getattr(accuracy, level).f1 for level in LEVELS},
    }
