"""Parses selected columns of a block of table lines, for tables with millions of rows."""

from cpython.conversion cimport PyOS_string_to_double
from libc.math cimport NAN
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memchr, memcmp

import numpy as np

cdef enum:
    NUMBER = 110  # n
    HASHED = 104  # h
    INDEXED = 108  # l


def split_columns(bytes block, bytes column_types, bint is_tab_separated, list name_indices):
    cdef Py_ssize_t max_row_count = _count_max_rows(block), typed_column_count = len(column_types)
    values_array = np.empty((typed_column_count, max_row_count))
    line_indices_array = np.empty(max_row_count, np.int64)
    column_counts_array = np.empty(max_row_count, np.int64)
    cdef double[:, ::1] values = values_array
    cdef int64_t[::1] line_indices = line_indices_array, column_counts = column_counts_array
    cdef const char* column_type = column_types
    cdef const char* cursor = block
    cdef const char* block_end = cursor + len(block)
    cdef const char* line_end
    cdef const char* next_line
    cdef const char* field
    cdef char separator = b"\t" if is_tab_separated else b" "
    cdef Py_ssize_t row = 0, line = 0, column
    cdef list indexes = [_NameIndex(indices) for indices in name_indices]
    while cursor < block_end:
        line_end = <const char*>memchr(cursor, b"\n", block_end - cursor)
        if line_end == NULL:
            line_end = block_end
        next_line = line_end + 1
        while line_end > cursor and <unsigned char>(line_end - 1)[0] <= 32:
            line_end -= 1
        while cursor < line_end and cursor[0] == b" ":
            cursor += 1
        if cursor < line_end and cursor[0] != b"#":
            column = 0
            while cursor < line_end:
                field = cursor
                while cursor < line_end and cursor[0] != b"\t" and cursor[0] != separator:
                    cursor += 1
                if column < typed_column_count:
                    if column_type[column] == NUMBER:
                        values[column, row] = _parse_number(field, cursor)
                    elif column_type[column] == HASHED:
                        values[column, row] = _hash_name(field, cursor)
                    elif column_type[column] == INDEXED:
                        values[column, row] = (<_NameIndex>indexes[column]).get_index(field, cursor)
                column += 1
                cursor += 1
                while cursor < line_end and (cursor[0] == b" " or (not is_tab_separated and cursor[0] == b"\t")):
                    cursor += 1
            line_indices[row], column_counts[row] = line, column
            row += 1
        cursor = next_line
        line += 1
    return values_array[:, :row], line_indices_array[:row], column_counts_array[:row], line


cdef class _NameIndex:
    """Indexes names in order of appearance. Most tables repeat a name for many rows."""

    cdef dict indices
    cdef const char* last
    cdef Py_ssize_t last_size, last_index

    def __init__(self, indices):
        self.indices = indices
        self.last_size = -1

    cdef Py_ssize_t get_index(self, const char* cursor, const char* end) except -1:
        while end > cursor and (end - 1)[0] == b" ":
            end -= 1
        if end - cursor != self.last_size or memcmp(cursor, self.last, end - cursor):
            self.last, self.last_size = cursor, end - cursor
            self.last_index = self.indices.setdefault(cursor[:end - cursor], len(self.indices))
        return self.last_index


cdef inline double _hash_name(const char* cursor, const char* end) noexcept:
    """FNV-1a, truncated to the 53 bits that a double holds."""
    cdef uint64_t state = 14695981039346656037ULL
    while cursor < end:
        state = (state ^ <unsigned char>cursor[0]) * 1099511628211ULL
        cursor += 1
    return (state ^ (state >> 32)) & ((1ULL << 53) - 1)


cdef inline double _parse_number(const char* start, const char* end) noexcept:
    """Return NaN for anything but a number."""
    cdef const char* cursor = start
    cdef char* stop
    cdef uint64_t digits = 0
    cdef double scale = 1, value
    while cursor < end and b"0" <= cursor[0] <= b"9":
        digits = digits * 10 + (cursor[0] - 48)
        cursor += 1
    if start < cursor < end and cursor[0] == b".":
        cursor += 1
        while cursor < end and b"0" <= cursor[0] <= b"9":
            digits = digits * 10 + (cursor[0] - 48)
            scale *= 10
            cursor += 1
    if start < cursor == end and end - start <= 15:
        return digits / scale
    while end > start and (end - 1)[0] == b" ":
        end -= 1
    try:
        value = PyOS_string_to_double(start, &stop, NULL)
    except ValueError:
        return NAN
    return value if stop == end else NAN


cdef Py_ssize_t _count_max_rows(bytes block) noexcept:
    """Count the lines that are not empty, or one more."""
    cdef const char* text = block
    cdef Py_ssize_t index, size = len(block), row_count = 1
    for index in range(1, size):
        row_count += (text[index] == b"\n") & (text[index - 1] != b"\n")
    return row_count
