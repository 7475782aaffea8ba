from collections.abc import Sequence

import numpy as np

def encode_hexamers(codes: np.ndarray) -> np.ndarray:
    """Return the index of the hexamer i-2 to i+3 at each position i of `codes`.

    The index is 4096 if one of the six bases is unknown. 4097 is added if base i is soft-masked.
    """

def encode_site_flanks(
    bases: np.ndarray,
    positions: np.ndarray,
    upstream_count: int,
    size: int,
    one_hot: np.ndarray,
    output: np.ndarray,
) -> None:
    """Begin each row of `output` with `size` `bases`, from `upstream_count` before one of the flat `positions`.

    A base is written as its row of `one_hot`, which has four bytes.
    """

def copy_site_contexts(
    bins: np.ndarray, base_vectors: np.ndarray, indices: np.ndarray, output: np.ndarray
) -> None:
    """End each row of `output` with the bin and the vector of one of the bases `indices`."""

def add_columns(
    scores: np.ndarray,
    first_column: int,
    values: np.ndarray,
    scale: np.ndarray,
    positions: np.ndarray | None = None,
) -> None:
    """Add `values`, times `scale` by column, to `scores` from `first_column` on, in the rows `positions` or in all."""

def add_gated_scores(
    scores: np.ndarray,
    shift: int,
    scale: np.ndarray,
    slots: np.ndarray,
    closed_scores: np.ndarray,
    open_scores: np.ndarray,
    hexamers: np.ndarray,
    direct_scores: np.ndarray,
    candidates: Sequence[np.ndarray],
    passes: np.ndarray,
    filtered_score: float,
) -> list[np.ndarray]:
    """Add the content scores and those of filtered sites, times `scale`. The input was moved right by `shift`.

    `slots` (windows × coarse bins) has each bin's index into `open_scores` (slots × bases × 4), to which the
    `direct_scores` of the `hexamers` are added; or -1 if all its bases get its `closed_scores`.

    Each of the `candidates` gets `filtered_score`, unless `passes` (site types × slots × bases) is set. For each
    site type, the result has two rows: the positions that pass, and their flat indices in `passes[site_type]`.
    """
