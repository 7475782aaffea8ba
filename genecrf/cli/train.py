"""genecrf train"""

from typing import Any

import click

from genecrf.cli import options

_LINEAR_FEATURES = ("conj", "histogram", "blastx")


def _parse_features(context: click.Context, parameter: click.Parameter, text: str) -> list[str]:
    names = list(dict.fromkeys(name.strip().lower() for name in text.split(",")))
    if names != ["network"] and not set(names) <= set(_LINEAR_FEATURES):
        raise click.BadParameter(
            f"{text!r} is not network or a comma-separated list of {', '.join(_LINEAR_FEATURES)}."
        )
    return names


@click.command("train")
@click.argument("genome", type=options.INPUT_FILE, required=False)
@click.argument("annotation", type=options.INPUT_FILE, required=False)
@options.model_output_option
@click.option(
    "--table",
    type=options.INPUT_FILE,
    help="Train on several genomes: a TSV of GENOME, ANNOTATION and optional BED.",
)
@click.option(
    "--features",
    default="network",
    callback=_parse_features,
    help="network, or a list of conj, histogram and blastx.",
)
@options.evidence_option
@click.option(
    "--from", "start", metavar="NAME|FILE|none", help="The network to fine-tune.  [default: general]"
)
@click.option(
    "--ignore", type=options.INPUT_FILE, help="A BED file of loci that may contain unannotated genes."
)
@click.option(
    "--held-out",
    nargs=2,
    type=options.INPUT_FILE,
    metavar="GENOME ANNOTATION",
    help="Validate on these, and train on all of GENOME.",
)
@click.option("--strand", type=options.STRAND, default="both", help="The strands that the annotation covers.")
@options.genetic_code_option
@click.option("--min-intron", type=options.INTRON_LENGTH, default=20, help="The minimum intron length.")
@options.views_option
@options.minutes_option
@options.steps_option
@options.seed_option
@options.threads_option
@click.option(
    "--prune",
    type=click.IntRange(20, options.MAX_COUNT),
    metavar="N",
    help="Linear features: shorten introns and intergenic runs to N bases.",
)
@click.option(
    "--length-scores/--no-length-scores", default=True, help="Linear features: learn exon and intron lengths."
)
@click.option(
    "--l2",
    type=options.FloatRange(min=0, min_open=True),
    default=1.0,
    help="Linear features: a factor on the L2 penalty.",
)
@click.option(
    "--histogram",
    "histogram_sizes",
    nargs=3,
    type=click.IntRange(0, 200),
    default=(5, 40, 10),
    metavar="WINDOW BEFORE AFTER",
    help="The histogram's window size, and its extent before and after a site.",
)
def command(
    genome: str | None,
    annotation: str | None,
    output: str,
    table: str | None,
    features: list[str],
    evidence: tuple[str, ...],
    start: str | None,
    ignore: str | None,
    held_out: tuple[str, str] | None,
    histogram_sizes: tuple[int, int, int],
    strand: Any,
    **settings: Any,
) -> None:
    """Train a model on an annotated genome.

    GENOME is FASTA, with its ANNOTATION in GFF3, GTF or BED; or GenBank or EMBL alone. A network run that is
    killed resumes from MODEL.checkpoint when you repeat the command.
    """
    is_network = features == ["network"]
    if bool(genome) == bool(table):
        raise click.UsageError("Give either GENOME or --table.")
    if table and (evidence or ignore or held_out):
        raise click.UsageError(
            "-e, --ignore and --held-out apply to one genome, so they cannot be combined with --table."
        )
    if not is_network and bool(evidence) != ("blastx" in features):
        raise click.UsageError(
            "With linear features, blastx and -e require each other. blastx-features creates the evidence."
        )
    if not is_network and start not in (None, "none"):
        raise click.UsageError("--from is for the network. Linear features are always initialised to zero.")
    if not is_network and options.get_explicit_options("views"):
        raise click.UsageError("--views is for the network.")
    if is_network and (
        explicit_options := options.get_explicit_options("prune", "length_scores", "l2", "histogram_sizes")
    ):
        raise click.UsageError(
            f"--{next(iter(explicit_options))} is for linear features, such as --features conj,histogram."
        )
    options.check_single_budget()

    from genecrf.scorers.published import make_published_scorers
    from genecrf.training.data.dataset_table import TableRow, read_training_table
    from genecrf.training.train import train
    from genecrf.util.atomic_files import check_output_paths, check_writable

    rows = (
        [TableRow(genome, annotation, ignore, *(held_out or ()))]
        if genome
        else read_training_table(str(table))
    )
    check_output_paths([table, start, *evidence, *(path for row in rows for path in row)], [output])
    check_writable(output)
    train(
        [row.read_dataset(strand, evidence) for row in rows],
        None if is_network else make_published_scorers(features, histogram_sizes),
        start=None if start == "none" else start or "general",
        output=output,
        checkpoint=f"{output}.checkpoint" if is_network else None,
        **settings,
    )
