"""The tile transforms of Winograd's F(4, 3) convolution, which gives four outputs from six products.

The output transforms include the ReLU that follows the convolution, while the tile is in the cache.
"""

import numpy as np

cdef extern from *:
    ctypedef float* Row "float* __restrict"  # without the qualifier, the loops are not vectorized

cdef enum:
    TILE_SIZE = 6  # input bins, `dilation` apart
    TILE_STRIDE = 4  # output bins: all of a tile's bins but the first and the last

cpdef enum Transform:
    INPUT
    OUTPUT
    OUTPUT_GRADIENT
    INPUT_GRADIENT


cdef inline float rectify(float value) noexcept nogil:
    cdef float zero = 0
    return value if value > zero else zero


cdef void mask_gradient(Py_ssize_t width, Row gradient, Row outputs) noexcept nogil:
    cdef Py_ssize_t i
    cdef float value, zero = 0
    for i in range(width):
        value = gradient[i]
        gradient[i] = value if outputs[i] > zero else zero


cdef void transform_tile(Transform transform, Py_ssize_t width, Row b0, Row b1, Row b2, Row b3, Row b4, Row b5,
                         Row t0, Row t1, Row t2, Row t3, Row t4, Row t5) noexcept nogil:
    """b0 to b5 are the tile's bins, and t0 to t5 are its terms at the points 0, 1, -1, 2, -2 and infinity."""
    cdef Py_ssize_t i
    cdef float a, b, c, d, two = 2, four = 4, five = 5, eight = 8
    if transform == INPUT:
        for i in range(width):
            a, b, c, d = b4[i] - four * b2[i], b3[i] - four * b1[i], b4[i] - b2[i], two * (b3[i] - b1[i])
            t0[i], t5[i] = four * b0[i] - five * b2[i] + b4[i], four * b1[i] - five * b3[i] + b5[i]
            t1[i], t2[i], t3[i], t4[i] = a + b, a - b, c + d, c - d
    elif transform == OUTPUT:
        for i in range(width):
            a, b, c, d = t1[i] + t2[i], t1[i] - t2[i], t3[i] + t4[i], t3[i] - t4[i]
            b1[i], b2[i] = rectify(t0[i] + a + c), rectify(b + two * d)
            b3[i], b4[i] = rectify(a + four * c), rectify(b + eight * d + t5[i])
    elif transform == OUTPUT_GRADIENT:
        for i in range(width):
            a, b, c, d = b1[i] + b3[i], b2[i] + b4[i], b1[i] + four * b3[i], two * b2[i] + eight * b4[i]
            t0[i], t1[i], t2[i], t3[i], t4[i], t5[i] = b1[i], a + b, a - b, c + d, c - d, b4[i]
    else:
        for i in range(width):
            a, b, c, d = t1[i] + t2[i], t1[i] - t2[i], t3[i] + t4[i], two * (t3[i] - t4[i])
            b0[i] += four * t0[i]
            b1[i] += four * (t5[i] - b) - d
            b2[i] -= five * t0[i] + four * a + c
            b3[i] += b + d - five * t5[i]
            b4[i] += t0[i] + a + c
            b5[i] += t5[i]


def count_tiles(Py_ssize_t length, Py_ssize_t dilation):
    return (length + TILE_STRIDE * dilation - 1) // (TILE_STRIDE * dilation) * dilation


def transform_tiles(Transform transform, float[:, :, ::1] bins, float[:, :, ::1] terms, Py_ssize_t dilation,
                    float[:, :, ::1] outputs=None):
    cdef Py_ssize_t length = bins.shape[1], tile_count = terms.shape[1] // bins.shape[0], row, tile, slot, index
    cdef float[:, ::1] padding = np.zeros((TILE_SIZE, bins.shape[2]), np.float32)
    cdef float* b[TILE_SIZE]
    with nogil:
        for row in range(terms.shape[1]):
            tile = row % tile_count
            for slot in range(TILE_SIZE):
                index = (tile // dilation * TILE_STRIDE + slot - 1) * dilation + tile % dilation
                b[slot] = &bins[row // tile_count, index, 0] if 0 <= index < length else &padding[slot, 0]
                if transform == OUTPUT_GRADIENT and 0 < slot <= TILE_STRIDE and index < length:
                    mask_gradient(bins.shape[2], b[slot], &outputs[row // tile_count, index, 0])
            transform_tile(
                transform, bins.shape[2], b[0], b[1], b[2], b[3], b[4], b[5], &terms[0, row, 0], &terms[1, row, 0],
                &terms[2, row, 0], &terms[3, row, 0], &terms[4, row, 0], &terms[5, row, 0],
            )
