"""The DNA features of Culotta, Kulp and McCallum, "Gene Prediction with Conditional Random Fields"."""

from collections.abc import Callable, Iterable, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from genecrf.errors import InputError
from genecrf.scorers.base import LinearScorer
from genecrf.scorers.kmer import GROUPS, KmerScorer

CONJ_TEMPLATES = (
    (-5, 0),
    (-4, 0),
    (0, 4),
    (-2, 0),
    (0, 2),
    (-1, 0),
    (0, 1),
    (-2, 2),
    (-1, -1),
    (1, 1),
    (0, 0),
)


class Conj(KmerScorer):
    """The identity of each k-mer b[i + first .. i + last] of `templates`, conjoined with state and transition."""

    name = "conj"

    def __init__(self, templates: Sequence[Sequence[int]] = CONJ_TEMPLATES) -> None:
        self.templates = [(int(first), int(last)) for first, last in templates]
        if not self.templates or not all(0 <= last - first < 6 for first, last in self.templates):
            raise InputError(f"conj needs one or more templates of 1 to 6 bases each, not {self.templates}.")
        # A k-mer inside a longer one is merged into the longer one's table, which saves its look-up.
        spans = [
            span
            for span in dict.fromkeys(self.templates)
            if not any(_is_inside(span, other) for other in self.templates if other != span)
        ]
        super().__init__(spans, range(len(GROUPS)))
        self._table_slices = []
        table_rows, weight_row = np.cumsum([0, *map(_count_kmers, spans)]), 0
        for template in self.templates:
            index, span = next(
                (index, span) for index, span in enumerate(spans) if _is_inside(template, span)
            )
            layout = (
                len(GROUPS),
                4 ** (template[0] - span[0]),
                _count_kmers(template),
                4 ** (span[1] - template[1]),
                4,
            )
            self._table_slices.append(
                (slice(*table_rows[index : index + 2]), layout, slice(weight_row, weight_row + layout[2]))
            )
            weight_row += layout[2]
        self.weights = np.zeros(len(GROUPS) * weight_row * 4)

    def get_settings(self) -> dict[str, Any]:
        return {"templates": self.templates}

    def get_l2_penalty(self) -> np.ndarray:
        # A content weight applies to many bases of a gene, so it overfits much sooner than a site's.
        penalty = np.full((len(GROUPS), len(self.weights) // len(GROUPS) // 4, 4), 4.0)
        penalty[0] = [300.0] * 3 + [3000.0]
        return penalty.ravel()

    def build_tables(self, weights: np.ndarray) -> np.ndarray:
        tables, by_kmer = np.zeros(self.shape), weights.reshape(len(GROUPS), -1, 4)
        for rows, layout, weight_rows in self._table_slices:
            tables[:, rows] += np.broadcast_to(by_kmer[:, None, weight_rows, None], layout).reshape(
                len(GROUPS), -1, 4
            )
        return tables

    def compute_table_adjoint(self, tables: np.ndarray) -> np.ndarray:
        sums = [
            np.einsum("gawbc->gwc", tables[:, rows].reshape(layout)) for rows, layout, _ in self._table_slices
        ]
        return np.concatenate(sums, axis=1).ravel()


def _is_inside(span: tuple[int, int], other: tuple[int, int]) -> bool:
    return other[0] <= span[0] and span[1] <= other[1]


def _count_kmers(span: tuple[int, int]) -> int:
    return 4 ** (span[1] - span[0] + 1)


class Histogram(KmerScorer):
    """Counts of bases, pairs, triples and two-base disjunctions, in windows around a candidate site.

    The windows have `window` bases, and cover `before` and `after` bases around the site. A k-mer counts in the
    window where it starts. The counts reduce to one table of triples for each offset.
    """

    name = "histogram"

    def __init__(self, window: int = 5, before: int = 40, after: int = 10) -> None:
        if window < 1 or min(before, after) < 0 or before + after < 1:
            raise InputError(
                f"histogram needs window >= 1 and a range of at least one base, not window={window}, "
                f"before={before}, after={after}."
            )
        self.window, self.before, self.after = window, before, after
        offsets = np.arange(-before, after)
        super().__init__([(offset, offset + 2) for offset in offsets.tolist()], range(1, len(GROUPS)))
        self._windows = (offsets // window == np.unique(offsets // window)[:, None]).astype(float)
        triples = np.arange(64)
        indicators = [triples >> shift == kmer for shift in (0, 2, 4) for kmer in range(64 >> shift)]
        indicators += [np.isin(triples >> 4, base_pair) for base_pair in combinations(range(4), 2)]
        self._features = np.array(indicators, float)
        self.weights = np.zeros(self.shape[0] * len(self._windows) * len(self._features) * 4)

    def get_settings(self) -> dict[str, Any]:
        return {"window": self.window, "before": self.before, "after": self.after}

    def get_l2_penalty(self) -> float:
        return 30.0

    def build_tables(self, weights: np.ndarray) -> np.ndarray:
        by_triple = self._features.T @ weights.reshape(self.shape[0], len(self._windows), -1, 4)
        return (self._windows.T @ by_triple.reshape(*by_triple.shape[:2], -1)).reshape(self.shape)

    def compute_table_adjoint(self, tables: np.ndarray) -> np.ndarray:
        by_window = self._windows @ tables.reshape(self.shape[0], -1, 64 * 4)
        return (self._features @ by_window.reshape(*by_window.shape[:2], 64, 4)).ravel()


def make_published_scorers(
    names: Iterable[str], histogram_sizes: Sequence[int] = (5, 40, 10)
) -> list[LinearScorer]:
    """Make the scorers in `names`. `histogram_sizes` are the arguments of Histogram."""
    from genecrf.scorers.protein import ProteinScorer

    factories: dict[str, Callable[[], LinearScorer]] = {
        "conj": Conj,
        "histogram": lambda: Histogram(*histogram_sizes),
        "blastx": lambda: ProteinScorer(required=True),
    }
    return [factories[name]() for name in names]
