"""Prints Table 2 of Culotta, Kulp and McCallum beside our rows and the peers', and plots it."""

from pathlib import Path

import click
from common import format_table
from matplotlib.figure import Figure

from genecrf import evaluate

# Our prediction, its label, and the paper's base-level Sp, Sn and F1 where it has that row.
ROWS = (
    ("conj", "CRF, conj", (72.04, 86.50, 78.61)),
    ("conj,histogram", "CRF, conj + histogram", None),
    ("conj,blastx", "CRF, conj + blastx", (79.61, 86.63, 82.97)),
    ("conj,histogram,blastx", "CRF, conj + histogram + blastx", (84.16, 88.10, 86.09)),
    ("no-lengths", "The same without length scores", None),
    ("pruned", "The same without length scores, --prune 200", None),
    (None, "Genie", (85.48, 81.21, 83.29)),
    (None, "Genie, forced to agree with BLASTX", (85.43, 83.68, 84.55)),
    ("augustus", "AUGUSTUS", None),
    ("augustus-hints", "AUGUSTUS with the same hits as hints", None),
    ("snap", "SNAP", None),
)


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.argument("directory", type=click.Path(exists=True, path_type=Path))
def main(data: Path, directory: Path) -> None:
    """Score the predictions in DIRECTORY, made by scripts/paper.mk, against the genie set in DATA."""
    figure = Figure(figsize=(8, 4), dpi=110, layout="constrained")
    axes, rows = figure.subplots(), []
    for index, (name, label, paper) in enumerate(ROWS):
        measured: tuple[float, ...] = ()
        if name:
            accuracy = evaluate(data / "genie" / "test.gff3.gz", directory / f"{name}.gff3")
            measured = (
                accuracy.base.sp,
                accuracy.base.sn,
                accuracy.base.f1,
                accuracy.exon.f1,
                accuracy.gene.f1,
            )
            axes.plot(
                accuracy.base.f1, index, "o", color="#0072b2", label="measured here" if index == 0 else None
            )
        if paper:
            axes.plot(paper[2], index, "s", color="#999999", label="the paper" if index == 0 else None)
        fields = (
            [f"{value:.2f}" for value in values or ()] or [""] * size
            for values, size in ((measured, 5), (paper, 3))
        )
        rows.append((label, *(cell for part in fields for cell in part)))
    header = ("Model", "Sp", "Sn", "Base F1", "Exon F1", "Gene F1", "Paper's Sp", "Sn", "Base F1")
    print(format_table(header, rows), end="")
    axes.set_yticks(range(len(ROWS)), [label for _, label, _ in ROWS])
    axes.set(xlabel="Base F1 (%)", ylim=(len(ROWS) - 0.5, -0.5))
    axes.grid(axis="y", color="#eeeeee")
    axes.legend(frameon=False)
    figure.savefig(directory / "table.png")


if __name__ == "__main__":
    main()
