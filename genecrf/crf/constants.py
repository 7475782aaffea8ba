"""The layout of the arrays that pass between scorers and kernels. cython_ext/constants.pxd defines it."""

from enum import IntEnum

import numpy as np

from genecrf.kernels import constants as kernel

INTRON, INTERGENIC = kernel.INTRON, kernel.INTERGENIC
UNKNOWN_BASE, MIN_GAP_LENGTH = kernel.UNKNOWN_BASE, kernel.MIN_GAP_LENGTH

START_COLUMN, STOP_COLUMN = kernel.START_COLUMN, kernel.STOP_COLUMN
DONOR_COLUMN, ACCEPTOR_COLUMN = kernel.DONOR_COLUMN, kernel.ACCEPTOR_COLUMN
COLUMNS = kernel.COLUMNS
CONTENT = slice(0, START_COLUMN)
SITE_COLUMNS = (
    slice(START_COLUMN, STOP_COLUMN),
    slice(STOP_COLUMN, DONOR_COLUMN),
    slice(DONOR_COLUMN, ACCEPTOR_COLUMN),
    slice(ACCEPTOR_COLUMN, COLUMNS),
)
KEEP_ALL_SITES = np.full(COLUMNS, -np.inf, np.float32)  # thresholds that drop no site

ALL_LABELS, KEEP_SITE = kernel.ALL_LABELS, kernel.KEEP_SITE
HINT_DONOR, HINT_ACCEPTOR = kernel.HINT_DONOR, kernel.HINT_ACCEPTOR

SITE, INTRON_HINT = kernel.SITE, kernel.INTRON_HINT
NO_INTRON_HINTS = np.empty(0, INTRON_HINT)


class SiteType(IntEnum):
    """The `type` field of SITE. The first four are in the order of SITE_COLUMNS."""

    START = kernel.START
    STOP = kernel.STOP
    DONOR = kernel.DONOR
    ACCEPTOR = kernel.ACCEPTOR
    SPLIT_START = kernel.SPLIT_START
    SPLIT_STOP = kernel.SPLIT_STOP
    HINTED_DONOR = kernel.HINTED_DONOR
    HINTED_ACCEPTOR = kernel.HINTED_ACCEPTOR
    GAP_START = kernel.GAP_START
    GAP_END = kernel.GAP_END
    SEQUENCE_START = kernel.SEQUENCE_START
    SEQUENCE_END = kernel.SEQUENCE_END
    CHUNK_END = kernel.CHUNK_END


def make_label_mask(label: int) -> int:
    """Return the label mask that allows only `label`: a codon position, INTRON or INTERGENIC."""
    return ALL_LABELS & ~(1 << label)
