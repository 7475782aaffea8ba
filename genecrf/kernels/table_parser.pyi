import numpy as np

def split_columns(
    block: bytes, column_types: bytes, is_tab_separated: bool, name_indices: list[dict[bytes, int] | None]
) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    """Return values[column, row], each row's line index and column count, and the line count of `block`.

    `column_types` has one character for each column: `n` a number (NaN if invalid), `h` a name to hash,
    `l` a name to index in `name_indices[column]`, `-` a column to skip. Unless `is_tab_separated`, any run
    of whitespace separates columns. Blank lines and `#` lines give no row.
    """
