from dataclasses import replace

import numpy as np
import pytest

from genecrf import Genome, predict
from genecrf.prediction.gene_builder import compute_confidence


@pytest.fixture(scope="package")
def short_sequence(example_sequence):
    """The example's first 60 kb, without its repeat mask."""
    return example_sequence[:60_000].upper()


@pytest.fixture(scope="package")
def predict_dna(arabidopsis_model):
    """Return the genes of a sequence named chr, or of a dict of sequences."""

    def run(dna, model=arabidopsis_model, **options):
        genome = Genome.from_strings(dna if isinstance(dna, dict) else {"chr": dna})
        return list(predict(genome, model, **{"threads": 1, "check_fit": False} | options))

    return run


@pytest.fixture(scope="package")
def baseline_genes(predict_dna, short_sequence):
    return predict_dna(short_sequence)


@pytest.fixture(scope="package")
def spliced_transcript(baseline_genes):
    """The most probable transcript with several exons on the plus strand."""
    transcripts = [gene.transcripts[0] for gene in baseline_genes if gene.strand == "+"]
    return max((t for t in transcripts if len(t.exons) > 2 and not t.partial), key=lambda t: t.probability)


@pytest.fixture(scope="package")
def masked_case(predict_dna, short_sequence, spliced_transcript, arabidopsis_model):
    """DNA with one masked gene, a model whose repeat filter just drops that gene, and its transcript."""
    start, end = spliced_transcript.start, spliced_transcript.end
    dna = short_sequence[:start] + short_sequence[start:end].lower() + short_sequence[end:]
    transcripts = [gene.transcripts[0] for gene in predict_dna(dna, keep_doubtful=True, strand="+")]
    transcript = max(transcripts, key=lambda transcript: (transcript.masked_share, transcript.length))
    threshold = (compute_confidence(transcript) + np.mean(transcript.exon_probabilities)) / 2
    return dna, replace(arabidopsis_model, min_confidence=threshold), transcript
