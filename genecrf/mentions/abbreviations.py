"""Short forms in parentheses and the long forms before them, by Schwartz and Hearst's rule (2003)."""

import re
from collections.abc import Iterator

import numpy as np

from genecrf.mentions.tokens import Tokens
from genecrf.mentions.values import Span

_SHORT_FORM = re.compile(r"\((\w[^()\n,;]{1,11})[),;]")
_MAX_LONG_FORM_LENGTH = 160


def find_abbreviations(tokens: Tokens) -> tuple[np.ndarray, np.ndarray]:
    """Return the long forms and their short forms, as rows of (first token, end token)."""
    spans = np.array(list(find_abbreviation_spans(tokens.text)), np.int64).reshape(-1, 2, 2)
    return tokens.find_token_ranges(spans[:, 0]), tokens.find_token_ranges(spans[:, 1])


def find_abbreviation_spans(lines: str) -> Iterator[tuple[Span, Span]]:
    """Yield each long form with its short form, from `lines` of one sentence each."""
    for match in _SHORT_FORM.finditer(lines):
        before = lines[max(match.start() - _MAX_LONG_FORM_LENGTH, 0) : match.start()].rpartition("\n")[2]
        if length := _measure_long_form(match[1], before):
            yield (match.start() - length, match.start()), match.span(1)


def _measure_long_form(short: str, before: str) -> int:
    """Return the length of the shortest suffix of `before` that contains the letters of `short` in order, or 0."""
    letters = [letter for letter in short.lower() if letter.isalnum()]
    if short.count(" ") > 1 or short.lower() == short.upper():
        return 0
    before = before.replace("İ", "I").lower()  # the only letter whose lower case is two characters
    index = len(before)
    for letter in reversed(letters):
        if (index := before.rfind(letter, 0, index)) < 0:
            return 0
    while index > 0 and before[index - 1].isalnum():
        index = before.rfind(letters[0], 0, index)
    max_word_count = min(len(short) + 5, 2 * len(short))
    return len(before) - index if index >= 0 and len(before[index:].split()) <= max_word_count else 0
