"""Token positions, substring hashes, and a hash table from keys to rows."""

import numpy as np

from cpython.unicode cimport Py_UNICODE_ISSPACE
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

include "prefetch.pxi"

# Model files contain hashes, so neither constant can ever change.
BASE = 0x2545F4914F6CDD1D
cdef uint64_t MIX_MULTIPLIER = 0x9E3779B97F4A7C15


def locate_tokens(str text, list tokens):
    """Return the distinct tokens, and each token's index among them, start and end.

    The tokens must concatenate to `text` without its whitespace.
    """
    cdef int64_t[:, ::1] columns = np.empty((3, len(tokens)), np.int64)
    cdef Py_ssize_t i, position = 0, size = len(text)
    cdef dict words = {}
    for i, token in enumerate(tokens):
        while position < size and Py_UNICODE_ISSPACE(text[position]):
            position += 1
        word = words.get(token)
        if word is None:
            word = words[token] = len(words)
        columns[0, i] = word
        columns[1, i] = position
        position += len(<str>token)
        columns[2, i] = position
    return list(words), *np.asarray(columns)


def hash_ranges(str text, const int64_t[::1] starts, const int64_t[::1] ends):
    """Hash each text[start:end] as a polynomial in BASE: hash(a + b) = hash(a) · BASE^len(b) + hash(b)."""
    cdef uint64_t[::1] hashes = np.empty(len(starts), np.uint64)
    cdef uint64_t value, base = BASE
    cdef Py_ssize_t i, position, size = len(text)
    for i in range(starts.shape[0]):
        value = 0
        for position in range(max(starts[i], 0), min(ends[i], size)):
            value = value * base + <uint32_t>text[position]
        hashes[i] = value
    return np.asarray(hashes)


cdef inline uint32_t compute_key(uint64_t value) noexcept nogil:
    return ((value ^ (value >> 29)) * MIX_MULTIPLIER) >> 32


def compute_keys(const uint64_t[::1] hashes):
    """Shorten hashes to the 32-bit keys that a model stores."""
    cdef uint32_t[::1] keys = np.empty(len(hashes), np.uint32)
    cdef Py_ssize_t i
    for i in range(hashes.shape[0]):
        keys[i] = compute_key(hashes[i])
    return np.asarray(keys)


cdef class KeyTable:
    """An open-addressing table that maps a hash to its row in `keys`, which are distinct."""

    cdef readonly object keys
    cdef uint32_t[:, ::1] slots  # key and row + 1, side by side for one cache miss
    cdef uint32_t mask

    def __init__(self, keys):
        cdef const uint32_t[::1] key_view = keys
        cdef Py_ssize_t row
        cdef uint32_t slot
        self.keys = keys
        self.slots = np.zeros((1 << (3 * len(keys)).bit_length(), 2), np.uint32)
        self.mask = self.slots.shape[0] - 1
        for row in range(key_view.shape[0]):
            slot = key_view[row] & self.mask
            while self.slots[slot, 1]:
                slot = (slot + 1) & self.mask
            self.slots[slot, 0] = key_view[row]
            self.slots[slot, 1] = row + 1

    def find(self, const uint64_t[::1] hashes):
        """Return each hash's row, or -1."""
        cdef int32_t[::1] rows = np.empty(len(hashes), np.int32)
        cdef uint32_t[:, ::1] slots = self.slots
        cdef uint32_t key, slot, mask = self.mask
        cdef Py_ssize_t i
        with nogil:
            for i in range(hashes.shape[0]):
                if i + PREFETCH_DISTANCE < hashes.shape[0]:
                    prefetch(&slots[compute_key(hashes[i + PREFETCH_DISTANCE]) & mask, 0])
                key = compute_key(hashes[i])
                slot = key & mask
                while slots[slot, 1] and slots[slot, 0] != key:
                    slot = (slot + 1) & mask
                rows[i] = <int32_t>slots[slot, 1] - 1
        return np.asarray(rows)
