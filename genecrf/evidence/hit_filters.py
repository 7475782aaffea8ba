"""Filters for protein hits."""

import tempfile
from collections.abc import Generator, Iterable

import numpy as np

from genecrf.formats.evidence.blast_tabular import HIT
from genecrf.util.external_sort import RowSpool

LOCUS_RADIUS = 100_000  # a protein's alignments this close together may be exons of one gene


def remove_duplicate_hits(hits: np.ndarray) -> np.ndarray:
    """Keep the best of the `hits` that align the same part of one protein to the same bases."""
    keys = [hits[name] for name in ("first_residue", "protein", "end", "start")]
    order = np.lexsort([-hits["score"], *keys])
    is_new = np.any([np.diff(key[order], prepend=-1) for key in keys], axis=0)
    return hits.take(order[is_new])


def apply_identity_cap(batches: Iterable[np.ndarray], max_identity: float | None) -> Generator[np.ndarray]:
    """Drop every hit of a protein within LOCUS_RADIUS of one whose identity is at least `max_identity`."""
    if max_identity is None:
        yield from batches
        return
    limit = np.float32(max_identity)
    with tempfile.TemporaryFile() as file:
        spool = RowSpool(file, HIT)
        row_ranges, capped_batches = [], [np.array([np.iinfo(np.int64).max])]
        for hits in batches:
            row_ranges.append(spool.append(hits.compress(hits["identity"] < limit)))
            capped_batches.append(_compute_locus_keys(hits).compress(hits["identity"] >= limit))
        capped = np.concatenate(capped_batches)
        capped_batches.clear()
        capped.sort()
        for row_range in row_ranges:
            hits = spool.read(row_range)
            keys = _compute_locus_keys(hits)
            order = keys.argsort()  # sorted look-ups cause fewer cache misses
            nearest = np.empty_like(keys)
            nearest[order] = capped[capped.searchsorted(keys[order] - LOCUS_RADIUS)]
            yield hits.compress(nearest > keys + LOCUS_RADIUS)


def _compute_locus_keys(hits: np.ndarray) -> np.ndarray:
    """Hash the protein and the sequence to 63 bits, and add the position.

    Two keys are then close only for one protein at one locus, with a collision probability of 1e-13 per pair.
    """
    pairs = (
        hits["protein"] * 0x5851F42D4C957F2D + hits["sequence_index"].astype(np.int64) * 0x2545F4914F6CDD1D
    )
    return (pairs >> 1) + (hits["start"] + hits["end"]) // 2


def select_best_hits(hits: np.ndarray, max_hits: int) -> np.ndarray:
    """Keep the hits that are among the `max_hits` best of their frame in at least one base."""
    if len(hits) <= max_hits:
        return hits
    hits = hits.take(np.lexsort([hits["start"], hits["start"] % 3, hits["is_minus"], hits["sequence_index"]]))
    partition = np.stack([hits["start"] % 3, hits["is_minus"], hits["sequence_index"]])
    shift = np.cumsum(np.diff(partition, prepend=-1).any(axis=0)) << 36  # separates the partitions
    starts, ends = hits["start"] + shift, hits["end"] + shift
    first_indices = np.flatnonzero(np.append(True, starts[1:] >= np.maximum.accumulate(ends)[:-1]))
    sizes = np.diff(first_indices, append=len(hits))
    is_kept = np.ones(len(hits), bool)
    for first, size in zip(first_indices[sizes > max_hits], sizes[sizes > max_hits], strict=True):
        locus = hits[first : first + size]
        left, right = ((locus[edge] - locus["start"][0]) // 3 for edge in ("start", "end"))
        depth = np.zeros(right.max(), np.int32)
        # Ties are broken by the stored fields, so that the result is independent of the input order.
        ties = [locus[field] for field in ("protein_length", "last_residue", "first_residue", "identity")]
        for index in np.lexsort([*ties, right, left, -locus["score"]]).tolist():
            covered = depth[left[index] : right[index]]
            is_kept[first + index] = covered.min() < max_hits
            covered += 1
    return hits.compress(is_kept)
