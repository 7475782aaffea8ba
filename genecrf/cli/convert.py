"""`genecrf convert`."""

from typing import Any

import click

from genecrf.cli.options import FRACTION, INPUT_FILE, MAX_COUNT
from genecrf.cli.output_options import add_output_options
from genecrf.formats.destination import Destination


@click.command("convert")
@click.argument("annotation", type=INPUT_FILE)
@click.option("--genome", type=INPUT_FILE, help="Check each gene against this sequence.")
@add_output_options
@click.option(
    "--genetic-code",
    type=click.IntRange(1, 99),
    metavar="N",
    help="NCBI table number.  [default: as the file states, else 1]",
)
@click.option(
    "--products",
    type=INPUT_FILE,
    metavar="TABLE",
    help="Name the proteins from this table of IDs and products.",
)
@click.option("--keep-flawed", is_flag=True, help="Keep transcripts that fail the check against the genome.")
@click.option(
    "--min-probability", type=FRACTION, metavar="P", help="Keep transcripts at least this probable."
)
@click.option(
    "--min-support",
    type=FRACTION,
    metavar="FRACTION",
    help="Keep transcripts with this fraction of introns supported by RNA, or of the CDS covered by protein hits.",
)
@click.option(
    "--max-masked-share",
    type=FRACTION,
    metavar="FRACTION",
    help="Drop transcripts with more of the CDS in repeats.",
)
@click.option(
    "--min-protein-length", type=click.IntRange(0, MAX_COUNT), metavar="N", help="Drop shorter proteins."
)
@click.option("--complete", is_flag=True, help="Keep transcripts that have a start and a stop codon.")
@click.option("--one-isoform", is_flag=True, help="Keep each gene's most probable, or else longest, isoform.")
@click.option(
    "--drop-transposons", is_flag=True, help="Drop transcripts that are flagged as transposon proteins."
)
def command(
    annotation: str,
    genome: str | None,
    destination: Destination,
    genetic_code: int | None,
    keep_flawed: bool,
    products: str | None,
    **filters: Any,
) -> None:
    """Validate, filter and rewrite an annotation.

    ANNOTATION is GFF3, GTF, BED12, GenBank, EMBL or an NCBI feature table, plain or compressed, or `-`.
    """
    from genecrf.converting import Filter, convert

    keep = Filter(**filters)
    convert(
        annotation,
        destination,
        genome,
        keep=keep,
        genetic_code=genetic_code,
        keep_flawed=keep_flawed,
        products=products,
    )
