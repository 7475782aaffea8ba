"""Feature hashing, which avoids building any feature as a string."""

import zlib
from collections.abc import Iterable, Sequence

import numpy as np

from genecrf.kernels.text_hashing import compute_keys, hash_ranges

_MULTIPLIER = np.uint64(0xD6E8FEB86659FD93)


class StringBatch:
    """Strings whose substrings are hashed in bulk."""

    def __init__(self, strings: Sequence[str]) -> None:
        self.text = "".join(strings)
        self.lengths = np.fromiter(map(len, strings), np.int64, len(strings))
        self.ends = np.cumsum(self.lengths)
        self.starts = self.ends - self.lengths

    def hash_strings(self) -> np.ndarray:
        return hash_ranges(self.text, self.starts, self.ends)

    def hash_prefixes(self, size: int) -> np.ndarray:
        return hash_ranges(self.text, self.starts, np.minimum(self.starts + size, self.ends))

    def hash_suffixes(self, size: int) -> np.ndarray:
        return hash_ranges(self.text, np.maximum(self.ends - size, self.starts), self.ends)

    def hash_ngrams(self, size: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the hash of every n-gram, and the index of its string."""
        unit_indices = np.repeat(np.arange(len(self.ends), dtype=np.int32), self.lengths)
        starts = np.flatnonzero(np.arange(size, len(unit_indices) + size) <= self.ends[unit_indices])
        return hash_ranges(self.text, starts, starts + size), unit_indices[starts]


def hash_conjunction(name: str, *parts: np.ndarray) -> np.ndarray:
    """Hash the conjunction `name` of `parts`, which are arrays of hashes or small integers."""
    hashes = np.full(len(parts[0]), zlib.crc32(name.encode()), np.uint64)
    for part in parts:
        hashes *= _MULTIPLIER
        hashes += part.astype(np.uint64, copy=False)
    return hashes


def select_distinct_keys(hashes: Iterable[np.ndarray], min_count: int = 1) -> np.ndarray:
    """Return the distinct keys of `hashes` that occur at least `min_count` times."""
    keys, counts = np.unique(np.concatenate([compute_keys(array) for array in hashes]), return_counts=True)
    return keys[counts >= min_count]
