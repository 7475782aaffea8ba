"""tests/data/released/network.model is the yeast model of genecrf 0.1.0, in format version 1."""

import numpy as np
import pytest

from genecrf import load_model, predict
from genecrf.models.archive import read_model_archive
from genecrf.models.migration import migrate_scorer_state


@pytest.fixture(scope="module")
def released_path(data_directory):
    return data_directory / "released" / "network.model"


def test_released_card_and_settings_are_migrated(released_path):
    model = load_model(released_path)
    assert [scorer.name for scorer in model.scorers] == ["network", "upstream", "rna_introns", "blastx"]
    assert model.scorers[0].shift_count == model.card["shifts"] == 3
    assert model.card["mean exon posterior"] == 0.952
    assert model.card["expected coding fraction"] == 0.6653
    assert model.card["intended species"].startswith("Saccharomyces cerevisiae")


@pytest.mark.parametrize("is_resaved", [False, True])
def test_released_model_predicts_single_exon_genes(released_path, example_dataset, tmp_path, is_resaved):
    if is_resaved:
        load_model(released_path).save(tmp_path / "model")
    model = load_model(tmp_path / "model" if is_resaved else released_path)
    reference, predicted = (
        {transcript.exons for gene in genes for transcript in gene.transcripts if len(transcript.exons) == 1}
        for genes in (example_dataset.genes, predict(example_dataset.genome, model))
    )
    assert len(reference & predicted) > len(reference) / 2


@pytest.mark.parametrize(
    ("stored_name", "current_name"),
    [
        ("trunk.coarser.before.1.look.matrix", "trunk.coarser.before.1.dilated.matrix"),
        ("trunk.after.0.mix.bias", "trunk.after.0.pointwise.bias"),
        ("fine.matrix", "base_projection.matrix"),
        ("side.weight", "label_classifier.weight"),
        ("sieve.weight", "prefilter.weight"),
    ],
)
def test_released_network_loads_for_fine_tuning(released_path, stored_name, current_name):
    pytest.importorskip("torch")
    from genecrf.training.network.onnx_export import load_network

    parameter = load_network(load_model(released_path).scorers[0]).get_parameter(current_name)
    assert parameter.requires_grad
    with read_model_archive(released_path, "genes", 1) as (_, arrays):
        np.testing.assert_array_equal(parameter.detach().numpy(), arrays[f"0/{stored_name}"])


def test_migration_does_not_rename_keys_of_other_scorers():
    state = {"views": 2}, {"mix": None}
    assert migrate_scorer_state("plugin", *state) == state
