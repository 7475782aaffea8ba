from itertools import groupby

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from genecrf.crf.constants import INTERGENIC, INTRON, make_label_mask
from genecrf.training.data.pruning import sample_kept_positions

MASKS = st.sampled_from([0, make_label_mask(INTRON), make_label_mask(INTERGENIC)])


def list_runs(values):
    return [(value, len(list(run))) for value, run in groupby(values.tolist())]


@given(st.lists(st.tuples(MASKS, st.integers(1, 8000)), min_size=1, max_size=6), st.integers(0, 100))
def test_pruning_keeps_both_flanks_of_every_run(runs, seed):
    label_mask = np.repeat(*zip(*runs, strict=True)).astype(np.uint8)
    kept = sample_kept_positions(np.random.default_rng(seed), label_mask)
    start = 0
    for (mask, length), (_, kept_length) in zip(
        list_runs(label_mask), list_runs(label_mask[kept]), strict=True
    ):
        min_flank, max_flank = (800, 2600) if mask == make_label_mask(INTERGENIC) else (100, 1000)
        positions = np.arange(start, start + length)
        assert np.isin(np.r_[positions[:min_flank], positions[-min_flank:]], kept).all()
        assert kept_length <= 2 * max_flank
        start += length
