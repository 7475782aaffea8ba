"""The constants that the PyTorch network and its runtime share."""

BIN_SIZE = 9  # bases in a bin of the finest level
POOLING = 4  # bins in a bin of the next coarser level
COARSE_BIN_SIZE = BIN_SIZE * POOLING
SITE_WIDTH = 64  # the number of bases that a site head reads
UPSTREAM_BASE_COUNTS = (33, 26, 24, 52)  # of SITE_WIDTH, for a start, a stop, a donor and an acceptor
UNKNOWN_HEXAMER = 4096
MIN_GATE_LOGIT = -5.0  # of a coarse bin that the fine level scores
# In any other bin, the content scores are these plus the coarse level's intron score.
CLOSED_GATE_SCORES = (-0.03, -0.03, -0.03, 0.0)
