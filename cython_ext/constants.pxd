# Constants and records of the kernels. constants.pyx exports the cpdef enums and the records to Python.

from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.stdlib cimport realloc

# States 0 to 2 are the frames: frame f has its codons at positions f, f + 3, ... of the strand.
cpdef enum:
    INTRON = 3
    INTERGENIC = 4
    STATES = 5

# Score columns 0 to 2 are the codon positions and 3 is INTRON; intergenic DNA scores 0. A start or donor is scored
# on its first base, a stop or acceptor on its last. Donors and acceptors have one column for each phase.
cpdef enum:
    START_COLUMN = 4
    STOP_COLUMN = 5
    DONOR_COLUMN = 6
    ACCEPTOR_COLUMN = 9
    COLUMNS = 12

# A label mask has one byte per base. Bit k forbids codon position k, INTRON or INTERGENIC; 0 allows every label.
cpdef enum:
    ALL_LABELS = 31
    KEEP_SITE = 32  # exempts a site on this base from its threshold
    HINT_DONOR = 64
    HINT_ACCEPTOR = 128

# Site types.
cpdef enum:
    START
    STOP
    DONOR
    ACCEPTOR
    SPLIT_START  # A| or AT| before a donor
    SPLIT_STOP  # the rest of a stop codon after an acceptor
    HINTED_DONOR  # lacks the consensus motif, so only hinted introns can use it
    HINTED_ACCEPTOR
    GAP_START  # a gene may end here, partial
    GAP_END
    SEQUENCE_START
    SEQUENCE_END
    CHUNK_END

# Bits of Grammar.signals. The first two describe a triplet's first base, the others its last.
cpdef enum:
    IS_START = 1
    IS_DONOR = 2
    IS_GAP_EDGE = 4  # exactly one of this base and the previous one is unknown
    IS_STOP = 8
    MAY_BE_STOP = 16
    IS_ACCEPTOR = 32

# Values of Grammar.junction: the effect of the bases after an acceptor on the codon that the intron splits.
cpdef enum:
    FORBIDDEN
    CONTINUES
    ENDS_GENE

# An encoded base is 0 to 3 for ACGT or UNKNOWN_BASE, plus MASKED inside the repeat mask.
# Until it is resolved, an ambiguous base also has one bit for each of its alleles, from bit ALLELE_SHIFT on.
cpdef enum:
    UNKNOWN_BASE = 4
    BASE_BITS = 7
    MASKED = 8
    ALLELE_SHIFT = 4

cpdef enum:
    MIN_GAP_LENGTH = 10  # a shorter run of N is ambiguous bases, as for the INSDC databases
    MIN_INTERNAL_EXON = 3

# Rows of the length tables, and the scalar weights that follow them.
cpdef enum:
    SINGLE_EXON, FIRST_EXON, INTERNAL_EXON, LAST_EXON, INTRON_LENGTH, TABLE_COUNT

cpdef enum:
    CODING_SLOPE, INTRON_SLOPE, PARTIAL_EXON, PARTIAL_INTRON, SCALAR_COUNT

cdef enum:
    UNLIMITED = -1  # in Site.max_run_length

# A site lies between two bases. It summarises the bases since the previous site,
# so that the tables of successive chunks join by concatenation.
cdef packed struct Site:
    int64_t position
    int32_t sequence_index
    float content[4]  # summed scores of each frame and of INTRON
    float score[3]  # by phase; starts and stops use the first
    int32_t max_run_length[5]  # for each state, the longest run that may end here
    uint8_t type
    uint8_t bases_before  # two bases each, in base 5
    uint8_t bases_after
    uint8_t phases  # one bit for each phase that passed its threshold

# One site on a path.
cdef packed struct Step:
    int64_t position
    double posterior
    double fraction  # of the posterior that comes from the previous step
    double score  # of the best path: before the gene on its first step, after it on its last
    int32_t sequence_index
    int32_t site_index
    uint8_t site_type
    uint8_t state
    uint8_t previous_state

# Sorted by sequence_index and then by acceptor, which is the position after the intron's last base.
cdef packed struct IntronHint:
    int64_t sequence_index
    int64_t donor
    int64_t acceptor
    double bonus

# The numeric fields of crf.windows.WindowLocation.
cdef packed struct Location:
    int64_t sequence_index
    int64_t origin
    int64_t start
    int64_t end
    uint8_t is_sequence_start
    uint8_t is_sequence_end


cdef inline int reserve_capacity(void** items, Py_ssize_t* capacity, Py_ssize_t count, size_t size) except -1 nogil:
    """Grow a C array to hold at least `count` items of `size` bytes."""
    cdef void* resized
    if count > capacity[0]:
        resized = realloc(items[0], 2 * count * size)
        if resized == NULL:
            raise MemoryError()
        items[0], capacity[0] = resized, 2 * count
    return 0
