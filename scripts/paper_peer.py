"""Runs a peer on the plus strand of a genome, for the paper's table."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import click
from common import decompress_file, run_augustus, run_snap

# These three gave AUGUSTUS its best base F1 on a sample of genie train. Its stock bonuses do worse than no hints.
BONUSES = "[SOURCES]\nM P\n\n[GENERAL]\nCDSpart 1 1 M 1 1e+100 P 1 100\n"
MIN_BIT_SCORE = 45
OVERHANG = 30  # an alignment often runs a little past its exon


def generate_hints(hits: Path) -> Iterator[str]:
    """Yield one hint for each locus, from its best hit, since the bonuses of overlapping hints multiply."""
    rows = [line.split("\t") for line in hits.read_text().splitlines() if not line.startswith("#")]
    spans: dict[str, list[tuple[int, int]]] = defaultdict(list)
    for sequence, _, _, first, last, *_, bits in sorted(rows, key=lambda row: -float(row[-1])):
        start, end = int(first) + OVERHANG, int(last) - OVERHANG
        is_new = all(end < low or high < start for low, high in spans[sequence])
        if start < end and float(bits) >= MIN_BIT_SCORE and is_new:
            spans[sequence].append((start, end))
            yield f"{sequence}\tblastx\tCDSpart\t{start}\t{end}\t.\t+\t0\tsrc=P;pri=4\n"


@click.command()
@click.argument("peer", type=click.Choice(["augustus", "snap"]))
@click.argument("genome_path", type=click.Path(exists=True, path_type=Path))
@click.argument("output", type=click.Path(path_type=Path))
@click.argument("hits", type=click.Path(exists=True, path_type=Path), required=False)
def main(peer: str, genome_path: Path, output: Path, hits: Path | None) -> None:
    """Run PEER and write GFF3 to OUTPUT. HITS, from `blastx-features --write-hits`, become CDSpart hints."""
    with tempfile.TemporaryDirectory() as directory:
        genome, options = decompress_file(genome_path, Path(directory, "genome.fa")), ["--strand=forward"]
        if hits:
            Path(directory, "hints.gff").write_text("".join(generate_hints(hits)))
            Path(directory, "bonuses.cfg").write_text(BONUSES)
            options += [f"--hintsfile={directory}/hints.gff", f"--extrinsicCfgFile={directory}/bonuses.cfg"]
        if peer == "snap":
            run_snap("genie", genome, output, "-plus")
        else:
            run_augustus("genie", genome, output, *options)


if __name__ == "__main__":
    main()
