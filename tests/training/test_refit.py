from dataclasses import replace

import numpy as np

from genecrf.crf.grammar import Grammar
from genecrf.training.data.examples import generate_examples
from genecrf.training.data.splits import build_labels
from genecrf.training.likelihood import compute_site_gradient, drop_outlier_loci
from genecrf.training.refit import refit_model


def omit_genes(dataset):
    return replace(dataset, genes=[gene for index, gene in enumerate(dataset.genes) if index % 8])


def test_outlier_loci_have_no_loss_and_the_others_keep_theirs(example_dataset, arabidopsis_model):
    lengths = arabidopsis_model.lengths
    examples = generate_examples(build_labels(omit_genes(example_dataset), Grammar()), arabidopsis_model)
    tables = [example.scan_sites() for example in examples]

    def compute_loss(max_site_error):
        inliers = (drop_outlier_loci(pair, Grammar(), lengths, max_site_error) for pair in tables)
        return sum(compute_site_gradient(pair, Grammar(), lengths).loss for pair in inliers)

    loss = sum(compute_site_gradient(pair, Grammar(), lengths).loss for pair in tables)
    assert compute_loss(np.inf) == loss
    assert 0 < compute_loss(0.5) < compute_loss(0.98) < 0.4 * loss


def test_unannotated_genes_hardly_change_the_scales(example_dataset, arabidopsis_model):
    expected, actual = (
        refit_model(arabidopsis_model, [build_labels(dataset, Grammar())], 1).scorers[0].scale
        for dataset in (example_dataset, omit_genes(example_dataset))
    )
    np.testing.assert_allclose(actual, expected, rtol=0.05)
