import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from genecrf import Genome
from genecrf.genome import reverse_complement
from genecrf.models.selection import (
    CLADE_MODELS,
    MIN_BASE_COUNT,
    WINDOW_LENGTH,
    rank_models,
    sample_windows,
)
from genecrf.prediction.model_selection import select_model


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        ({"plant": 0.9, "fly": 0.6, "fungus": 0.1}, "fly"),
        ({"plant": 0.9, "arabidopsis": 0.4}, "plant"),
        ({"vertebrate": 0.7, "plant": 0.4}, "vertebrate"),
        ({"alga": 0.9, "plant": 0.5}, "plant"),
        ({"alga": 0.9, "plant": 0.1}, "general"),
        ({"plant": 0.2}, "general"),
        ({}, "general"),
    ],
)
def test_choice_prefers_a_species_then_the_likely_clade_that_predicts_best(example_dataset, scores, expected):
    assert select_model(example_dataset.genome, scores) == expected


def test_a_species_scores_high_on_its_genome_only(example_dataset, example_sequence):
    assert select_model(example_dataset.genome) == "arabidopsis"
    scores = rank_models(Genome.from_strings({"c": example_sequence[::-1]}))
    assert max(scores[name] for name in scores if name not in CLADE_MODELS) < 0.4


def test_scores_ignore_sequence_order_and_letter_case(example_sequence):
    contigs = {f"c{start}": example_sequence[start : start + 7000] for start in range(0, 140_000, 7000)}
    reordered = {name: contigs[name].upper() for name in reversed(contigs)}
    scores = rank_models(Genome.from_strings(contigs))
    assert scores == rank_models(Genome.from_strings(reordered))
    assert scores["plant"] > 0.7


def test_reverse_complement_selects_the_same_model(example_sequence):
    sequences = example_sequence, reverse_complement(example_sequence.encode()).decode()
    assert len({select_model(Genome.from_strings({"c": sequence})) for sequence in sequences}) == 1


@pytest.mark.parametrize("gap_length", [0, 200_000])
def test_too_few_known_bases_select_the_default(example_sequence, gap_length):
    genome = Genome.from_strings({"c": example_sequence[: MIN_BASE_COUNT - 1] + "N" * gap_length})
    assert select_model(genome) == "general"


@given(st.lists(st.integers(0, 25_000), min_size=1, max_size=8), st.integers(1, 6))
def test_sample_covers_a_small_genome_and_is_bounded_in_a_large_one(lengths, count):
    genome = Genome.from_strings({f"c{index}": "A" * length for index, length in enumerate(lengths)})
    window_lengths = [len(window) for window in sample_windows(genome, count)]
    assert len(window_lengths) <= count
    assert np.sum(window_lengths) == min(sum(lengths), count * WINDOW_LENGTH)
