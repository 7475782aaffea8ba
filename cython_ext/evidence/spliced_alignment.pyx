"""Banded local alignment of a protein to DNA, with introns and frameshifts.

Cell (i, j) holds the best score of an alignment that ends after i bases and j residues. Scores are in the units of
BLOSUM62. Only that matrix is stored: the traceback finds each step by recomputing its score.
"""

import numpy as np

cimport cython
from libc.math cimport log
from libc.stdint cimport int32_t, int64_t, uint8_t

cpdef enum:
    MATCH, MISMATCH, GAP, DISRUPTION, SPLICE, ORIGIN  # the operations of a path

cpdef enum:
    STOP_RESIDUE = 23  # its index in BLOSUM62

cdef enum:
    A, C, G, T

cdef enum:
    METHIONINE = 12
    GAP_OPEN = 11  # and 1 for each residue
    FRAMESHIFT_COST = 30
    TERMINUS_BONUS = 8  # for a start codon at the first residue, or a stop codon after the last
    MIN_INTRON = 20
    SEED_RADIUS = 12  # residues
    MAX_SITE_COST = 12  # a weaker splice site is not used
    MIN_SCORE = -100000
    LENGTH_COST_COUNT = 8192

# The cost of an intron grows with the logarithm of its length, as the best chance match does.
cdef int32_t LENGTH_COSTS[LENGTH_COST_COUNT]
for _index in range(LENGTH_COST_COUNT):
    LENGTH_COSTS[_index] = <int32_t> (3 * log(32 * _index + 32))


cdef inline int32_t get_length_cost(Py_ssize_t length) noexcept nogil:
    return LENGTH_COSTS[min(length >> 5, LENGTH_COST_COUNT - 1)]


