from collections.abc import Callable

import numpy as np

def split_fasta(block: bytes, table: bytes) -> tuple[list[bytes], list[int], bytes, int]:
    """Split `block`, in which a header follows a newline, into headers and bases.

    Return the headers, the index of each one's first base, the bases as the 256 bytes of `table` translate them,
    and the newline count. Spaces and tabs are not bases.
    """

def count_cases(bases: bytes) -> tuple[int, int]:
    """Return the counts of ACGT and of acgt in `bases`."""

def translate_rows(rows: list[tuple[bytes, bytes, bool]], output: np.ndarray) -> None:
    """Write each of `rows` (bases, a table of 256 bytes, whether to reverse them) to the start of a row of `output`."""

def translate_codons(cds: bytes, table: bytes, resolve_ambiguous: Callable[[bytes, bytes], str]) -> str:
    """Translate the complete codons of `cds` by `table`, which has 64 residues in NCBI's TCAG order.

    `resolve_ambiguous(table, codon)` translates a codon that has another base.
    """
