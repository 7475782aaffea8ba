"""The Snakemake workflow."""

import subprocess
from pathlib import Path

from genecrf import read_annotation, read_genome
from tests.cli.annotation_project import ENVIRONMENT, PRODUCT, ROOT, require_programs, write_project

SNAKEFILE = ROOT / "scripts/workflow/Snakefile"
pytestmark = require_programs("diamond", "snakemake")


def run_workflow(directory, row, *arguments, exit_code=0):
    """Run the workflow on a table with the one `row`, and return what it printed."""
    (directory / "genomes.tsv").write_text("\t".join(row) + "\n" + "\t".join(row.values()) + "\n")
    command = [
        "snakemake",
        "-s",
        SNAKEFILE,
        "-c1",
        "-p",
        "--config",
        "genomes=genomes.tsv",
        "shards=2",
        *arguments,
    ]
    result = subprocess.run(command, cwd=directory, env=ENVIRONMENT, capture_output=True, text=True)
    assert result.returncode == exit_code, result.stdout + result.stderr
    return result.stdout + result.stderr


def test_command_prints_the_path_of_the_workflow(run_cli):
    assert Path(run_cli("workflow").stdout.strip()).read_text() == SNAKEFILE.read_text()


def test_workflow_uses_every_column(example_dataset, tmp_path):
    expected = write_project(example_dataset, tmp_path)
    row = {
        "name": "cress",
        "genome": "genome.fa",
        "model": "arabidopsis",
        "genetic_code": "1",
        "repeats": "genome.fa.out",
        "rna": "transcripts.gtf",
        "proteins": "relatives.faa",
        "keep": "curated.gff3",
        "products": "products.tsv",
        "locus_tag": "ABC",
    }
    (tmp_path / "products.tsv").write_text(f"{expected[0].id}\tcurated kinase\n")
    run_workflow(tmp_path, row, "minutes=0")
    kept, *predicted = (gene.primary_transcript for gene in read_annotation(tmp_path / "cress/genes.gff3"))
    assert (kept.id, kept.key, kept.product) == (expected[0].id, expected[0].key, "curated kinase")
    assert sum(bool(t.utrs) and t.product == PRODUCT for t in predicted) > 0.7 * len(expected)
    assert any(transcript.masked_share for transcript in predicted)
    submission = tmp_path / "cress/submission"
    assert "ABC_000002" in (submission / "genome.tbl").read_text()
    assert read_genome(submission / "genome.fsa").lengths == read_genome(tmp_path / "genome.fa").lengths


def test_changing_minutes_repeats_adapt(tmp_path):
    row = {"name": "cress", "genome": "genome.fa"}
    (tmp_path / "cress").mkdir()
    for name in ("genome.fa", "cress/adapted.model"):
        (tmp_path / name).touch()
    run_workflow(tmp_path, row, "minutes=1", "--touch", "--force", "--", "cress/adapted.model")
    plan = run_workflow(tmp_path, row, "minutes=60", "--dry-run")
    assert "--minutes 60" in plan and "-m cress/adapted.model" in plan


def test_blast_database_prefix_is_an_input(tmp_path):
    for name in ("genome.fa", "relatives.psq"):
        (tmp_path / name).touch()
    row = {"name": "cress", "genome": "genome.fa", "proteins": "relatives"}
    plan = run_workflow(tmp_path, row, "--dry-run")
    assert plan.count("rule database:") == 1 and plan.count("--db cress/proteins.dmnd") == 2


def test_table_without_a_genome_column_is_rejected(tmp_path):
    message = run_workflow(tmp_path, {"Name": "cress", "assembly": "genome.fa"}, "--dry-run", exit_code=1)
    assert "columns name and genome, not ['name', 'assembly']" in message
