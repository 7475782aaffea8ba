from dataclasses import replace

import numpy as np
import pytest

from genecrf import (
    Conj,
    Dataset,
    Gene,
    Genome,
    Histogram,
    InputError,
    LinearScorer,
    Transcript,
    evaluate,
    gradient_error,
    load_model,
    predict,
    train,
)
from genecrf.crf import length_scores
from genecrf.crf.constants import KEEP_ALL_SITES, KEEP_SITE
from genecrf.crf.grammar import Grammar
from genecrf.crf.lattice import solve_lattice
from genecrf.crf.sites import scan_sites
from genecrf.crf.windows import Windows
from genecrf.models.model import Model
from genecrf.scorers.base import compute_scores
from genecrf.training.config import AugmentationConfig
from genecrf.training.data.examples import generate_examples
from genecrf.training.data.labels import find_grammar_violation
from genecrf.training.data.splits import build_labels, split_dataset
from genecrf.training.network.sampler import WindowSampler
from genecrf.validation import Violation


class StrongBases(LinearScorer):
    name, margin = "strong", 0

    def __init__(self):
        self.weights = np.zeros(4)

    def add_scores(self, windows, scores):
        scores[..., :4] += np.isin(windows.bases, (1, 2))[..., None] * self.weights

    def gradient(self, windows, score_gradient):
        return score_gradient[np.isin(windows.bases, (1, 2))][:, :4].sum(axis=0, dtype=float)


class WrongGradientScorer(StrongBases):
    def gradient(self, windows, score_gradient):
        return super().gradient(windows, score_gradient) * [1, 1, 1, 0]


@pytest.mark.parametrize("prune", [None, 200])
def test_gradients_agree_with_finite_differences(example_dataset, prune):
    assert gradient_error([Conj(), Histogram(), StrongBases()], example_dataset, prune) < 0.01


def test_the_gradient_check_detects_a_wrong_gradient(example_dataset):
    assert gradient_error([WrongGradientScorer()], example_dataset) > 0.05


def test_folded_tables_equal_the_features_as_the_paper_defines_them():
    rng = np.random.default_rng(0)
    bases = rng.integers(4, size=200).astype(np.uint8)
    bases[100:102] = 2, 3  # a donor
    windows = Windows.from_rows(bases[None], Grammar())

    def encode_kmer(first, last):
        return int("".join(map(str, bases[100 + first : 101 + last])), 4)

    conj = Conj([(-5, 0), (-1, 0), (1, 1)])
    conj.weights = rng.normal(size=len(conj.weights))
    tables = conj.weights.reshape(5, -1, 4)[
        :, [encode_kmer(-5, 0), 4096 + encode_kmer(-1, 0), 4112 + encode_kmer(1, 1)]
    ].sum(axis=1)
    scores = compute_scores([conj], windows)[0, 100]
    np.testing.assert_allclose(scores[:4], tables[0], atol=1e-5)
    np.testing.assert_allclose(scores[6:9], tables[3, :3] + tables[3, 3], atol=1e-5)

    histogram = Histogram(window=5, before=10, after=5)
    weights = histogram.weights.reshape(4, 3, -1, 4)
    weights[2, 0, -6:, 0] = [0, 0, 0, 1, 0, 0]  # donors, phase 0: C or G, in the first window
    assert compute_scores([histogram], windows)[0, 100, 6] == np.isin(bases[90:95], (1, 2)).sum()


@pytest.mark.parametrize(
    ("dna", "exons", "expected"),
    [
        ("ATGAAATAA", ((0, 9),), None),
        (
            "AT" + "GT" + "C" * 20 + "AG" + "GAAAT" + "GC" + "C" * 20 + "AG" + "AA",
            ((0, 2), (26, 31), (55, 57)),
            None,
        ),
        ("CTGAAATAA", ((0, 9),), Violation.NO_START_CODON),
        ("ATGAAAAAA", ((0, 9),), Violation.NO_STOP_CODON),
        ("ATGTGATAA", ((0, 9),), Violation.INTERNAL_STOP_CODON),
        ("ATGAATAA", ((0, 8),), Violation.NO_STOP_CODON),
        ("ATGANATAA", ((0, 9),), Violation.AMBIGUOUS_BASES),
        ("ATGGTCCAGTAA", ((0, 3), (9, 12)), Violation.SHORT_INTRON),
        ("ATG" + "AT" + "C" * 20 + "AC" + "TAA", ((0, 3), (27, 30)), Violation.NONCANONICAL_INTRON),
    ],
)
def test_grammar_violations(dna, exons, expected):
    violation = find_grammar_violation(
        Transcript("s", "+", exons), Genome.from_strings({"s": dna}), Grammar()
    )
    assert violation is expected


