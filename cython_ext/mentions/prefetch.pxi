# Software prefetching, for look-ups in large tables.

cdef extern from * nogil:
    void prefetch "__builtin_prefetch"(const void *address)

# The tables are larger than the CPU cache, so each access is requested this many iterations early.
cdef enum:
    PREFETCH_DISTANCE = 16
