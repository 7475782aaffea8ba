"""Letter case, ambiguous bases, gaps and hard masking."""

import logging
import re
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest

from genecrf import Genome, Transcript
from genecrf.prediction.gene_builder import compute_confidence
from genecrf.prediction.input_checks import detect_hard_masking


def index_transcripts(genes):
    return {gene.transcripts[0].key: gene.transcripts[0] for gene in genes}


def substitute_bases(dna, position, bases):
    return dna[:position] + bases + dna[position + len(bases) :]


def test_a_lower_case_sequence_has_no_mask(predict_dna, short_sequence, baseline_genes):
    assert predict_dna({"chr": short_sequence.lower(), "other": "ACGTACGTAC"}) == baseline_genes
    assert predict_dna(short_sequence[0] + short_sequence[1:].lower()) == baseline_genes


@pytest.mark.parametrize(
    "support", [{"supported_introns": 1}, {"protein_share": 0.9}, {"transcript_support": 1}]
)
def test_evidence_overrides_the_mask(support):
    masked = Transcript("chr", "+", ((0, 30), (90, 120)), exon_probabilities=(0.9, 0.9), masked_share=1.0)
    assert compute_confidence(masked) < compute_confidence(replace(masked, **support)) == pytest.approx(0.9)


def test_ambiguous_bases_leave_a_gene_intact(predict_dna, short_sequence, spliced_transcript):
    dna, offset, substitution_count = short_sequence, 0, 0
    for start, end in spliced_transcript.exons:
        for position in range(start + -offset % 3, end - 3, 3):
            # RAG cannot be a stop codon, and NAA may be one.
            if (
                code := {"AAG": "R", "GAA": "N"}.get(dna[position : position + 3])
            ) and substitution_count < 6:
                dna, substitution_count = substitute_bases(dna, position, code), substitution_count + 1
        offset += end - start
    dna = substitute_bases(dna, spliced_transcript.exons[0][1], "S")  # the G of a donor
    assert substitution_count >= 2
    assert spliced_transcript.key in index_transcripts(predict_dna(dna))


def test_a_gap_in_an_intron_is_marked_or_ends_the_gene(predict_dna, short_sequence, spliced_transcript):
    start, end = max(spliced_transcript.introns, key=lambda intron: intron[1] - intron[0])
    middle = (start + end) // 2
    dna = substitute_bases(short_sequence, middle - 5, "N" * 10)
    transcripts = index_transcripts(predict_dna(dna))
    assert [key for key, transcript in transcripts.items() if transcript.spans_gap] == [
        spliced_transcript.key
    ]
    split = index_transcripts(predict_dna(dna, split_at_gaps=True)).values()
    assert not any(transcript.start < middle < transcript.end for transcript in split)
    assert any(transcript.end == start and not transcript.has_stop for transcript in split)


def test_a_gap_in_an_exon_makes_the_gene_partial(predict_dna, short_sequence, spliced_transcript):
    start, end = max(spliced_transcript.exons[1:], key=lambda exon: exon[1] - exon[0])
    dna = short_sequence[: (start + end) // 2] + "N" * 100 + "T" * 2000
    last = predict_dna(dna, strand="+")[-1].transcripts[0]
    assert (last.exons[-1], last.has_stop) == ((start, (start + end) // 2), False)


@pytest.mark.parametrize(
    ("spacing", "length_step", "is_hard_masked"), [(2000, 7, True), (2000, 0, False), (30_000, 7, False)]
)
def test_only_many_runs_of_different_lengths_are_hard_masking(
    short_sequence, spacing, length_step, is_hard_masked
):
    starts = enumerate(range(0, len(short_sequence), spacing))
    dna = "".join(
        short_sequence[start : start + spacing] + "N" * (spacing // 5 + length_step * index)
        for index, start in starts
    )
    assert bool(detect_hard_masking(Genome.from_strings({"chr": dna}))) == is_hard_masked


def test_hard_masking_gives_a_warning(predict_dna, example_sequence, caplog):
    with caplog.at_level(logging.WARNING, "genecrf"):
        predict_dna(re.sub("[a-z]", "N", example_sequence[:30_000]), check_fit=True)
    assert "looks hard-masked" in caplog.text


def test_the_scorers_overrule_the_consensus_allele(predict_dna, short_sequence, spliced_transcript):
    # Each code also allows a base that breaks the acceptor. The consensus is forced to prefer that base.
    dna = short_sequence
    for _, acceptor in spliced_transcript.introns:
        dna = substitute_bases(dna, acceptor - 1, "R")
    with patch("genecrf.crf.ambiguity._build_motif_odds", lambda _: np.ones((1, 1, 5), np.float32)):
        assert spliced_transcript.key in index_transcripts(predict_dna(dna))


def test_a_transcript_joins_a_gene_across_a_long_gap(
    predict_dna, short_sequence, spliced_transcript, tmp_path
):
    start, end = max(spliced_transcript.introns, key=lambda intron: intron[1] - intron[0])
    middle, gap_length = (start + end) // 2, 90_000
    dna = short_sequence[:middle] + "N" * gap_length + short_sequence[middle:]
    exons = tuple(
        (start + gap_length * (start > middle), end + gap_length * (start > middle))
        for start, end in spliced_transcript.exons
    )
    path = tmp_path / "transcripts.gtf"
    path.write_text("".join(f'chr\tx\texon\t{s + 1}\t{e}\t.\t+\t.\ttranscript_id "t";\n' for s, e in exons))
    assert ("chr", "+", exons) not in index_transcripts(predict_dna(dna, strand="+"))
    assert ("chr", "+", exons) in index_transcripts(predict_dna(dna, strand="+", evidence=path))
