"""CPU time and peak memory of every subcommand at two input sizes, thread scaling and start-up time."""

import shlex
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatchcase
from pathlib import Path

import click
from common import GENECRF, ResourceUsage, format_table, measure_command

from benchmarks.options import data_option, results_option
from benchmarks.speed_inputs import Inputs, write_fasta
from benchmarks.speed_jobs import JOBS
from genecrf import read_genome

_PROGRAMS = {"genecrf": GENECRF, "python": [sys.executable]}
_STARTUP_RUN_COUNT = 15
_SECTIONS = ("threads", "start-up")


def build_command(template: str, inputs: Inputs) -> list[str]:
    """Return the arguments of `template`, with its placeholders replaced from `inputs`."""
    program, *arguments = (argument.format_map(inputs) for argument in shlex.split(template))
    return [*_PROGRAMS.get(program, [program]), *arguments]


def measure_fastest(command: Sequence[object], run_count: int) -> ResourceUsage:
    return min(measure_command(command) for _ in range(run_count))


def measure_job(name: str, small: Inputs, large: Inputs, run_count: int, with_baseline: bool) -> list[str]:
    """Return the table row of the job `name`."""
    job = JOBS[name]
    usages = [measure_fastest(build_command(job.command, inputs), run_count) for inputs in (small, large)]
    small_seconds, large_seconds = seconds = [usage.cpu_seconds for usage in usages]
    row = [
        f"`{name}`",
        f"{small_seconds:.2f}",
        f"{large_seconds:.2f}",
        f"{large_seconds / small_seconds:.1f}",
    ]
    row.append(f"{usages[1].peak_megabytes:.0f}")
    if not (with_baseline and job.baseline):
        return [*row, "", "", ""]
    baselines = [
        measure_command(build_command(job.baseline, inputs)).cpu_seconds for inputs in (small, large)
    ]
    speedups = (f"{baseline / own:.2f}" for baseline, own in zip(baselines, seconds, strict=True))
    return [
        *row,
        job.baseline.split()[0],
        ", ".join(f"{value:.2f}" for value in baselines),
        ", ".join(speedups),
    ]


def format_thread_table(inputs: Inputs, run_count: int) -> str:
    """Compare two threads with two concurrent processes, whose speed-up is the machine's limit."""
    genomes = {
        "Arabidopsis, one sequence": "arabidopsis_genome",
        "The same in contigs of 500 bases": "arabidopsis_contigs",
        "Human, one sequence": "human_genome",
    }
    rows = []
    for label, placeholder in genomes.items():
        genome = inputs[placeholder]
        command = [*GENECRF, "predict", genome, "-t"]
        outputs = {threads: inputs.directory / f"threads{threads}.gff3" for threads in (1, 2)}
        rounds = []
        for _ in range(run_count):
            usages = [measure_command([*command, threads], path) for threads, path in outputs.items()]
            with ThreadPoolExecutor(2) as executor:
                concurrent_seconds = max(
                    usage.wall_seconds for usage in executor.map(measure_command, [[*command, 1]] * 2)
                )
            rounds.append((*(usage.wall_seconds for usage in usages), concurrent_seconds))
        one_thread, two_threads, two_processes = map(min, zip(*rounds, strict=True))
        megabases = sum(read_genome(str(genome)).lengths.values()) / 1e6
        values = one_thread / megabases, one_thread / two_threads, 2 * one_thread / two_processes
        is_identical = outputs[1].read_bytes() == outputs[2].read_bytes()
        rows.append(
            (
                label,
                round(megabases),
                *(f"{value:.2f}" for value in values),
                round(usages[1].peak_megabytes),
                "yes" if is_identical else "NO",
            )
        )
    header = (
        "Input",
        "Mb",
        "Seconds per Mb",
        "Speed-up with two threads",
        "With two processes",
        "Peak MB with two threads",
        "Same output",
    )
    return format_table(header, rows)


