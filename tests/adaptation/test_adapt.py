from dataclasses import replace

import numpy as np
import pytest

from genecrf import Genome, InputError, adapt, evaluate, predict
from genecrf.adaptation.config import AdaptationConfig
from genecrf.crf import length_scores
from genecrf.prediction.markov_estimation import MarkovConfig

pytest.importorskip("torch")

FINE_TUNING_CONFIG = AdaptationConfig(min_label_count=10, max_round_steps_per_megabase=100, rate_factor=0.5)


def compute_accuracy(dataset, model):
    return evaluate(dataset.genes, list(predict(dataset.genome, model, check_fit=False)))


@pytest.fixture(scope="module")
def biased_model(arabidopsis_model):
    """A model that misses many exons."""
    return replace(
        arabidopsis_model, lengths=length_scores.add_coding_bias(arabidopsis_model.lengths, -2.5, -0.005)
    )


def test_adapt_improves_a_mismatched_model(example_dataset, biased_model):
    model, before, after = adapt(
        example_dataset.genome,
        biased_model,
        steps=15,
        views=1,
        threads=1,
        config=FINE_TUNING_CONFIG,
    )
    base_accuracy, accuracy = (compute_accuracy(example_dataset, item) for item in (biased_model, model))
    assert accuracy.gene.f1 > base_accuracy.gene.f1 + 5
    assert model.card["steps"] == 15
    assert not np.array_equal(*(item.scorers[0].parameters["hexamers"] for item in (biased_model, model)))
    assert after.coding_fraction > before.coding_fraction


def test_a_harmful_round_returns_the_base_model(example_dataset, arabidopsis_model):
    config = AdaptationConfig(min_label_count=10, markov=MarkovConfig(site_weight=-2))
    model, before, after = adapt(
        example_dataset.genome, arabidopsis_model, steps=1, views=1, threads=1, config=config
    )
    assert model.scorers[0].parameters is arabidopsis_model.scorers[0].parameters
    assert model.calibration == arabidopsis_model.calibration
    assert model.card["rounds"] == 0 and before == after


def test_a_matching_model_is_returned_unchanged(example_dataset, arabidopsis_model):
    config = AdaptationConfig(min_label_count=10)
    model, before, after = adapt(
        example_dataset.genome, arabidopsis_model, steps=8, views=1, threads=1, config=config
    )
    assert model.card["rounds"] == 0 and before == after


def test_fine_tuning_needs_a_gain_for_each_intron(example_dataset, biased_model):
    config = replace(FINE_TUNING_CONFIG, min_estimated_gain_per_intron=50)
    model, *_ = adapt(example_dataset.genome, biased_model, steps=15, views=1, threads=1, config=config)
    assert model.card["steps"] == 0


def test_a_genome_that_is_not_compact_gets_no_fine_tuning(example_dataset, biased_model):
    markov = MarkovConfig(min_coding_fraction=0.9, min_genic_coding_fraction=0.9)
    config = AdaptationConfig(
        min_label_count=10, markov=markov, min_estimated_gain=-100, min_estimated_gain_per_intron=-100
    )
    model, *_ = adapt(example_dataset.genome, biased_model, steps=5, views=1, threads=1, config=config)
    assert model.card["steps"] == 0
    assert model.scorers[0].parameters is biased_model.scorers[0].parameters


def test_a_genome_without_genes_is_rejected(arabidopsis_model):
    genome = Genome.from_strings({"s": "".join(np.random.default_rng(0).choice(list("AACGTT"), 5000))})
    with pytest.raises(InputError, match="adapt requires 10"):
        adapt(genome, arabidopsis_model, steps=1)


def test_few_genes_leave_the_starting_model_unchanged(example_dataset, biased_model):
    model, before, after = adapt(example_dataset.genome, biased_model, steps=15, views=1, threads=1)
    assert model.card["rounds"] == 0 and before == after