@cython.final
cdef class _Aligner:
    cdef const uint8_t[::1] bases, codons, protein, is_anchored
    cdef const int32_t[:, ::1] profile
    cdef const int64_t[::1] lows, highs, offsets
    cdef int32_t[::1] cells
    cdef int32_t[:, ::1] insertions, introns, donors  # by frame or phase, then by residue
    cdef Py_ssize_t best_i, best_j

    cdef inline int32_t* get_row(self, Py_ssize_t i) noexcept nogil:
        return &self.cells[0] + self.offsets[i] - self.lows[i]

    cdef inline int32_t get_cell(self, Py_ssize_t i, Py_ssize_t j) noexcept nogil:
        return self.get_row(i)[j] if i >= 0 and self.lows[i] <= j < self.highs[i] else MIN_SCORE

    cdef inline int get_donor_cost(self, Py_ssize_t i) noexcept nogil:
        """Compare with G|GTRAGT. The intron starts at `i`, at least MIN_INTRON bases before the end."""
        cdef const uint8_t* b = &self.bases[0] + i
        if i < 1 or b[0] != G or (b[1] != T and b[1] != C):
            return MAX_SITE_COST + 1
        return 6 * (b[1] == C) + 2 * ((b - 1)[0] != G) + 3 * (b[2] & 1) + 2 * (b[3] != A) + 2 * (b[4] != G) + (b[5] != T)

    cdef inline int get_acceptor_cost(self, Py_ssize_t i) noexcept nogil:
        """Compare with a pyrimidine tract and YAG|. The intron ends before `i`."""
        cdef const uint8_t* b = &self.bases[0]
        cdef int k, cost = 0
        if i <= MIN_INTRON or b[i - 1] != G or b[i - 2] != A:
            return MAX_SITE_COST + 1
        for k in range(5, 14):
            cost += (b[i - k] & 1 == 0) + 6 * (b[i - k] == G and b[i - k - 1] == A)
        return cost // 2 + 4 * (b[i - 3] == A) + 8 * (b[i - 3] == G)

    cdef inline bint can_translate(self, Py_ssize_t i) noexcept nogil:
        """Return whether the codon before `i` may be aligned. A stop codon may be only near a hit."""
        return i >= 3 and (self.codons[i - 3] != STOP_RESIDUE or self.is_anchored[i])

    cdef void open_introns(self, Py_ssize_t donor, int phase, int cost) noexcept nogil:
        cdef Py_ssize_t j, i = donor - phase
        cdef int32_t* row = self.get_row(i)
        cdef int32_t* scores = &self.introns[phase, 0]
        cdef int32_t* donors = &self.donors[phase, 0]
        for j in range(self.lows[i], self.highs[i]):
            # The new intron will be shorter than the stored one, and is credited with half of the difference in cost.
            if row[j] - cost > scores[j] - (get_length_cost(donor - donors[j]) - LENGTH_COSTS[0]) // 2:
                scores[j], donors[j] = row[j] - cost, donor

    cdef void close_introns(self, Py_ssize_t i, int phase) noexcept nogil:
        """The codon that an intron splits consumes one residue, and scores 0."""
        cdef Py_ssize_t j, acceptor = i - (3 - phase) % 3, shift = phase > 0
        cdef int cost = self.get_acceptor_cost(acceptor)
        cdef int32_t* row = self.get_row(i)
        cdef int32_t* scores = &self.introns[phase, 0] - shift
        cdef int32_t* donors = &self.donors[phase, 0] - shift
        if cost <= MAX_SITE_COST:
            for j in range(max(self.lows[i], shift), self.highs[i]):
                row[j] = max(row[j], scores[j] - cost - get_length_cost(acceptor - donors[j]))

    cdef void extend_codon(self, Py_ssize_t i) noexcept nogil:
        cdef Py_ssize_t j, low = self.lows[i], high = self.highs[i]
        cdef int32_t* row = self.get_row(i)
        cdef int32_t* previous = self.get_row(i - 3)
        cdef int32_t* insertions = &self.insertions[i % 3, 0]
        cdef const int32_t* scores = &self.profile[self.codons[i - 3], 0]
        cdef Py_ssize_t previous_low = self.lows[i - 3], previous_high = self.highs[i - 3]
        for j in range(max(low, previous_low + 1), min(high, previous_high + 1)):
            row[j] = max(row[j], previous[j - 1] + scores[j - 1])
        if self.codons[i - 3] != STOP_RESIDUE:
            for j in range(low, min(high, previous_high)):
                insertions[j] = max(insertions[j], previous[j] - GAP_OPEN) - 1
                row[j] = max(row[j], insertions[j])

    cdef void fill(self) noexcept nogil:
        cdef Py_ssize_t i, j, low, high, residue_count = self.protein.shape[0]
        cdef int phase, cost
        cdef int32_t deletion, row_max, best = 0
        cdef int32_t* row
        for i in range(self.lows.shape[0]):
            low, high, row = self.lows[i], self.highs[i], self.get_row(i)
            if self.offsets[max(i - 2 * MIN_INTRON, 0)] == self.offsets[i + 1]:  # no recent cell
                continue
            cost = self.get_donor_cost(i - MIN_INTRON - 2)
            if cost <= MAX_SITE_COST:
                for phase in range(min(3, i - MIN_INTRON - 1)):
                    self.open_introns(i - MIN_INTRON - 2, phase, cost)
            if i < 3 or low == high or self.lows[i - 3] == self.highs[i - 3] or self.codons[i - 3] == STOP_RESIDUE:
                for j in range(low, high):
                    self.insertions[i % 3, j] = MIN_SCORE
            if low == high:
                continue
            if low == 0 and self.codons[i] == METHIONINE and self.protein[0] == METHIONINE:
                row[0] = TERMINUS_BONUS
            if self.can_translate(i):
                self.extend_codon(i)
            if self.is_anchored[i]:
                for j in range(low, high):
                    row[j] = max(row[j], max(self.get_cell(i - 1, j), self.get_cell(i - 2, j)) - FRAMESHIFT_COST)
            for phase in range(3):
                self.close_introns(i, phase)
            deletion, row_max = 0, 0
            for j in range(low, high):
                row_max = max(row_max, row[j])
                row[j], deletion = max(row[j], deletion), max(deletion, row[j] - GAP_OPEN) - 1
            if row_max > best:
                best, self.best_i, self.best_j = row_max, i, low
                while row[self.best_j] != row_max:
                    self.best_j += 1
            if high > residue_count and self.codons[i] == STOP_RESIDUE and row[residue_count] + TERMINUS_BONUS > best:
                best, self.best_i, self.best_j = row[residue_count] + TERMINUS_BONUS, i, residue_count

    cdef tuple find_step(self, Py_ssize_t i, Py_ssize_t j):
        """Return the operation that ends at cell (i, j), and the cell and the donor at which it starts."""
        cdef int32_t score = self.get_cell(i, j)
        cdef Py_ssize_t k, acceptor, donor, column
        cdef int phase, cost, codon = self.codons[i - 3] if i >= 3 else STOP_RESIDUE
        if score <= 0 or j == 0:
            return ORIGIN, i, j, 0
        if self.can_translate(i) and self.get_cell(i - 3, j - 1) + self.profile[codon, j - 1] == score:
            operation = DISRUPTION if codon == STOP_RESIDUE else MATCH if codon == self.protein[j - 1] else MISMATCH
            return operation, i - 3, j - 1, 0
        for k in range(1, j - self.lows[i] + 1):
            if self.get_cell(i, j - k) - GAP_OPEN - k == score:
                return GAP, i, j - k, 0
        for phase in range(3):
            acceptor, column = i - (3 - phase) % 3, j - (phase > 0)
            cost = self.get_acceptor_cost(acceptor)
            for donor in range(acceptor - MIN_INTRON if cost <= MAX_SITE_COST else 0, 0, -1):
                k = self.get_donor_cost(donor)
                if k <= MAX_SITE_COST and (
                    self.get_cell(donor - phase, column) - k - cost - get_length_cost(acceptor - donor) >= score
                ):
                    return SPLICE, donor - phase, column, donor
        for k in range(1, i // 3 + 1):
            if self.codons[i - 3 * k] == STOP_RESIDUE:
                break
            if self.get_cell(i - 3 * k, j) - GAP_OPEN - k == score:
                return GAP, i - 3 * k, j, 0
        for k in range(1, 3):
            if self.get_cell(i - k, j) - FRAMESHIFT_COST == score:
                return DISRUPTION, i - k, j, 0
        return ORIGIN, i, j, 0


def align_protein(bases, codons, protein, profile, lows, highs, is_anchored):
    cdef _Aligner aligner = _Aligner()
    offsets = np.concatenate([[0], np.cumsum(highs - lows)])
    aligner.bases, aligner.codons, aligner.protein, aligner.profile = bases, codons, protein, profile
    aligner.lows, aligner.highs, aligner.offsets, aligner.is_anchored = lows, highs, offsets, is_anchored
    aligner.cells = np.zeros(offsets[len(lows)] + 1, np.int32)
    aligner.insertions, aligner.introns = np.full((2, 3, len(protein) + 1), MIN_SCORE, np.int32)
    aligner.donors = np.zeros((3, len(protein) + 1), np.int32)
    with nogil:
        aligner.fill()
    i, j, operation, path = aligner.best_i, aligner.best_j, None, []
    while operation != ORIGIN:
        operation, previous_i, previous_j, donor = aligner.find_step(i, j)
        path.append((operation, i, j, aligner.get_cell(i, j), donor))
        i, j = previous_i, previous_j
    return np.array(path[::-1], np.int64)


def find_ungapped_matches(const uint8_t[::1] codons, const uint8_t[::1] protein, const int32_t[:, ::1] profile,
                          const int64_t[::1] lows, const int64_t[::1] highs, int min_score):
    cdef Py_ssize_t i, j, k, residue_count = protein.shape[0], base_count = codons.shape[0]
    cdef int score, best
    # A linked list of the protein's positions for each seed of three residues, the last one first.
    cdef int32_t[::1] heads = np.full(1 << 15, -1, np.int32), links = np.empty(residue_count, np.int32)
    result = np.zeros(base_count, np.uint8)
    cdef uint8_t[::1] is_match = result
    with nogil:
        for j in range(residue_count - 2):
            k = protein[j] << 10 | protein[j + 1] << 5 | protein[j + 2]
            links[j], heads[k] = heads[k], j
        for i in range(base_count - 6):
            j = heads[codons[i] << 10 | codons[i + 3] << 5 | codons[i + 6]] if lows[i] < highs[i] else -1
            while j >= lows[i] and not is_match[i]:
                if j < highs[i]:
                    score = best = 0
                    for k in range(-min(SEED_RADIUS, j, i // 3), min(SEED_RADIUS, residue_count - j, (base_count - i) // 3)):
                        score = max(score + profile[codons[i + 3 * k], j + k], 0)
                        best = max(best, score)
                    is_match[i] = best >= min_score
                j = links[j]
    return result.view(bool)
