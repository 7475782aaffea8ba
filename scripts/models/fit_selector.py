"""Fits the classifier that selects a bundled model, on samples of the training species."""

from pathlib import Path

import click
import numpy as np

from genecrf import read_genome
from genecrf.models.archive import write_model_archive
from genecrf.models.model import list_bundled_models
from genecrf.models.selection import (
    CLADE_MODELS,
    SELECTOR_PATH,
    WINDOW_COUNT,
    WINDOW_LENGTH,
    compute_features,
    get_feature_runtime,
    sample_windows,
)
from models.species import CLADE_BY_SPECIES, TRAINING_SPECIES, find_splits

# For each species: the windows in a sample, and the fraction of all windows, lowest in exons, that they come from.
# The train splits are richer in genes than whole genomes are.
SAMPLES = [(WINDOW_COUNT, 1.0)] * 10 + [(24, 1.0)] * 10 + [(48, 0.5)] * 10
POOL_WINDOW_COUNT = 160
COVARIANCE_SHRINKAGE = 0.1
L2_PENALTY = 0.2  # relative to the mean squared distance of a species from the center
# A species' squared radius: the sampling noise plus a fraction of the distance to its nearest neighbor.
NOISE_RADIUS, NEIGHBOR_FRACTION, MAX_RADIUS = 75, 0.6, 320


def summarize_samples(data_directory: Path, species: str) -> np.ndarray:
    """Return the feature vector of each of SAMPLES, from the train splits of `species`."""
    runtime, rng = get_feature_runtime(), np.random.default_rng(0)
    summaries = [
        runtime.summarize_codes(window)
        for role, prefix in find_splits(data_directory, species).items()
        if role != "dev"
        for window in sample_windows(read_genome(prefix.with_suffix(".fa.gz")), POOL_WINDOW_COUNT)
        if len(window) > WINDOW_LENGTH // 3
    ]
    summaries.sort(key=lambda summary: summary.counts[0])
    choices = (rng.choice(int(fraction * len(summaries)), count) for count, fraction in SAMPLES)
    return np.array([compute_features([summaries[index] for index in chosen]) for chosen in choices])


def fit_clade_weights(centroids: np.ndarray, clades: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Return the weights and the bias of a ridge regression of the `clades` on the species' `centroids`."""
    targets = np.array(clades)[:, None] == np.array(CLADE_MODELS)
    clade_sizes = targets @ targets.sum(axis=0)
    center = np.average(centroids, axis=0, weights=1 / clade_sizes)
    rows, prior = centroids - center, 1 / len(CLADE_MODELS)
    kernel = rows @ rows.T
    penalties = L2_PENALTY * kernel.diagonal().mean() * np.sqrt(clade_sizes / clade_sizes.mean())
    weights = rows.T @ np.linalg.solve(kernel + np.diag(penalties), targets - prior)
    return weights, prior - center @ weights


@click.command()
@click.argument("data_directory", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(data_directory: Path) -> None:
    """Write the bundled selector, for the bundled `general` network, from the train splits of DATA_DIRECTORY."""
    species_names = " ".join(TRAINING_SPECIES.values()).split()
    samples = np.array([summarize_samples(data_directory, species) for species in species_names])
    mean, deviation = samples.mean(axis=(0, 1)), samples.std(axis=(0, 1)) + 1e-6
    samples = (samples - mean) / deviation
    residuals = np.concatenate(samples - samples.mean(axis=1, keepdims=True))
    variances, axes = np.linalg.eigh(residuals.T @ residuals / len(residuals))
    whitening = (axes / np.sqrt(variances + COVARIANCE_SHRINKAGE)).astype(np.float16)
    centroids = samples.mean(axis=1) @ whitening
    weights, bias = fit_clade_weights(centroids, [CLADE_BY_SPECIES[species] for species in species_names])

    names = [name for name in list_bundled_models() if name in species_names]
    selected = centroids[[species_names.index(name) for name in names]]
    neighbor_distances = np.sort(np.square(selected[:, None] - centroids).sum(axis=2))[:, 1]
    arrays = {
        "mean": mean,
        "deviation": deviation,
        "whitening": whitening,
        "weights": weights,
        "bias": bias,
        "centroids": selected,
        "radii": np.minimum(NOISE_RADIUS + NEIGHBOR_FRACTION * neighbor_distances, MAX_RADIUS),
    }
    write_model_archive(SELECTOR_PATH, "selector", 1, {"names": [*CLADE_MODELS, *names]}, arrays)


if __name__ == "__main__":
    main()
