"""Encodes the network's inputs and accumulates its outputs."""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memcpy

from constants cimport ACCEPTOR_COLUMN, COLUMNS, DONOR_COLUMN, START_COLUMN, STOP_COLUMN, UNKNOWN_BASE

cdef enum:
    HEXAMER_COUNT = 4096
    MASKED_BIT = 8
    BINS_PER_BLOCK = 64


def encode_hexamers(const uint8_t[:, ::1] codes):
    result = np.empty((codes.shape[0], codes.shape[1]), np.int32)
    cdef int32_t[:, ::1] indices = result
    cdef Py_ssize_t row, i, width = codes.shape[1]
    cdef unsigned int code, hexamer, unknown_bits
    with nogil:
        for row in range(codes.shape[0]):
            hexamer, unknown_bits = 0, 63
            for i in range(-3, width):
                code = codes[row, i + 3] if i + 3 < width else UNKNOWN_BASE
                hexamer = (hexamer << 2 | code & 3) & (HEXAMER_COUNT - 1)
                unknown_bits = (unknown_bits << 1 | code >> 2 & 1) & 63
                if i >= 0:
                    indices[row, i] = (HEXAMER_COUNT if unknown_bits else hexamer) + (
                        HEXAMER_COUNT + 1 if codes[row, i] & MASKED_BIT else 0
                    )
    return result


def encode_site_flanks(const uint8_t[:, ::1] bases, const int64_t[::1] positions, Py_ssize_t upstream_count,
                       Py_ssize_t size, const uint8_t[:, ::1] one_hot, uint8_t[:, ::1] output):
    cdef Py_ssize_t site, row, first, i, base, width = bases.shape[1]
    with nogil:
        for site in range(positions.shape[0]):
            row, first = positions[site] // width, positions[site] % width - upstream_count
            for i in range(size):
                base = bases[row, first + i] if 0 <= first + i < width else UNKNOWN_BASE
                memcpy(&output[site, 4 * i], &one_hot[base, 0], 4)


def copy_site_contexts(const uint8_t[:, ::1] bins, const uint8_t[:, ::1] base_vectors, const int64_t[::1] indices,
                       uint8_t[:, ::1] output):
    cdef Py_ssize_t site, bin_size = base_vectors.shape[0] // bins.shape[0]
    cdef Py_ssize_t vector_column = output.shape[1] - base_vectors.shape[1], bin_column = vector_column - bins.shape[1]
    with nogil:
        for site in range(indices.shape[0]):
            memcpy(&output[site, bin_column], &bins[indices[site] // bin_size, 0], bins.shape[1])
            memcpy(&output[site, vector_column], &base_vectors[indices[site], 0], base_vectors.shape[1])


def add_columns(float[:, ::1] scores, Py_ssize_t first_column, const float[:, ::1] values,
                const float[::1] scale, const int64_t[::1] positions=None):
    cdef Py_ssize_t index, column, position
    with nogil:
        for index in range(values.shape[0]):
            position = index if positions is None else positions[index]
            for column in range(values.shape[1]):
                scores[position, first_column + column] += values[index, column] * scale[first_column + column]


cdef struct SiteList:
    # Filtered in place: the sites that pass move to the front of `positions`, which ends in a sentinel.
    int64_t* positions
    int64_t* indices
    Py_ssize_t read_count, passed_count
    const uint8_t* passes
    int first_column, end_column


cdef inline void filter_sites(SiteList* sites, int64_t origin, int64_t end, const int64_t* slots, uint32_t bin_size,
                              const float* filtered_scores, float* scores) noexcept nogil:
    """Read `sites` up to the flat position `end`. The first of `slots` is the bin at the flat position `origin`."""
    cdef int64_t position, slot, index
    cdef uint32_t offset
    cdef int k
    while (position := sites.positions[sites.read_count]) < end:
        sites.read_count += 1
        offset = position - origin
        slot = slots[offset // bin_size]
        index = slot * bin_size + offset % bin_size
        if slot >= 0 and sites.passes[index]:
            sites.positions[sites.passed_count], sites.indices[sites.passed_count] = position, index
            sites.passed_count += 1
        else:
            for k in range(sites.first_column, sites.end_column):
                scores[position * COLUMNS + k] += filtered_scores[k]


def add_gated_scores(float[:, :, ::1] scores, Py_ssize_t shift, const float[::1] scale, const int64_t[:, ::1] slots,
                     const float[:, :, ::1] closed_scores, const float[:, :, ::1] open_scores,
                     const int32_t[:, ::1] hexamers, const float[:, ::1] direct_scores, candidates,
                     const uint8_t[:, :, ::1] passes, float filtered_score):
    cdef Py_ssize_t row, coarse_bin, origin, end, i, k, slot, site_type
    cdef Py_ssize_t width = scores.shape[1], bin_size = open_scores.shape[1]
    cdef float[4] factors = [scale[0], scale[1], scale[2], scale[3]], values
    cdef float[COLUMNS] filtered_scores = np.multiply(scale, filtered_score)
    table = np.empty((4, 2, max(map(len, candidates)) + 1), np.int64)
    cdef int64_t[:, :, ::1] rows = table
    cdef SiteList[4] sites
    columns = START_COLUMN, STOP_COLUMN, DONOR_COLUMN, ACCEPTOR_COLUMN, COLUMNS
    for site_type, positions in enumerate(candidates):
        table[site_type, 0, : len(positions)], table[site_type, 0, len(positions)] = positions, scores.size
        sites[site_type] = SiteList(&rows[site_type, 0, 0], &rows[site_type, 1, 0], 0, 0, &passes[site_type, 0, 0],
                                    columns[site_type], columns[site_type + 1])
    with nogil:
        for row in range(scores.shape[0]):
            for coarse_bin in range(slots.shape[1]):
                origin, slot = coarse_bin * bin_size - shift, slots[row, coarse_bin]
                end = min(origin + bin_size, width)
                for k in range(4):
                    values[k] = closed_scores[row, coarse_bin, k] * factors[k]
                for i in range(max(origin, 0), end):
                    if slot >= 0:
                        for k in range(4):
                            values[k] = open_scores[slot, i - origin, k] + direct_scores[hexamers[row, i + shift], k]
                            values[k] *= factors[k]
                    for k in range(4):
                        scores[row, i, k] += values[k]
                # The sites follow block by block, while those rows of `scores` are in the cache.
                if coarse_bin % BINS_PER_BLOCK == 0 or coarse_bin + 1 == slots.shape[1]:
                    for site_type in range(4):
                        filter_sites(&sites[site_type], row * width - shift, row * width + end, &slots[row, 0],
                                     bin_size, filtered_scores, &scores[0, 0, 0])
    return [table[site_type, :, : sites[site_type].passed_count] for site_type in range(4)]
