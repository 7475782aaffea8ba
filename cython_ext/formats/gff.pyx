"""The per-row work of reading and writing GFF3, GTF and GFF2. Dialect rules are in genecrf.formats.annotations."""

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.mem cimport PyMem_Free, PyMem_Realloc
from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.math cimport rint
from libc.stdint cimport int64_t
from libc.string cimport memchr, memcmp, memcpy, strlen
from posix.unistd cimport close

import os
from operator import attrgetter
from urllib.parse import unquote

from genecrf.attributes import escape_value
from genecrf.genes import MAX_POSITION

include "gff_attributes.pxi"
include "gff_rows.pxi"
include "gff_index.pxi"
include "gff_structure.pxi"
include "gff_output.pxi"
