"""genecrf predict"""

import logging
from pathlib import Path
from typing import Any

import click

from genecrf.cli import options
from genecrf.cli.output_options import add_output_options
from genecrf.formats.destination import Destination

log = logging.getLogger(__name__)

_RECORDED_OPTIONS = (
    "strand",
    "region",
    "exclude",
    "min_probability",
    "keep_doubtful",
    "drop_transposons",
    "isoforms",
    "min_intron",
    "max_intron",
    "split_at_gaps",
    "views",
)


@click.command("predict")
@click.argument("genome_path", metavar="GENOME", type=options.INPUT_FILE)
@click.option(
    "-m",
    "--model",
    "model_source",
    metavar="NAME|FILE",
    help="A model file, or one that `genecrf models` lists.  [default: chosen from a sample of GENOME]",
)
@options.evidence_option
@click.option(
    "--keep",
    type=options.INPUT_FILE,
    metavar="ANNOTATION",
    help="Write these genes unchanged, and predict only compatible ones.",
)
@options.repeats_option
@add_output_options
@click.option(
    "--report",
    type=click.Path(dir_okay=False),
    metavar="OUT.html",
    help="Also write an HTML summary of the run.",
)
@click.option("--strand", type=options.STRAND, default="both", help="The strands to find genes on.")
@click.option("--region", metavar="SEQ:A-B", help="Only this span (1-based, inclusive), or this sequence.")
@click.option(
    "--exclude", multiple=True, metavar="SEQ[,SEQ...]", help="Skip these sequences, such as organelles."
)
@click.option(
    "--min-probability",
    type=options.FRACTION,
    default=0.0,
    help="Drop transcripts below this probability.",
)
@click.option("--keep-doubtful", is_flag=True, help="Also write low-confidence genes and genes in repeats.")
@click.option(
    "--drop-transposons",
    is_flag=True,
    help="Drop genes whose best hit in the protein evidence is a transposon protein.",
)
@click.option("--isoforms", type=options.COUNT, default=1, help="The maximum number of transcripts per gene.")
@click.option(
    "--min-intron", type=options.INTRON_LENGTH, help="The minimum intron length.  [default: the model's]"
)
@click.option(
    "--max-intron", type=options.INTRON_LENGTH, help="The maximum intron length.  [default: no limit]"
)
@click.option(
    "--split-at-gaps",
    is_flag=True,
    help="End genes at runs of 10 or more N, so that no intron crosses a gap.",
)
@click.option(
    "--views",
    type=click.IntRange(1, 8),
    metavar="N",
    help="Average the network over N input shifts: slower and more accurate.  [default: the model's]",
)
@options.genetic_code_option
@options.threads_option
def command(
    genome_path: str,
    model_source: str | None,
    evidence: tuple[str, ...],
    destination: Destination,
    report: str | None,
    region: str | None,
    exclude: tuple[str, ...],
    keep: str | None,
    repeats: str | None,
    **settings: Any,
) -> None:
    """Find the genes in GENOME.

    GENOME is FASTA, GenBank or EMBL, plain or compressed, or - for standard input.
    """
    from genecrf.formats.genomes.regions import read_selection
    from genecrf.formats.writers.output import write_genes
    from genecrf.prediction.predict import predict
    from genecrf.prediction.summary import PredictionSummary
    from genecrf.util.atomic_files import check_output_paths, check_writable

    check_output_paths(
        [genome_path, model_source, keep, repeats, *evidence], [*destination.output_paths, report]
    )
    check_writable(destination.path, destination.proteins, destination.cds, report)
    genome, regions = read_selection(genome_path, region, exclude)
    summary, kept, kept_output = PredictionSummary(), None, []
    if keep:
        from genecrf.prediction.kept_genes import read_kept_features, select_in_regions

        kept = read_kept_features(keep, genome)
        kept_output = select_in_regions(kept, regions) if region else kept
    genes = predict(
        genome,
        model_source,
        evidence=evidence,
        regions=regions if region else None,
        exclude=exclude,
        keep=kept,
        repeats=repeats,
        summary=summary,
        **settings,
    )

    metadata = {"model": summary.model_name, "genetic-code": ",".join(map(str, summary.genetic_codes))}
    metadata |= options.get_explicit_options(*_RECORDED_OPTIONS)
    for name, paths in (("evidence", evidence), ("keep", [keep]), ("repeats", [repeats])):
        if any(paths):
            metadata[name] = ",".join(Path(path).resolve().name for path in paths if path)
    reported = list(genes) if report else None
    kept_identities = set(map(id, kept_output))  # the writer merges these itself, without renaming them
    write_genes(
        (gene for gene in reported or genes if id(gene) not in kept_identities),
        destination,
        genome,
        kept=kept_output,
        region=regions[0] if region else None,
        header_comments=["predict " + " ".join(f"{name}={value}" for name, value in metadata.items())],
        is_sorted=summary.is_sorted,
    )
    if report and reported is not None:
        from genecrf.postprocessing.homology import count_recovered_proteins
        from genecrf.reports.prediction_report import write_prediction_report

        starts = {span.name: span.start for span in regions if span.start}
        recovered = count_recovered_proteins(reported, summary.evidence) if summary.evidence else None
        write_prediction_report(
            report, reported, {span.name: span.length for span in regions}, metadata, starts, recovered
        )
    log.info("Wrote %s", summary.format_counts())
