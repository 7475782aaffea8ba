"""`genecrf eval`."""

import json

import click

from genecrf.cli.options import INPUT_FILE, OUTPUT_FILE
from genecrf.util.atomic_files import check_output_paths, check_writable


@click.command("eval")
@click.argument("reference", type=INPUT_FILE)
@click.argument("predicted", type=INPUT_FILE, nargs=-1, required=True)
@click.option("--genome", type=INPUT_FILE, help="Check each annotation against this genome.")
@click.option(
    "--json", "as_json", is_flag=True, help="Print JSON: an object, or a list for several predictions."
)
@click.option(
    "--report",
    type=OUTPUT_FILE,
    metavar="OUT.html",
    help="Also write an HTML report with charts and sample errors.",
)
def command(
    reference: str, predicted: tuple[str, ...], genome: str | None, as_json: bool, report: str | None
) -> None:
    """Evaluate PREDICTED genes against REFERENCE, by coding base, exon, transcript and gene.

    Each file is GFF3, GTF, BED12, GenBank or EMBL, plain or compressed, or `-`. Further predictions are also
    compared with the first.
    """
    inputs = [reference, *predicted, genome]
    if inputs.count("-") > 1:
        raise click.UsageError("Only one input can be `-`, standard input.")
    if report == "-":
        raise click.UsageError("--report cannot be `-`: the scores go to standard output.")
    check_output_paths(inputs, [report])
    check_writable(report)

    from genecrf.formats.annotations import disable_gc

    with disable_gc():  # until the annotations are freed, or one collection would traverse them all
        _print_comparison(reference, predicted, genome, as_json, report)


def _print_comparison(
    reference: str, predicted: tuple[str, ...], genome: str | None, as_json: bool, report: str | None
) -> None:
    from genecrf.evaluation.inputs import compare_files
    from genecrf.formats.streams import get_display_name

    comparison = compare_files(reference, predicted, genome)
    if report:
        from genecrf.reports.evaluation_report import write_evaluation_report

        write_evaluation_report(report, comparison, get_display_name(reference))
    if as_json:
        results = comparison.as_dicts()
        click.echo(json.dumps(results if len(results) > 1 else results[0]))
    else:
        click.echo(comparison.format_table())
