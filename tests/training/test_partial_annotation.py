from dataclasses import replace

import numpy as np
import pytest

from genecrf.crf.constants import INTERGENIC, make_label_mask
from genecrf.crf.grammar import Grammar
from genecrf.training.config import PartialAnnotationConfig
from genecrf.training.data.partial_annotation import exclude_unannotated_loci
from genecrf.training.data.splits import build_labels
from genecrf.training.validation import evaluate_model


def screen_dataset(dataset, model, **options):
    splits = [build_labels(dataset, Grammar())]
    return exclude_unannotated_loci(splits, model, PartialAnnotationConfig(**options), threads=1)[0]


def is_labelled_intergenic(split, gene):
    label_mask = split.encoded.get_label_mask(gene.sequence, gene.strand)
    start, end = max(gene.transcripts[0].exons, key=lambda exon: exon[1] - exon[0])
    return (label_mask[start:end] == make_label_mask(INTERGENIC)).any()


@pytest.fixture(scope="module")
def partial_dataset(example_dataset):
    return replace(example_dataset, genes=example_dataset.genes[::3])


@pytest.fixture(scope="module")
def partial_split(partial_dataset, arabidopsis_model):
    return screen_dataset(partial_dataset, arabidopsis_model)


def test_unannotated_genes_are_not_labelled_intergenic(example_dataset, partial_dataset, partial_split):
    omitted = [gene for gene in example_dataset.genes if gene not in partial_dataset.genes]
    unscreened = build_labels(partial_dataset, Grammar())
    assert np.mean([is_labelled_intergenic(unscreened, gene) for gene in omitted]) > 0.9
    assert np.mean([is_labelled_intergenic(partial_split, gene) for gene in omitted]) < 0.15


def test_annotated_genes_keep_their_labels(partial_dataset, partial_split):
    unscreened = build_labels(partial_dataset, Grammar())
    for gene in partial_dataset.genes:
        before, after = (
            split.encoded.get_label_mask(gene.sequence, gene.strand) for split in (unscreened, partial_split)
        )
        start, end = gene.transcripts[0].start, gene.transcripts[0].end
        np.testing.assert_array_equal(before[start:end], after[start:end])


def test_validation_ignores_unannotated_genes(partial_split, arabidopsis_model):
    (accuracy,) = evaluate_model(arabidopsis_model, [partial_split], threads=1)
    assert accuracy.base.sp > 85


def test_a_complete_annotation_keeps_all_labels(example_dataset, arabidopsis_model):
    split, expected = (
        screen_dataset(example_dataset, arabidopsis_model),
        build_labels(example_dataset, Grammar()),
    )
    assert not split.is_partial
    for strand in "+-":
        np.testing.assert_array_equal(
            *(item.encoded.get_strand("chr1_slice", strand) for item in (split, expected))
        )


def test_a_large_partial_annotation_is_limited_to_annotated_regions(partial_dataset, arabidopsis_model):
    split = screen_dataset(partial_dataset, arabidopsis_model, max_base_count=60_000)
    assert 0 < len(split.regions) <= len(split.genes) and split.base_count < 100_000
