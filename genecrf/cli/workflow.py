"""`genecrf workflow`."""

from pathlib import Path

import click


@click.command("workflow")
def command() -> None:
    """Print the path of the Snakemake workflow for many genomes.

    \b
    snakemake -s "$(genecrf workflow)" --cores 8 --config genomes=genomes.tsv
    """
    click.echo(Path(__file__).parents[1] / "workflow" / "Snakefile")
