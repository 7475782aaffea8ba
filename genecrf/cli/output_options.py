"""The output options of `predict` and `convert`."""

import functools
from collections.abc import Callable
from dataclasses import fields
from typing import Any

import click

from genecrf.cli.options import OUTPUT_FILE
from genecrf.errors import InputError
from genecrf.formats.destination import EXTENSIONS, Destination

_OPTIONS = [
    click.option(
        "-o",
        "--output",
        "path",
        type=OUTPUT_FILE,
        help="Write the genes here. A name in .gz gives bgzip and a tabix index.  [default: standard output]",
    ),
    click.option(
        "--format",
        type=click.Choice(list(EXTENSIONS), case_sensitive=False),
        help="Output format.  [default: by the extension of -o, else gff3]",
    ),
    click.option("--write-proteins", "proteins", type=OUTPUT_FILE, help="Also write the proteins, as FASTA."),
    click.option("--write-cds", "cds", type=OUTPUT_FILE, help="Also write the coding sequences, as FASTA."),
    click.option("--source", help="Column 2 of GFF3 and GTF.  [default: as in the input, else genecrf]"),
    click.option("--id-prefix", default="", metavar="TEXT", help="Put this in front of every ID."),
    click.option(
        "--locus-tag",
        metavar="PREFIX",
        help="Add the locus tags, products and IDs that the INSDC databases require.",
    ),
]


def add_output_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options, and pass them to `command` as one `destination`."""

    @functools.wraps(command)
    def with_destination(*arguments: Any, **options: Any) -> None:
        try:
            destination = Destination(
                **{field.name: options.pop(field.name) for field in fields(Destination)}
            )
        except InputError as error:
            raise click.UsageError(str(error)) from error
        command(*arguments, destination=destination, **options)

    for option in reversed(_OPTIONS):
        with_destination = option(with_destination)
    return with_destination
