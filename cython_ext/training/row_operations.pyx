"""Operations on the short rows of training activations, which NumPy and PyTorch broadcast slowly."""


def add_bias(float[:, ::1] rows, const float[::1] bias, const float[:, ::1] residual=None):
    cdef Py_ssize_t row, i, width = rows.shape[1]
    cdef bint has_residual = residual is not None
    with nogil:
        for row in range(rows.shape[0]):
            if has_residual:
                for i in range(width):
                    rows[row, i] += bias[i] + residual[row, i]
            else:
                for i in range(width):
                    rows[row, i] += bias[i]


def scatter_add_rows(float[:, ::1] table, const Py_ssize_t[::1] indices, const float[:, ::1] rows):
    cdef Py_ssize_t row, i, index
    with nogil:
        for row in range(rows.shape[0]):
            index = indices[row]
            for i in range(rows.shape[1]):
                table[index, i] += rows[row, i]
