"""The ORFs of transcripts, their scorer, and fitting on site tables."""

import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from genecrf import Conj, Evidence, evaluate, gradient_error, predict
from genecrf.crf.grammar import Grammar
from genecrf.evidence.transcripts import Chain, _scan_orfs, estimate_truncation
from genecrf.genetic_code import get_genetic_code
from genecrf.scorers.base import compute_dna_scores, compute_scores
from genecrf.scorers.introns import IntronScorer
from genecrf.scorers.transcripts import TranscriptScorer
from genecrf.training.data.examples import generate_examples
from genecrf.training.data.splits import build_labels
from genecrf.training.likelihood import scan_site_tables
from genecrf.training.linear.site_objective import build_site_example, fit_site_weights


def open_transcripts(dataset, path, cut=0):
    """Return each first isoform's CDS as a transcript, with `cut` bases missing at both ends."""
    rows = (
        f'{gene.sequence}\tx\texon\t{start + 1}\t{end}\t.\t{gene.strand}\t.\ttranscript_id "{gene.id}";\n'
        for gene in dataset.genes
        for start, end in Chain(gene.transcripts[0].exons, 1).slice_exons(
            cut, gene.transcripts[0].length - cut
        )
    )
    path.write_text("".join(rows))
    return Evidence.open(path, dataset.genome)


@pytest.fixture(scope="module")
def dataset(example_dataset, tmp_path_factory):
    return replace(
        example_dataset, evidence=open_transcripts(example_dataset, tmp_path_factory.mktemp("gtf") / "t.gtf")
    )


@given(
    st.lists(st.sampled_from(["ATG", "TAA", "TGA", "C", "GCC" * 11, "GCC" * 21]), max_size=20),
    st.sampled_from([1, 6]),
)
def test_orfs_agree_with_the_translation(parts, table):
    bases = "".join(parts).encode()
    expected = {
        (frame + 3 * match.start(1), frame + 3 * match.end())
        for frame in range(3)
        for match in re.finditer(r"(M[^*]{19,})\*", get_genetic_code(table).translate(bases[frame:]))
    }
    orfs = [orf for orf in _scan_orfs(bases, table) if orf.has_stop and orf.start is not None]
    assert {(orf.start, orf.end) for orf in orfs if orf.end - orf.start > 60} == expected


def test_truncation_is_estimated(dataset, tmp_path):
    assert estimate_truncation(dataset.evidence) < 0.1
    assert estimate_truncation(open_transcripts(dataset, tmp_path / "cut.gtf", cut=40)) > 1


def test_the_gradient_agrees_with_finite_differences(dataset):
    assert gradient_error([TranscriptScorer(), Conj([(0, 2)])], dataset) < 0.01


def replace_evidence_scorers(model, *scorers):
    return replace(
        model, scorers=[*(scorer for scorer in model.scorers if not scorer.evidence_types), *scorers]
    )


@pytest.mark.parametrize("scorer_class", [IntronScorer, TranscriptScorer])
def test_site_features_equal_the_scores_of_the_columns(dataset, arabidopsis_model, scorer_class):
    scorer, rng = scorer_class(), np.random.default_rng(0)
    scorer.weights = rng.normal(0, 0.3, len(scorer.weights))
    example = next(
        generate_examples(
            build_labels(dataset, Grammar()), replace_evidence_scorers(arabidopsis_model, scorer)
        )
    )
    scorers, windows = example.model.scorers, example.windows
    site_example = build_site_example(example, compute_dna_scores(scorers, windows), scorer.name)
    actual = site_example.apply_weights(scorer.weights)[0].unconstrained
    expected = scan_site_tables(
        windows, compute_scores(scorers, windows), np.full(12, -np.inf, np.float32), example.label_mask
    ).unconstrained
    keys = ["sequence_index", "position", "type"]
    rows = {key: row for row, key in enumerate(expected[keys].tolist())}
    rows = [rows[key] for key in actual[keys].tolist()]
    assert actual["score"] == pytest.approx(expected["score"][rows], abs=1e-3)
    sums = [sites["content"].cumsum(axis=0, dtype=float) for sites in (actual, expected)]
    assert sums[0] == pytest.approx(sums[1][rows], abs=0.05)

    step = 1e-2 * rng.normal(size=len(scorer.weights))
    losses = [site_example.compute_loss(scorer.weights + sign * step)[0] for sign in (1, -1)]
    assert site_example.compute_loss(scorer.weights)[1] @ step == pytest.approx(
        (losses[0] - losses[1]) / 2, rel=0.05
    )


def test_fitted_transcript_weights_improve_the_prediction(dataset, arabidopsis_model):
    scorer = TranscriptScorer()
    model = replace_evidence_scorers(arabidopsis_model, scorer)
    examples = [
        build_site_example(example, compute_dna_scores(example.model.scorers, example.windows), scorer.name)
        for example in generate_examples(build_labels(dataset, Grammar()), model)
    ]
    scorer.weights = fit_site_weights(examples, scorer.weights, l2=0.1, max_steps=15)
    genes = list(predict(dataset.genome, model, evidence=dataset.evidence))
    assert (
        evaluate(dataset.genes, genes).gene.f1
        > evaluate(dataset.genes, list(predict(dataset.genome, model))).gene.f1
    )
    assert np.mean([gene.transcripts[0].transcript_support for gene in genes]) > 0.9


def test_weights_without_the_newer_features_load():
    weights = np.arange(114, dtype=np.float32)
    scorer = IntronScorer.from_state({}, {"weights": weights})
    assert scorer.weights.tolist() == [*weights, *[0] * (len(scorer.weights) - 114)]
    with pytest.raises(ValueError, match="has 113 weights"):
        IntronScorer.from_state({}, {"weights": weights[:-1]})


def test_margins_make_the_prediction_follow_full_length_transcripts(dataset, arabidopsis_model):
    scorer = TranscriptScorer()
    model = replace_evidence_scorers(arabidopsis_model, scorer)

    def compute_sensitivity():
        return evaluate(
            dataset.genes, list(predict(dataset.genome, model, evidence=dataset.evidence))
        ).gene.sn

    before = compute_sensitivity()
    scorer.add_full_length_margins()
    assert compute_sensitivity() > before + 3
