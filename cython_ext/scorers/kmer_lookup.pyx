"""Scores that are sums of table rows, selected by the k-mers around a base; and their gradients."""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t

from constants cimport COLUMNS


def encode_hexamers(const uint8_t[:, ::1] bases, Py_ssize_t margin):
    cdef Py_ssize_t row_index, i, width = bases.shape[1]
    result = np.zeros((bases.shape[0], width + 2 * margin), np.uint16)
    cdef uint16_t[:, ::1] hexamers = result
    cdef unsigned int hexamer
    with nogil:
        for row_index in range(bases.shape[0]):
            hexamer = 0
            for i in range(width + 5):
                hexamer = (hexamer << 2 | (bases[row_index, i] & 3 if i < width else 0)) & 4095
                hexamers[row_index, margin + i - 5] = hexamer
    return result


cdef inline Py_ssize_t get_table_row(const uint16_t* hexamer, const int32_t* template) noexcept nogil:
    return template[2] + (hexamer[template[0]] >> template[1])


def add_table_rows(const uint16_t[:, ::1] hexamers, const int32_t[:, ::1] templates, const float[:, ::1] table,
             float[:, :, ::1] scores, Py_ssize_t first_column, Py_ssize_t column_count, const int64_t[::1] indices=None):
    cdef Py_ssize_t width = scores.shape[1], margin = (hexamers.shape[1] - width) // 2
    cdef Py_ssize_t k, t, c, index, row_index = 0, size = scores.shape[0] * width if indices is None else indices.shape[0]
    cdef const uint16_t* hexamer
    cdef const float* row
    cdef float total[4]
    with nogil:
        for k in range(size):
            index = k if indices is None else indices[k]
            while index >= (row_index + 1) * width:
                row_index += 1
            hexamer = &hexamers[row_index, margin + index - row_index * width]
            total[:] = [0, 0, 0, 0]
            for t in range(templates.shape[0]):
                row = &table[get_table_row(hexamer, &templates[t, 0]), 0]
                for c in range(4):
                    total[c] += row[c]
            for c in range(column_count):
                (&scores[0, 0, 0])[index * COLUMNS + first_column + c] += total[c]


def accumulate_table_gradient(const uint16_t[:, ::1] hexamers, const int32_t[:, ::1] templates, double[:, ::1] table,
             const float[:, :, ::1] gradient, Py_ssize_t first_column, Py_ssize_t column_count, const int64_t[::1] indices=None):
    cdef Py_ssize_t width = gradient.shape[1], margin = (hexamers.shape[1] - width) // 2
    cdef Py_ssize_t k, t, c, index, row_index = 0, size = gradient.shape[0] * width if indices is None else indices.shape[0]
    cdef const uint16_t* hexamer
    cdef double* row
    cdef double base_gradient[4]
    with nogil:
        for k in range(size):
            index = k if indices is None else indices[k]
            for c in range(4):
                base_gradient[c] = (&gradient[0, 0, 0])[index * COLUMNS + first_column + c] if c < column_count else 0
            if base_gradient[0] * base_gradient[0] + base_gradient[1] * base_gradient[1] + base_gradient[2] * base_gradient[2] + base_gradient[3] * base_gradient[3] < 1e-12:
                continue
            while index >= (row_index + 1) * width:
                row_index += 1
            hexamer = &hexamers[row_index, margin + index - row_index * width]
            for t in range(templates.shape[0]):
                row = &table[get_table_row(hexamer, &templates[t, 0]), 0]
                for c in range(4):
                    row[c] += base_gradient[c]
