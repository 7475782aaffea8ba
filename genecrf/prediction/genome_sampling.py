"""Samples of a genome, for the estimates that do not need all of it."""

import zlib
from collections.abc import Iterable, Iterator

from genecrf.genome import Region, count_bases

_MIN_CONTIG_LENGTH = 10_000  # shorter sequences have few complete genes, so they are sampled last


def sample_regions(
    regions: Iterable[Region], base_count: float, chunk_size: int = 100_000, seed: int = 0
) -> list[Region]:
    """Return sorted chunks of `regions` with about `base_count` bases, in pairs about the center of each region.

    The choice is pseudo-random by `seed`. It depends neither on the order of `regions` nor on their orientation.
    """
    ranked_pairs = sorted(
        (
            region.length < _MIN_CONTIG_LENGTH,
            zlib.crc32(f"{pair[0].start + seed} {region.name}".encode()),
            pair,
        )
        for region in regions
        for pair in _list_mirrored_chunks(region, chunk_size)
    )
    chunks: list[Region] = []
    for *_, pair in ranked_pairs:
        if base_count <= 0:
            break
        chunks += pair
        base_count -= count_bases(pair)
    return sorted(chunks)


def _list_mirrored_chunks(region: Region, chunk_size: int) -> Iterator[tuple[Region, ...]]:
    """Tile `region` from both ends with pairs of chunks, and then the remainder in the center."""
    name, start, end = region
    while end - start >= 2 * chunk_size:
        yield Region(name, start, start + chunk_size), Region(name, end - chunk_size, end)
        start, end = start + chunk_size, end - chunk_size
    if start < end:
        yield (Region(name, start, end),)
