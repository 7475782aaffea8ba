"""genecrf models, and the check that a model matches a genome."""

import re

import pytest

from genecrf import load_model
from genecrf.models.model import list_bundled_models


@pytest.fixture
def genome_path(examples_directory):
    return examples_directory / "arabidopsis.fa"


def test_model_with_a_truncated_graph_is_rejected(run_cli, genome_path, tmp_path):
    model = load_model()
    arrays = model.scorers[0].runtime_arrays
    arrays |= {name: array[:5000] for name, array in arrays.items() if array.ndim == 1}
    model.save(path := tmp_path / "truncated.model")
    assert "truncated.model is corrupt" in run_cli("predict", genome_path, "-m", path, exit_code=1).stderr


def test_mismatch_warning_names_the_best_model(run_cli, genome_path):
    assert (
        "The best bundled model is arabidopsis" in run_cli("predict", genome_path, "-m", "plasmodium").stderr
    )
    assert "does not match" not in run_cli("predict", genome_path, "-m", "arabidopsis").stderr


@pytest.mark.parametrize(("contig_length", "expects_warning"), [(50_000, True), (4900, False)])
def test_mismatch_check_skips_short_contigs(
    run_cli, example_sequence, tmp_path, contig_length, expects_warning
):
    model = load_model("arabidopsis")
    model.card["mean exon posterior"] = 2.0  # above any actual posterior
    model.save(tmp_path / "model")
    starts = range(0, len(example_sequence), contig_length)
    contigs = "".join(f">c{start}\n{example_sequence[start : start + contig_length]}\n" for start in starts)
    result = run_cli("predict", "-", "-m", tmp_path / "model", stdin=contigs)
    assert ("does not match" in result.stderr) == expects_warning


def test_models_prints_every_bundled_card(run_cli):
    text = run_cli("models").stdout
    assert re.findall(r"^\S+$", text, re.MULTILINE) == list_bundled_models()
    assert text.count("intended species:") == len(list_bundled_models()) >= 9


def test_cards_list_training_species_that_exclude_the_unseen_ones():
    for name in list_bundled_models():
        card = load_model(name).card
        assert card["name"] == {"human": "vertebrate"}.get(name, name)
        assert len(card["training species"]) >= 10
        assert not set(card["unseen F1"]) & set(card["training species"])


def test_rank_marks_the_model_that_predict_selects(run_cli, genome_path):
    rows = [line.split("\t") for line in run_cli("models", "--rank", genome_path).stdout.splitlines()[1:]]
    assert {name for name, _, _ in rows[:2]} == {"plant", "arabidopsis"}
    (selected,) = (name for name, _, is_selected in rows if is_selected == "yes")
    result = run_cli("predict", genome_path, "--region", "chr1_slice:1-10000")
    assert f"Selected the model {selected}" in result.stderr
    assert f"model={selected} " in result.stdout


def test_rank_rejects_a_model_argument(run_cli, genome_path):
    assert "takes no model such as fly" in run_cli("models", "fly", "--rank", genome_path, exit_code=2).stderr


def test_models_prints_the_card_of_a_file(run_cli, data_directory):
    text = run_cli("models", data_directory / "released" / "network.model").stdout
    assert "yeast/train.fa.gz, 8.3 Mb, 3,989 genes; validation F1: base 98.1, exon 93.7, gene 93.7" in text
