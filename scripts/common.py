"""Shared by the scripts: data set names, resource measurement, baseline tools and Markdown tables."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from xopen import xopen

SPECIES = ("arabidopsis", "fly", "worm", "pombe", "yeast", "cryptococcus", "plasmodium", "human")
WITH_RNA = ("arabidopsis", "fly", "worm")
WITH_PROTEINS = ("human", "arabidopsis", "cryptococcus", "plasmodium", "yeast", "pombe")
GENECRF = (sys.executable, "-m", "genecrf", "--quiet")

AUGUSTUS_SPECIES = {
    "arabidopsis": "arabidopsis",
    "fly": "fly",
    "worm": "caenorhabditis",
    "pombe": "schizosaccharomyces_pombe",
    "yeast": "saccharomyces_cerevisiae_S288C",
    "cryptococcus": "cryptococcus_neoformans_neoformans_JEC21",
    "plasmodium": "pfalciparum",
    "human": "human",
    "genie": "human",
    "anopheles": "Anopheles_gambiae",
    "aspergillus": "aspergillus_fumigatus",
    "rice": "rice",
}
SNAP_MODELS = {
    "arabidopsis": "A.thaliana.hmm",
    "fly": "D.melanogaster.hmm",
    "worm": "C.elegans.hmm",
    "human": "mam46.hmm",
    "genie": "mam54.hmm",
}


class ResourceUsage(NamedTuple):
    cpu_seconds: float  # user and system
    wall_seconds: float
    peak_megabytes: float


def measure_command(command: Sequence[object], output: Path | str = os.devnull) -> ResourceUsage:
    """Run `command` with standard output in `output`. GNU time excludes this process's memory from the peak."""
    with open(output, "wb") as stream, tempfile.NamedTemporaryFile("r") as usage:
        start_time = time.monotonic()
        subprocess.run(
            ["time", "-f", "%U %S %M", "-o", usage.name, *map(str, command)], stdout=stream, check=True
        )
        wall_seconds = time.monotonic() - start_time
        user, system, kilobytes = map(float, usage.read().split())
    return ResourceUsage(user + system, wall_seconds, kilobytes / 1024)


def decompress_file(compressed_path: Path, target: Path) -> Path:
    """Decompress `compressed_path` into `target`, and return `target`."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with xopen(compressed_path, "rb") as source, open(target, "wb") as copy:
        shutil.copyfileobj(source, copy)
    return target


def run_augustus(name: str, genome: Path, output: Path, *options: str) -> ResourceUsage:
    """Run AUGUSTUS with the parameters of data set `name`, at its fastest: no UTRs and no sampling."""
    settings = {
        "species": AUGUSTUS_SPECIES[name],
        "softmasking": int(name in ("fly", "worm", "human")),
        "gff3": "on",
        "UTR": "off",
        "sample": 0,
        "alternatives-from-sampling": "false",
        "alternatives-from-evidence": "false",
        "stopCodonExcludedFromCDS": "false",
    }
    return measure_command(
        ["augustus", *(f"--{key}={value}" for key, value in settings.items()), *options, genome], output
    )


def write_augustus_evidence(name: str, compressed_genome: Path, output: Path) -> Path:
    """Write the genes that AUGUSTUS predicts for data set `name` to `output`, unless it exists, and return it."""
    if not output.exists():
        with tempfile.TemporaryDirectory() as directory:
            genome = decompress_file(compressed_genome, Path(directory, "genome.fa"))
            run_augustus(name, genome, Path(directory, "genes.gff3"))
            output.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(Path(directory, "genes.gff3"), output)
    return output


def find_snap_parameters(name: str) -> Path:
    """Return the parameter file for data set `name`. Debian's SNAP needs its full path."""
    paths = map(Path, subprocess.check_output(["dpkg", "--listfiles", "snap"], text=True).splitlines())
    return next(path for path in paths if path.name == SNAP_MODELS[name])


def run_snap(name: str, genome: Path, output: Path, *options: str) -> ResourceUsage:
    """Run Debian's SNAP with the parameters of data set `name`, and rewrite `output` as CDS rows."""
    parameters = find_snap_parameters(name)
    usage = measure_command(
        ["snap-hmm", "-quiet", "-gff", *["-lcmask"] * (name == "human"), *options, parameters, genome], output
    )
    rows = [row for line in output.read_text().splitlines() if len(row := line.split("\t")) == 9]
    output.write_text("".join("\t".join([*row[:2], "CDS", *row[3:8], f"Parent={row[8]}\n"]) for row in rows))
    return usage


def format_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Return `header` and `rows` as a Markdown table, with floats to one decimal."""

    def format_row(values: Sequence[object]) -> str:
        fields = (f"{value:.1f}" if isinstance(value, float) else str(value) for value in values)
        return f"| {' | '.join(fields)} |\n"

    return "".join(map(format_row, (header, ["---"] * len(header), *rows)))
