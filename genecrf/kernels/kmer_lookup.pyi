import numpy as np

def encode_hexamers(bases: np.ndarray, margin: int) -> np.ndarray:
    """Encode the hexamer that starts at each base, with a `margin` of 5 or more on either side. N counts as A."""

def add_table_rows(
    hexamers: np.ndarray,
    templates: np.ndarray,
    table: np.ndarray,
    scores: np.ndarray,
    first_column: int,
    column_count: int,
    indices: np.ndarray | None = None,
) -> None:
    """Add one table row for each template to the given columns, at all bases or at `indices`.

    A template is an offset from the base, the bits to drop from the hexamer there, and its first table row.
    """

def accumulate_table_gradient(
    hexamers: np.ndarray,
    templates: np.ndarray,
    table: np.ndarray,
    gradient: np.ndarray,
    first_column: int,
    column_count: int,
    indices: np.ndarray | None = None,
) -> None:
    """The adjoint of `add_table_rows`: add the gradient to the table rows that were used."""
