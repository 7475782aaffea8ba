from dataclasses import replace

import pytest
from scipy.special import expit, logit

from genecrf import Conj, Model, Transcript
from genecrf.adaptation.config import ConsensusConfig
from genecrf.adaptation.consensus import Consensus


def make_transcripts(indices, probability):
    return [
        Transcript(
            "s",
            "+",
            ((1000 * index, 1000 * index + 300),),
            probability=probability,
            exon_probabilities=(probability,),
        )
        for index in indices
    ]


def estimate_gain(base, adapted):
    consensus = Consensus(base, adapted, ConsensusConfig())
    return consensus.estimate_gene_f1(adapted, 0) - consensus.estimate_gene_f1(base, 0)


BASE = make_transcripts(range(80), 0.9) + make_transcripts(range(80, 100), 0.3)


def test_higher_confidence_in_the_same_genes_is_no_gain():
    assert estimate_gain(BASE, [replace(transcript, probability=0.99) for transcript in BASE]) == 0


def test_replacing_low_confidence_genes_is_a_gain():
    assert estimate_gain(BASE, BASE[:80] + make_transcripts(range(100, 120), 0.8)) > 0


def test_losing_high_confidence_genes_is_a_loss():
    assert estimate_gain(BASE, BASE[20:]) < 0


def test_adding_many_uncertain_genes_is_a_loss():
    assert estimate_gain(BASE, BASE + make_transcripts(range(100, 130), 0.6)) < 0


def test_calibration_removes_the_overconfidence_of_self_training():
    base, adapted = make_transcripts(range(500), 0.6), make_transcripts(range(500), 0.98)
    config = ConsensusConfig(base_weight=0.5, adapted_weight=0.25, base_exponent=1)
    slope, intercept = Consensus(base, adapted, config).calibrate_model(Model([Conj()])).calibration
    assert expit(slope * logit(0.98) + intercept) == pytest.approx(0.5 * 0.6 + 0.25 * 0.98, abs=0.02)
