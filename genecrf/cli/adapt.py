"""genecrf adapt"""

import logging
from typing import Any

import click

from genecrf.cli import options

log = logging.getLogger(__name__)

_ROW_FORMAT = "%-26s%10s%10s"


@click.command("adapt")
@click.argument("genome_path", metavar="GENOME", type=options.INPUT_FILE)
@options.model_output_option
@click.option(
    "--from",
    "start",
    metavar="NAME|FILE",
    help="The model to start from.  [default: the bundled one that matches GENOME best]",
)
@options.evidence_option
@options.repeats_option
@options.genetic_code_option
@options.views_option
@options.minutes_option
@options.steps_option
@options.seed_option
@options.threads_option
def command(
    genome_path: str,
    output: str,
    start: str | None,
    evidence: tuple[str, ...],
    repeats: str | None,
    **settings: Any,
) -> None:
    """Make a model for a genome that has no annotation."""
    options.check_single_budget()

    from genecrf.adaptation.adapt import adapt
    from genecrf.util.atomic_files import check_output_paths

    check_output_paths([genome_path, start, repeats, *evidence], [output])
    _, before, after = adapt(
        genome_path, start, evidence=evidence, repeats=repeats, output=output, **settings
    )
    log.info(_ROW_FORMAT, "In a sample of the genome", "before", "after")
    for (label, old_value), new_value in zip(
        before.format_rows().items(), after.format_rows().values(), strict=True
    ):
        if {old_value, new_value} != {"–"}:
            log.info(_ROW_FORMAT, label, old_value, new_value)
