"""Token features: those of the paper, and the default set.

The strings given to `hash_conjunction` are hashed into model files. Changing one loses its weights.
"""

import re
import string
from typing import NamedTuple

import numpy as np

from genecrf.mentions.abbreviations import find_abbreviations
from genecrf.mentions.dictionary import Dictionary, get_stem
from genecrf.mentions.hashing import StringBatch, hash_conjunction
from genecrf.mentions.tokens import GREEK_NAMES, Tokens

SparseFeatures = tuple[np.ndarray, np.ndarray]  # hashes, and the index of the unit that has each


class FeatureBlock(NamedTuple):
    """Features that share a table of weights. Each belongs to a unit: a distinct word, or a single token."""

    hashes: np.ndarray
    unit_indices: np.ndarray
    token_units: np.ndarray  # for each token


_AMINO_ACIDS = "ala|arg|asn|asp|cys|gln|glu|gly|his|ile|leu|lys|met|phe|pro|ser|thr|trp|tyr|val"
PAPER_PATTERNS = {
    "all capitals": r"^[A-Z]+$",
    "all lower case": r"^[a-z]+$",
    "punctuation": r"^[\W_]$",
    "quote": r"^['\"`]$",
    "alphanumeric": r"^(?=.*\d).*[A-Za-z]",
    "lower case then capitals": r"[a-z][A-Z]",
    "initial capital": r"^[A-Z]",
    "single capital": r"^[A-Z]$",
    "single letter": r"^[A-Za-z]$",
    "all letters": r"^[A-Za-z]+$",
    "one digit": r"^\d$",
    "two digits": r"^\d\d$",
    "integer": r"^[-+]?\d+$",
    "real number": r"^[-+]?\d+\.\d+$",
    "has a digit": r"\d",
    "amino acid": rf"^(?i:{_AMINO_ACIDS})$",
    "globin": r"globin|globulin",
    "Roman numeral": r"(?<![A-Z])[IVX]++(?![A-Za-z])",
    "Greek letter": "|".join(name if len(name) > 3 else f"^{name}$" for name in GREEK_NAMES),
}
_SHAPES = str.maketrans(string.ascii_letters + string.digits, "a" * 26 + "A" * 26 + "0" * 10)
_REPEATS = re.compile(r"([aA0])\1+")
_NUMBER = re.compile(r"\d+")
_CONJUNCTIONS = {"and", "or", ",", "/"}
# The window radius, in tokens, of each feature block of a preset.
WINDOW_RADII = {"default": (3, 0, 0), "paper": (2, 2)}


def _build_block(
    dense: list[np.ndarray], sparse: list[SparseFeatures], token_units: np.ndarray
) -> FeatureBlock:
    """Combine the `dense` features, which every unit has, with the `sparse` ones."""
    columns = [(hashes, np.arange(len(hashes), dtype=np.int32)) for hashes in dense] + sparse
    hashes, unit_indices = zip(*columns, strict=True)
    return FeatureBlock(np.concatenate(hashes), np.concatenate(unit_indices, dtype=np.int32), token_units)


