"""Runs a quantized network in onnxruntime. training/network/architecture.py defines the layers."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import onnxruntime

from genecrf.crf.constants import COLUMNS, CONTENT, SITE_COLUMNS, UNKNOWN_BASE
from genecrf.crf.grammar import Grammar
from genecrf.crf.windows import Windows
from genecrf.kernels.network_io import (
    add_columns,
    add_gated_scores,
    copy_site_contexts,
    encode_hexamers,
    encode_site_flanks,
)
from genecrf.scorers.network_constants import (
    BIN_SIZE,
    CLOSED_GATE_SCORES,
    COARSE_BIN_SIZE,
    MIN_GATE_LOGIT,
    POOLING,
    SITE_WIDTH,
    UNKNOWN_HEXAMER,
    UPSTREAM_BASE_COUNTS,
)

ZERO_POINT = 128  # the byte that stands for 0 in a signed activation
ONE_HOT_VALUE = 16  # balances the weights of a head's one-hot bases with those of its context
FILTERED_SCORE = -25.0  # of a candidate site that the gate or the prefilter rejects
SHIFT_PERIOD = 144  # every shift is less than this
MIN_PREFILTER_LOGIT = -8.0
_CLOSED_GATE_SCORES = np.array(CLOSED_GATE_SCORES, np.float32)
_ONE_HOT = np.eye(UNKNOWN_BASE + 1, 4, dtype=np.uint8)
_QUANTIZED_ONE_HOT = _ONE_HOT * ONE_HOT_VALUE + ZERO_POINT
NO_CONDITION = np.empty(0)
_CODE_INDICES = {frozenset(["TGA"]): 1, frozenset(["TAA", "TAG"]): 2}


def get_code_index(grammar: Grammar) -> int:
    """Return the row of a network's `code_offsets` for the stop codons of `grammar`."""
    return _CODE_INDICES.get(frozenset(grammar.code.stop_codons), 0)


def build_network_inputs(windows: Windows) -> list[np.ndarray]:
    """Return the hexamers of `windows`, then the site inputs of all its candidates."""
    return [encode_hexamers(windows.codes), *build_site_inputs(windows, windows.candidates)]