def format_startup_table(inputs: Inputs) -> str:
    inputs.directory.mkdir(parents=True, exist_ok=True)
    genome = write_fasta(inputs.directory / "10kb.fa", [("short", inputs.bases[:10_000])])
    commands: dict[str, list[object]] = {
        '`python -c "import numpy"`': [sys.executable, "-c", "import numpy"],
        "`genecrf --help`": [*GENECRF, "--help"],
        "`predict`, 10 kb": [*GENECRF, "predict", genome],
        "`predict -m`, 10 kb": [*GENECRF, "predict", genome, "-m", "arabidopsis"],
    }
    # The commands alternate, so that a slow period of the machine affects them all.
    rounds = [list(map(measure_command, commands.values())) for _ in range(_STARTUP_RUN_COUNT)]
    usages = list(map(min, zip(*rounds, strict=True)))
    rows = [
        (label, f"{cpu:.2f}", f"{wall:.2f}", cpu / usages[0].cpu_seconds, round(megabytes))
        for label, (cpu, wall, megabytes) in zip(commands, usages, strict=True)
    ]
    return format_table(("Command", "CPU s", "Wall s", "CPU time over the first row's", "Peak MB"), rows)


def select_names(patterns: Sequence[str], excluded_patterns: Sequence[str]) -> list[str]:
    """Return the jobs and sections that match any of `patterns` and none of `excluded_patterns`."""
    names = [*JOBS, *_SECTIONS]
    for pattern in (*patterns, *excluded_patterns):
        if not any(fnmatchcase(name, pattern) for name in names):
            raise click.UsageError(f"{pattern!r} matches none of: {', '.join(names)}.")
    return [
        name
        for name in names
        if any(fnmatchcase(name, pattern) for pattern in patterns or ["*"])
        and not any(fnmatchcase(name, pattern) for pattern in excluded_patterns)
    ]


@click.command(context_settings={"show_default": True}, epilog=f"Names: {'; '.join([*JOBS, *_SECTIONS])}.")
@click.argument("patterns", nargs=-1)
@click.option("-x", "--exclude", "excluded_patterns", multiple=True, metavar="PATTERN", help="Repeatable.")
@click.option(
    "--megabases",
    type=click.FloatRange(0.1, 2.5),
    default=1.0,
    help="The size of the small input. For each Mb, convert and eval get 20,000 transcripts.",
)
@click.option("--runs", "run_count", default=1, help="Report the fastest of this many runs.")
@click.option("--baselines/--no-baselines", default=True, help="Also time the other tools.")
@data_option
@results_option
def main(
    patterns: tuple[str, ...],
    excluded_patterns: tuple[str, ...],
    megabases: float,
    run_count: int,
    baselines: bool,
    data_directory: Path,
    results_directory: Path,
) -> None:
    """Time the jobs and sections whose names match the glob PATTERNS (default: all), and print Markdown tables."""
    names = select_names(patterns, excluded_patterns)
    small, large = (
        Inputs(data_directory, results_directory / "bench" / size, round(megabases * 100_000), tile_step)
        for size, tile_step in (("small", 10), ("large", 1))
    )
    failed_names = []
    if job_names := [name for name in names if name in JOBS]:
        header = (
            "Job",
            "CPU s",
            "At ten times the input",
            "Ratio",
            "Peak MB",
            "Baseline",
            "Its CPU s",
            "Speed-up",
        )
        click.echo(f"Small input: {megabases:g} Mb.\n\n{format_table(header, [])}", nl=False)
    for name in job_names:
        try:
            click.echo(f"| {' | '.join(measure_job(name, small, large, run_count, baselines))} |")
        except subprocess.CalledProcessError:
            failed_names.append(name)  # its message is on standard error; the other jobs still run
    if "threads" in names:
        click.echo(f"\n{format_thread_table(large, run_count)}", nl=False)
    if "start-up" in names:
        click.echo(f"\n{format_startup_table(small)}", nl=False)
    if failed_names:
        raise click.ClickException(f"These jobs failed: {', '.join(failed_names)}.")


if __name__ == "__main__":
    main()
