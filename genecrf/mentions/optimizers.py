"""CRF optimisers: full-batch L-BFGS, and mini-batch AdaGrad with feature dropout."""

from collections.abc import Sequence

import numpy as np

from genecrf.kernels.sparse_rows import add_rows, apply_adagrad
from genecrf.mentions.crf import SCHEMES, IndexedFeatures, LinearChainCrf
from genecrf.mentions.gold_labels import GoldLabels
from genecrf.util.lbfgs import minimize_lbfgs
from genecrf.util.progress import create_progress_bar


def fit_lbfgs(
    crf: LinearChainCrf,
    blocks: Sequence[IndexedFeatures],
    gold_labels: GoldLabels,
    l2: float,
    tolerance: float,
) -> None:
    """Fit the weights of the (feature, offset, state) triples that occur in `gold_labels`. Others stay at 0."""
    allowed = SCHEMES[crf.scheme].allowed

    def compute_weight_gradients(gradient: np.ndarray) -> list[np.ndarray]:
        totals = [np.zeros_like(weights) for weights in crf.weights]
        for total, features in zip(totals, blocks, strict=True):
            add_rows(total, features.rows, features.compute_unit_gradient(gradient), features.unit_indices)
        return totals

    _, states, transition_counts = gold_labels.compute_marginals(crf.compute_scores(blocks), crf.transitions)
    counts = compute_weight_gradients(states)
    trainable_indices = [*map(np.flatnonzero, counts), np.flatnonzero(allowed)]
    split_points = np.cumsum(list(map(len, trainable_indices)))[:-1]

    def pack_weights(arrays: list[np.ndarray]) -> np.ndarray:
        return np.concatenate(
            [array.ravel()[indices] for array, indices in zip(arrays, trainable_indices, strict=True)]
        )

    def unpack_weights(vector: np.ndarray) -> None:
        arrays = [*crf.weights, crf.transitions]
        for array, indices, values in zip(
            arrays, trainable_indices, np.split(vector, split_points), strict=True
        ):
            array.ravel()[indices] = values

    def compute_loss(vector: np.ndarray) -> tuple[float, np.ndarray]:
        unpack_weights(vector)
        loss, score_gradient, transition_gradient = gold_labels.compute_loss(
            crf.compute_scores(blocks), crf.transitions
        )
        return loss, pack_weights([*compute_weight_gradients(score_gradient), transition_gradient])

    # The loss has greater curvature along a frequent feature.
    scale = (l2 + 0.3 * np.sqrt(pack_weights([*counts, transition_counts]))) ** -0.5
    with create_progress_bar(f"{crf.scheme} CRF", unit=" steps") as bar:

        def count_step(weights: np.ndarray, loss: float) -> None:
            bar.update()

        initial_weights = np.zeros(len(scale))
        unpack_weights(
            minimize_lbfgs(
                compute_loss,
                initial_weights,
                l2=l2,
                max_steps=500,
                scale=scale,
                tolerance=tolerance,
                callback=count_step,
            )
        )


def fit_adagrad(
    crf: LinearChainCrf,
    batches: Sequence[tuple[Sequence[IndexedFeatures], GoldLabels]],
    learning_rates: Sequence[float],
    epoch_count: int,
    dropout: float,
    seed: int,
) -> None:
    """Fit the weights with a learning rate for each block, and average them over the later epochs."""
    rng = np.random.default_rng(seed)
    squares = [np.full(len(weights), 0.1, np.float32) for weights in crf.weights]
    transition_squares = np.ones_like(crf.transitions)
    sums = [np.zeros_like(array) for array in (*crf.weights, crf.transitions)]
    for epoch in create_progress_bar("Training", iterable=range(epoch_count), unit=" epochs"):
        for batch in rng.permutation(len(batches)).tolist():
            all_blocks, gold_labels = batches[batch]
            blocks = [
                features._replace(
                    rows=np.where(rng.random(len(features.rows), np.float32) < dropout, -1, features.rows)
                )
                for features in all_blocks
            ]
            _, score_gradient, transition_gradient = gold_labels.compute_loss(
                crf.compute_scores(blocks), crf.transitions
            )
            for features, weights, square, learning_rate in zip(
                blocks, crf.weights, squares, learning_rates, strict=True
            ):
                apply_adagrad(
                    weights,
                    square,
                    features.rows,
                    features.compute_unit_gradient(score_gradient),
                    features.unit_indices,
                    learning_rate,
                )
            transition_squares += transition_gradient**2
            crf.transitions -= max(learning_rates) * transition_gradient / np.sqrt(transition_squares)
        if epoch >= epoch_count // 2:
            for total, array in zip(sums, (*crf.weights, crf.transitions), strict=True):
                total += array / (epoch_count - epoch_count // 2)
    crf.weights = [total * (1 - dropout) for total in sums[:-1]]
    crf.transitions = sums[-1]
