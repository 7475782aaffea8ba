"""The network's loss on a batch: the CRF loss, whose gradient the lattice computes, and auxiliary losses."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor
from torch.nn import functional

from genecrf.crf.constants import ALL_LABELS, COLUMNS, CONTENT, INTRON, KEEP_SITE, SITE_COLUMNS, SiteType
from genecrf.crf.lattice import solve_lattice
from genecrf.crf.sites import expand_to_columns
from genecrf.kernels.network_io import encode_hexamers
from genecrf.scorers.network_constants import BIN_SIZE, COARSE_BIN_SIZE
from genecrf.scorers.network_runtime import build_site_inputs
from genecrf.training.config import LossConfig
from genecrf.training.data.labels import LABEL_OF_MASK
from genecrf.training.likelihood import scan_site_tables, subtract_solutions
from genecrf.training.network.architecture import LABEL_COUNT, Features, Network
from genecrf.training.network.forward import (
    compute_features,
    convert_to_array,
    convert_to_tensor,
    score_sites,
)
from genecrf.training.network.label_loss import compute_label_loss
from genecrf.training.network.sampler import TrainingBatch

_DROPPED_SCORE = -1e4
_THRESHOLDS = np.full(COLUMNS, _DROPPED_SCORE / 2, np.float32)
# By site type, the phases that the network scores.
_SCORED_PHASES = np.zeros((len(SiteType), 3))
_SCORED_PHASES[: SiteType.DONOR, 0] = _SCORED_PHASES[SiteType.DONOR : SiteType.ACCEPTOR + 1] = 1


class BatchLoss(NamedTuple):
    crf_loss: float
    surrogate: Tensor  # a scalar whose gradient on the network's parameters is that of the total loss
    length_gradient: np.ndarray


class _SiteSample(NamedTuple):
    """The candidates of one site type that enter the lattice."""

    positions: np.ndarray  # in the flattened batch
    rates: np.ndarray  # the probability with which each was sampled, were it not a true site


class _CrfGradient(NamedTuple):
    loss: float
    columns: np.ndarray
    lengths: np.ndarray
    coding_marginals: np.ndarray  # by base, without the labels


def compute_batch_loss(
    network: Network,
    batch: TrainingBatch,
    length_weights: np.ndarray,
    config: LossConfig,
    rng: np.random.Generator,
) -> BatchLoss:
    """Run `network` on `batch`, with a sample of its candidate sites that `rng` determines."""
    windows = batch.windows
    hexamers = encode_hexamers(windows.codes)
    features = compute_features(network, hexamers)
    prefilter_logits, is_true_site = (
        convert_to_array(features.prefilter_logits),
        batch.label_mask.ravel() >= KEEP_SITE,
    )
    samples = [
        _sample_sites(
            positions, prefilter_logits[positions // BIN_SIZE, site_type], is_true_site, config, rng
        )
        for site_type, positions in enumerate(windows.candidates)
    ]
    site_inputs = build_site_inputs(windows, [sample.positions for sample in samples])
    site_scores = score_sites(network, features, site_inputs)

    scores = np.zeros((hexamers.size, COLUMNS), np.float32)
    scores[:, CONTENT] = convert_to_array(features.content)
    for positions, sample, values, columns in zip(
        windows.candidates, samples, site_scores, SITE_COLUMNS, strict=True
    ):
        scores[positions, columns] = _DROPPED_SCORE
        scores[sample.positions, columns] = convert_to_array(values) - np.log(sample.rates)[:, None]
    crf = _compute_crf_gradient(batch, scores.reshape(*hexamers.shape, COLUMNS), length_weights, config)

    surrogate = (features.content * convert_to_tensor(np.ascontiguousarray(crf.columns[:, CONTENT]))).sum()
    for sample, values, columns in zip(samples, site_scores, SITE_COLUMNS, strict=True):
        surrogate += (values * convert_to_tensor(crf.columns[sample.positions, columns])).sum()
    auxiliary_loss = _compute_bin_loss(batch, features.label_logits)
    auxiliary_loss += _compute_prefilter_loss(features, samples, site_scores, is_true_site)
    if features.gate_logits is not None:
        auxiliary_loss += _compute_gate_loss(batch, features.gate_logits, crf.coding_marginals)
    return BatchLoss(crf.loss, surrogate + config.auxiliary_loss_weight * auxiliary_loss, crf.lengths)


def _sample_sites(
    positions: np.ndarray,
    logits: np.ndarray,
    is_true_site: np.ndarray,
    config: LossConfig,
    rng: np.random.Generator,
) -> _SiteSample:
    """Keep the true sites, those with the highest prefilter `logits`, and an importance sample of the others.

    The heads cost as much as the U-Net if they score every candidate. Dropping all unlikely candidates would
    leak the labels, because a true site is never dropped.
    """
    rates = np.ones(len(positions), np.float32)
    if len(positions):
        cutoff = np.sort(logits)[int(len(logits) * (1 - config.top_site_fraction))]
        rates = np.exp(np.minimum(logits - cutoff, 0)).clip(config.min_site_sampling_rate)
        rates *= min(1, config.max_site_fraction / rates.mean())
    indices = np.flatnonzero(is_true_site[positions] | (rng.random(len(positions)) < rates))
    return _SiteSample(positions[indices], rates[indices])


def _compute_crf_gradient(
    batch: TrainingBatch, scores: np.ndarray, length_weights: np.ndarray, config: LossConfig
) -> _CrfGradient:
    """Return the softmax-margin loss of `batch`. The gradient also includes each site's logistic loss."""
    windows, label_mask = batch.windows, batch.label_mask
    sites, constrained_sites = scan_site_tables(windows, scores, _THRESHOLDS, label_mask)
    constrained = solve_lattice(constrained_sites, windows.grammar, length_weights)
    if np.isinf(constrained.log_z).any():  # a window that starts inside the intron of a split stop codon
        columns = np.zeros((label_mask.size, COLUMNS), np.float32)
        return _CrfGradient(0.0, columns, np.zeros_like(length_weights), columns[:, 0])
    positions = np.minimum(sites["position"], label_mask.shape[1] - 1)
    is_labelled = label_mask[sites["sequence_index"], positions, None] & ALL_LABELS > 0
    supervised = _SCORED_PHASES[sites["type"]] * is_labelled
    logistic_gradient = (expit(sites["score"]) - constrained.marginals) * supervised
    margins = config.site_margin * (constrained.marginals > 1 - 1e-6) * supervised
    sites["score"] -= margins
    unconstrained = solve_lattice(sites, windows.grammar, length_weights)
    gradient = subtract_solutions(unconstrained, constrained)
    site_gradient = gradient.marginals + config.site_loss_weight * logistic_gradient
    columns = expand_to_columns(windows, sites, gradient.occupancy, site_gradient).reshape(-1, COLUMNS)
    marginals = expand_to_columns(windows, sites, unconstrained.occupancy, unconstrained.marginals)
    coding_marginals = np.ravel(sum(marginals[..., frame] for frame in range(INTRON)))
    return _CrfGradient(float(gradient.loss + margins.sum()), columns, gradient.lengths, coding_marginals)


