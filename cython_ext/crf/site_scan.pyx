"""Reduces the per-base score columns to a table of sites, and expands site gradients back to columns."""

import numpy as np

from genecrf.kernels.constants import SITE

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from constants cimport *

cdef enum:
    A, C, G, T

cdef enum:
    BLOCK_SIZE = 256  # bases whose candidate sites are listed at a time
    FIRST_BASE_SIGNALS = IS_START | IS_DONOR
    LAST_BASE_SIGNALS = IS_STOP | IS_ACCEPTOR | IS_GAP_EDGE


cdef struct Row:
    const uint8_t* bases  # for the site motifs
    const uint8_t* codes  # for the reading frames; they differ from `bases` only at ambiguous bases
    const uint8_t* label_mask
    const float* scores
    Py_ssize_t width
    int64_t origin
    int32_t sequence_index


cdef inline int get_base(const Row* row, Py_ssize_t i) noexcept nogil:
    return row.bases[i] if 0 <= i < row.width else UNKNOWN_BASE


cdef inline int get_pair(const Row* row, Py_ssize_t i) noexcept nogil:
    return 5 * get_base(row, i) + get_base(row, i + 1)


cdef inline int get_code_pair(const Row* row, Py_ssize_t i) noexcept nogil:
    cdef int first = row.codes[i] & BASE_BITS if 0 <= i < row.width else UNKNOWN_BASE
    return 5 * first + (row.codes[i + 1] & BASE_BITS if 0 <= i + 1 < row.width else UNKNOWN_BASE)


cdef inline int get_mask(const Row* row, Py_ssize_t i) noexcept nogil:
    return row.label_mask[i] if row.label_mask != NULL and 0 <= i < row.width else 0


include "scanner.pxi"


def scan_sites(const uint8_t[:, ::1] bases, const uint8_t[:, ::1] codes, const Location[::1] locations,
               const float[:, :, ::1] scores, const float[::1] thresholds, const uint8_t[:, ::1] label_mask, *,
               const uint8_t[::1] signals, const uint8_t[:, ::1] completes_stop, bint apply_labels, bint find_gaps,
               double gap_intron_score):
    cdef _Scanner scanner = _Scanner()
    cdef Row row
    cdef Py_ssize_t row_index
    cdef uint8_t[::1] table
    if (scores.shape[0], scores.shape[1], scores.shape[2]) != (bases.shape[0], bases.shape[1], COLUMNS):
        raise ValueError(f"scores has shape {np.shape(scores)}; expected {(*np.shape(bases), COLUMNS)}.")
    scanner.signals, scanner.completes_stop = signals, completes_stop
    scanner.gap_intron_score, scanner.finds_gaps = gap_intron_score, find_gaps
    scanner.thresholds, scanner.applies_labels = thresholds, apply_labels
    with nogil:
        for row_index in range(bases.shape[0]):
            row.bases, row.scores, row.width = &bases[row_index, 0], &scores[row_index, 0, 0], bases.shape[1]
            row.codes = &codes[row_index, 0]
            row.label_mask = NULL
            if label_mask is not None:
                row.label_mask = &label_mask[row_index, 0]
            row.sequence_index, row.origin = locations[row_index].sequence_index, locations[row_index].origin
            scanner.scan_row(&row, locations[row_index])
    sites = np.empty(scanner.count, SITE)
    if scanner.count:
        table = sites.view(np.uint8)
        with nogil:
            memcpy(&table[0], scanner.sites, scanner.count * sizeof(Site))
    return sites


