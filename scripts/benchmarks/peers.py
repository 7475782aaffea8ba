"""Accuracy and speed beside AUGUSTUS and SNAP."""

from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import click
from common import (
    GENECRF,
    SNAP_MODELS,
    SPECIES,
    ResourceUsage,
    decompress_file,
    format_table,
    measure_command,
    run_augustus,
    run_snap,
)
from matplotlib.figure import Figure

from benchmarks.options import data_option, results_option
from genecrf import evaluate, read_genome
from genecrf.evaluation.metrics import Accuracy

COLOURS = {"genecrf": "#0072b2", "AUGUSTUS": "#d55e00", "SNAP": "#009e73"}


class Run(NamedTuple):
    usage: ResourceUsage
    accuracy: Accuracy
    megabases: float


Runs = dict[str, dict[str, Run]]  # by tool and data set


def run_genecrf(name: str, genome: Path, output: Path) -> ResourceUsage:
    """Unlike the other tools, genecrf is not told the species `name`."""
    return measure_command([*GENECRF, "predict", genome, "-t", 1], output)


def plot_runs(runs: Runs, path: Path) -> None:
    figure = Figure(figsize=(8, 4.6), dpi=110, layout="constrained")
    axes = figure.subplots()
    for tool, by_name in runs.items():
        points = {
            name: (run.usage.cpu_seconds / run.megabases, run.accuracy.gene.f1)
            for name, run in by_name.items()
        }
        axes.scatter(*zip(*points.values(), strict=True), label=tool, color=COLOURS[tool])
        label_y = 100.0
        for name, (seconds, f1) in sorted(points.items(), key=lambda item: -item[1][1]):
            label_y = min(f1, label_y - 2.5)  # keeps the labels of nearby points apart
            axes.text(1.12 * seconds, label_y, name, va="center", fontsize=7, color=COLOURS[tool])
    axes.set(
        xscale="log", xlabel="CPU seconds per Mb, start-up included", ylabel="Gene F1 (%)", ylim=(0, 100)
    )
    axes.xaxis.set_major_formatter("{x:g}")
    axes.margins(x=0.12)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower left")
    figure.savefig(path)


def compute_totals(runs: Runs, tool: str, names: list[str]) -> tuple[object, ...]:
    """Return the table row that compares `tool` with genecrf over the data sets `names`."""
    seconds = [[runs[key][name].usage.cpu_seconds for name in names] for key in (tool, "genecrf")]
    tool_seconds, genecrf_seconds = map(sum, seconds)
    min_speedup = min(slow / fast for slow, fast in zip(*seconds, strict=True))
    mean_f1 = [fmean(runs[key][name].accuracy.gene.f1 for name in names) for key in (tool, "genecrf")]
    return (
        tool,
        ", ".join(names),
        tool_seconds,
        genecrf_seconds,
        tool_seconds / genecrf_seconds,
        min_speedup,
        *mean_f1,
    )


@click.command(context_settings={"show_default": True})
@click.argument("names", type=click.Choice(SPECIES), nargs=-1)
@click.option(
    "--tool", "tools", type=click.Choice(["AUGUSTUS", "SNAP"]), multiple=True, default=["AUGUSTUS", "SNAP"]
)
@click.option("--split", default="test", help="The split of each data set.")
@data_option
@results_option
def main(
    names: tuple[str, ...], tools: tuple[str, ...], split: str, data_directory: Path, results_directory: Path
) -> None:
    """Run each tool on the data sets NAMES (default: all), on one core. Print tables and write bench/peers.png."""
    runners = {"genecrf": run_genecrf, "AUGUSTUS": run_augustus, "SNAP": run_snap}
    directory = results_directory / "bench"
    runs: Runs = {}
    rows = []
    for name in names or SPECIES:
        genome = decompress_file(data_directory / name / f"{split}.fa.gz", directory / f"{name}.fa")
        megabases = sum(read_genome(genome).lengths.values()) / 1e6
        for tool in ("genecrf", *(tool for tool in tools if tool != "SNAP" or name in SNAP_MODELS)):
            output = directory / f"{name}.{tool}.gff3"
            usage = runners[tool](name, genome, output)
            accuracy = evaluate(data_directory / name / f"{split}.gff3.gz", output)
            runs.setdefault(tool, {})[name] = Run(usage, accuracy, megabases)
            scores = accuracy.base.f1, accuracy.exon.f1, accuracy.gene.f1
            seconds = f"{usage.cpu_seconds:.2f}", f"{usage.wall_seconds:.2f}"
            rows.append((name, tool, *scores, *seconds, round(usage.peak_megabytes)))
    print(format_table(("Set", "Tool", "Base F1", "Exon F1", "Gene F1", "CPU s", "Wall s", "Peak MB"), rows))
    # Each baseline over all its data sets, and over those that every tool ran on.
    common_names = min(map(list, runs.values()), key=len)
    totals = dict.fromkeys(
        compute_totals(runs, tool, subset)
        for tool in tools
        if tool in runs
        for subset in (list(runs[tool]), common_names)
    )
    header = (
        "Baseline",
        "Sets",
        "Its CPU s",
        "genecrf's",
        "Speed-up",
        "Minimum",
        "Its mean gene F1",
        "genecrf's",
    )
    print(format_table(header, totals))
    plot_runs(runs, directory / "peers.png")


if __name__ == "__main__":
    main()
