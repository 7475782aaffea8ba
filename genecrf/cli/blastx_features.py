"""genecrf blastx-features"""

import logging
import re

import click

from genecrf.cli import options
from genecrf.evidence.search_settings import Search

log = logging.getLogger(__name__)

_SEARCH_OPTIONS = ("shard", "max_hits", "genetic_code", "tool", "exhaustive")


def _parse_shard(ctx: click.Context, param: click.Parameter, text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d{1,9})/(\d{1,9})", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise click.BadParameter(f"{text!r} is not I/N, with I from 1 to N, such as 2/8.")
    return int(match[1]), int(match[2])


@click.command(short_help="Make an evidence directory from protein hits.")
@click.argument("genome", type=options.INPUT_FILE)
@click.argument("more_hits", nargs=-1, type=options.INPUT_FILE, metavar="")
@click.option("--db", metavar="PROTEINS", help="Search these: a FASTA file, or a DIAMOND or BLAST+ database.")
@click.option(
    "--hits",
    multiple=True,
    type=options.INPUT_FILE,
    metavar="TABLE...",
    help="Read the tables of a blastx search (format 6 or 7).",
)
@click.option(
    "-o", "--output", required=True, type=click.Path(file_okay=False), help="The evidence directory."
)
@click.option(
    "--max-identity",
    type=options.FloatRange(0, 100, min_open=True),
    metavar="PERCENT",
    help="Drop a protein's hits at each locus where one reaches this identity.  [default: keep all]",
)
@click.option(
    "--write-hits", type=options.OUTPUT_FILE, help="Also write the hits that were kept, as a table."
)
@click.option("--columns", metavar="'std slen'", help="The columns of tables that do not name their own.")
@click.option("--shard", default="1/1", callback=_parse_shard, metavar="I/N", help="Search one of N parts.")
@click.option(
    "--max-hits", type=options.COUNT, default=Search.max_hits, help="Hits that a search keeps at a locus."
)
@click.option(
    "--genetic-code", type=click.IntRange(1, 99), default=1, help="NCBI table number, for a search."
)
@click.option("--tool", type=click.Choice(["diamond", "blast"]), help="[default: diamond, if on the PATH]")
@click.option(
    "--exhaustive", is_flag=True, help="Search every ORF with every seed shape. Several times slower."
)
@options.threads_option
@click.pass_context
def command(
    ctx: click.Context,
    genome: str,
    more_hits: tuple[str, ...],
    db: str | None,
    hits: tuple[str, ...],
    output: str,
    max_identity: float | None,
    write_hits: str | None,
    columns: str | None,
    shard: tuple[int, int],
    max_hits: int,
    genetic_code: int,
    tool: str | None,
    exhaustive: bool,
    threads: int | None,
) -> None:
    """Turn the hits of proteins on GENOME into evidence for `predict -e` and `train -e`.

    Give --db to run the search, or --hits to read one that has been run.
    """
    if bool(db) == bool(hits) or (db and more_hits):
        raise click.UsageError("Give either --db with one protein set, or --hits with one or more tables.")
    for name in ("columns",) if db else _SEARCH_OPTIONS:
        if ctx.get_parameter_source(name) is not click.core.ParameterSource.DEFAULT:
            raise click.UsageError(f"--{name.replace('_', '-')} requires {'--hits' if db else '--db'}.")

    from genecrf.evidence.proteins import blastx_features
    from genecrf.util.atomic_files import check_output_paths
    from genecrf.util.parallel import count_available_cores

    tables = [*hits, *more_hits]
    check_output_paths([genome, db, *tables], [output, write_hits])
    source = (
        Search(db, shard, max_hits, genetic_code, tool, threads or count_available_cores(), exhaustive)
        if db
        else tables
    )
    hit_count = blastx_features(
        genome, output, source, max_identity=max_identity, columns=columns, write_hits=write_hits
    )
    if hit_count:
        log.info("Wrote %d protein hits to %s.", hit_count, output)
    else:
        log.warning("There are no protein hits, so %s is empty.", output)
