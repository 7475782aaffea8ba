from dataclasses import replace

import pytest

from genecrf.adaptation.config import PseudoLabelConfig
from genecrf.adaptation.genome_sample import GenomeSample
from genecrf.adaptation.pseudo_labels import build_pseudo_labels
from genecrf.crf.constants import INTERGENIC, INTRON
from genecrf.genome import Region
from genecrf.training.data.labels import LABEL_OF_MASK

CODING, UNLABELLED = {0, 1, 2}, {-1}
FLANK_LENGTH = 1000


@pytest.fixture(scope="module")
def transcript(example_dataset):
    """A reference transcript with five exons or more, with high confidence."""
    candidates = (gene.transcripts[0] for gene in example_dataset.genes)
    transcript = next(item for item in candidates if len(item.exons) >= 5 and item.start > 10 * FLANK_LENGTH)
    return replace(transcript, exon_probabilities=(0.99,) * len(transcript.exons), masked_share=0.0)


@pytest.fixture(scope="module")
def label_spans(example_dataset, arabidopsis_model):
    """Return a function that gives the sets of labels in `spans`, where `predictions` are the only genes."""

    def get_labels(transcript, predictions, spans, coding_bonus=-100):
        region = Region("chr1_slice", transcript.start - FLANK_LENGTH, transcript.end + FLANK_LENGTH)
        sample = GenomeSample(example_dataset.genome, [region])
        config = PseudoLabelConfig(coding_bonus=coding_bonus)  # at -100, the second prediction is empty
        split = build_pseudo_labels(sample, arabidopsis_model, predictions, config)
        labels = LABEL_OF_MASK[split.encoded.get_label_mask("0", transcript.strand)]
        return [set(labels[start - region.start : end - region.start].tolist()) for start, end in spans]

    return get_labels


def test_high_confidence_exons_become_labels(label_spans, transcript):
    spans = [transcript.exons[1], transcript.introns[1], (transcript.start - 100, transcript.start)]
    assert label_spans(transcript, [transcript], spans) == [CODING, {INTRON}, {INTERGENIC}]


def test_a_low_confidence_exon_has_no_labels(label_spans, transcript):
    probabilities = tuple(0.2 if index == 2 else 0.99 for index in range(len(transcript.exons)))
    predictions = [replace(transcript, exon_probabilities=probabilities)]
    assert label_spans(transcript, predictions, transcript.exons[1:4]) == [CODING, UNLABELLED, CODING]


@pytest.mark.parametrize(("masked_fraction", "expected"), [(0.5, UNLABELLED), (0.9, {INTERGENIC})])
def test_a_gene_in_repeats_is_no_positive_example(label_spans, transcript, masked_fraction, expected):
    predictions = [replace(transcript, masked_share=masked_fraction)]
    assert label_spans(transcript, predictions, transcript.exons[1:2]) == [expected]


def test_a_missed_gene_is_not_labelled_intergenic(label_spans, transcript):
    longest_exon = max(transcript.exons, key=lambda exon: exon[1] - exon[0])
    assert label_spans(transcript, [], [longest_exon]) == [{INTERGENIC}]
    assert label_spans(transcript, [], [longest_exon], coding_bonus=0.02) == [UNLABELLED]
