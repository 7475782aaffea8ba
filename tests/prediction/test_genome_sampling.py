from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from genecrf.genome import Region
from genecrf.prediction.genome_sampling import sample_regions


@given(st.lists(st.integers(0, 30_000), max_size=6), st.integers(0, 100_000), st.integers(0, 3))
def test_sample_has_the_requested_size_and_ignores_order_and_orientation(lengths, base_count, seed):
    regions = {f"c{index}": Region(f"c{index}", 7, 7 + length) for index, length in enumerate(lengths)}
    chunks = sample_regions(regions.values(), base_count, 2000, seed)
    assert min(base_count, sum(lengths)) <= sum(chunk.length for chunk in chunks) < base_count + 4000
    assert all(left.name != right.name or left.end <= right.start for left, right in pairwise(chunks))
    assert chunks == sample_regions(reversed(regions.values()), base_count, 2000, seed)
    totals = {name: region.start + region.end for name, region in regions.items()}
    assert chunks == sorted(
        Region(name, totals[name] - end, totals[name] - start) for name, start, end in chunks
    )
