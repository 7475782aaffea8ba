from dataclasses import replace

import numpy as np
import pytest

from genecrf import load_model
from genecrf.crf.constants import CONTENT, SITE_COLUMNS
from genecrf.crf.grammar import Grammar
from genecrf.crf.windows import GRID, Windows, encode_strand
from genecrf.models.model import list_bundled_models
from genecrf.scorers import network_runtime
from genecrf.scorers.base import compute_scores
from genecrf.scorers.network import MAX_SHIFT_COUNT, SHIFT_STEP
from genecrf.scorers.network_runtime import FILTERED_SCORE, build_network_inputs


def make_windows(codes):
    return Windows.from_rows(codes, Grammar())


@pytest.fixture(scope="module")
def scorer(arabidopsis_model):
    return arabidopsis_model.scorers[0]


@pytest.fixture(scope="module")
def windows(example_dataset, scorer):
    width = 4 * scorer.margin + 120 * GRID
    return make_windows(encode_strand(example_dataset.genome, "chr1_slice", "+", 0, width)[None])


@pytest.fixture(scope="module")
def onnx_export():
    return pytest.importorskip("genecrf.training.network.onnx_export", exc_type=ModuleNotFoundError)


def assert_scorer_matches_network(scorer, network, windows):
    """Bound the error and the bias of the quantised scores. A correlation would ignore both."""
    import torch

    with torch.no_grad():
        hexamers, *sites = map(torch.from_numpy, build_network_inputs(windows))
        features = network.compute_features(hexamers)
        content = features.content.numpy()
        site_scores = [scores.numpy() for scores in network.score_sites(features.bins, *sites)]
    actual = compute_scores([replace(scorer, shift_count=1)], windows)[0] / scorer.scale

    content_error = actual[:, CONTENT] - content
    np.testing.assert_array_less(np.abs(content_error).mean(axis=0), 0.25 * np.abs(content).mean(axis=0))
    np.testing.assert_array_less(np.abs(content_error.mean(axis=0)), 0.005)

    site_indices = zip(windows.candidates, SITE_COLUMNS, strict=True)
    actual_sites = np.concatenate([actual[index] for index in site_indices], axis=None)
    expected_sites = np.concatenate(site_scores, axis=None)
    is_filtered = np.isclose(actual_sites, FILTERED_SCORE)
    site_error = (actual_sites - expected_sites)[~is_filtered]
    assert np.abs(site_error).mean() < 0.1 * np.abs(expected_sites[~is_filtered]).mean()
    assert expected_sites[is_filtered].max() < 0


@pytest.mark.parametrize("name", list_bundled_models())
def test_bundled_graph_matches_its_parameters(onnx_export, windows, name):
    scorer = load_model(name).scorers[0]
    assert_scorer_matches_network(scorer, onnx_export.load_network(scorer), windows)


def test_exported_scorer_matches_the_network(onnx_export, scorer, windows):
    from genecrf.training.network.onnx_export import export_scorer

    network = onnx_export.load_network(scorer)
    exported = export_scorer(network, [windows], scale=scorer.scale, shift_count=2)
    assert_scorer_matches_network(exported, network, windows)
    assert network.training
    assert (exported.margin, exported.shift_count) == (network.architecture.margin, 2)
    for name, array in exported.parameters.items():
        np.testing.assert_array_equal(array, scorer.parameters[name], strict=True)


def test_scores_are_the_mean_over_shifts(scorer, windows):
    unshifted_scorer = replace(scorer, shift_count=1)
    shifted_windows = make_windows(np.roll(windows.codes, SHIFT_STEP))
    shifted_scores = np.roll(compute_scores([unshifted_scorer], shifted_windows)[0], -SHIFT_STEP, axis=0)
    expected = (compute_scores([unshifted_scorer], windows)[0] + shifted_scores) / 2
    actual = compute_scores([replace(scorer, shift_count=2)], windows)[0]
    interior = slice(scorer.margin, -scorer.margin)
    np.testing.assert_allclose(actual[interior], expected[interior], atol=1e-4)


@pytest.mark.parametrize("shift_count", [1, MAX_SHIFT_COUNT])
def test_scores_do_not_depend_on_bases_beyond_the_margin(scorer, windows, shift_count):
    scorer, midpoint = replace(scorer, shift_count=shift_count), windows.codes.shape[1] // 2
    expected = compute_scores([scorer], windows)[0]
    for modified, unaffected in (
        (slice(0, midpoint), slice(midpoint + scorer.margin, None)),
        (slice(midpoint, None), slice(0, midpoint - scorer.margin)),
    ):
        codes = windows.codes.copy()
        codes[0, modified] = 0
        actual = compute_scores([scorer], make_windows(codes))[0]
        np.testing.assert_allclose(actual[unaffected], expected[unaffected], atol=1e-5)


@pytest.mark.parametrize("shift_count", [0, MAX_SHIFT_COUNT + 1])
def test_shift_count_out_of_range_is_rejected(scorer, shift_count):
    with pytest.raises(ValueError, match=f"not {shift_count}"):
        replace(scorer, shift_count=shift_count)


@pytest.mark.parametrize("output_index", range(4))
def test_fine_level_output_with_missing_rows_is_rejected(monkeypatch, windows, output_index):
    scorer = load_model("general").scorers[0]
    create_outputs = network_runtime._FineOutputs

    def truncate_output(*outputs):
        outputs = list(outputs)
        channel_count = outputs[output_index].shape[-1]
        outputs[output_index] = outputs[output_index].reshape(-1, channel_count)[:-1]
        return create_outputs(*outputs)

    monkeypatch.setattr(network_runtime, "_FineOutputs", truncate_output)
    with pytest.raises(ValueError, match="reshape"):
        compute_scores([scorer], windows)
