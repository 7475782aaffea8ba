"""Sentence splitting and batch tokenisation."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np

from genecrf.kernels.text_hashing import locate_tokens
from genecrf.mentions.values import Span

# Combining accents and soft hyphens belong to their word.
_WORD = r"[^\W_]++(?:[\u0300-\u036f\xad]++[^\W_]*+)*+"
TOKEN = re.compile(rf"{_WORD}|\S")
PAPER_TOKEN = re.compile(rf"(?:(?<!\w)[-+])?\d++(?:\.\d++)?+(?![\w'′])|{_WORD}(?:['′]++[^\W_]*+)*+|\S")

_GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho"
GREEK_NAMES = f"{_GREEK} sigma sigma tau upsilon phi chi psi omega".split()
_TRANSLITERATIONS = {
    **dict(enumerate(GREEK_NAMES, ord("α"))),
    **dict(enumerate(map(str.title, GREEK_NAMES), ord("Α"))),
    **dict.fromkeys([*range(0x300, 0x370), 0xAD], ""),
    **dict.fromkeys(map(ord, "‐‑‒–—−"), "-"),
    **dict.fromkeys(map(ord, "‘’′"), "'"),
    **dict.fromkeys(map(ord, "“”"), '"'),
    ord("ß"): "beta",  # in a paper, nearly always a mistyped β
}

_SENTENCE_END = re.compile(
    r"""
    [.!?] (?<!\bal\.) (?<!\b[Ff]ig\.) (?<!\b(?:vs|cf|sp|Dr|No)\.) (?<!\be\.g\.) (?<!\bi\.e\.) ["”')\]]*+
    (?=\s++ (?![a-z]++(?![-A-Z0-9])))  # p53 and c-Myc may start a sentence, but not the coli of E. coli
    """,
    re.VERBOSE,
)
_CHUNK = re.compile(r"\S(?:.{0,9999}(?!\S)|\S{9999})", re.DOTALL)


def split_sentences(text: str) -> Iterator[Span]:
    """Yield the span of each sentence of `text`. One of over 10,000 characters is split further."""
    boundaries = [0, *(match.end() for match in _SENTENCE_END.finditer(text)), len(text)]
    return (
        chunk.span() for start, end in pairwise(boundaries) for chunk in _CHUNK.finditer(text, start, end)
    )


def transliterate(text: str) -> str:
    """Transliterate `text` as in the MEDLINE training data: NF‐κB becomes NF-kappaB."""
    return (
        text if text.isascii() else unicodedata.normalize("NFKD", text).translate(_TRANSLITERATIONS) or text
    )


class Tokens:
    """The tokens of `sentences`, in flat arrays. String features are computed once per distinct word."""

    def __init__(self, sentences: Sequence[str], pattern: re.Pattern[str] = TOKEN) -> None:
        self.text = "\n".join(sentence.replace("\n", " ") for sentence in sentences)
        self.offsets = np.cumsum([0, *(len(sentence) + 1 for sentence in sentences)])
        words, self.word_indices, self.starts, self.ends = locate_tokens(
            self.text, pattern.findall(self.text)
        )
        self.words = words if self.text.isascii() else list(map(transliterate, words))
        self.bounds = np.searchsorted(self.starts, self.offsets)

    def __len__(self) -> int:
        return len(self.starts)

    @cached_property
    def sentence_indices(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.bounds) - 1), np.diff(self.bounds))

    def find_token_ranges(self, spans: np.ndarray) -> np.ndarray:
        """Convert `spans`, rows of (start, end) in the joined text, to rows of (first token, end token)."""
        first = np.searchsorted(self.ends, spans[:, 0], "right")
        return np.stack([first, np.searchsorted(self.starts, spans[:, 1])], axis=1)

    def shift_values(self, values: np.ndarray, offset: int, fill_value: int = 0) -> np.ndarray:
        """Give each token the entry of `values` that is `offset` tokens after it in its sentence, or `fill_value`."""
        result = np.full_like(values, fill_value)
        if offset >= 0:
            result[: max(len(self) - offset, 0)] = values[offset:]
        else:
            result[-offset:] = values[:offset]
        outside = (self.bounds[:, None] - offset + np.arange(min(offset, 0), max(offset, 0))).ravel()
        result[outside[(outside >= 0) & (outside < len(self))]] = fill_value
        return result
