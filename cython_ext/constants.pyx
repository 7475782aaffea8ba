"""Exports the constants of constants.pxd to Python, and its records as NumPy dtypes."""

import numpy as np

include "constants.pxd"

SITE = np.dtype([
    ("position", "i8"), ("sequence_index", "i4"), ("content", "f4", 4), ("score", "f4", 3), ("max_run_length", "i4", 5),
    ("type", "u1"), ("bases_before", "u1"), ("bases_after", "u1"), ("phases", "u1"),
])
STEP = np.dtype([
    ("position", "i8"), ("posterior", "f8"), ("fraction", "f8"), ("score", "f8"), ("sequence_index", "i4"),
    ("site_index", "i4"), ("site_type", "u1"), ("state", "u1"), ("previous_state", "u1"),
])
INTRON_HINT = np.dtype([("sequence_index", "i8"), ("donor", "i8"), ("acceptor", "i8"), ("bonus", "f8")])
LOCATION = np.dtype([
    ("sequence_index", "i8"), ("origin", "i8"), ("start", "i8"), ("end", "i8"),
    ("is_sequence_start", "u1"), ("is_sequence_end", "u1"),
])

assert (SITE.itemsize, STEP.itemsize) == (sizeof(Site), sizeof(Step))
assert (INTRON_HINT.itemsize, LOCATION.itemsize) == (sizeof(IntronHint), sizeof(Location))
