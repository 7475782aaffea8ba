"""The attributes that correspond to fields of a Transcript."""

import re
from operator import attrgetter
from typing import Any

from genecrf.attributes import Attributes
from genecrf.genes import Transcript
from genecrf.kernels.gff import format_score

_SCORE_TYPES = {
    "probability": float,
    "masked_share": float,
    "supported_introns": int,
    "protein_share": float,
    "transcript_support": int,
}
_get_scores = attrgetter(*_SCORE_TYPES)
_GAP_ATTRIBUTE = "spans_gap=true"
_POSITION_KEYS = ("transl_except", "anticodon", "start_range", "end_range")


def extract_scores(text: str) -> tuple[dict[str, Any], str]:
    """Split the attribute text `text` into Transcript's score fields and the remaining text."""
    scores: dict[str, Any] = {}
    if not ("probability=" in text or "_share=" in text or "support" in text or _GAP_ATTRIBUTE in text):
        return scores, text
    other_pairs = []
    for pair in text.split(";"):
        key, _, value = pair.partition("=")
        if pair == _GAP_ATTRIBUTE:
            scores[key] = True
        elif key in _SCORE_TYPES and (score := _parse_score(_SCORE_TYPES[key], value)) is not None:
            scores[key] = score
        else:
            other_pairs.append(pair)
    return scores, ";".join(other_pairs)


def _parse_score(score_type: type, value: str) -> float | None:
    """Another producer's attribute of the same name can have any value."""
    try:
        score: float = score_type(value)
    except ValueError:
        return None
    return score if 0 <= score <= (1 if score_type is float else 1e9) else None


def format_scores(transcript: Transcript) -> str:
    """Return the score fields of `transcript` as attribute text."""
    pairs = []
    for key, score in zip(_SCORE_TYPES, _get_scores(transcript), strict=True):
        if score is not None:
            pairs.append(f"{key}={format_score(score) if _SCORE_TYPES[key] is float else score}")
    return ";".join([*pairs, _GAP_ATTRIBUTE] if transcript.spans_gap else pairs)


def shift_positions(attributes: Attributes, offset: int) -> Attributes:
    """Return `attributes` with `offset` added to the positions in their values."""

    def shift_value(value: str) -> str:
        return re.sub("[0-9]{1,15}", lambda match: str(int(match[0]) + offset), value)

    values = {
        key: map(shift_value, attributes.get_values(key)) for key in _POSITION_KEYS if key in attributes
    }
    return attributes.with_values(values) if offset and values else attributes
