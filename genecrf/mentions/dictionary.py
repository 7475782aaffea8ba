"""A list of known gene names, stored as hashes."""

import re
from collections import Counter
from collections.abc import Iterable

import numpy as np

from genecrf.kernels.text_hashing import BASE, KeyTable, compute_keys
from genecrf.mentions.hashing import StringBatch, hash_conjunction
from genecrf.mentions.tokens import TOKEN, Tokens, transliterate

_MAX_NAME_TOKENS = 8  # tokens
_PUNCTUATION = re.compile(r"[\W_]+")


def get_stem(word: str) -> str:
    """Remove the trailing digits of `word`, so that SOCS6 and SOCS12 have the same stem."""
    return word.rstrip("0123456789")


class Dictionary:
    """Names, ignoring case and punctuation, and the frequency of each word and stem among them."""

    def __init__(self, keys: np.ndarray, levels: np.ndarray) -> None:
        self.table = KeyTable(keys)
        self.levels = levels
        self._levels = np.append(levels, np.uint8(0))  # row -1, not found

    @classmethod
    def from_names(cls, names: Iterable[str]) -> Dictionary:
        tokenized_names = [words for name in names if (words := TOKEN.findall(transliterate(name)))]
        counts = {
            "name": Counter(
                {_PUNCTUATION.sub("", "".join(words).lower()) for words in tokenized_names} - {""}
            ),
            "word": Counter(word.lower() for words in tokenized_names if len(words) > 1 for word in words),
            "last": Counter(words[-1].lower() for words in tokenized_names if len(words) > 1),
            "stem": Counter(
                get_stem(words[0].lower()) for words in tokenized_names if words[0][-1].isdigit()
            ),
        }
        hashes = np.concatenate(
            [
                hash_conjunction(category, StringBatch(list(counter)).hash_strings())
                for category, counter in counts.items()
            ]
        )
        levels = [
            min((count.bit_length() + 1) // 2, 5) for counter in counts.values() for count in counter.values()
        ]
        keys, rows = np.unique(compute_keys(hashes), return_index=True)
        return cls(keys, np.array(levels, np.uint8)[rows])

    def get_levels(self, category: str, hashes: np.ndarray) -> np.ndarray:
        """Return the frequency level, 0 to 5, of `hashes` in `category`: name, word, last (word) or stem."""
        return self._levels[self.table.find(hash_conjunction(category, hashes))]

    def encode_matches(self, tokens: Tokens, lower: StringBatch) -> np.ndarray:
        """Encode each token's position in the longest name that covers it, and that name's length. 0 is no match."""
        is_word = np.fromiter(map(str.isalnum, tokens.words), bool, len(tokens.words))
        hashes = (lower.hash_strings() * is_word)[tokens.word_indices]
        shifts = np.power(np.uint64(BASE), (lower.lengths * is_word).astype(np.uint64))[tokens.word_indices]
        is_word = is_word[tokens.word_indices]
        codes = np.zeros(len(tokens), np.uint8)
        firsts = np.flatnonzero(is_word)
        remaining_counts = tokens.bounds[tokens.sentence_indices[firsts] + 1] - firsts
        span_hashes = np.zeros(len(firsts), np.uint64)
        for size in range(1, _MAX_NAME_TOKENS + 1):
            lasts = np.minimum(firsts + size - 1, len(tokens) - 1)
            span_hashes = span_hashes * shifts[lasts] + hashes[lasts]
            match_starts = firsts[
                (self.get_levels("name", span_hashes) > 0) & is_word[lasts] & (remaining_counts >= size)
            ]
            for offset in range(size):
                codes[match_starts + offset] = 4 * min(size, 4) + (offset == 0) + 2 * (offset == size - 1)
        return codes
