"""python -m genecrf.training.pretraining DATA_DIRECTORY CONFIG_PATH OUTPUT_DIRECTORY"""

import logging
import tomllib
from pathlib import Path

import click

from genecrf.training.network.architecture import Architecture
from genecrf.training.pretraining.learner import LearnerConfig
from genecrf.training.pretraining.trainer import PretrainingConfig, pretrain


@click.command()
@click.argument("data_directory", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("config_path", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("output_directory", type=click.Path(file_okay=False, path_type=Path))
def main(data_directory: Path, config_path: Path, output_directory: Path) -> None:
    """Train the networks that the TOML file CONFIG_PATH describes on the packed datasets of DATA_DIRECTORY."""
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    settings = tomllib.loads(config_path.read_text())
    settings["learners"] = {
        name: LearnerConfig(**learner | {"architecture": Architecture(**learner["architecture"])})
        for name, learner in settings["learners"].items()
    }
    output_directory.mkdir(parents=True, exist_ok=True)
    pretrain(data_directory, PretrainingConfig(**settings), output_directory)


if __name__ == "__main__":
    main()
