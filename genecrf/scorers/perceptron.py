"""A small multilayer perceptron over a flat weight vector."""

from itertools import pairwise

import numpy as np


class Perceptron:
    """Fully connected layers of the given `widths`, with ReLU between them."""

    def __init__(self, *widths: int) -> None:
        self._shapes = [(input_width + 1, output_width) for input_width, output_width in pairwise(widths)]
        self._offsets = np.cumsum([rows * columns for rows, columns in self._shapes])
        self.weight_count = int(self._offsets[-1])

    def make_initial_weights(self, rng: np.random.Generator) -> np.ndarray:
        """Return random weights for which the output is 0."""
        weights = np.zeros(self.weight_count)
        for layer in self._split_layers(weights)[:-1]:
            layer[:-1] = rng.normal(0, len(layer) ** -0.5, layer[:-1].shape)
        return weights

    def compute_activations(self, weights: np.ndarray, inputs: np.ndarray) -> list[np.ndarray]:
        """Return `inputs`, each hidden layer and the output, with one row for each row of `inputs`."""
        activations = [inputs]
        for index, layer in enumerate(self._split_layers(weights.astype(np.float32)), 1):
            output = activations[-1] @ layer[:-1]
            output += layer[-1]
            activations.append(np.maximum(output, 0, out=output) if index < len(self._shapes) else output)
        return activations

    def compute_gradient(
        self, weights: np.ndarray, activations: list[np.ndarray], output_gradient: np.ndarray
    ) -> np.ndarray:
        """Backpropagate `output_gradient` through `activations` to `weights`."""
        gradient, delta = np.zeros(self.weight_count), output_gradient.astype(np.float32)
        layers, layer_gradients = self._split_layers(weights.astype(np.float32)), self._split_layers(gradient)
        for index in reversed(range(len(layers))):
            layer_gradients[index][:-1], layer_gradients[index][-1] = (
                activations[index].T @ delta,
                delta.sum(axis=0),
            )
            if index:
                delta = (delta @ layers[index][:-1].T) * (activations[index] > 0)
        return gradient

    def scale_output(self, weights: np.ndarray, factor: float) -> None:
        """Change `weights` in place so that the output is multiplied by `factor`."""
        self._split_layers(weights)[-1][:] *= factor

    def _split_layers(self, weights: np.ndarray) -> list[np.ndarray]:
        """Return a view of each layer's matrix, whose last row is the bias."""
        return [
            part.reshape(shape)
            for part, shape in zip(np.split(weights, self._offsets[:-1]), self._shapes, strict=True)
        ]