def _compute_bin_loss(batch: TrainingBatch, logits: Tensor) -> Tensor:
    """Classify each bin on both strands."""
    masks = np.stack([batch.label_mask, batch.opposite_label_mask])[:, :, BIN_SIZE // 2 :: BIN_SIZE]
    labels = convert_to_tensor(LABEL_OF_MASK[masks].reshape(2, -1))
    return compute_label_loss(logits.T.reshape(2, LABEL_COUNT, -1), labels)


def _compute_prefilter_loss(
    features: Features,
    samples: Sequence[_SiteSample],
    site_scores: Sequence[Tensor],
    is_true_site: np.ndarray,
) -> Tensor:
    """Train the prefilter to predict the scores of the site heads, which requires no labels."""
    logits = [
        features.prefilter_logits[:, site_type].gather(0, convert_to_tensor(sample.positions // BIN_SIZE))
        for site_type, sample in enumerate(samples)
    ]
    targets = torch.cat([rows.detach().amax(dim=1) for rows in site_scores]).sigmoid()
    weights = np.concatenate(
        [np.where(is_true_site[sample.positions], 1, 1 / sample.rates) for sample in samples]
    )
    return functional.binary_cross_entropy_with_logits(
        torch.cat(logits), targets, convert_to_tensor(weights), reduction="sum"
    )


def _compute_gate_loss(batch: TrainingBatch, logits: Tensor, coding_marginals: np.ndarray) -> Tensor:
    """Train the gate to open at each coarse bin that is labelled or predicted as coding."""
    labels = LABEL_OF_MASK[batch.label_mask.ravel()]
    is_coding = np.maximum(coding_marginals, (labels >= 0) & (labels < INTRON))
    targets = convert_to_tensor(is_coding).view(-1, COARSE_BIN_SIZE).amax(dim=1).clamp(0, 1)
    return functional.binary_cross_entropy_with_logits(logits, targets, reduction="sum")
