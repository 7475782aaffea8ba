import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from genecrf.util.intervals import merge_adjacent_spans, merge_intervals, pile_up_intervals

ROW = np.dtype([("start", int), ("end", int), ("total", int), ("maximum", int)])


def test_only_abutting_spans_are_merged():
    assert merge_adjacent_spans([(5, 8), (0, 5), (0, 5), (7, 9)]) == ((0, 8), (7, 9))


def test_only_overlapping_intervals_are_merged():
    assert merge_intervals(np.array([(5, 8), (0, 5), (7, 9)])).tolist() == [[0, 5], [5, 9]]


@given(st.lists(st.tuples(st.integers(0, 40), st.integers(1, 30), st.integers(1, 9)), max_size=12))
def test_pileup_matches_per_position_computation(intervals):
    rows = np.array([(start, start + length, value, value) for start, length, value in intervals], ROW)
    expected = {}
    for position in range(70):
        if values := [value for start, end, value, _ in rows.tolist() if start <= position < end]:
            expected[position] = sum(values), max(values)
    pileup = pile_up_intervals(rows, {"total"}).tolist()
    assert {position: row[2:] for row in pileup for position in range(*row[:2])} == expected