def expand_to_columns(const uint8_t[:, ::1] bases, const Location[::1] locations, sites,
                      const double[:, ::1] occupancy, const double[:, ::1] marginals):
    cdef const uint8_t[::1] table = sites.view(np.uint8)
    cdef const Site* site
    result = np.zeros((bases.shape[0], bases.shape[1], COLUMNS), np.float32)
    cdef float[:, :, ::1] columns = result
    cdef Py_ssize_t site_index, i, index, row_index = 0, run_start = locations[0].start
    cdef int k, frame
    with nogil:
        for site_index in range(occupancy.shape[0]):
            site = <const Site*> &table[0] + site_index
            index = site.position - locations[row_index].origin
            frame = (locations[row_index].origin + run_start) % 3
            for i in range(run_start, index):
                if bases[row_index, i] != UNKNOWN_BASE:
                    for k in range(3):
                        columns[row_index, i, k] = occupancy[site_index, frame - k if frame >= k else frame - k + 3]
                    columns[row_index, i, INTRON] = occupancy[site_index, INTRON]
                frame = frame + 1 if frame < 2 else 0
            run_start = index
            if site.type == START:
                columns[row_index, index, START_COLUMN] = marginals[site_index, 0]
            elif site.type == STOP:
                columns[row_index, index - 1, STOP_COLUMN] = marginals[site_index, 0]
            elif site.type == DONOR or site.type == HINTED_DONOR:
                for k in range(3):
                    columns[row_index, index, DONOR_COLUMN + k] = marginals[site_index, k]
            elif site.type == ACCEPTOR or site.type == HINTED_ACCEPTOR:
                for k in range(3):
                    columns[row_index, index - 1, ACCEPTOR_COLUMN + k] = marginals[site_index, k]
            elif site.type >= SEQUENCE_END and row_index + 1 < bases.shape[0]:
                row_index += 1
                run_start = locations[row_index].start
    return result


def find_candidates(const uint8_t[:, ::1] bases, const uint8_t[::1] signals):
    indices = np.empty((4, bases.shape[0] * bases.shape[1] + 1), np.int64)
    cdef int64_t[:, ::1] rows = indices
    cdef Py_ssize_t row_index, i, flat, start_count = 0, stop_count = 0, donor_count = 0, acceptor_count = 0
    cdef int signal, base, previous_base, pair
    cdef Row row
    with nogil:
        for row_index in range(bases.shape[0]):
            row.bases, row.width = &bases[row_index, 0], bases.shape[1]
            # Each iteration reads the codon that starts at i. It always writes, so that no branch is mispredicted.
            pair, previous_base = get_pair(&row, -1), get_base(&row, 0)
            for i in range(-1, row.width):
                base = row.bases[i + 2] if i + 2 < row.width else UNKNOWN_BASE
                signal, flat = signals[5 * pair + base], row_index * row.width + i
                pair, previous_base = 5 * previous_base + base, base
                rows[0, start_count] = rows[2, donor_count] = flat
                rows[1, stop_count] = rows[3, acceptor_count] = flat + 2
                start_count += (signal & IS_START) != 0
                stop_count += (signal & IS_STOP) != 0
                donor_count += (signal & IS_DONOR) != 0
                acceptor_count += (signal & IS_ACCEPTOR) != 0
    return indices[0, :start_count], indices[1, :stop_count], indices[2, :donor_count], indices[3, :acceptor_count]


def scan_upstream(const uint8_t[:, ::1] bases, const int64_t[::1] indices, const uint8_t[::1] signals, int max_codons):
    result = np.zeros((2, indices.shape[0]), np.int64)
    cdef int64_t[:, ::1] rows = result
    cdef Row row
    cdef Py_ssize_t k, i
    cdef int codon_count, signal
    row.width = bases.shape[1]
    with nogil:
        for k in range(indices.shape[0]):
            row.bases, i = &bases[indices[k] // row.width, 0], indices[k] % row.width
            codon_count = signal = 0
            while codon_count < max_codons and not signal & (IS_START | MAY_BE_STOP):
                codon_count, i = codon_count + 1, i - 3
                signal = signals[5 * get_pair(&row, i) + get_base(&row, i + 2)]
            rows[0, k], rows[1, k] = codon_count, signal & IS_START
    return result
