"""Merges separately fitted evidence scorers into one model file."""

import click

from genecrf.models.model import Model, load_model


@click.command()
@click.argument("models", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False))
@click.argument("output", type=click.Path(dir_okay=False))
def main(models: tuple[str, ...], output: str) -> None:
    """Write the evidence scorers of MODELS to OUTPUT."""
    Model([scorer for path in models for scorer in load_model(path).scorers if scorer.evidence_types]).save(
        output
    )


if __name__ == "__main__":
    main()
