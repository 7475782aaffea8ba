"""The base class of scorers that look up the k-mers around a base."""

from abc import abstractmethod
from collections.abc import Callable, Sequence

import numpy as np

from genecrf.crf.constants import CONTENT, SITE_COLUMNS
from genecrf.crf.windows import Windows
from genecrf.kernels.kmer_lookup import accumulate_table_gradient, add_table_rows, encode_hexamers
from genecrf.scorers.base import LinearScorer

# The content columns, and then the four site types, each get a table four columns wide.
GROUPS = (CONTENT, *SITE_COLUMNS)
# A transition's features are those of the first base after it, but a stop or an acceptor is scored one earlier.
_SHIFTS = (0, 0, 1, 0, 1)
# A site's fourth column is added to every phase, which ties the phases' weights.
_PHASE_TYING = np.array([np.eye(4), *[np.eye(4) + np.outer([0, 0, 0, 1], [1, 1, 1, 0])] * 4])


class KmerScorer(LinearScorer):
    """`spans` are the k-mers' first and last bases, relative to the base that is labelled."""

    def __init__(self, spans: Sequence[tuple[int, int]], groups: range) -> None:
        self.margin = max(5, *(abs(bound) + 2 for span in spans for bound in span))
        sizes = [last - first + 1 for first, last in spans]
        first_rows = np.cumsum([0, *(4**size for size in sizes)])
        templates = np.array(
            [
                (span[0], 2 * (6 - size), row)
                for span, size, row in zip(spans, sizes, first_rows, strict=False)
            ]
        )
        self._templates = {
            group: (templates + np.array([_SHIFTS[group], 0, 0])).astype(np.int32) for group in groups
        }
        self.shape = (len(groups), int(first_rows[-1]), 4)
        self._cached_tables: tuple[np.ndarray | None, np.ndarray] = (None, np.empty(0))

    @abstractmethod
    def build_tables(self, weights: np.ndarray) -> np.ndarray:
        """Convert `weights` into look-up tables of `shape`."""

    @abstractmethod
    def compute_table_adjoint(self, tables: np.ndarray) -> np.ndarray:
        """Convert a gradient on the `tables` into one on the weights: the adjoint of build_tables."""

    def add_scores(self, windows: Windows, scores: np.ndarray) -> None:
        weights, tables = self._cached_tables
        if weights is not self.weights:
            tables = (self.build_tables(self.weights) @ _PHASE_TYING[list(self._templates)]).astype(
                np.float32
            )
            self._cached_tables = self.weights, tables
        self._run_kernel(add_table_rows, windows, tables, scores)

    def gradient(self, windows: Windows, score_gradient: np.ndarray) -> np.ndarray:
        tables = np.zeros(self.shape)
        self._run_kernel(accumulate_table_gradient, windows, tables, score_gradient)
        return self.compute_table_adjoint(tables @ _PHASE_TYING[list(self._templates)].transpose(0, 2, 1))

    def _run_kernel(
        self, kernel: Callable[..., None], windows: Windows, tables: np.ndarray, columns: np.ndarray
    ) -> None:
        hexamers = encode_hexamers(windows.bases, self.margin)
        for table, (group, templates) in zip(tables, self._templates.items(), strict=True):
            indices = windows.candidates[group - 1] if group else None
            kernel(
                hexamers,
                templates,
                table,
                columns,
                GROUPS[group].start,
                GROUPS[group].stop - GROUPS[group].start,
                indices,
            )
