"""genecrf adapt"""

import pytest

from genecrf import adapt, load_model
from genecrf.adaptation.config import AdaptationConfig

pytest.importorskip("torch")


def test_a_time_budget_gives_the_same_model_with_any_thread_count(
    run_cli, example_sequence, tmp_path, monkeypatch
):
    # Every round is accepted, so that the compared files contain fine-tuned weights.
    config = AdaptationConfig(min_label_count=10, min_estimated_gain=-100, min_estimated_gain_per_intron=-100)
    monkeypatch.setitem(adapt.__kwdefaults__, "config", config)
    genome, output = tmp_path / "genome.fa", tmp_path / "species.model"
    genome.write_text(f">s [gcode=12]\n{example_sequence[:100_000]}\n")
    contents = []
    for thread_count in (1, 2):
        options = ("--from", "human", "--minutes", 0.1, "--views", 1, "-t", thread_count)
        result = run_cli("adapt", genome, *options, "-o", output)
        contents.append(output.read_bytes())
    assert contents[0] == contents[1]
    assert "Exons per gene" in result.stderr and "robability" not in result.stderr
    model = load_model(output)
    assert model.genetic_code == 12 and model.card["name"] == "species" and model.card["rounds"] > 1


def test_genes_in_a_repeat_file_are_not_labels(run_cli, example_sequence, tmp_path):
    (tmp_path / "genome.fa").write_text(f">s\n{example_sequence[:100_000].upper()}\n")
    (tmp_path / "repeats.bed").write_text("s\t0\t85000\n")
    options = ("--repeats", tmp_path / "repeats.bed", "--from", "arabidopsis", "--steps", 1)
    result = run_cli("adapt", tmp_path / "genome.fa", *options, "-o", tmp_path / "model", exit_code=1)
    assert "adapt requires 10" in result.stderr
