"""Fine-tunes a network on all training splits of several species. bundle.py calibrates the result."""

import json
from dataclasses import replace
from pathlib import Path

import click
import numpy as np
import torch
from torch.nn import functional

from genecrf import load_model
from genecrf.crf.constants import INTRON
from genecrf.crf.grammar import Grammar
from genecrf.kernels.network_io import encode_hexamers
from genecrf.scorers.network_constants import COARSE_BIN_SIZE
from genecrf.training.config import DEFAULT_CONFIG, AugmentationConfig
from genecrf.training.data.labels import LABEL_OF_MASK
from genecrf.training.data.splits import build_labels
from genecrf.training.network.architecture import Network
from genecrf.training.network.checkpoint import Checkpoint
from genecrf.training.network.conversion import export_model, initialize_network
from genecrf.training.network.optimizer import NetworkOptimizer
from genecrf.training.network.sampler import WindowSampler
from genecrf.util.progress import create_progress_bar
from models.growth import grow_network
from models.species import NOISY_SPECIES, TRAINING_SPECIES, find_splits, read_split

GATE_BASE_COUNT = 1_000_000
NOISY_WEIGHT = 0.6
AUGMENTATION = AugmentationConfig(
    exon_window_fraction=0.7, pruned_window_fraction=0.6, max_mutation_rate=0.05
)
SHARD_COUNT = 4  # a long run has time for large batches, which need fewer optimizer steps
CHECKPOINT_STEP_COUNT = 100


def add_gate(network: Network, sampler: WindowSampler) -> Network:
    """Return `network` with a gate and a coarse intron score, both fitted by regression on windows of `sampler`."""
    batch = sampler.sample_batch(
        np.random.default_rng(0), GATE_BASE_COUNT // sampler.window_length, sampler.window_length
    )
    level_outputs = []
    network.trunk.register_forward_hook(lambda _module, _inputs, outputs: level_outputs.extend(outputs))
    with torch.no_grad():
        content = network.compute_features(torch.from_numpy(encode_hexamers(batch.windows.codes))).content
    features = functional.pad(level_outputs[1].flatten(0, 1), (0, 1), value=1).double()
    intron_scores = content[:, INTRON].view(-1, COARSE_BIN_SIZE).mean(1, keepdim=True).double()
    labels = torch.from_numpy(LABEL_OF_MASK[batch.label_mask].reshape(-1, COARSE_BIN_SIZE))
    is_coding, is_noncoding = ((labels >= 0) & (labels < INTRON)).any(1), (labels >= INTRON).all(1)
    intron_weights = torch.linalg.lstsq(features[is_noncoding], intron_scores[is_noncoding]).solution[:, 0]

    features, targets = features[is_coding | is_noncoding], is_coding[is_coding | is_noncoding].double()
    gate_weights, penalty = torch.zeros_like(intron_weights), torch.eye(features.shape[1])
    for _ in range(12):  # Newton's method for logistic regression
        probabilities = (features @ gate_weights).sigmoid()
        hessian = features.T * (probabilities * (1 - probabilities)) @ features + penalty
        gate_weights -= torch.linalg.solve(hessian, features.T @ (probabilities - targets) + gate_weights)

    gated = Network(replace(network.architecture, has_gate=True))
    assert gated.coarse_scores
    weights = torch.stack([intron_weights, gate_weights]) / gated.coarse_scores.scale[:, None]
    gate_state = {"coarse_scores.weight": weights[:, :-1], "coarse_scores.bias": weights[:, -1]}
    gated.load_state_dict(network.state_dict() | gate_state)
    return gated


def parse_species_weights(names: tuple[str, ...]) -> dict[str, float]:
    """Expand each CLADE_OR_SPECIES[:WEIGHT] of `names`. A later entry overrides an earlier one."""
    weights = {}
    for name, _, weight in (entry.partition(":") for entry in names):
        for species in TRAINING_SPECIES.get(name, name).split():
            weights[species] = float(weight or 1) * (NOISY_WEIGHT if species in NOISY_SPECIES.split() else 1)
    return weights


@click.command()
@click.argument("data_directory", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("names", nargs=-1, required=True)
@click.option("--from", "base_source", help="The model to start from.  [default: random weights]")
@click.option("--steps", "step_count", type=int, required=True)
@click.option("--rate-factor", default=0.6, help="A factor on the learning rates.")
@click.option("--divergence", default=0.6, help="The maximum fraction of resampled codons.")
@click.option("--grow", "sizes", default="{}", help="Fields of Architecture to enlarge, as JSON.")
@click.option("-t", "--threads", "thread_count", default=1)
@click.option("-o", "--output", type=click.Path(dir_okay=False), required=True)
def main(
    data_directory: Path,
    names: tuple[str, ...],
    base_source: str | None,
    step_count: int,
    rate_factor: float,
    divergence: float,
    sizes: str,
    thread_count: int,
    output: str,
) -> None:
    """Train on NAMES of DATA_DIRECTORY, each CLADE_OR_SPECIES[:WEIGHT]. A rerun resumes from a checkpoint."""
    base_model, grammar, config = load_model(base_source) if base_source else None, Grammar(), DEFAULT_CONFIG
    weights = parse_species_weights(names)
    prefixes = [
        prefix
        for species in weights
        for role, prefix in find_splits(data_directory, species).items()
        if role != "dev"
    ]
    sampler = WindowSampler(
        [build_labels(read_split(prefix), grammar) for prefix in prefixes],
        replace(AUGMENTATION, max_divergence=divergence),
        [weights[prefix.parent.name] for prefix in prefixes],
    )
    network, length_weights = initialize_network(base_model, grammar, seed=0)
    if base_model and not network.architecture.has_gate:
        network = add_gate(network, sampler)
    network = grow_network(network, replace(network.architecture, **json.loads(sizes)))
    optimizer = NetworkOptimizer(
        network,
        length_weights,
        replace(config.optimizer, shard_count=SHARD_COUNT),
        config.loss,
        seed=0,
        threads=thread_count,
    )
    checkpoint = Checkpoint(Path(f"{output}.checkpoint"), repr((names, base_source, sizes)))
    if saved := checkpoint.load():
        optimizer.load_state(saved["optimizer"])
    with create_progress_bar("Training", total=step_count, initial=optimizer.step_count) as bar:
        while optimizer.step_count < step_count:
            optimizer.run_step(sampler, optimizer.step_count / step_count, rate_factor)
            bar.update()
            if optimizer.step_count % CHECKPOINT_STEP_COUNT == 0:
                checkpoint.save({"optimizer": optimizer.copy_state()})
    model = export_model(optimizer.network, optimizer.length_weights, base_model, sampler, shift_count=1)
    # The species of this stage come first, then those that only the earlier stages trained on.
    earlier_species = base_model.card.get("training species", []) if base_model else []
    replace(model, card={"training species": [*dict.fromkeys([*weights, *earlier_species])]}).save(output)
    checkpoint.path.unlink(missing_ok=True)


if __name__ == "__main__":
    main()
