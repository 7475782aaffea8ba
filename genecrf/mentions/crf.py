"""A linear-chain CRF: its states, its weights, and the linear map from features to scores."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from genecrf.kernels.sparse_rows import add_rows
from genecrf.kernels.text_hashing import KeyTable
from genecrf.mentions.features import FeatureBlock
from genecrf.mentions.tokens import Tokens

OUTSIDE, BEGIN, INSIDE = range(3)


class StateScheme:
    """Refines the labels O, B and I into states, by the previous label or by whether the mention continues."""

    def __init__(self, *, uses_previous: bool = False, marks_ends: bool = False) -> None:
        state_indices: dict[Hashable, int] = {}
        self.state_table = np.zeros((3, 3, 3), np.int8)
        for before, label, after in self._list_valid_label_runs(3):
            state = (before if uses_previous else None, label, marks_ends and after == INSIDE)
            self.state_table[before, label, after] = state_indices.setdefault(state, len(state_indices))
        self.state_count = boundary_state = len(state_indices)
        self.labels = np.zeros(self.state_count, np.int8)
        self.allowed = np.zeros((boundary_state + 1, boundary_state + 1), bool)
        for run in self._list_valid_label_runs(4):
            source, target = self.state_table[run[:3]], self.state_table[run[1:]]
            self.labels[source] = run[1]
            self.allowed[source, target] = True
            self.allowed[boundary_state, source] |= run[0] == OUTSIDE
            self.allowed[source, boundary_state] |= run[2] == OUTSIDE

    @staticmethod
    def _list_valid_label_runs(size: int) -> list[tuple[int, ...]]:
        return [run for run in product(range(3), repeat=size) if (OUTSIDE, INSIDE) not in pairwise(run)]


SCHEMES = {
    "first-order": StateScheme(),
    "second-order": StateScheme(uses_previous=True),
    "ends": StateScheme(marks_ends=True),
}


class IndexedFeatures(NamedTuple):
    """A block of features as indices: weight rows are summed per unit, and unit scores per token window."""

    rows: np.ndarray
    unit_indices: np.ndarray
    unit_count: int
    window: list[np.ndarray]  # for each offset and token, a row of the units' scores, or -1

    @classmethod
    def from_block(cls, block: FeatureBlock, radius: int, table: KeyTable, tokens: Tokens) -> IndexedFeatures:
        width = 2 * radius + 1
        first_rows = (block.token_units * width).astype(np.int32)
        window = [tokens.shift_values(first_rows + column, column - radius, -1) for column in range(width)]
        return cls(
            table.find(block.hashes), block.unit_indices, int(block.token_units.max(initial=-1)) + 1, window
        )

    def compute_unit_gradient(self, gradient: np.ndarray) -> np.ndarray:
        """Backpropagate `gradient` from the token scores to the unit scores."""
        unit_gradients = np.zeros((self.unit_count * len(self.window), gradient.shape[1]), np.float32)
        for rows in self.window:
            add_rows(unit_gradients, rows, gradient, np.arange(len(rows), dtype=np.int32))
        return unit_gradients.reshape(self.unit_count, len(self.window) * gradient.shape[1])


@dataclass
class LinearChainCrf:
    scheme: str
    weights: list[np.ndarray]  # for each block: features × (offsets · states)
    transitions: np.ndarray

    def compute_scores(self, blocks: Sequence[IndexedFeatures]) -> np.ndarray:
        """Return the score of each state at each token, given the indexed feature `blocks`."""
        tokens = np.arange(len(blocks[0].window[0]), dtype=np.int32)
        scores = np.zeros((len(tokens), SCHEMES[self.scheme].state_count), np.float32)
        for features, weights in zip(blocks, self.weights, strict=True):
            unit_scores = np.zeros((features.unit_count, weights.shape[1]), np.float32)
            add_rows(unit_scores, features.unit_indices, weights, features.rows)
            for rows in features.window:
                add_rows(scores, tokens, unit_scores.reshape(-1, scores.shape[1]), rows)
        return scores
