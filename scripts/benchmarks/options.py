"""Command-line options that the benchmarks share."""

from pathlib import Path

import click

data_option = click.option(
    "--data",
    "data_directory",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    default="../shared/data",
    help="The benchmark data, with a directory for each data set.",
)
results_option = click.option(
    "--results",
    "results_directory",
    type=click.Path(file_okay=False, path_type=Path),
    default="results",
    help="Where generated inputs, outputs and cached predictions go.",
)
