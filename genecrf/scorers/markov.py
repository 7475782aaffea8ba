"""Markov models of one genome's codons and sites, which `adapt` adds to the network's scores."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from genecrf.crf.constants import INTRON, SITE_COLUMNS
from genecrf.crf.windows import Windows
from genecrf.kernels.kmer_lookup import add_table_rows, encode_hexamers
from genecrf.scorers.base import Scorer

CODING_KMER_LENGTH = 5
SITE_LENGTH = 45
SITE_OFFSETS = (
    -24,
    -14,
    -14,
    -38,
)  # of the first base that is scored, from a start, stop, donor and acceptor
_TABLE_WIDTH = 4  # the kernel's
# One look-up of a 4-mer scores its three dinucleotides.
_TETRAMERS = np.arange(256)
_LOOKUP_COUNT = SITE_LENGTH // 3


@dataclass(eq=False)
class MarkovScorer(Scorer):
    """Sums log odds of k-mers.

    Attributes:
        coding_scores: By 5-mer, the score of its last base at each codon position.
        site_scores: By site type and position, the score of the dinucleotide that ends there.
    """

    name = "markov"
    margin = SITE_LENGTH

    coding_scores: np.ndarray
    site_scores: np.ndarray

    def __post_init__(self) -> None:
        # The reshapes also validate a model file: the kernel does not check bounds.
        coding_scores = self.coding_scores.reshape(4**CODING_KMER_LENGTH, INTRON)
        self._coding_table = np.pad(coding_scores, ((0, 0), (0, _TABLE_WIDTH - INTRON))).astype(
            np.float32, "C"
        )
        triples = self.site_scores.reshape(len(SITE_COLUMNS), _LOOKUP_COUNT, 3, 16)
        sums = np.sum([triples[:, :, index, _TETRAMERS >> 4 - 2 * index & 15] for index in range(3)], axis=0)
        self._site_tables = (
            sums.reshape(len(SITE_COLUMNS), -1, 1).repeat(_TABLE_WIDTH, 2).astype(np.float32, "C")
        )

    def add_scores(self, windows: Windows, scores: np.ndarray) -> None:
        hexamers = encode_hexamers(windows.bases, self.margin)
        coding_template = _make_templates(np.array([1 - CODING_KMER_LENGTH]), CODING_KMER_LENGTH)
        add_table_rows(hexamers, coding_template, self._coding_table, scores, 0, INTRON, None)
        for table, offset, columns, indices in zip(
            self._site_tables, SITE_OFFSETS, SITE_COLUMNS, windows.candidates, strict=True
        ):
            templates = _make_templates(offset - 1 + 3 * np.arange(_LOOKUP_COUNT), 4)
            add_table_rows(
                hexamers, templates, table, scores, columns.start, columns.stop - columns.start, indices
            )

    def get_state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        return {}, {"coding_scores": self.coding_scores, "site_scores": self.site_scores}

    @classmethod
    def from_state(cls, settings: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        return cls(arrays["coding_scores"], arrays["site_scores"])


def _make_templates(offsets: np.ndarray, kmer_length: int) -> np.ndarray:
    """Return the kernel's (offset, hexamer shift, first table row) for a k-mer at each of `offsets`."""
    shifts = np.full(len(offsets), 2 * (6 - kmer_length))
    return np.column_stack([offsets, shifts, 4**kmer_length * np.arange(len(offsets))]).astype(np.int32, "C")
