"""genecrf rna-features"""

import logging

import click

from genecrf.cli import options

log = logging.getLogger(__name__)


def _parse_tracks(
    ctx: click.Context, param: click.Parameter, texts: tuple[str, ...]
) -> list[tuple[str, str]]:
    pairs = [text.partition("=") for text in texts]
    if not all(name and path for name, _, path in pairs):
        raise click.BadParameter("expected NAME=FILE, such as coverage=reads.bedgraph.")
    return [(name, str(options.INPUT_FILE.convert(path, param, ctx))) for name, _, path in pairs]


@click.command(short_help="Create an evidence directory from RNA alignments, junctions or coverage.")
@click.argument("genome", type=options.INPUT_FILE)
@click.argument("files", nargs=-1, type=options.INPUT_FILE, metavar="FILE...")
@click.option(
    "-o", "--output", required=True, type=click.Path(file_okay=False), help="The evidence directory."
)
@click.option(
    "--track",
    "tracks",
    multiple=True,
    callback=_parse_tracks,
    metavar="NAME=FILE",
    help="Add a bedGraph or wiggle file under this name. Files under one name are summed.",
)
def command(genome: str, files: tuple[str, ...], output: str, tracks: list[tuple[str, str]]) -> None:
    """Turn each FILE into evidence for `predict -e` and `train -e`.

    \b
    A FILE's format is detected from its content:
      alignments    BAM, SAM, CRAM (short or long reads), PSL
      junctions     STAR's SJ.out.tab, BED (regtools), AUGUSTUS hints
      transcripts   GTF, GFF or BED12 (StringTie, Iso-Seq, MAKER)
      predictions   GTF or GFF3 of other gene finders (AUGUSTUS, BRAKER, Helixer)
      proteins      GFF of miniprot, exonerate, ProtHint or MAKER
      values        bedGraph or wiggle, as a track named after the file
    """
    if not files and not tracks:
        raise click.UsageError("Give at least one FILE or --track.")

    from genecrf.evidence.rna import rna_features
    from genecrf.util.atomic_files import check_output_paths

    check_output_paths([genome, *files, *(path for _, path in tracks)], [output])
    row_counts = rna_features(genome, output, files, tracks)
    log.info(
        "Wrote %s: %s.",
        output,
        ", ".join(f"{name} {count}" for name, count in row_counts.items()) or "nothing",
    )
