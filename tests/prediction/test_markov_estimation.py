from dataclasses import replace

import numpy as np
import pytest

from genecrf import Genome, Transcript, load_model
from genecrf.crf.constants import INTRON, KEEP_SITE, SITE_COLUMNS
from genecrf.crf.grammar import Grammar
from genecrf.crf.length_scores import MAX_TABLE_LENGTH
from genecrf.crf.windows import Windows
from genecrf.genome import reverse_complement
from genecrf.kernels.constants import INTRON_LENGTH
from genecrf.prediction import self_training
from genecrf.prediction.markov_estimation import MarkovConfig, add_markov_models
from genecrf.scorers.base import compute_scores
from genecrf.scorers.markov import SITE_LENGTH, SITE_OFFSETS, MarkovScorer
from genecrf.training.data.labels import LABEL_OF_MASK
from genecrf.training.data.splits import build_labels


def test_table_lookups_equal_the_sum_over_positions():
    rng = np.random.default_rng(0)
    bases = rng.integers(4, size=1000).astype(np.uint8)
    scorer = MarkovScorer(rng.normal(size=(1024, 3)), rng.normal(size=(4, SITE_LENGTH, 16)))
    windows = Windows.from_rows(bases[None], Grammar())
    scores = compute_scores([scorer], windows)[0]
    kmer = int("".join(map(str, bases[496:501])), 4)
    np.testing.assert_allclose(scores[500, :4], [*scorer.coding_scores[kmer], 0], atol=1e-5)
    for site_type, positions in enumerate(windows.candidates):
        position = positions[len(positions) // 2]
        indices = position + SITE_OFFSETS[site_type] + np.arange(SITE_LENGTH)
        expected = scorer.site_scores[
            site_type, range(SITE_LENGTH), 4 * bases[indices - 1] + bases[indices]
        ].sum()
        np.testing.assert_allclose(scores[position, SITE_COLUMNS[site_type]], expected, atol=1e-4)


@pytest.fixture(scope="module")
def split(example_dataset):
    return build_labels(example_dataset, Grammar())


@pytest.fixture(scope="module")
def combined_model(arabidopsis_model, split):
    transcripts = [
        replace(item, exon_probabilities=(1.0,) * len(item.exons)) for item in split.encoded.transcripts
    ]
    return add_markov_models(
        arabidopsis_model, split.genome, split.genome.regions, transcripts, MarkovConfig(temperature=1)
    )


def test_estimated_scores_favour_the_labels(combined_model, split, tmp_path):
    combined_model.save(tmp_path / "model")
    scorers = [scorer for scorer in load_model(tmp_path / "model").scorers if scorer.name == "markov"]
    codes, label_mask = split.encoded.get_strand("chr1_slice", "-")
    windows = Windows.from_rows(codes[None], Grammar())
    scores = compute_scores(scorers, windows)[0]
    for frame in range(INTRON):
        assert scores[LABEL_OF_MASK[label_mask] == frame, :INTRON].mean(axis=0).argmax() == frame
    for positions, columns in zip(windows.candidates[2:], SITE_COLUMNS[2:], strict=True):
        is_true, site_scores = label_mask[positions] >= KEEP_SITE, scores[positions, columns.start]
        assert np.median(site_scores[is_true]) > np.quantile(site_scores[~is_true], 0.9)


@pytest.mark.parametrize(("min_fraction", "expected_bonus"), [(0.2, MarkovConfig().exon_bonus), (0.99, 0)])
def test_only_a_compact_genome_gets_the_exon_bonus(arabidopsis_model, split, min_fraction, expected_bonus):
    transcripts = [
        replace(item, exon_probabilities=(1.0,) * len(item.exons)) for item in split.encoded.transcripts
    ]
    config = MarkovConfig(
        temperature=1, min_coding_fraction=min_fraction, min_genic_coding_fraction=min_fraction
    )
    model = add_markov_models(arabidopsis_model, split.genome, split.genome.regions, transcripts, config)
    assert model.lengths[100] - arabidopsis_model.lengths[100] == pytest.approx(expected_bonus)


def test_intron_scores_peak_at_the_typical_length(combined_model, arabidopsis_model):
    change = (combined_model.lengths - arabidopsis_model.lengths)[INTRON_LENGTH * (MAX_TABLE_LENGTH + 1) :]
    assert 75 < change[: MAX_TABLE_LENGTH + 1].argmax() < 100


def test_genome_statistics_do_not_depend_on_order_or_orientation(
    example_sequence, arabidopsis_model, monkeypatch
):
    for name, value in (
        ("_MIN_GENOME_SIZE", 0),
        ("_MIN_SAMPLE_SIZE", 120_000),
        ("_MIN_GENE_COUNT", 10),
    ):
        monkeypatch.setattr(self_training, name, value)
    sequences = {"a": example_sequence[:150_001], "b": example_sequence[150_001:]}
    mirrored = {name: reverse_complement(sequences[name].encode()).decode() for name in "ba"}
    first, second = (
        self_training.add_genome_statistics(arabidopsis_model, Genome.from_strings(item), Grammar(), 1)
        for item in (sequences, mirrored)
    )
    np.testing.assert_array_equal(first.lengths, second.lengths)
    np.testing.assert_array_equal(first.scorers[-1].site_scores, second.scorers[-1].site_scores)
    np.testing.assert_array_equal(first.scorers[-1].coding_scores, second.scorers[-1].coding_scores)


def test_a_sample_with_few_genes_leaves_the_model_unchanged(example_sequence, arabidopsis_model):
    genome = Genome.from_strings({"a": example_sequence[:30_000] + "N" * 300_000})
    assert self_training.add_genome_statistics(arabidopsis_model, genome, Grammar(), 1) is arabidopsis_model


@pytest.mark.parametrize(
    ("spacing", "intron_length", "expected"), [(1600, 900, True), (20_000, 100, True), (20_000, 900, False)]
)
def test_only_dense_genes_or_short_introns_give_a_codon_model(
    example_dataset, arabidopsis_model, spacing, intron_length, expected
):
    transcripts = [
        Transcript(
            "chr1_slice",
            "+",
            ((start, start + 300), (start + 300 + intron_length, start + 600 + intron_length)),
            exon_probabilities=(1, 1),
        )
        for start in range(0, 170_000, spacing)
    ]
    genome = example_dataset.genome
    model = add_markov_models(arabidopsis_model, genome, genome.regions, transcripts, MarkovConfig())
    assert model.scorers[-1].site_scores.any()
    assert model.scorers[-1].coding_scores.any() == expected
