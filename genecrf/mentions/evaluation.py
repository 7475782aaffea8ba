"""The official BioCreative II score, overall and for coordinations and parentheses."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from genecrf.errors import InputError
from genecrf.mentions.biocreative import Location

_CONJUNCTION = r"\b(?:and|or)\b"
# Patterns for the text just before a mention, the mention, and the text just after it. Any one may match.
CASES = {
    "holds and/or": ("", _CONJUNCTION, ""),
    "beside and/or": (rf"{_CONJUNCTION}\s*$", "", rf"^,?\s*{_CONJUNCTION}"),
    "holds parentheses": ("", r"[()]", ""),
    "beside parentheses": (r"\(\s*$", "", r"^\s*[()]"),
}


class Score(NamedTuple):
    """Counts, and rates in percent."""

    tp: int
    fp: int
    fn: int

    @property
    def precision(self) -> float:
        return _to_percent(self.tp, self.tp + self.fp)

    @property
    def recall(self) -> float:
        return _to_percent(self.tp, self.tp + self.fn)

    @property
    def f1(self) -> float:
        return _to_percent(2 * self.tp, 2 * self.tp + self.fp + self.fn)

    def as_dict(self) -> dict[str, float]:
        return {**self._asdict(), "precision": self.precision, "recall": self.recall, "f1": self.f1}


def _to_percent(part: int, total: int) -> float:
    return round(100 * part / total, 2) if total else 0.0


def evaluate(
    gold: Sequence[Location],
    predicted: Sequence[Location],
    alternatives: Sequence[Location] = (),
    is_counted: Callable[[Location], bool] = lambda location: True,
) -> Score:
    """Score `predicted` against `gold` and its `alternatives`, counting the locations for which `is_counted` is true.

    A gold mention is a true positive if it, or an alternative that overlaps it, is predicted.
    A prediction is a false positive if it is neither gold nor an alternative.
    """
    predicted_set, accepted = set(predicted), {*gold, *alternatives}
    predicted_alternatives = defaultdict(list)
    for location in predicted_set.intersection(alternatives):
        predicted_alternatives[location.sentence].append(location)
    is_matched = [
        expected in predicted_set
        or any(
            alternative.first <= expected.last and expected.first <= alternative.last
            for alternative in predicted_alternatives[expected.sentence]
        )
        for expected in filter(is_counted, gold)
    ]
    false_positive_count = sum(is_counted(location) for location in predicted if location not in accepted)
    return Score(sum(is_matched), false_positive_count, is_matched.count(False))


def evaluate_cases(
    gold: Sequence[Location],
    predicted: Sequence[Location],
    alternatives: Sequence[Location],
    texts: Mapping[str, str],
) -> dict[str, Score]:
    """Like `evaluate`, for each of CASES. `texts` maps sentence IDs to their text."""
    members: dict[str, set[Location]] = {case: set() for case in CASES}
    for location in dict.fromkeys((*gold, *predicted)):
        text = texts.get(location.sentence, "")
        if not (span := location.get_span(text)):
            raise InputError(
                "The sentences file does not contain the mention {}|{} {}. Is it of the same corpus?".format(
                    *location
                )
            )
        parts = text[: span[0]], text[slice(*span)], text[span[1] :]
        for case, patterns in CASES.items():
            if any(
                pattern and re.search(pattern, part) for pattern, part in zip(patterns, parts, strict=True)
            ):
                members[case].add(location)
    return {case: evaluate(gold, predicted, alternatives, members[case].__contains__) for case in CASES}


def format_scores(scores: Mapping[str, Score]) -> str:
    rows = [f"{'':20}{'TP':>7}{'FP':>7}{'FN':>7}{'P':>8}{'R':>8}{'F':>8}"]
    rows += [
        f"{name:20}{score.tp:7}{score.fp:7}{score.fn:7}{score.precision:8.2f}{score.recall:8.2f}{score.f1:8.2f}"
        for name, score in scores.items()
    ]
    return "\n".join(rows)
