"""Several predictions evaluated against one reference."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from genecrf.evaluation.annotation_arrays import AnnotationArrays, encode_annotations
from genecrf.evaluation.bootstrap import Bootstrap, Interval
from genecrf.evaluation.calibration import Calibration
from genecrf.evaluation.error_analysis import PredictionErrors, find_errors
from genecrf.evaluation.metrics import LEVELS, Accuracy, compute_accuracy
from genecrf.genes import Gene


@dataclass(frozen=True, kw_only=True)
class EvaluatedPrediction:
    name: str
    arrays: AnnotationArrays
    accuracy: Accuracy
    errors: PredictionErrors
    calibration: Calibration


class Comparison:
    def __init__(self, reference: Sequence[Gene], predictions: Sequence[tuple[str, Sequence[Gene]]]) -> None:
        """Evaluate `predictions`, which are (name, genes) pairs, against `reference`."""
        self.reference, *encoded = encode_annotations(reference, *(genes for _, genes in predictions))
        self.predictions = [
            EvaluatedPrediction(
                name=name,
                arrays=arrays,
                accuracy=compute_accuracy(self.reference, arrays),
                errors=find_errors(self.reference, arrays),
                calibration=Calibration.from_arrays(self.reference, arrays),
            )
            for (name, _), arrays in zip(predictions, encoded, strict=True)
        ]

    @cached_property
    def bootstrap(self) -> Bootstrap:
        return Bootstrap(self.reference, [prediction.arrays for prediction in self.predictions])

    @cached_property
    def _f1_samples(self) -> list[np.ndarray]:
        return [self.bootstrap.resample_levels(prediction.arrays)[..., -1] for prediction in self.predictions]

    def compute_f1(self, index: int) -> dict[str, Interval]:
        """Return the F1 of prediction `index` at each level."""
        return _summarise_by_level(self._f1_samples[index])

    def compute_f1_gain(self, index: int) -> dict[str, Interval]:
        """Return the F1 of prediction `index` minus that of the first, with paired intervals."""
        return _summarise_by_level(self._f1_samples[index] - self._f1_samples[0])

    def as_dicts(self) -> list[dict[str, Any]]:
        """Return the objects that `eval --json` prints."""
        return [self._build_record(index) for index in range(len(self.predictions))]

    def format_table(self) -> str:
        """Return the text that `eval` prints."""
        return "\n\n".join(map(_format_record, self.as_dicts()))

    def _build_record(self, index: int) -> dict[str, Any]:
        prediction = self.predictions[index]
        record: dict[str, Any] = {
            **prediction.accuracy.as_dict(),
            "prediction": prediction.name,
            "reference_genes": len(self.reference.genes),
            "predicted_genes": len(prediction.arrays.genes),
            "reference_transcripts": len(self.reference.distinct_transcript_indices),
            "predicted_transcripts": len(prediction.arrays.distinct_transcript_indices),
            **prediction.errors.count_genes(),
        }
        if prediction.calibration.error is not None:
            record["calibration_error"] = round(prediction.calibration.error, 4)
        if index:
            record["f1_gain"] = {
                level: {name: round(points, 2) for name, points in gain._asdict().items()}
                for level, gain in self.compute_f1_gain(index).items()
            }
        return record


def _summarise_by_level(samples: np.ndarray) -> dict[str, Interval]:
    return dict(zip(LEVELS, map(Interval.from_samples, samples.T), strict=True))


def _format_record(record: dict[str, Any]) -> str:
    header = "level       sensitivity  precision      F1"
    rows = ["{:10}  {sn:11.2f}  {sp:9.2f}  {f1:6.2f}".format(level, **record[level]) for level in LEVELS]
    if gains := record.get("f1_gain"):
        header += "  F1 minus the first's (95% interval)"
        rows = [
            "{}  {value:+6.2f} ({low:+.2f} to {high:+.2f})".format(row, **gains[level])
            for row, level in zip(rows, LEVELS, strict=True)
        ]
    lines = [
        record["prediction"],
        header,
        *rows,
        "reference genes: {reference_genes} ({missed} missed, {split} split)".format_map(record),
        "predicted genes: {predicted_genes} ({wrong} wrong, {fused} fused)".format_map(record),
    ]
    if "calibration_error" in record:
        lines.append("calibration error: {calibration_error:.3f}".format_map(record))
    return "\n".join(lines)
