"""Evidence as features of one window. Each function adds scores, or with `is_backward` sums their gradient."""

import numpy as np

cimport cython
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memset

from constants cimport *

cdef enum:
    CLASSES = 16  # of protein hit; 0 is none
    TIERS = 4  # of identity, where alignments begin or end; 0 is none
    TERMINAL = 4  # added to a tier where an alignment reaches that end of its protein
    NEAR = 8  # codons between a site and an alignment's end
    # The features of a site type: a hit's class at the site and at three depths, and the nearest ends.
    AT_SITE = 0
    JUST_OUTSIDE = AT_SITE + 2 * CLASSES
    FAR_OUTSIDE = JUST_OUTSIDE + CLASSES
    INSIDE = FAR_OUTSIDE + CLASSES
    NEAREST_END = INSIDE + 2 * CLASSES
    NEAREST_TERMINUS = NEAREST_END + TIERS * (2 * NEAR + 1)
    SITE_FEATURES = NEAREST_TERMINUS + TIERS * (2 * NEAR + 1)
    CODONS = 4 * SITE_FEATURES
    PAD = 40

HIT_FEATURES = CODONS + 64 * CLASSES
HIT_SITE_FEATURES = CODONS
HIT_MARGIN = PAD


def apply_run_features(float[:, ::1] columns, const int64_t[:] starts, const int64_t[:] ends, const int64_t[:] frames,
         double[:, ::1] values, bint is_backward):
    cdef Py_ssize_t r, i, k, column, position
    with nogil:
        for r in range(starts.shape[0]):
            for i in range(max(starts[r], 0), min(ends[r], columns.shape[0])):
                position = (i + 3 - frames[r]) % 3
                for k in range(3):
                    column = position + k if position + k < 3 else position + k - 3
                    if is_backward:
                        values[r, k] += columns[i, column]
                    else:
                        columns[i, column] += <float> values[r, k]
                for k in range(3, COLUMNS):
                    if is_backward:
                        values[r, k] += columns[i, k]
                    else:
                        columns[i, k] += <float> values[r, k]


@cython.final
cdef class _HitFeatures:
    cdef float[:, ::1] columns
    cdef double[::1] weights
    cdef bint is_backward
    cdef uint8_t[:, ::1] classes  # by frame
    cdef uint8_t[:, ::1] points  # where alignments end, and where they begin

    cdef inline void apply_feature(self, Py_ssize_t i, int column, int feature) noexcept nogil:
        if self.is_backward:
            self.weights[feature] += self.columns[i, column]
        else:
            self.columns[i, column] += <float> self.weights[feature]

    cdef inline void apply_site_features(self, int site_type, Py_ssize_t i, int column, Py_ssize_t boundary, int phase) noexcept nogil:
        """`boundary` is where the coding bases, less a stop codon, begin or end."""
        cdef int is_exon_start = site_type == START or site_type == ACCEPTOR, inward = 1 if is_exon_start else -1, first = site_type * SITE_FEATURES
        cdef const uint8_t* inner = &self.classes[(boundary + 3 - phase) % 3, PAD + boundary - (not is_exon_start)]
        cdef int site_class = inner[0], near = inner[-12 * inward], far = inner[-36 * inward], deep = inner[18 * inward]
        cdef const uint8_t* points = &self.points[is_exon_start, PAD + boundary - phase + 3 * (phase == 2)]
        cdef int step, offset, point
        cdef bint has_end = False
        if not (site_class or near or deep):
            return
        self.apply_feature(i, column, first + AT_SITE + 2 * site_class + (inner[-inward] != 0))
        self.apply_feature(i, column, first + JUST_OUTSIDE + near)
        self.apply_feature(i, column, first + FAR_OUTSIDE + far)
        self.apply_feature(i, column, first + INSIDE + 2 * deep + (site_class != 0))
        for step in range(2 * NEAR + 1):
            offset = (step + 1) // 2 * (1 if step % 2 else -1)
            point = points[3 * offset]
            if point and not has_end:
                has_end = True
                self.apply_feature(i, column, first + NEAREST_END + TIERS * step + point % TERMINAL)
            if point >= TERMINAL:
                self.apply_feature(i, column, first + NEAREST_TERMINUS + TIERS * step + point % TERMINAL)
                return


def apply_hit_features(float[:, ::1] columns, const uint8_t[::1] bases, candidates, const int64_t[:, ::1] segments, points,
         double[::1] weights, bint is_backward):
    cdef _HitFeatures window = _HitFeatures()
    cdef Py_ssize_t s, i, width = bases.shape[0]
    cdef int phase, frame
    cdef const int64_t[::1] starts = candidates[0], stops = candidates[1], donors = candidates[2], acceptors = candidates[3]
    padded = np.zeros((2, width + 2 * PAD + 1), np.uint8)
    for row, (positions, tiers) in zip(padded, points):
        row[PAD + positions] = tiers
    window.columns, window.weights, window.is_backward, window.points = columns, weights, is_backward, padded
    window.classes = np.zeros((3, width + 2 * PAD + 1), np.uint8)
    with nogil:
        for s in range(segments.shape[1]):
            frame = segments[2, s]
            memset(&window.classes[frame, PAD + segments[0, s]], segments[3, s], segments[1, s] - segments[0, s])
            for i in range(segments[0, s] + (frame + 3 - segments[0, s] % 3) % 3, min(segments[1, s], width - 2), 3):
                window.apply_feature(i, 0, CODONS + 64 * segments[3, s] + 16 * (bases[i] & 3) + 4 * (bases[i + 1] & 3) + (bases[i + 2] & 3))
        for s in range(starts.shape[0]):
            window.apply_site_features(START, starts[s], START_COLUMN, starts[s], 0)
        for s in range(stops.shape[0]):
            window.apply_site_features(STOP, stops[s], STOP_COLUMN, stops[s] - 2, 0)
        for phase in range(3):
            for s in range(donors.shape[0]):
                window.apply_site_features(DONOR, donors[s], DONOR_COLUMN + phase, donors[s], phase)
            for s in range(acceptors.shape[0]):
                window.apply_site_features(ACCEPTOR, acceptors[s], ACCEPTOR_COLUMN + phase, acceptors[s] + 1, phase)