def list_allowed_chains(dataset):
    """Return the exon sizes of every complete transcript that the labels allow, with its fraction of the paths."""
    model = Model([Conj()])
    solutions = (
        solve_lattice(
            example.scan_sites().constrained, Grammar(), model.lengths, min_alternative_probability=1e-9
        )
        for example in generate_examples(build_labels(dataset, Grammar()), model)
    )
    return {
        get_exon_lengths(call.exons): call.probability
        for solution in solutions
        for call in solution.list_alternative_calls()
        if call.has_start and call.has_stop
    }


def get_exon_lengths(exons):
    lengths = tuple(end - start for start, end in exons)
    return min(lengths, lengths[::-1])


def test_the_labels_allow_exactly_the_annotated_genes(example_dataset):
    genes = [Gene(gene.id, gene.transcripts[:1]) for gene in example_dataset.genes]
    chains = list_allowed_chains(replace(example_dataset, genes=genes))
    assert chains.keys() == {get_exon_lengths(gene.transcripts[0].exons) for gene in genes}
    assert min(chains.values()) > 0.999


def test_the_labels_allow_every_isoform(example_dataset):
    isoforms = {
        get_exon_lengths(transcript.exons)
        for gene in example_dataset.genes
        for transcript in gene.transcripts
    }
    assert len(isoforms) > len(example_dataset.genes)
    assert isoforms <= list_allowed_chains(example_dataset).keys()


def assert_labels_allow_a_path(batch):
    sites = scan_sites(batch.windows, compute_scores([], batch.windows), KEEP_ALL_SITES, batch.label_mask)
    assert np.isfinite(solve_lattice(sites, Grammar(), length_scores.make_initial_weights()).log_z).all()


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("rates", [{"max_mutation_rate": 0.12}, {"max_divergence": 0.7}])
def test_mutated_windows_still_fit_their_labels(example_dataset, rates, seed):
    split = build_labels(example_dataset, Grammar())
    plain, mutated = (
        WindowSampler([split], AugmentationConfig(**{"max_mutation_rate": 0} | changes)).sample_batch(
            np.random.default_rng(seed), 1, 28_800
        )
        for changes in ({}, rates)
    )
    known = (plain.windows.bases < 4) & (mutated.windows.bases < 4)
    assert 0 < np.mean(plain.windows.bases[known] != mutated.windows.bases[known]) < 0.2
    assert_labels_allow_a_path(mutated)


@pytest.mark.parametrize("seed", range(3))
def test_pruned_windows_have_denser_sites_and_fit_their_labels(example_dataset, seed):
    config = AugmentationConfig(exon_window_fraction=1, pruned_window_fraction=1)
    sampler = WindowSampler([build_labels(example_dataset, Grammar())], config)
    plain, pruned = (
        sampler.sample_batch(np.random.default_rng(seed), 100, 28_800, allows_pruning)
        for allows_pruning in (False, True)
    )
    plain_density, pruned_density = (
        np.sum(batch.label_mask >= KEEP_SITE) / sum(location.end for location in batch.windows.locations)
        for batch in (plain, pruned)
    )
    assert pruned_density > 1.15 * plain_density
    assert_labels_allow_a_path(pruned)


def test_held_out_genes_lie_outside_the_training_regions(example_dataset):
    training, validation = split_dataset(example_dataset, Grammar())
    assert (
        len(training.genes) + len(validation.genes)
        == len(example_dataset.genes)
        > 5 * len(validation.genes)
        > 0
    )
    for gene in validation.genes:
        assert not any(region.start < gene.end and gene.start < region.end for region in training.regions)


def test_linear_training_learns_and_is_repeatable(example_dataset, tmp_path):
    for name, threads in (("one", 1), ("two", 2)):
        train([example_dataset], [Conj(), Histogram()], steps=25, threads=threads).save(tmp_path / name)
    assert (tmp_path / "one").read_bytes() == (tmp_path / "two").read_bytes()
    genes = list(predict(example_dataset.genome, load_model(tmp_path / "one")))
    assert evaluate(example_dataset.genes, genes).base.f1 > 85


def test_an_annotation_of_another_assembly_is_rejected(example_dataset):
    def shift_transcript(transcript):
        return replace(transcript, exons=tuple((start + 7, end + 7) for start, end in transcript.exons))

    genes = [Gene(gene.id, tuple(map(shift_transcript, gene.transcripts))) for gene in example_dataset.genes]
    with pytest.raises(InputError, match="do not match"):
        train([Dataset(example_dataset.genome, genes)], [Conj()], steps=1)