def build_site_inputs(windows: Windows, positions_by_type: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Return each site type's flat positions in `windows`, followed by their one-hot flanks."""
    inputs = []
    for positions, upstream_count in zip(positions_by_type, UPSTREAM_BASE_COUNTS, strict=True):
        flanks = np.empty((len(positions), 4 * SITE_WIDTH), np.uint8)
        encode_site_flanks(windows.bases, positions, upstream_count, SITE_WIDTH, _ONE_HOT, flanks)
        inputs += [positions, flanks]
    return inputs


def _add_site_scores(
    scores: np.ndarray,
    positions_by_type: Sequence[np.ndarray],
    site_scores: Sequence[np.ndarray],
    scale: np.ndarray,
) -> None:
    for values, positions, columns in zip(site_scores, positions_by_type, SITE_COLUMNS, strict=True):
        values = values.reshape(len(positions), columns.stop - columns.start)
        add_columns(scores.reshape(-1, COLUMNS), columns.start, values, scale, positions)


class SingleGraphRuntime:
    """Runs a network of model format 1, which is one graph."""

    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        self._graph = _Graph(arrays["graph"])

    def add_scores(self, windows: Windows, shift: int, scale: np.ndarray, scores: np.ndarray) -> None:
        """Add the scores of `windows`, with the input moved right by `shift`, times `scale` by column."""
        inputs, (count, width) = build_network_inputs(windows), windows.codes.shape
        if shift:
            inputs[0] = np.pad(
                inputs[0], ((0, 0), (shift, SHIFT_PERIOD - shift)), constant_values=UNKNOWN_HEXAMER
            )
            inputs[1::2] = [
                positions + positions // width * SHIFT_PERIOD + shift for positions in inputs[1::2]
            ]
        content, *site_scores = self._graph.run(*inputs)
        content = np.ascontiguousarray(content.reshape(count, -1, CONTENT.stop)[:, shift : shift + width])
        add_columns(scores.reshape(-1, COLUMNS), 0, content.reshape(count * width, CONTENT.stop), scale)
        _add_site_scores(scores, windows.candidates, site_scores, scale)


class Summary(NamedTuple):
    """The groups are the coarse bins in exons, outside them, at their starts and at their ends."""

    coarsest_sum: np.ndarray  # the mean bin of the coarsest level, times the number of coarse bins
    sums: np.ndarray  # groups × channels
    counts: np.ndarray


class _FineOutputs(NamedTuple):
    content: np.ndarray
    prefilter_logits: np.ndarray
    bins: np.ndarray
    base_vectors: np.ndarray


class GatedRuntime:
    """Runs the trunk everywhere, the fine level where the gate is open, and the heads where the prefilter passes."""

    def __init__(self, arrays: Mapping[str, np.ndarray], condition: np.ndarray, level_count: int) -> None:
        self._arrays, self._condition = arrays, condition
        self._stride = BIN_SIZE * POOLING ** (level_count - 1)
        self._trunk = _Graph(arrays["trunk"], condition)

    @cached_property
    def _fine(self) -> _Graph:
        return _Graph(self._arrays["fine"], self._condition)

    @cached_property
    def _heads(self) -> _Graph:
        return _Graph(self._arrays["heads"])

    def summarize_codes(self, codes: np.ndarray) -> Summary:
        """Return sums of the trunk's outputs over the one-dimensional `codes`."""
        _, coarse_bins, coarse_scores, coarsest_mean = self._run_trunk(
            encode_hexamers(self._pad_codes(codes[None], 0))
        )
        is_coding = coarse_scores[:, 1] > 0
        follows_coding = np.roll(is_coding, 1)
        groups = np.array(
            [is_coding, ~is_coding, is_coding & ~follows_coding, ~is_coding & follows_coding], np.float32
        )
        sums = groups @ (coarse_bins.reshape(len(is_coding), -1) - np.float32(ZERO_POINT))
        return Summary(coarsest_mean.ravel() * len(is_coding), sums, groups.sum(axis=1))

    def add_scores(self, windows: Windows, shift: int, scale: np.ndarray, scores: np.ndarray) -> None:
        """Add the scores of `windows`, with the input moved right by `shift`, times `scale` by column."""
        hexamers = encode_hexamers(self._pad_codes(windows.codes, shift))
        bins, coarse_bins, coarse_scores, _ = self._run_trunk(hexamers)
        # The reshapes validate the graphs' outputs, since the kernels do not check bounds.
        coarse_scores = coarse_scores.reshape(len(hexamers), hexamers.shape[1] // COARSE_BIN_SIZE, 2)
        is_open = coarse_scores[..., 1] > MIN_GATE_LOGIT
        indices = _list_fine_level_bins(is_open)
        fine = _FineOutputs(
            *self._fine.run(*(_gather_bins(level, is_open.size, indices) for level in (bins, coarse_bins)))
        )
        slots = np.full(is_open.shape, -1)  # each open bin's index in the fine level's outputs
        slots[is_open] = np.flatnonzero(is_open.flat[indices] & (indices >= 0))
        passes = (fine.prefilter_logits.T > MIN_PREFILTER_LOGIT).repeat(BIN_SIZE, axis=1)
        selections = add_gated_scores(
            scores,
            shift,
            scale,
            slots,
            coarse_scores[..., :1] + _CLOSED_GATE_SCORES,
            fine.content.reshape(len(indices), COARSE_BIN_SIZE, CONTENT.stop),
            hexamers,
            self._arrays["direct_scores"].reshape(2 * (UNKNOWN_HEXAMER + 1), CONTENT.stop),
            windows.candidates,
            passes.reshape(len(SITE_COLUMNS), len(indices), COARSE_BIN_SIZE),
            FILTERED_SCORE,
        )
        head_inputs = (
            _build_head_input(windows, fine, site_type, *selection)
            for site_type, selection in enumerate(selections)
        )
        site_scores = [values[:-1] for values in self._heads.run(*head_inputs)]
        _add_site_scores(scores, [positions for positions, _ in selections], site_scores, scale)

    def _pad_codes(self, codes: np.ndarray, shift: int) -> np.ndarray:
        end = shift + codes.shape[1]
        padded = np.full((len(codes), end + -end % self._stride), UNKNOWN_BASE, np.uint8)
        padded[:, shift:end] = codes
        return padded

    def _run_trunk(self, hexamers: np.ndarray) -> list[np.ndarray]:
        embedded = self._arrays["embeddings"].take(hexamers, axis=0)
        return self._trunk.run(embedded.reshape(len(hexamers), 1, hexamers.shape[1] // BIN_SIZE, -1))


def _build_head_input(
    windows: Windows, fine: _FineOutputs, site_type: int, positions: np.ndarray, indices: np.ndarray
) -> np.ndarray:
    """Return a row for each site at `positions` of `windows`, which are the bases `indices` of `fine`."""
    # The kernel does not check bounds, so the row count comes from the size that add_scores validated.
    bins = fine.bins.reshape(fine.content.size // (BIN_SIZE * CONTENT.stop), -1)
    base_vectors = fine.base_vectors.reshape(len(bins) * BIN_SIZE, -1)
    # The last row is padding, since a convolution needs at least one.
    rows = np.empty((len(positions) + 1, 4 * SITE_WIDTH + bins.shape[1] + base_vectors.shape[1]), np.uint8)
    encode_site_flanks(
        windows.bases, positions, UPSTREAM_BASE_COUNTS[site_type], SITE_WIDTH, _QUANTIZED_ONE_HOT, rows
    )
    copy_site_contexts(bins, base_vectors, indices, rows)
    return rows[None, None]


def _list_fine_level_bins(is_open: np.ndarray) -> np.ndarray:
    """Return the flat indices of the open coarse bins and their neighbors, with -1 around each window."""
    indices = np.full((len(is_open), is_open.shape[1] + 2), -1)
    indices[:, 1:-1] = np.arange(is_open.size).reshape(is_open.shape)
    is_needed = indices < 0
    for offset in range(3):
        is_needed[:, offset : offset + is_open.shape[1]] |= is_open
    return indices[is_needed]


def _gather_bins(bins: np.ndarray, coarse_bin_count: int, indices: np.ndarray) -> np.ndarray:
    """Concatenate the `bins` of the coarse bins `indices` into one window. Index -1 gives zeros."""
    rows = bins.reshape(coarse_bin_count, -1).take(indices, axis=0)
    rows[indices < 0] = ZERO_POINT
    return rows.reshape(1, 1, -1, bins.shape[-1])


class _Graph:
    def __init__(self, serialized: np.ndarray, condition: np.ndarray = NO_CONDITION) -> None:
        """`condition` replaces the float32 values that `serialized` ends in."""
        suffix = condition.astype("<f4").tobytes()
        content = serialized[: len(serialized) - len(suffix)].tobytes() + suffix
        if b"location" in content:  # the key under which an ONNX tensor names an external file
            raise ValueError("the graph refers to external files")
        options = onnxruntime.SessionOptions()
        # Each genecrf thread runs one chunk. onnxruntime's pool would also set CPU affinity, which Slurm forbids.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_mem_pattern = False  # it caches a plan for each input shape, and shapes rarely repeat
        options.log_severity_level = 4
        try:
            self._session = onnxruntime.InferenceSession(
                content, options, providers=["CPUExecutionProvider"], enable_fallback=False
            )
        except Exception as error:  # onnxruntime's exceptions have no narrower base class
            raise ValueError(f"onnxruntime cannot load the graph: {error}") from error
        self._input_names = [graph_input.name for graph_input in self._session.get_inputs()]

    def run(self, *inputs: np.ndarray) -> list[np.ndarray]:
        return self._session.run(None, dict(zip(self._input_names, inputs, strict=True)))
