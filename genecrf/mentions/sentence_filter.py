"""The paper's filter: two character 6-gram language models predict whether a sentence has any mention."""

from collections.abc import Sequence

import numpy as np

from genecrf.kernels.text_hashing import KeyTable, hash_ranges
from genecrf.mentions.hashing import StringBatch, hash_conjunction, select_distinct_keys
from genecrf.mentions.tokens import transliterate

ORDER = 6
_ALPHABET_SIZE = 256
# Summed over characters, the odds are overconfident: a threshold of 0 lowers F1 by one point.
MIN_LOG_ODDS = -20


class _Characters:
    """Sentences as one string, with a newline before and after each."""

    def __init__(self, sentences: Sequence[str]) -> None:
        self.strings = StringBatch(
            [f"\n{' '.join(transliterate(sentence).split())}\n" for sentence in sentences]
        )
        self.sentence_indices = np.repeat(np.arange(len(sentences)), self.strings.lengths)
        self.ends = np.arange(1, len(self.sentence_indices) + 1)
        self.prefix_lengths = self.ends - self.strings.starts[self.sentence_indices]

    def hash_ngrams(self, size: int) -> np.ndarray:
        """Hash the n-gram that ends at each character."""
        starts = self.ends - np.minimum(size, self.prefix_lengths)
        return hash_conjunction(f"{size}-gram", hash_ranges(self.strings.text, starts, self.ends))


class SentenceFilter:
    """Witten-Bell models of sentences without and with mentions."""

    def __init__(self, keys: np.ndarray, counts: np.ndarray, prior: float) -> None:
        self.table = KeyTable(keys)
        # By class: each n-gram's occurrences, followers and distinct followers, then 0 for an unknown one.
        self.counts = counts
        self.prior = prior

    @classmethod
    def train(cls, sentences: Sequence[str], has_mention: Sequence[bool]) -> SentenceFilter:
        characters = _Characters(sentences)
        hashes = [characters.hash_ngrams(size) for size in range(ORDER + 1)]
        table = KeyTable(select_distinct_keys(hashes))
        rows = [table.find(array) for array in hashes]
        size = len(table.keys) + 1
        counts = np.zeros((2, 3, size), np.float32)
        for class_index, (occurrences, followers, distinct) in enumerate(counts):
            positions = np.flatnonzero(
                (np.array(has_mention)[characters.sentence_indices] == class_index)
                & (characters.prefix_lengths > 1)
            )
            for order in range(1, ORDER + 1):
                ngrams, contexts = rows[order][positions], rows[order - 1][positions - 1]
                occurrences += np.bincount(ngrams, minlength=size)
                followers += np.bincount(contexts, minlength=size)
                context_rows = np.full(size, -1)
                context_rows[ngrams] = contexts
                distinct += np.bincount(context_rows[context_rows >= 0], minlength=size)
        with_mentions = sum(has_mention)
        return cls(
            table.keys, counts, float(np.log((with_mentions + 1) / (len(sentences) - with_mentions + 1)))
        )

    def compute_log_odds(self, sentences: Sequence[str]) -> np.ndarray:
        """Return the log odds that each sentence has a mention."""
        characters = _Characters(sentences)
        probabilities = np.full((2, len(characters.ends)), 1 / _ALPHABET_SIZE, np.float32)
        previous_rows = self.table.find(characters.hash_ngrams(0))
        for order in range(1, ORDER + 1):
            ngrams, contexts = self.table.find(characters.hash_ngrams(order)), np.roll(previous_rows, 1)
            for probability, (occurrences, followers, distinct) in zip(
                probabilities, self.counts, strict=True
            ):
                escape = ORDER * np.maximum(distinct[contexts], 1)
                probability[:] = (occurrences[ngrams] + escape * probability) / (followers[contexts] + escape)
            previous_rows = ngrams
        ratios = np.log(probabilities[1] / probabilities[0]) * (characters.prefix_lengths > 1)
        return self.prior + np.bincount(characters.sentence_indices, ratios, len(sentences))
