"""Fits evidence weights with the network frozen, on genes that the network has not memorised."""

from collections.abc import Sequence
from dataclasses import replace

from genecrf.models.model import Model
from genecrf.scorers.evidence_base import EvidenceScorer
from genecrf.scorers.introns import IntronScorer, ProteinIntronScorer
from genecrf.scorers.predictions import PredictionScorer
from genecrf.scorers.protein import ProteinScorer
from genecrf.scorers.tracks import TrackScorer
from genecrf.scorers.transcripts import TranscriptScorer
from genecrf.training.data.examples import generate_examples
from genecrf.training.data.splits import DatasetSplit
from genecrf.training.linear.objective import Objective

_STEP_COUNT = 30


def get_evidence_scorers(model: Model | None) -> list[EvidenceScorer]:
    """Return the scorers of `model` that read evidence."""
    return [scorer for scorer in (model.scorers if model else ()) if isinstance(scorer, EvidenceScorer)]


def replace_evidence_scorers(model: Model, scorers: Sequence[EvidenceScorer]) -> Model:
    """Return `model` with `scorers` added. They replace its scorers of the same names."""
    by_name = {scorer.name: scorer for scorer in [*model.scorers, *scorers]}
    return replace(model, scorers=list(by_name.values()))


def build_evidence_objective(
    scorers: Sequence[EvidenceScorer], cases: Sequence[tuple[Model, DatasetSplit]], threads: int
) -> Objective:
    """Return the loss of `scorers`, summed over `cases`, each of which has its own frozen model."""
    examples = (
        example
        for model, split in cases
        for example in generate_examples(split, replace_evidence_scorers(model, scorers))
    )
    return Objective(scorers, examples, threads)


def fit_evidence_weights(model: Model, validation_splits: Sequence[DatasetSplit], threads: int) -> Model:
    """Fit scorers for the evidence types of `validation_splits` that `model` has no weights for.

    Existing weights are kept, because they were fitted on far more genes.
    """
    evidence_sets = [split.evidence for split in validation_splits if split.evidence]
    missing_types: set[str] = {
        evidence_type for evidence in evidence_sets for evidence_type in evidence.kinds
    }
    for existing_scorer in get_evidence_scorers(model):
        missing_types -= set(existing_scorer.evidence_types)
    scorers: list[EvidenceScorer] = [
        scorer
        for scorer in (
            IntronScorer(),
            ProteinIntronScorer(),
            TranscriptScorer(),
            ProteinScorer(),
            PredictionScorer(),
        )
        if scorer.evidence_types[0] in missing_types
    ]
    if track_names := sorted({name for evidence in evidence_sets for name in evidence.track_names}):
        scorers.append(TrackScorer(track_names))
    if scorers:
        cases = [(model, split) for split in validation_splits if split.evidence]
        build_evidence_objective(scorers, cases, threads).fit(_STEP_COUNT)
    return replace_evidence_scorers(model, scorers)
