"""Random batches of labelled windows for stochastic training."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from genecrf.crf.windows import WindowLocation, Windows
from genecrf.genes import get_strands, orient_spans
from genecrf.training.config import DEFAULT_CONFIG, AugmentationConfig
from genecrf.training.data.encoded_genome import pad_window
from genecrf.training.data.pruning import sample_kept_positions
from genecrf.training.data.splits import DatasetSplit
from genecrf.training.likelihood import clear_edge_labels
from genecrf.training.network.augmentation import augment_window

_MAX_EXON_ANCHORS = 4  # per transcript, besides its two ends, which are rarer and harder than splice sites
# A split's sampling weight grows sublinearly with its gene count and its size.
_ANCHOR_EXPONENT, _SIZE_EXPONENT = 0.2, 0.3
_WINDOW_LENGTHS = (6912, 13_824, 27_648)
_GENE_LENGTH_QUANTILE = 0.95
_PRUNED_RADIUS_FACTOR = 5  # in window lengths, around the anchor of a pruned window


class TrainingBatch(NamedTuple):
    windows: Windows
    label_mask: np.ndarray
    opposite_label_mask: np.ndarray  # of the same bases on the other strand


class _SplitIndex:
    """The strands of a split's regions as one concatenated coordinate range."""

    def __init__(self, split: DatasetSplit) -> None:
        self._encoded = split.encoded
        self._spans = [
            (region.name, strand, *region.get_strand_span(strand, split.genome))
            for region in split.regions
            for strand in get_strands(split.strand)
        ]
        self._cumulative_lengths = np.cumsum([end - start for _, _, start, end in self._spans])
        positions_by_strand: dict[tuple[str, str], list[int]] = defaultdict(list)
        for transcript in split.encoded.transcripts:
            exons = orient_spans(
                transcript.exons, transcript.strand, split.genome.lengths[transcript.sequence]
            )
            midpoints = [(start + end) // 2 for start, end in exons[:: len(exons) // _MAX_EXON_ANCHORS + 1]]
            positions_by_strand[transcript.sequence, transcript.strand] += [
                *midpoints,
                exons[0][0],
                exons[-1][1],
            ]
        sorted_positions = {key: np.sort(positions) for key, positions in positions_by_strand.items()}
        anchors = []
        for (name, strand, start, end), offset in zip(self._spans, self._cumulative_lengths, strict=True):
            positions = sorted_positions.get((name, strand), np.empty(0, int))
            anchors.append(positions[slice(*np.searchsorted(positions, (start, end)))] + offset - end)
        self._anchors = np.concatenate(anchors)  # positions in exons
        self.weight = (len(self._anchors) + 1) ** _ANCHOR_EXPONENT * self._cumulative_lengths[
            -1
        ] ** _SIZE_EXPONENT

    def sample_window(
        self, rng: np.random.Generator, width: int, config: AugmentationConfig, allows_pruning: bool
    ) -> tuple[np.ndarray, int]:
        """Return a window's codes, label mask and opposite label mask as rows, and its unpadded length."""
        is_anchored = len(self._anchors) and rng.random() < config.exon_window_fraction
        point = rng.choice(self._anchors) if is_anchored else rng.integers(self._cumulative_lengths[-1])
        index = np.searchsorted(self._cumulative_lengths, point, side="right")
        name, strand, span_start, span_end = self._spans[index]
        position = point - self._cumulative_lengths[index] + span_end
        opposite_mask = self._encoded.get_strand(name, "-" if strand == "+" else "+")[1, ::-1]
        sources = [*self._encoded.get_strand(name, strand), opposite_mask]
        if allows_pruning and is_anchored and rng.random() < config.pruned_window_fraction:
            radius = _PRUNED_RADIUS_FACTOR * width
            start, end = max(position - radius, span_start), min(position + radius, span_end)
            kept = start + sample_kept_positions(rng, sources[1][start:end])
            sources = [source[kept] for source in sources]
            position, span_start, span_end = kept.searchsorted(position), 0, len(kept)
        start = max(min(position - rng.integers(width), span_end - width), span_start)
        is_full = rng.random() > config.short_window_fraction
        end = min(start + (width if is_full else rng.integers(*config.short_window_lengths)), span_end)
        return pad_window([source[start:end] for source in sources], width), end - start


def _compute_long_gene_length(splits: Sequence[DatasetSplit]) -> float:
    """Return the 95th percentile of the genomic lengths of the labelled transcripts of `splits`."""
    lengths = [
        transcript.end - transcript.start for split in splits for transcript in split.encoded.transcripts
    ]
    return float(np.quantile(lengths, _GENE_LENGTH_QUANTILE))


class WindowSampler:
    """Draws augmented windows from dataset splits that share a grammar."""

    def __init__(
        self,
        splits: Sequence[DatasetSplit],
        config: AugmentationConfig = DEFAULT_CONFIG.augmentation,
        weight_factors: Sequence[float] | float = 1.0,
    ) -> None:
        """`weight_factors` scale each split's sampling weight, which grows with its size."""
        self.grammar, self._config = splits[0].grammar, config
        self._indexes = [_SplitIndex(split) for split in splits]
        weights = np.array([index.weight for index in self._indexes]) * weight_factors
        self._probabilities = weights / weights.sum()
        # Short windows make a batch more diverse, but a window should be able to contain a long gene.
        min_length = _compute_long_gene_length(splits)
        self.window_length = next(
            (length for length in _WINDOW_LENGTHS if length >= min_length), _WINDOW_LENGTHS[-1]
        )

    def sample_batch(
        self, rng: np.random.Generator, window_count: int, width: int, allows_pruning: bool = False
    ) -> TrainingBatch:
        """Return `window_count` windows of `width` bases, determined by `rng`."""
        choices = rng.choice(len(self._indexes), window_count, p=self._probabilities)
        samples = [
            self._indexes[choice].sample_window(rng, width, self._config, allows_pruning)
            for choice in choices
        ]
        for (codes, label_mask, _), length in samples:
            augment_window(rng, codes[:length], label_mask[:length], self.grammar.code, self._config)
            clear_edge_labels(label_mask[:length])
        codes, label_mask, opposite_label_mask = np.stack([rows for rows, _ in samples], axis=1)
        locations = [
            WindowLocation(
                sequence_index=row,
                origin=0,
                start=0,
                end=length,
                is_sequence_start=True,
                is_sequence_end=True,
            )
            for row, (_, length) in enumerate(samples)
        ]
        return TrainingBatch(Windows(codes, locations, self.grammar), label_mask, opposite_label_mask)
