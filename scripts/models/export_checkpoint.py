"""Exports a pretrained checkpoint for one clade or species. bundle.py calibrates the result."""

from pathlib import Path

import click

from genecrf.crf.grammar import Grammar
from genecrf.training.data.splits import build_labels
from genecrf.training.network.sampler import WindowSampler
from genecrf.training.pretraining.export import export_checkpoint
from models.species import CLADE_BY_SPECIES, TRAINING_SPECIES, find_splits, read_split


@click.command()
@click.argument("data_directory", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("checkpoint", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("name")
@click.option("-o", "--output", type=click.Path(dir_okay=False), required=True)
def main(data_directory: Path, checkpoint: Path, name: str, output: str) -> None:
    """Condition the network of CHECKPOINT on the clade or species NAME of DATA_DIRECTORY."""
    prefixes = (
        find_splits(data_directory, species)["train"] for species in TRAINING_SPECIES.get(name, name).split()
    )
    sampler = WindowSampler([build_labels(read_split(prefix), Grammar()) for prefix in prefixes])
    condition = (name, None) if name in TRAINING_SPECIES else (CLADE_BY_SPECIES[name], name)
    export_checkpoint(checkpoint, sampler, *condition).save(output)


if __name__ == "__main__":
    main()