def _expand_spans(spans: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the index of every token within `spans`, and the index of its span."""
    sizes = spans[:, 1] - spans[:, 0]
    span_indices = np.repeat(np.arange(len(spans)), sizes)
    return np.arange(len(span_indices)) + (spans[:, 1] - np.cumsum(sizes))[span_indices], span_indices


def _flag_span_ends(token_indices: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """Return 1 for the first token of its span, 2 for the last, and 3 for both."""
    return (token_indices == spans[:, 0]) + 2 * (token_indices + 1 == spans[:, 1])


def _make_flag(name: str, unit_indices: np.ndarray) -> SparseFeatures:
    return hash_conjunction(name, np.zeros(len(unit_indices), np.uint64)), unit_indices


def extract_paper_features(tokens: Tokens) -> list[FeatureBlock]:
    words = StringBatch(tokens.words)
    dense = [hash_conjunction("word", words.hash_strings())]
    for size in (2, 3, 4):
        dense += [
            hash_conjunction(f"prefix {size}", words.hash_prefixes(size)),
            hash_conjunction(f"suffix {size}", words.hash_suffixes(size)),
        ]
    flags = [
        _make_flag(name, np.flatnonzero(list(map(bool, map(re.compile(pattern).search, tokens.words)))))
        for name, pattern in PAPER_PATTERNS.items()
    ]
    long, short = find_abbreviations(tokens)
    forms = [
        _make_flag("long form", _expand_spans(long)[0]),
        _make_flag("short form", _expand_spans(short)[0]),
    ]
    return [_build_block(dense, flags, tokens.word_indices), _build_block([], forms, np.arange(len(tokens)))]


def extract_default_features(tokens: Tokens, dictionary: Dictionary) -> list[FeatureBlock]:
    """Return three blocks: word features for the window, word features for the token alone, and context features."""
    # One call on all the words is much faster than a call for each.
    lines = "".join(f"{word}\n" for word in tokens.words)
    lower_words = lines.lower().split("\n")[:-1]
    shapes = lines.translate(_SHAPES).split("\n")[:-1]
    unnumbered = _NUMBER.sub("0", lines.lower()).split("\n")[:-1]
    collapsed = {shape: _REPEATS.sub(r"\1", shape) for shape in set(shapes)}

    exact, lower = StringBatch(tokens.words), StringBatch(lower_words)
    word = lower.hash_strings()
    lemma = StringBatch(
        [word.removesuffix("s") if len(word) > 3 else word for word in unnumbered]
    ).hash_strings()
    stem = StringBatch(list(map(get_stem, lower_words))).hash_strings()
    shape = StringBatch(shapes).hash_prefixes(8)
    brief_shape = StringBatch([collapsed[shape] for shape in shapes]).hash_strings()
    name_level, stem_level = dictionary.get_levels("name", word), dictionary.get_levels("stem", stem)

    window_features = [
        hash_conjunction("lemma", lemma),
        hash_conjunction("shape", shape),
        hash_conjunction("outline", brief_shape),
        hash_conjunction("suffix 2", lower.hash_suffixes(2)),
        hash_conjunction("suffix 3", lower.hash_suffixes(3)),
        hash_conjunction("prefix 4", lower.hash_prefixes(4)),
        hash_conjunction("known name", name_level, brief_shape),
        hash_conjunction("known stem", stem_level, brief_shape),
        hash_conjunction(
            "known word", dictionary.get_levels("word", word), dictionary.get_levels("last", word)
        ),
    ]
    token_features = [
        hash_conjunction("word", exact.hash_strings()),
        hash_conjunction("lower case", word),
        hash_conjunction("stem", stem),
        hash_conjunction("known shape", name_level, stem_level > 0, shape),
        hash_conjunction("length", np.minimum(exact.lengths, 12), brief_shape),
    ]
    padded = StringBatch([f" {word} " for word in tokens.words])

    word_indices = tokens.word_indices
    context = _TokenContext(
        tokens, lemma[word_indices], brief_shape[word_indices], dictionary.encode_matches(tokens, lower)
    )
    is_conjunction = np.fromiter(map(_CONJUNCTIONS.__contains__, lower_words), bool, len(lower_words))
    sparse = context.hash_abbreviations(lower.hash_suffixes(3)[word_indices]) + context.hash_coordinations(
        is_conjunction[word_indices], lower.hash_prefixes(2)[word_indices]
    )
    return [
        _build_block(window_features, [], word_indices),
        _build_block(token_features, [padded.hash_ngrams(size) for size in (2, 3, 4)], word_indices),
        _build_block(context.hash_neighbours(), sparse, np.arange(len(tokens))),
    ]


class _TokenContext(NamedTuple):
    """Features that combine a token with others. The arrays have a value for each token."""

    tokens: Tokens
    lemma: np.ndarray
    brief_shape: np.ndarray
    match: np.ndarray

    def hash_neighbours(self) -> list[np.ndarray]:
        tokens, lemma, brief_shape, match = self
        shift = tokens.shift_values
        space_before = (tokens.starts > shift(tokens.ends, -1, -1)).astype(np.uint8)
        spaces = space_before + 2 * shift(space_before, 1, 1)
        lemma_before, lemma_after = shift(lemma, -1), shift(lemma, 1)
        brief_shape_before, brief_shape_after = shift(brief_shape, -1), shift(brief_shape, 1)
        return [
            hash_conjunction("match outline", match, brief_shape),
            hash_conjunction("match lemma", match, lemma),
            hash_conjunction("matches", shift(match, -1), match, shift(match, 1)),
            hash_conjunction("spaces outline", spaces, brief_shape),
            hash_conjunction("spaces lemma", spaces, lemma),
            hash_conjunction("outlines", brief_shape_before, brief_shape, brief_shape_after, spaces),
            hash_conjunction("lemmas -2 -1", shift(lemma, -2), lemma_before),
            hash_conjunction("lemmas -1 0", lemma_before, lemma),
            hash_conjunction("lemmas 0 1", lemma, lemma_after),
            hash_conjunction("lemmas 1 2", lemma_after, shift(lemma, 2)),
            hash_conjunction("lemmas -1 1", lemma_before, lemma_after),
            hash_conjunction("lemma -1 outline", lemma_before, brief_shape),
            hash_conjunction("lemma 1 outline", lemma_after, brief_shape),
            hash_conjunction("outline -1 lemma", brief_shape_before, lemma),
            hash_conjunction("outline 1 lemma", brief_shape_after, lemma),
        ]

    def hash_abbreviations(self, suffix: np.ndarray) -> list[SparseFeatures]:
        """Give a short form features of its long form's last word, and the reverse, so that their labels agree."""
        tokens, lemma, brief_shape, match = self
        long_forms, short_forms = find_abbreviations(tokens)
        long, long_indices = _expand_spans(long_forms)
        short, short_indices = _expand_spans(short_forms)
        long_ends = _flag_span_ends(long, long_forms[long_indices])
        short_ends = _flag_span_ends(short, short_forms[short_indices])
        heads, short_starts = long_forms[:, 1] - 1, short_forms[long_indices, 0]
        return [
            (hash_conjunction("long, own head", long_ends, lemma[heads[long_indices]]), long),
            (hash_conjunction("long, short match", long_ends, match[short_starts] > 0), long),
            (hash_conjunction("long, short outline", long_ends, brief_shape[short_starts]), long),
            (hash_conjunction("long, short lemma", lemma[short_starts]), long),
            (hash_conjunction("short, head match", short_ends, match[heads[short_indices]]), short),
            (hash_conjunction("short, head lemma", lemma[heads[short_indices]]), short),
            (hash_conjunction("short, head suffix", suffix[heads[short_indices]]), short),
        ]

    def hash_coordinations(self, is_conjunction: np.ndarray, prefix: np.ndarray) -> list[SparseFeatures]:
        """Give each of two coordinated names features of the other."""
        tokens, lemma, brief_shape, match = self
        conjunctions = np.flatnonzero(is_conjunction)
        conjunctions = conjunctions[
            ~np.isin(conjunctions, tokens.bounds) & ~np.isin(conjunctions + 1, tokens.bounds)
        ]
        left, right, conjunction = conjunctions - 1, conjunctions + 1, lemma[conjunctions]
        has_same_prefix = prefix[left] == prefix[right]
        features = [(hash_conjunction("conjunction", conjunction, match[left], match[right]), conjunctions)]
        for side, member, partner in (("left", left, right), ("right", right, left)):
            context = conjunction, brief_shape[member]
            features += [
                (hash_conjunction(f"{side} partner", *context, brief_shape[partner], match[partner]), member),
                (hash_conjunction(f"{side} alike", *context, has_same_prefix), member),
            ]
        return features
