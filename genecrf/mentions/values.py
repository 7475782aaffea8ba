"""Value types. Offsets count characters from 0, and an end is one past the last character."""

from collections.abc import Sequence
from typing import NamedTuple

Span = tuple[int, int]


class Mention(NamedTuple):
    """A gene name that a tagger found."""

    start: int
    end: int
    text: str
    probability: float


class Document(NamedTuple):
    """A sentence, a passage or an abstract."""

    id: str
    text: str
    offset: int = 0  # of a passage in its file
    title_end: int | None = None  # the offset of the space between title and abstract


class Example(NamedTuple):
    """A training sentence. An alternative is accepted in place of a gold span that it overlaps."""

    text: str
    gold: Sequence[Span]
    alternatives: Sequence[Span] = ()


def spans_overlap(first: Span, second: Span) -> bool:
    return first[0] < second[1] and second[0] < first[1]
