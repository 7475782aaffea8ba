"""genecrf predict"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from genecrf import read_annotation

ROOT = Path(__file__).parents[2]
ENVIRONMENT = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


@pytest.fixture
def genome(examples_directory):
    return examples_directory / "arabidopsis.fa"


def require_programs(*programs):
    return pytest.mark.skipif(
        not all(shutil.which(program, path=ENVIRONMENT["PATH"]) for program in programs),
        reason=f"require_programs {programs}",
    )


@require_programs("gt", "gffread")
def test_outside_tools_accept_the_output(run_cli, genome, tmp_path):
    shutil.copy(genome, tmp_path / "genome.fa")
    run_cli(
        "predict",
        genome,
        "-o",
        tmp_path / "genes.gff3",
        "--write-proteins",
        tmp_path / "written.faa",
        "--isoforms",
        2,
    )
    subprocess.run(["gt", "gff3validator", "-typecheck", "so", "genes.gff3"], cwd=tmp_path, check=True)
    subprocess.run(
        ["gffread", "-g", "genome.fa", "-y", "extracted.faa", "genes.gff3"], cwd=tmp_path, check=True
    )
    written, extracted = (
        {
            record.split()[0]: "".join(record.splitlines()[1:])
            for record in (tmp_path / name).read_text().split(">")[1:]
        }
        for name in ("written.faa", "extracted.faa")
    )
    assert written == extracted != {}


def test_standard_input_region_and_exclude(run_cli, genome, example_sequence, tmp_path):
    two = f">first\n{example_sequence[:30_000]}\n>a,b\n{example_sequence[30_000:60_000]}\n"
    complete, rest = (
        run_cli("predict", "-", *options, stdin=two).stdout for options in ([], ["--exclude", "a,b"])
    )
    assert "\na%2Cb\t" in complete and "\na%2Cb\t" not in rest and "\nfirst\t" in rest
    run_cli("predict", genome, "--region", "chr1_slice:100,001-130,000", "-o", tmp_path / "region.gff3")
    genes = read_annotation(tmp_path / "region.gff3")
    assert genes and all(100_000 <= gene.start < gene.end <= 130_000 for gene in genes)


def test_predict_needs_neither_pytorch_nor_scipy(genome):
    code = "import sys; sys.modules.update(torch=None, scipy=None); from genecrf.cli import main; main()"
    subprocess.run([sys.executable, "-c", code, "predict", genome, "-o", os.devnull], check=True)


@pytest.mark.parametrize(
    ("options", "exit_code", "message"),
    [
        (["-m", "unicorn"], 1, "neither a file nor a bundled model (general, "),
        (["-m", ROOT / "README.md"], 1, "README.md is corrupt or is not a genecrf model"),
        (["-m", ROOT / "genecrf/mentions/default.model"], 1, "is a model for mentions"),
        (["--genetic-code", 27], 1, "Genetic code 27"),
        (["--exclude", "chrM"], 1, "no sequence chrM"),
        (["--min-intron", 90, "--max-intron", 50], 1, "below the minimum"),
        (["--min-probability", 2], 2, "not in the range"),
    ],
)
def test_bad_options_leave_no_output(run_cli, genome, tmp_path, options, exit_code, message):
    assert (
        message
        in run_cli("predict", genome, "-o", tmp_path / "out.gff3", *options, exit_code=exit_code).stderr
    )
    assert not list(tmp_path.iterdir())


def test_keep_writes_curated_features_unchanged(run_cli, example_sequence, tmp_path):
    curated_rows = [
        "chr\tcurator\tgene\t101\t172\t.\t+\t.\tID=trna1;locus_tag=ABC_000001",
        "chr\tcurator\ttRNA\t101\t172\t.\t+\t.\tID=trna1.1;Parent=trna1;product=tRNA-Ala",
        "chr\tcurator\tgene\t29001\t29090\t.\t-\t.\tID=chr.g1;Name=abc1;locus_tag=ABC_000002",
        "chr\tcurator\tmRNA\t29001\t29090\t.\t-\t.\tID=abc1.1;Parent=chr.g1",
        "chr\tcurator\tCDS\t29001\t29090\t.\t-\t0\tID=abc1.cds;Parent=abc1.1",
    ]
    (tmp_path / "curated.gff3").write_text("\n".join(["##gff-version 3", *curated_rows, ""]))
    result = run_cli(
        "predict",
        "-",
        "-m",
        "arabidopsis",
        "--keep",
        tmp_path / "curated.gff3",
        "--locus-tag",
        "ABC",
        stdin=f">chr\n{example_sequence[:30_000]}\n",
    )
    assert all(
        f"\n{row}" in result.stdout for row in curated_rows
    )  # --locus-tag appends submission attributes
    gene_rows = [row for row in result.stdout.splitlines() if "\tgene\t" in row]
    for key in ("ID", "locus_tag"):
        assert len({re.search(f"{key}=([^;]+)", row)[1] for row in gene_rows}) == len(gene_rows) > 4
    assert f"Wrote {len(gene_rows) - 1} genes: 1 kept unchanged" in result.stderr


def test_the_header_and_summary_describe_the_run(run_cli, example_sequence):
    result = run_cli(
        "predict",
        "-",
        "-m",
        "arabidopsis",
        "--min-probability",
        1,
        stdin=f">chr [gcode=12]\n{example_sequence[:20_000]}\n",
    )
    assert "model=arabidopsis genetic-code=12" in result.stdout
    assert re.search(r"Wrote 0 genes.\nDropped \d+ genes: .*\d+ below --min-probability", result.stderr)
