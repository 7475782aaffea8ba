"""The network scorer. network_runtime.py runs it, and training/network/architecture.py defines it."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from genecrf.crf.constants import COLUMNS, UNKNOWN_BASE
from genecrf.crf.windows import Windows
from genecrf.scorers.base import Scorer
from genecrf.scorers.network_runtime import (
    NO_CONDITION,
    SHIFT_PERIOD,
    GatedRuntime,
    SingleGraphRuntime,
    get_code_index,
)

MAX_SHIFT_COUNT = 8
SHIFT_STEP = 58  # about half a bin, modulo the bin size, at each of the network's three finest resolutions
UNIT_SCALE = np.ones(COLUMNS, np.float32)
_RUNTIME_PREFIX = "runtime/"


@dataclass(eq=False)
class NetworkScorer(Scorer):
    """Scores DNA with a quantized network.

    Attributes:
        runtime_arrays: The serialized ONNX graphs and their look-up tables.
        margin: The context that a chunk needs on either side, in bases.
        scale: A factor for each score column, which corrects the network's overconfidence on new DNA.
        parameters: The floating-point weights, for fine-tuning, and the condition vector.
        shift_count: The number of input offsets to average over. Errors depend on the bin boundaries.
        architecture: The network's sizes, as keywords of Architecture.
    """

    name = "network"

    runtime_arrays: dict[str, np.ndarray] = field(repr=False)
    margin: int
    scale: np.ndarray
    parameters: dict[str, np.ndarray] = field(repr=False)
    shift_count: int = 1
    architecture: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not 1 <= self.shift_count <= MAX_SHIFT_COUNT:
            raise ValueError(f"shift_count must be from 1 to {MAX_SHIFT_COUNT}, not {self.shift_count}")
        self._runtimes: dict[int, GatedRuntime | SingleGraphRuntime] = {}
        self.get_runtime()  # a corrupt graph must fail while the file is being loaded

    def get_runtime(self, code_index: int = 0) -> GatedRuntime | SingleGraphRuntime:
        """Return the runtime that is conditioned on the genetic code `code_index` of get_code_index."""
        if code_index not in self._runtimes:
            if "graph" in self.runtime_arrays:
                self._runtimes[code_index] = SingleGraphRuntime(self.runtime_arrays)
            else:
                condition = NO_CONDITION
                if "condition" in self.parameters:
                    condition = self.parameters["condition"] + self.parameters["code_offsets"][code_index]
                level_count = len(self.architecture["widths"])
                self._runtimes[code_index] = GatedRuntime(self.runtime_arrays, condition, level_count)
        return self._runtimes[code_index]

    def add_scores(self, windows: Windows, scores: np.ndarray) -> None:
        if windows.bases.min() == UNKNOWN_BASE:  # the lattice reads no score in a gap
            return
        runtime = self.get_runtime(get_code_index(windows.grammar))
        for shift_index in range(self.shift_count):
            shift = shift_index * SHIFT_STEP % SHIFT_PERIOD
            runtime.add_scores(windows, shift, self.scale / self.shift_count, scores)

    def get_state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        settings = {"margin": self.margin, "shift_count": self.shift_count, "architecture": self.architecture}
        runtime_arrays = {_RUNTIME_PREFIX + name: array for name, array in self.runtime_arrays.items()}
        return settings, {"scale": self.scale, **runtime_arrays, **self.parameters}

    @classmethod
    def from_state(cls, settings: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        parameters = dict(arrays)
        runtime_arrays = {
            name.removeprefix(_RUNTIME_PREFIX): parameters.pop(name)
            for name in arrays
            if name.startswith(_RUNTIME_PREFIX)
        }
        scale = parameters.pop("scale").astype(np.float32).reshape(COLUMNS)
        return cls(runtime_arrays, scale=scale, parameters=parameters, **settings)
