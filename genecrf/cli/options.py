"""Options and argument types that several subcommands share."""

import math
from typing import Any

import click
from click.core import ParameterSource


class FloatRange(click.FloatRange):
    """A range that also rejects nan and inf."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        number = super().convert(value, param, ctx)
        if not math.isfinite(number):
            self.fail(f"{value} is not a finite number.", param, ctx)
        return number


MAX_COUNT = 10**9  # fits the kernels' 32-bit integers
COUNT = click.IntRange(1, MAX_COUNT)
FRACTION = FloatRange(0, 1)
INPUT_FILE = click.Path(exists=True, dir_okay=False, allow_dash=True)
OUTPUT_FILE = click.Path(dir_okay=False, allow_dash=True)

threads_option = click.option(
    "-t",
    "--threads",
    type=click.IntRange(1, 4096),
    help="Threads.  [default: the cores available to the process]",
)

STRAND = click.Choice(["+", "-", "both"])
INTRON_LENGTH = click.IntRange(10, MAX_COUNT)  # the INSDC databases reject a shorter intron

evidence_option = click.option(
    "-e",
    "--evidence",
    multiple=True,
    type=click.Path(),  # a BLAST+ database is a prefix, not a file
    metavar="PATH",
    help="An evidence directory, or a file to build one from: proteins (FASTA, database or hits), BAM, "
    "junctions, GTF or GFF. Repeatable.",
)
repeats_option = click.option(
    "--repeats",
    type=INPUT_FILE,
    metavar="FILE",
    help="The repeat mask as BED, GFF or RepeatMasker .out.  [default: the lower-case bases]",
)
genetic_code_option = click.option(
    "--genetic-code",
    type=click.IntRange(1, 99),
    metavar="N",
    help="NCBI table number.  [default: the model's, or 1]",
)
model_output_option = click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(dir_okay=False),
    metavar="MODEL",
    help="Write the model here.",
)
minutes_option = click.option(
    "--minutes",
    type=FloatRange(0, 10**6, min_open=True),
    default=10.0,
    help="The time limit for the run.",
)
steps_option = click.option(
    "--steps", type=COUNT, help="Train for this many steps instead, for a reproducible model."
)
views_option = click.option(
    "--views",
    type=click.IntRange(1, 8),
    default=2,
    help="The number of input shifts over which the network's scores are averaged. More is slower and more accurate.",
)
seed_option = click.option("--seed", type=click.IntRange(0, 2**32), default=0, help="The random seed.")


def get_explicit_options(*names: str) -> dict[str, str]:
    """Return the option name and value of each parameter in `names` that the user set."""
    context = click.get_current_context()
    return {
        parameter.opts[-1].lstrip("-"): ",".join(map(str, value)) if isinstance(value, tuple) else str(value)
        for parameter in context.command.params
        if (name := parameter.name or "") in names
        and context.get_parameter_source(name) != ParameterSource.DEFAULT
        for value in [context.params[name]]
    }


def check_single_budget() -> None:
    """Raise a usage error if both --minutes and --steps are set."""
    if len(get_explicit_options("minutes", "steps")) == 2:
        raise click.UsageError("Give --minutes or --steps, not both.")
