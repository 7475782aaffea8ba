"""Prediction and accuracy on the regions of dataset splits."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np

from genecrf.evaluation.metrics import Accuracy, evaluate
from genecrf.genes import Gene, Transcript
from genecrf.models.model import Model
from genecrf.prediction.predict import predict
from genecrf.training.data.splits import DatasetSplit

LEVELS = ("base", "exon", "gene")


def predict_split(model: Model, split: DatasetSplit, threads: int) -> list[Gene]:
    """Return the genes that `model` predicts in the regions of `split`, with the split's evidence."""
    genes = predict(
        split.genome,
        model,
        evidence=split.evidence,
        regions=split.regions,
        strand=split.strand,
        genetic_code=model.genetic_code,
        threads=threads,
        check_fit=False,
    )
    return list(genes)


def predict_labelled_genes(model: Model, split: DatasetSplit, threads: int) -> list[Gene]:
    """Apply `predict_split`. If the annotation is partial, omit the genes that lie mostly outside its labels."""

    def is_labelled(transcript: Transcript) -> bool:
        label_mask = split.encoded.get_label_mask(transcript.sequence, transcript.strand)
        labelled_count = sum(np.count_nonzero(label_mask[start:end]) for start, end in transcript.exons)
        return bool(2 * labelled_count >= transcript.length)

    genes = predict_split(model, split, threads)
    return [gene for gene in genes if not split.is_partial or is_labelled(gene.transcripts[0])]


def evaluate_model(model: Model, splits: Sequence[DatasetSplit], threads: int) -> list[Accuracy]:
    """Return the accuracy of `model` on each of `splits`."""
    return [evaluate(split.genes, predict_labelled_genes(model, split, threads)) for split in splits]


def compute_validation_score(accuracies: Sequence[Accuracy]) -> float:
    """Return the mean of base, exon and gene F1 over `accuracies`."""
    return fmean(sum(getattr(accuracy, level).f1 for level in LEVELS) / 3 for accuracy in accuracies)


def format_accuracies(accuracies: Sequence[Accuracy]) -> str:
    """Return the mean F1 of `accuracies` at each level, for a log message."""
    means = {level: fmean(getattr(accuracy, level).f1 for accuracy in accuracies) for level in LEVELS}
    return "F1: " + ", ".join(f"{level} {mean:.1f}" for level, mean in means.items())
