from itertools import batched, pairwise

from hypothesis import given
from hypothesis import strategies as st

from genecrf import Genome
from genecrf.crf.batching import StrandRegion
from genecrf.crf.lattice import Call
from genecrf.prediction.segments import generate_segments

LENGTH = 10_000
GENOME = Genome.from_strings({"chr": "A" * LENGTH})
REGIONS = [StrandRegion(0, "chr", strand, 0, LENGTH) for strand in "-+"]
MINUS, PLUS = range(2)
# For each call of a strand: the distance from the previous one, and its length.
layouts = st.lists(st.tuples(st.integers(0, 150), st.integers(1, 30)), min_size=20, max_size=50)


def make_calls(sequence_index, layout):
    calls, end = [], 0
    for distance, length in layout:
        start, end = end + distance, end + distance + length
        exon = (start, end) if sequence_index == PLUS else (LENGTH - end, LENGTH - start)
        calls.append(Call(sequence_index, (exon,), 0, True, True, 1.0, (1.0,), 1.0, *exon))
    return sorted(calls)


def get_span(call):
    ((start, end),) = call.exons
    return (start, end) if call.sequence_index == PLUS else (LENGTH - end, LENGTH - start)


def is_overlapping(first, second):
    return get_span(first)[0] < get_span(second)[1] and get_span(second)[0] < get_span(first)[1]


@given(layouts, layouts, st.integers(1, 10))
def test_segments_are_separated_by_an_isolated_call_of_each_strand(minus_layout, plus_layout, block_size):
    calls = make_calls(MINUS, minus_layout) + make_calls(PLUS, plus_layout)
    segments = list(generate_segments(map(list, batched(calls, block_size, strict=False)), REGIONS, GENOME))
    assert sorted(call for segment in segments for call in segment) == calls
    for left, right in pairwise(segments):
        assert max(get_span(call)[1] for call in left) <= min(get_span(call)[0] for call in right)
        for segment, select in ((left, max), (right, min)):
            for strand in (MINUS, PLUS):
                outermost = select((call for call in segment if call.sequence_index == strand), key=get_span)
                assert [call for call in calls if is_overlapping(call, outermost)] == [outermost]


def test_a_segment_is_yielded_before_the_last_block_is_read():
    minus_calls = make_calls(MINUS, [(90, 10)] * 40)
    plus_calls = make_calls(PLUS, [(40, 10)] + [(90, 10)] * 39)
    blocks = iter([minus_calls, plus_calls[:20], plus_calls[20:]])
    assert len(next(generate_segments(blocks, REGIONS, GENOME))) == 36
    assert list(blocks) == [plus_calls[20:]]
