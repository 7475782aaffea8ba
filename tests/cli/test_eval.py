import json

import pytest

from genecrf import evaluate, read_annotation

PERFECT = {"sn": 100, "sp": 100, "f1": 100}
LEVELS = ("base", "exon", "transcript", "gene")


@pytest.fixture
def reference(examples_directory):
    return examples_directory / "arabidopsis.gff3"


def write_edited_copy(source, target, edit):
    """Copy a GFF3, passing each row's columns and index through `edit`, which returns None to drop it."""
    rows = [line.split("\t") for line in source.read_text().splitlines() if not line.startswith("#")]
    kept = filter(None, (edit(row, index) for index, row in enumerate(rows)))
    target.write_text("##gff-version 3\n" + "".join("\t".join(map(str, row)) + "\n" for row in kept))
    return target


def write_genes_at(path, *locations, attributes=""):
    rows = (
        f"{name}\t.\t{feature_type}\t{start}\t{start + 29}\t.\t+\t0\t{attribute}={name}.{start}{attributes}\n"
        for name, start in locations
        for feature_type, attribute in (("mRNA", "ID"), ("CDS", "Parent"))
    )
    path.write_text("##gff-version 3\n" + "".join(rows))
    return path


def test_table(run_cli, tmp_path):
    reference_path = write_genes_at(tmp_path / "reference.gff3", ("a", 1), ("a", 101), ("a", 201), ("a", 301))
    predicted_path = write_genes_at(tmp_path / "predicted.gff3", ("a", 1), ("a", 116))
    assert run_cli("eval", reference_path, predicted_path).stdout.splitlines()[1:] == [
        "level       sensitivity  precision      F1",
        "base              37.50      75.00   50.00",
        "exon              25.00      50.00   33.33",
        "transcript        25.00      50.00   33.33",
        "gene              25.00      50.00   33.33",
        "reference genes: 4 (2 missed, 0 split)",
        "predicted genes: 2 (0 wrong, 0 fused)",
    ]


def test_several_predictions_and_an_empty_one(run_cli, reference, tmp_path):
    empty, report = write_genes_at(tmp_path / "empty.gff3"), tmp_path / "report.html"
    result = run_cli(
        "eval", reference, "-", empty, "--json", "--report", report, stdin=reference.read_bytes()
    )
    identical, empty_record = json.loads(result.stdout)
    assert [identical[level] for level in LEVELS] == [PERFECT] * 4
    assert [empty_record[level] for level in LEVELS] == [{"sn": 0, "sp": 0, "f1": 0}] * 4
    assert empty_record["missed"] == empty_record["reference_genes"] > 0
    assert empty_record["f1_gain"]["gene"] == {"value": -100, "low": -100, "high": -100}
    assert "empty.gff3 contains no genes" in result.stderr
    assert "standard input" in report.read_text()


def test_calibration_error_needs_probabilities(run_cli, tmp_path):
    reference_path = write_genes_at(tmp_path / "reference.gff3", ("a", 1))
    predicted_path = write_genes_at(
        tmp_path / "predicted.gff3", ("a", 1), ("a", 101), attributes=";probability=0.8"
    )
    assert (
        json.loads(run_cli("eval", reference_path, predicted_path, "--json").stdout)["calibration_error"]
        == 0.3
    )
    assert "calibration_error" not in json.loads(
        run_cli("eval", predicted_path, reference_path, "--json").stdout
    )


def test_unmatched_sequence_names_are_rejected(run_cli, tmp_path):
    reference_path = write_genes_at(tmp_path / "reference.gff3", ("chr1", 1), ("scaffold", 1))
    predicted_path = write_genes_at(tmp_path / "predicted.gff3", ("NC_000001", 1))
    result = run_cli(
        "eval", reference_path, predicted_path, "--report", tmp_path / "report.html", exit_code=1
    )
    assert "NC_000001" in result.stderr and "chr1" in result.stderr
    assert not result.stdout and not (tmp_path / "report.html").exists()


def test_sequences_on_one_side_only_count_with_a_warning(run_cli, tmp_path):
    reference_path = write_genes_at(tmp_path / "reference.gff3", ("a", 1), ("b", 1))
    predicted_path = write_genes_at(tmp_path / "predicted.gff3", ("a", 1), ("c", 1))
    result = run_cli("eval", reference_path, predicted_path, "--json")
    assert json.loads(result.stdout)["gene"]["f1"] == 50
    assert "count as wrong (1): c" in result.stderr and "count as missed (1): b" in result.stderr


def test_genome_detects_another_assembly_version(run_cli, reference, examples_directory, tmp_path):
    shifted = write_edited_copy(
        reference,
        tmp_path / "old.gff3",
        lambda row, _: [*row[:3], int(row[3]) + 7, int(row[4]) + 7, *row[5:]],
    )
    warnings = run_cli("eval", reference, shifted, "--genome", examples_directory / "arabidopsis.fa").stderr
    assert "old.gff3 does not match" in warnings
    assert warnings.count("does not match") == 1
    assert "pass --genome to check" in run_cli("eval", reference, shifted).stderr


def test_report_never_replaces_an_input(run_cli, reference, tmp_path):
    predicted_path = write_genes_at(tmp_path / "predicted.gff3", ("a", 1))
    before = predicted_path.read_text()
    assert (
        "also an input"
        in run_cli("eval", reference, predicted_path, "--report", predicted_path, exit_code=1).stderr
    )
    assert predicted_path.read_text() == before


def test_variant_sequence_names_are_resolved(run_cli, tmp_path):
    reference_path = write_genes_at(tmp_path / "reference.gff3", ("chr1", 1), ("scaffold", 1))
    predicted_path = write_genes_at(tmp_path / "predicted.gff3", ("1", 1), ("scaffold", 1))
    assert json.loads(run_cli("eval", reference_path, predicted_path, "--json").stdout)["gene"] == PERFECT


def test_evaluate_takes_paths_and_iterators_as_the_command_does(
    run_cli, reference, examples_directory, tmp_path
):
    predicted_path = write_edited_copy(
        reference,
        tmp_path / "predicted.gff3",
        lambda row, index: None if row[2] == "CDS" and index % 13 == 0 else row,
    )
    record = json.loads(run_cli("eval", reference, predicted_path, "--json").stdout)
    expected = {level: record[level] for level in LEVELS}
    assert 0 < expected["gene"]["f1"] < 100
    assert evaluate(reference, str(predicted_path)).as_dict() == expected
    genome = examples_directory / "arabidopsis.fa"
    assert evaluate(reference, iter(read_annotation(predicted_path)), genome).as_dict() == expected
