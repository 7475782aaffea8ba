"""The steps before and after DIAMOND or BLAST+: selecting ORFs, and chaining hits."""

import numpy as np

from libc.math cimport log2
from libc.stdint cimport int64_t, uint8_t

cdef enum:
    STOP_RESIDUE = 42  # *
    MAX_PREDECESSORS = 50

cdef double BITS_PER_GAP_DOUBLING = 1.5
cdef double SKIPPED_HIT_PENALTY = 0.5  # as a fraction of its score


def scan_orfs(const uint8_t[::1] residues, const float[::1] scores, Py_ssize_t min_length, float min_score):
    result = np.empty((residues.shape[0] // (min_length + 1) + 1, 2), np.int64)
    cdef int64_t[:, ::1] orfs = result
    cdef Py_ssize_t i, start = 0, count = 0
    cdef float running = 0, best = 0
    with nogil:
        for i in range(residues.shape[0] + 1):
            if i == residues.shape[0] or residues[i] == STOP_RESIDUE:
                if i - start >= min_length and best >= min_score:
                    orfs[count, 0], orfs[count, 1] = start, i
                    count += 1
                start, running, best = i + 1, 0, 0
            else:
                running = max(running + scores[i], <float> 0)
                best = max(best, running)
    return result[:count]


def chain_hits(const int64_t[:] groups, const int64_t[:] starts, const int64_t[:] ends,
               const int64_t[:] protein_starts, const int64_t[:] protein_ends, const double[:] scores,
               int64_t max_gap):
    cdef Py_ssize_t count = groups.shape[0], i, j
    cdef double[::1] totals = np.empty(count)
    cdef int64_t[::1] previous = np.full(count, -1)
    cdef int64_t gap, overlap, length, previous_length, excess
    cdef double total, skipped
    with nogil:
        for i in range(count):
            totals[i], skipped, length = scores[i], 0, protein_ends[i] - protein_starts[i]
            for j in range(i - 1, max(i - MAX_PREDECESSORS, 0) - 1, -1):
                gap = starts[i] - ends[j]
                if groups[j] != groups[i] or gap > max_gap:
                    break
                overlap, previous_length = protein_ends[j] - protein_starts[i], protein_ends[j] - protein_starts[j]
                if (
                    0 < length and 3 * overlap < 2 * min(length, previous_length)
                    and -3 * gap < 2 * min(ends[i] - starts[i], ends[j] - starts[j])
                ):
                    excess = gap + 3 * overlap  # bases without a residue: an intron, or if negative a deletion
                    total = totals[j] + scores[i] - SKIPPED_HIT_PENALTY * skipped
                    total -= BITS_PER_GAP_DOUBLING * log2(1 + max(excess, -excess) / 10.0)
                    if overlap > 0:
                        total -= overlap * min(scores[i] / length, scores[j] / previous_length) / 2
                    else:
                        total -= log2(1 - overlap)
                    if total > totals[i]:
                        totals[i], previous[i] = total, j
                # A chain that passes over a hit of its own protein may join two tandem copies.
                if gap >= 0:
                    skipped = max(skipped, scores[j])

    result = np.full(count, -1)
    cdef int64_t[::1] last_hits = result
    cdef const int64_t[::1] order = np.argsort(np.negative(totals), kind="stable")
    for i in range(count):
        j = order[i]
        while j >= 0 and last_hits[j] < 0:
            last_hits[j], j = order[i], previous[j]
    return result
