"""A linear-chain CRF over many sentences at once.

`scores` has a row for each token and a column for each state, and `bounds` splits the rows into sentences.
`transitions` has one more state, the last, for the sentence boundary; -inf forbids a transition.
"""

import numpy as np

from libc.math cimport INFINITY, exp, expf, log
from libc.stdint cimport int8_t, int32_t, int64_t

cdef enum:
    MAX_STATE_COUNT = 8
    BEGIN = 1
    INSIDE = 2


cdef class Lattice:
    """The forward and backward sums of every sentence, scaled so that forward · backward is a probability."""

    cdef readonly double log_z
    cdef const int64_t[::1] bounds
    cdef double[:, ::1] transition_factors, emission_factors, forward, backward
    cdef Py_ssize_t state_count

    def __init__(self, const float[:, ::1] scores, transitions, const int64_t[::1] bounds):
        cdef Py_ssize_t sentence
        self.state_count, self.bounds = scores.shape[1], bounds
        if self.state_count > MAX_STATE_COUNT:
            raise ValueError(f"scores has {self.state_count} states; the maximum is 8")
        self.transition_factors = np.exp(transitions, dtype=np.float64)
        self.emission_factors, self.forward, self.backward = np.empty((3, scores.shape[0], self.state_count))
        with nogil:
            for sentence in range(bounds.shape[0] - 1):
                if bounds[sentence] < bounds[sentence + 1]:
                    self.run_forward_backward(scores, bounds[sentence], bounds[sentence + 1])

    cdef void run_forward_backward(self, const float[:, ::1] scores, Py_ssize_t first, Py_ssize_t end) noexcept nogil:
        cdef double[:, ::1] transition_factors = self.transition_factors, emission_factors = self.emission_factors, forward = self.forward, backward = self.backward
        cdef Py_ssize_t t, a, b, boundary = self.state_count
        cdef double total, incoming
        cdef float max_score
        for t in range(first, end):
            max_score, total = scores[t, 0], 0
            for b in range(boundary):
                max_score = max(max_score, scores[t, b])
            for b in range(boundary):
                incoming = transition_factors[boundary, b] if t == first else 0
                if t > first:
                    for a in range(boundary):
                        incoming += forward[t - 1, a] * transition_factors[a, b]
                # The lower bound keeps a valid path above zero when the best state is unreachable.
                emission_factors[t, b] = expf(max(scores[t, b] - max_score, -80))
                forward[t, b] = incoming * emission_factors[t, b]
                total += forward[t, b]
            self.log_z += max_score + log(total)
            total = 1 / total
            for b in range(boundary):
                forward[t, b] *= total
                emission_factors[t, b] *= total
        total = 0
        for a in range(boundary):
            total += forward[end - 1, a] * transition_factors[a, boundary]
        self.log_z += log(total)
        for a in range(boundary):
            backward[end - 1, a] = transition_factors[a, boundary] / total
        for t in range(end - 1, first, -1):
            for a in range(boundary):
                total = 0
                for b in range(boundary):
                    total += transition_factors[a, b] * emission_factors[t, b] * backward[t, b]
                backward[t - 1, a] = total

    def compute_marginals(self):
        """Return the probability of each state at each token, and the expected count of each transition."""
        cdef Py_ssize_t sentence, t, a, b, boundary = self.state_count
        cdef float[:, ::1] states = np.empty((self.emission_factors.shape[0], boundary), np.float32)
        cdef double[:, ::1] counts = np.zeros((boundary + 1, boundary + 1))
        cdef double suffix_sum
        with nogil:
            for sentence in range(self.bounds.shape[0] - 1):
                for t in range(self.bounds[sentence], self.bounds[sentence + 1]):
                    for b in range(boundary):
                        states[t, b] = self.forward[t, b] * self.backward[t, b]
                        if t + 1 == self.bounds[sentence + 1]:
                            counts[b, boundary] += states[t, b]
                        if t == self.bounds[sentence]:
                            counts[boundary, b] += states[t, b]
                            continue
                        suffix_sum = self.emission_factors[t, b] * self.backward[t, b]
                        for a in range(boundary):
                            counts[a, b] += self.forward[t - 1, a] * self.transition_factors[a, b] * suffix_sum
        return np.asarray(states), np.asarray(counts)

    def list_spans(self, const int8_t[::1] labels, double min_probability):
        """List (first token, end token, probability) for each mention whose probability is over `min_probability`.

        `labels` gives each state's label: outside a mention (0), beginning (1) or inside (2).
        """
        cdef Py_ssize_t sentence, first, t, end, a, b, boundary = self.state_count
        cdef double[MAX_STATE_COUNT] current, following
        cdef double prefix_posterior, continuation_posterior
        spans = []
        for sentence in range(self.bounds.shape[0] - 1):
            end = self.bounds[sentence + 1]
            for first in range(self.bounds[sentence], end):
                t, prefix_posterior = first + 1, 0
                for b in range(boundary):
                    current[b] = self.forward[first, b] if labels[b] == BEGIN else 0
                    prefix_posterior += current[b] * self.backward[first, b]
                while prefix_posterior > min_probability:
                    continuation_posterior = 0
                    for b in range(boundary):
                        following[b] = 0
                        if t < end and labels[b] == INSIDE:
                            for a in range(boundary):
                                following[b] += current[a] * self.transition_factors[a, b] * self.emission_factors[t, b]
                            continuation_posterior += following[b] * self.backward[t, b]
                    if prefix_posterior - continuation_posterior > min_probability:
                        spans.append((first, t, min(prefix_posterior - continuation_posterior, 1)))
                    current, prefix_posterior, t = following, continuation_posterior, t + 1
        return spans


def find_best_states(const float[:, ::1] scores, const double[:, ::1] transitions, const int64_t[::1] bounds):
    """Return the state of each token on its sentence's best path."""
    cdef Py_ssize_t sentence, t, a, b, first, end, boundary = scores.shape[1]
    cdef double[:, ::1] best = np.empty((scores.shape[0], boundary))
    cdef int8_t[::1] path = np.empty(scores.shape[0], np.int8)
    cdef double max_score
    with nogil:
        for sentence in range(bounds.shape[0] - 1):
            first, end = bounds[sentence], bounds[sentence + 1]
            for t in range(first, end):
                for b in range(boundary):
                    max_score = transitions[boundary, b] if t == first else -INFINITY
                    if t > first:
                        for a in range(boundary):
                            max_score = max(max_score, best[t - 1, a] + transitions[a, b])
                    best[t, b] = max_score + scores[t, b]
            b = boundary
            for t in range(end - 1, first - 1, -1):
                path[t] = 0
                for a in range(boundary):
                    if best[t, a] + transitions[a, b] > best[t, path[t]] + transitions[path[t], b]:
                        path[t] = a
                b = path[t]
    return np.asarray(path)
