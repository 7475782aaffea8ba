"""genecrf train"""

import importlib.util
import re

import pytest

from genecrf import load_model
from genecrf.training.data.dataset_table import TableRow, read_training_table

LINEAR_OPTIONS = ("--features", "conj", "--steps", 1, "-t", 1)


@pytest.fixture
def example_paths(examples_directory):
    return examples_directory / "arabidopsis.fa", examples_directory / "arabidopsis.gff3"


def test_missing_pytorch_error_names_the_alternatives(run_cli, example_paths, tmp_path, monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    message = run_cli("train", *example_paths, "-o", tmp_path / "model", exit_code=1).stderr
    assert "`train` extra" in message and "--features conj,histogram" in message


def test_a_table_lists_genbank_files_and_file_pairs(run_cli, example_paths, tmp_path):
    genome, annotation = example_paths
    run_cli("convert", annotation, "--genome", genome, "-o", tmp_path / "slice.gb")
    table = tmp_path / "pairs.tsv"
    table.write_text(f"\ufeffgenome\tannotation\r\nslice.gb\r\n\r\n{genome}\t{annotation}\r\n")
    result = run_cli("train", "--table", table, *LINEAR_OPTIONS, "-o", tmp_path / "model")
    assert len(re.findall(r"\d\d genes used, \d+ skipped", result.stderr)) == 2
    assert "validation F1" in run_cli("models", tmp_path / "model").stdout


def test_a_header_names_the_columns_of_the_table(example_paths, tmp_path, caplog):
    genome, annotation = example_paths
    (tmp_path / "pairs.tsv").write_text(f"Species\tAnnotation\tGenome\ncress\t{annotation}\t{genome}\n")
    assert read_training_table(tmp_path / "pairs.tsv") == [TableRow(genome, annotation)]
    assert "unknown columns species" in caplog.text


def test_held_out_and_strand_select_the_genes(run_cli, example_paths, example_dataset, tmp_path):
    options = ("--held-out", *example_paths, "--strand", "-", *LINEAR_OPTIONS)
    run_cli("train", *example_paths, *options, "-o", tmp_path / "model")
    (entry,) = load_model(tmp_path / "model").card["data"]
    expected_count = sum(gene.strand == "-" for gene in example_dataset.genes)
    assert entry["genes"] == entry["held-out genes"] == expected_count < len(example_dataset.genes)


def test_a_genbank_file_states_the_genetic_code(run_cli, example_paths, tmp_path):
    genome, annotation = example_paths
    run_cli("convert", annotation, "--genome", genome, "--genetic-code", 12, "-o", tmp_path / "slice.gb")
    run_cli("train", tmp_path / "slice.gb", *LINEAR_OPTIONS, "-o", tmp_path / "model")
    assert load_model(tmp_path / "model").genetic_code == 12
