import numpy as np
import pytest

from genecrf import InputError, LinearScorer, Model, load_model
from genecrf.models.model import SCORERS, list_bundled_models


class PluginScorer(LinearScorer):
    name, margin = "plugin", 0

    def __init__(self):
        self.weights = np.zeros(4)

    def add_scores(self, windows, scores):
        scores[..., :4] += self.weights

    def gradient(self, windows, score_gradient):
        return score_gradient[..., :4].sum(axis=(0, 1))


@pytest.fixture
def plugin_model_path(tmp_path):
    scorer = PluginScorer()
    scorer.weights = np.array([1.0, 2.0, 3.0, 4.0])
    Model([scorer]).save(tmp_path / "plugin.model")
    return tmp_path / "plugin.model"


@pytest.fixture
def install_entry_point(tmp_path, monkeypatch):
    def install_distribution(target):
        (directory := tmp_path / "plugin-1.0.dist-info").mkdir()
        (directory / "METADATA").write_text("Metadata-Version: 2.1\nName: plugin\nVersion: 1.0\n")
        (directory / "entry_points.txt").write_text(f"[genecrf.scorers]\nplugin = {target}\n")
        monkeypatch.syspath_prepend(tmp_path)

    return install_distribution


def test_load_model_returns_a_model_argument(arabidopsis_model):
    assert load_model(arabidopsis_model) is arabidopsis_model


def test_save_and_load_preserve_the_file(arabidopsis_model, tmp_path):
    arabidopsis_model.save(tmp_path / "first")
    load_model(tmp_path / "first").save(tmp_path / "second")
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()


def test_bundled_name_takes_precedence_over_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Model([], genetic_code=6).save("human")
    assert load_model("human").genetic_code == 1
    assert load_model("./human").genetic_code == 6


def test_unknown_name_lists_the_bundled_models():
    with pytest.raises(InputError, match=f"unknown is neither a file.*{', '.join(list_bundled_models())}"):
        load_model("unknown")


@pytest.mark.parametrize("field", ["lengths", "thresholds"])
def test_array_of_wrong_size_is_rejected(tmp_path, field):
    Model([], **{field: np.zeros(3)}).save(tmp_path / "model")
    with pytest.raises(InputError, match="corrupt"):
        load_model(tmp_path / "model")


def test_unregistered_scorer_is_reported(plugin_model_path):
    with pytest.raises(InputError, match="needs the scorer 'plugin'"):
        load_model(plugin_model_path)


def test_scorer_is_loaded_from_the_registry(plugin_model_path, monkeypatch):
    monkeypatch.setitem(SCORERS, "plugin", PluginScorer)
    assert load_model(plugin_model_path).scorers[0].weights.tolist() == [1, 2, 3, 4]


def test_cli_loads_a_scorer_from_an_entry_point(run_cli, plugin_model_path, install_entry_point):
    install_entry_point(f"{__name__}:PluginScorer")
    assert "plugin" in run_cli("models", plugin_model_path).stdout.partition("scorers:")[2]


def test_broken_entry_point_is_reported(plugin_model_path, install_entry_point):
    install_entry_point("missing_module:PluginScorer")
    with pytest.raises(InputError, match="Cannot load the scorer 'plugin' from missing_module:PluginScorer"):
        load_model(plugin_model_path)
