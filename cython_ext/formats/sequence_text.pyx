"""Byte loops over DNA text."""

from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from libc.stdint cimport uint8_t
from libc.string cimport memchr


cdef inline Py_ssize_t find_newline(const uint8_t* text, Py_ssize_t start, Py_ssize_t size) noexcept nogil:
    cdef const uint8_t* newline = <const uint8_t*>memchr(text + start, ord("\n"), size - start)
    return newline - text if newline else size


def split_fasta(bytes block, bytes table):
    cdef const uint8_t* text = block
    cdef const uint8_t* codes = table
    cdef bytes result = PyBytes_FromStringAndSize(NULL, len(block))
    cdef uint8_t* bases = <uint8_t*>PyBytes_AS_STRING(result)
    cdef Py_ssize_t start = 0, end, i, size = len(block), base_count = 0, line_count = 0
    cdef list headers = [], starts = []
    while start <= size:
        end = find_newline(text, start, size)
        if 0 < start < size and text[start] == ord(">"):
            headers.append(block[start + 1 : end])
            starts.append(base_count)
        else:
            for i in range(start, end):
                bases[base_count] = codes[text[i]]
                base_count += text[i] != ord(" ") and text[i] != ord("\t")
        start, line_count = end + 1, line_count + 1
    return headers, starts, result[:base_count], line_count - 1


def count_cases(bytes bases):
    cdef Py_ssize_t upper_count = 0, lower_count = 0
    cdef uint8_t letter
    for letter in bases:
        upper_count += (letter == ord("A")) | (letter == ord("C")) | (letter == ord("G")) | (letter == ord("T"))
        lower_count += (letter == ord("a")) | (letter == ord("c")) | (letter == ord("g")) | (letter == ord("t"))
    return upper_count, lower_count


cdef void translate_text(const uint8_t* text, Py_ssize_t size, const uint8_t* codes, bint is_reversed,
                         uint8_t* output) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size):
        output[i] = codes[text[size - 1 - i if is_reversed else i]]


def translate_rows(list rows, uint8_t[:, ::1] output):
    cdef Py_ssize_t row, size
    cdef bytes bases, table
    cdef const uint8_t* text
    cdef const uint8_t* codes
    cdef bint is_reversed
    for row in range(min(len(rows), output.shape[0])):
        bases, table, is_reversed = rows[row]
        text, codes, size = bases, table, min(len(bases), output.shape[1])
        if size < 1 << 14:  # releasing the GIL would take longer
            translate_text(text, size, codes, is_reversed, &output[row, 0])
        else:
            with nogil:
                translate_text(text, size, codes, is_reversed, &output[row, 0])


cdef bytes BASE_INDICES = bytes([b"TCAGtcag".index(byte) % 4 if byte in b"TCAGtcag" else 64 for byte in range(256)])


def translate_codons(bytes cds, bytes table, resolve_ambiguous):
    cdef const uint8_t* text = cds
    cdef const uint8_t* residues = table
    cdef const uint8_t* indices = BASE_INDICES
    cdef bytes result = PyBytes_FromStringAndSize(NULL, len(cds) // 3)
    cdef uint8_t* protein = <uint8_t*>PyBytes_AS_STRING(result)
    cdef Py_ssize_t i, index
    for i in range(len(result)):
        index = 16 * indices[text[3 * i]] + 4 * indices[text[3 * i + 1]] + indices[text[3 * i + 2]]
        protein[i] = residues[index] if index < 64 else ord(resolve_ambiguous(table, cds[3 * i : 3 * i + 3]))
    return result.decode()
