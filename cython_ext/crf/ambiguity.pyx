"""Replaces IUPAC ambiguity codes and short runs of N by the alleles that keep a gene intact."""

from libc.stdint cimport uint8_t

from constants cimport *

cdef enum:
    C = 1  # occurs in no stop codon
    ANY_BASE = 15


cdef struct Tables:
    const uint8_t* signals
    const float* motif_odds  # motif × column × base
    Py_ssize_t motif_count, motif_width


cdef inline int get_base(const uint8_t* codes, Py_ssize_t width, Py_ssize_t i) noexcept nogil:
    return codes[i] & BASE_BITS if 0 <= i < width else UNKNOWN_BASE


cdef int find_stop_frames(const uint8_t* codes, Py_ssize_t width, Py_ssize_t index,
                          const Tables* tables) noexcept nogil:
    """Return one bit for each of the three triplets that covers `index` and is a stop codon."""
    cdef int k, triplet, frames = 0
    for k in range(3):
        triplet = 25 * get_base(codes, width, index - k) + 5 * get_base(codes, width, index - k + 1)
        if tables.signals[triplet + get_base(codes, width, index - k + 2)] & IS_STOP:
            frames |= 1 << k
    return frames


cdef float sum_motif_odds(const uint8_t* codes, Py_ssize_t width, Py_ssize_t index,
                          const Tables* tables) noexcept nogil:
    """Return the summed odds of every motif at every offset that covers `index`."""
    cdef Py_ssize_t motif, start, column, base
    cdef float odds, total = 0
    for motif in range(tables.motif_count):
        for start in range(index - tables.motif_width + 1, index + 1):
            odds = 1
            for column in range(tables.motif_width - 1, -1, -1):  # the required bases are near the end
                base = get_base(codes, width, start + column)
                odds *= tables.motif_odds[5 * (motif * tables.motif_width + column) + base]
                if odds == 0:
                    break
            total += odds
    return total


cdef int resolve_base(uint8_t* codes, Py_ssize_t width, Py_ssize_t index, const Tables* tables) noexcept nogil:
    """Set codes[index] to the best allele that makes no avoidable stop codon. Return the best allele of all."""
    cdef int base, alleles = codes[index] >> ALLELE_SHIFT, mask_bit = codes[index] & MASKED
    cdef int certain_stops = 7, site_base = -1, content_base = -1
    cdef int stops[4]
    cdef float odds[4]
    for base in range(4):
        if alleles >> base & 1:
            codes[index] = base
            stops[base] = find_stop_frames(codes, width, index, tables)
            odds[base] = sum_motif_odds(codes, width, index, tables)
            certain_stops &= stops[base]
            if site_base < 0 or odds[base] > odds[site_base]:
                site_base = base
    for base in range(4):
        if alleles >> base & 1 and stops[base] == certain_stops:
            if content_base < 0 or odds[base] > odds[content_base]:
                content_base = base
    if content_base < 0:  # each allele makes a stop codon, in different frames
        content_base = site_base if certain_stops else C
    codes[index] = content_base | mask_bit
    return site_base


def resolve_ambiguity(allele_codes, const uint8_t[::1] signals, const float[:, :, ::1] motif_odds):
    result = allele_codes.copy(), allele_codes & BASE_BITS
    cdef uint8_t[:, ::1] codes = result[0], site_bases = result[1]
    cdef Tables tables = Tables(&signals[0], &motif_odds[0, 0, 0], motif_odds.shape[0], motif_odds.shape[1])
    cdef Py_ssize_t row, start, end, index, width = codes.shape[1]
    with nogil:
        for row in range(codes.shape[0]):
            start = 0
            while start < width:
                end = start + 1
                if codes[row, start] >> ALLELE_SHIFT:
                    if codes[row, start] >> ALLELE_SHIFT == ANY_BASE:
                        while end < width and codes[row, end] >> ALLELE_SHIFT == ANY_BASE:
                            end += 1
                    for index in range(start, end):
                        if end - start >= MIN_GAP_LENGTH:
                            codes[row, index] = UNKNOWN_BASE
                        else:
                            site_bases[row, index] = resolve_base(&codes[row, 0], width, index, &tables)
                start = end
    return result
