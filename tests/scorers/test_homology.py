"""The homology scorer and its training, on the example's genes as alignments."""

from dataclasses import replace

import numpy as np
import pytest

from genecrf import Evidence, evaluate, predict, rna_features
from genecrf.crf.constants import COLUMNS, KEEP_ALL_SITES
from genecrf.crf.grammar import Grammar
from genecrf.evidence.schema import ALIGNED_EXONS
from genecrf.scorers.alignment_features import describe_exons
from genecrf.scorers.base import compute_dna_scores, compute_scores, compute_weight_gradient
from genecrf.scorers.evidence_base import ScoreWindow
from genecrf.scorers.homology import HomologyScorer, run_networks
from genecrf.scorers.window_features import RUN_TYPE_COUNT
from genecrf.training.data.examples import generate_examples
from genecrf.training.data.splits import build_labels
from genecrf.training.homology_weights import (
    HomologyTrainingConfig,
    compute_example_gradient,
    fit_homology_scorer,
    generate_homology_examples,
)
from genecrf.training.likelihood import compute_column_gradient


@pytest.fixture(scope="module")
def evidence(example_dataset, tmp_path_factory):
    """The reference genes, as miniprot would report their proteins."""
    directory, lines = tmp_path_factory.mktemp("alignments"), []
    for index, gene in enumerate(example_dataset.genes):
        transcript, base_count = gene.transcripts[0], 0
        for start, end in transcript.exons[:: 1 if gene.strand == "+" else -1]:
            target = (
                f"P{index} {base_count // 3 + 1} {max((base_count + end - start) // 3, base_count // 3 + 1)}"
            )
            fields = [
                gene.sequence,
                "miniprot",
                "CDS",
                start + 1,
                end,
                (end - start) * 3 // 2,
                gene.strand,
                -base_count % 3,
            ]
            lines.append("\t".join(map(str, [*fields, f"Parent=MP{index};Identity=0.9;Target={target}\n"])))
            base_count += end - start
    (directory / "proteins.gff").write_text("".join(lines))
    rna_features(example_dataset.genome, directory / "evidence", [directory / "proteins.gff"])
    return Evidence.open([directory / "evidence"], example_dataset.genome)


@pytest.fixture(scope="module")
def split(example_dataset):
    return build_labels(example_dataset, Grammar()).sample_regions(60_000)


def test_site_tables_give_the_same_loss_and_gradient_as_score_columns(
    split, evidence, arabidopsis_model, monkeypatch
):
    monkeypatch.setattr("genecrf.training.homology_weights._MIN_POSTERIOR", 0)
    arabidopsis_model = replace(arabidopsis_model, thresholds=KEEP_ALL_SITES)
    scorer = HomologyScorer()
    scorer.weights += np.random.default_rng(0).normal(0, 0.03, len(scorer.weights))
    _, example = next(generate_homology_examples(split, arabidopsis_model, [evidence]))
    loss, gradient = compute_example_gradient(example, scorer.weights)

    model = replace(arabidopsis_model, scorers=[*arabidopsis_model.bind_evidence(None).scorers, scorer])
    model, _, windows, label_mask = next(generate_examples(replace(split, evidence=evidence), model))
    scores, dna_scores = compute_scores(model.scorers, windows), compute_dna_scores(model.scorers, windows)
    expected = compute_column_gradient(windows, scores, label_mask, model.thresholds, model.lengths)
    expected_gradient = compute_weight_gradient(model.scorers[-1], windows, dna_scores, expected.columns)
    assert loss == pytest.approx(expected.loss, rel=1e-3)
    assert np.linalg.norm(gradient - expected_gradient) < 1e-3 * np.linalg.norm(gradient)

    step = 1e-3 * gradient / np.linalg.norm(gradient)
    higher, lower = (compute_example_gradient(example, scorer.weights + sign * step)[0] for sign in (1, -1))
    assert higher - lower == pytest.approx(2 * step @ gradient, rel=0.02)


def test_fitting_lowers_the_loss(split, evidence, arabidopsis_model):
    examples = [example for _, example in generate_homology_examples(split, arabidopsis_model, [evidence])]
    scorer = fit_homology_scorer(examples, HomologyTrainingConfig(epoch_count=20))
    before, after = (
        sum(compute_example_gradient(example, weights)[0] for example in examples)
        for weights in (HomologyScorer().weights, scorer.weights)
    )
    assert after < 0.5 * before


def test_run_scale_changes_only_the_run_scores(split, evidence, arabidopsis_model):
    _, example = next(generate_homology_examples(split, arabidopsis_model, [evidence]))
    full, halved = (
        run_networks(
            fit_homology_scorer([example], HomologyTrainingConfig(run_scale=scale)).weights,
            example.sites,
            example.runs,
        )
        for scale in (1, 0.5)
    )
    assert full.run_scores.any()
    np.testing.assert_allclose(halved.run_scores, full.run_scores / 2, atol=1e-9)
    np.testing.assert_array_equal(halved.site_scores, full.site_scores)


def test_the_bundled_weights_correct_genes(example_dataset, evidence):
    without, with_proteins = (
        evaluate(
            example_dataset.genes, list(predict(example_dataset.genome, "yeast", evidence=source))
        ).gene.f1
        for source in (None, evidence)
    )
    assert with_proteins > without + 10


def test_alignments_at_one_locus_share_a_weight_of_one():
    exons = ALIGNED_EXONS.make_rows(
        start=[0, 0, 0, 900], end=[300, 300, 300, 1200], alignment=[1, 2, 3, 4], score=[400, 400, 100, 100]
    )
    described = describe_exons(exons)
    assert described.starts.tolist() == [0, 0, 900]
    assert described.weights == pytest.approx([0.5, 0.5, 1], abs=0.01)


@pytest.mark.parametrize(("disruption_count", "is_protected"), [(0, True), (1, False)])
def test_an_intact_single_exon_alignment_never_lowers_its_coding_score(
    split, arabidopsis_model, disruption_count, is_protected
):
    windows = next(generate_examples(split, arabidopsis_model)).windows
    location, scores = windows.locations[0], np.zeros((windows.codes.shape[1], COLUMNS), np.float32)
    exons = ALIGNED_EXONS.make_rows(
        start=[location.origin], end=location.origin + 300, protein_end=100, disruption_count=disruption_count
    )
    scorer = HomologyScorer()
    scorer.weights[-RUN_TYPE_COUNT * 9 :] = -1  # the biases of the run network's outputs
    scorer._get_exons = lambda name, strand: describe_exons(exons)
    scorer.apply_features(ScoreWindow(windows, 0, location, scores, scores.copy(), False), scorer.weights)
    assert (scores[:300:3, 0].min() == 0) == is_protected
