"""genecrf models"""

import click

from genecrf.cli import options


@click.command("models")
@click.argument("sources", nargs=-1, metavar="[NAME|FILE]...")
@click.option(
    "--rank",
    "genome_path",
    metavar="GENOME",
    type=options.INPUT_FILE,
    help="Instead, print each bundled model's score on GENOME, and which one `predict` selects.",
)
def command(sources: tuple[str, ...], genome_path: str | None) -> None:
    """Print the card of each model NAME or FILE, or of all bundled models."""
    from genecrf.models.model import list_bundled_models, load_model
    from genecrf.models.model_card import format_model_card

    if genome_path is None:
        click.echo(
            "\n\n".join(
                format_model_card(source, load_model(source)) for source in sources or list_bundled_models()
            )
        )
    elif sources:
        raise click.UsageError(f"--rank scores the bundled models, and takes no model such as {sources[0]}.")
    else:
        _print_ranking(genome_path)


def _print_ranking(genome_path: str) -> None:
    from genecrf.formats.genomes import read_genome
    from genecrf.models.selection import rank_models
    from genecrf.prediction.model_selection import select_model
    from genecrf.util.parallel import count_available_cores

    genome = read_genome(genome_path)
    thread_count = count_available_cores()
    scores = rank_models(genome, thread_count)
    selected = select_model(genome, scores, thread_count)
    click.echo("model\tscore\tselected")
    for name in dict.fromkeys([*scores, selected]):
        score = f"{scores[name]:.2f}" if name in scores else "-"
        click.echo(f"{name}\t{score}\t{'yes' if name == selected else 'no'}")
