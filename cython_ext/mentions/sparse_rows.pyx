"""Sparse row sums, for the forward and backward pass of a linear model. An index of -1 is skipped."""

from libc.math cimport sqrtf
from libc.stdint cimport int32_t

include "prefetch.pxi"


def add_rows(
    float[:, ::1] target,
    const int32_t[::1] target_rows,
    const float[:, ::1] source,
    const int32_t[::1] source_rows,
):
    """For every i, target[target_rows[i]] += source[source_rows[i]]."""
    cdef Py_ssize_t i, column, width = target.shape[1]
    cdef float *total
    cdef const float *term
    with nogil:
        for i in range(target_rows.shape[0]):
            if i + PREFETCH_DISTANCE < source_rows.shape[0] and source_rows[i + PREFETCH_DISTANCE] >= 0:
                term = &source[source_rows[i + PREFETCH_DISTANCE], 0]
                prefetch(term)
                prefetch(term + width - 1)
            if target_rows[i] >= 0 and source_rows[i] >= 0:
                total, term = &target[target_rows[i], 0], &source[source_rows[i], 0]
                for column in range(width):
                    total[column] += term[column]


def apply_adagrad(
    float[:, ::1] weights,
    float[::1] squares,
    const int32_t[::1] target_rows,
    const float[:, ::1] gradient,
    const int32_t[::1] source_rows,
    float learning_rate,
):
    """For every i, apply row-wise AdaGrad to weights[target_rows[i]] with gradient[source_rows[i]]."""
    cdef Py_ssize_t i, column, width = weights.shape[1]
    cdef float step, square
    cdef float *row
    cdef const float *row_gradient
    with nogil:
        for i in range(target_rows.shape[0]):
            if target_rows[i] >= 0:
                row, row_gradient = &weights[target_rows[i], 0], &gradient[source_rows[i], 0]
                square = 0
                for column in range(width):
                    square += row_gradient[column] * row_gradient[column]
                squares[target_rows[i]] += square
                step = learning_rate / sqrtf(squares[target_rows[i]])
                for column in range(width):
                    row[column] -= step * row_gradient[column]
