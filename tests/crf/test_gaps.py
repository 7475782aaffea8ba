"""The lattice at assembly gaps, against separate solutions of the contigs."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from genecrf.crf.constants import COLUMNS, KEEP_ALL_SITES
from genecrf.crf.gaps import CONTIG_JOINS, add_gap_flank_score
from genecrf.crf.grammar import Grammar
from genecrf.crf.lattice import solve_lattice
from genecrf.crf.sites import scan_sites
from genecrf.crf.windows import Windows
from tests.crf.test_lattice import MOTIFS

GAP = "N" * 10


def solve_dna(dna, scores, grammar, weights):
    windows = Windows.from_rows(np.array([["ACGTN".index(base) for base in dna]], np.uint8), grammar)
    sites = scan_sites(windows, scores[None], KEEP_ALL_SITES, find_gaps=True)
    return solve_lattice(sites, grammar, weights)


@settings(max_examples=300)
@given(st.integers(0, 2**32))
def test_split_at_gaps_equals_solving_each_contig(seed):
    rng = np.random.default_rng(seed)
    motifs = [motif for motif in MOTIFS if "N" not in motif]
    contigs = ["".join(rng.choice(motifs, rng.integers(1, 15))) for _ in range(3)]
    dna, grammar = (
        GAP.join(contigs),
        Grammar(min_intron=4, min_partial_intron=rng.choice([1, 4]), gap_scores=CONTIG_JOINS),
    )
    scores, weights = rng.normal(0, 1, (len(dna), COLUMNS)).astype(np.float32), rng.normal(0, 0.5, 5 * 7 + 4)
    joined = solve_dna(dna, scores, grammar, weights)

    log_z, start, expected = 0.0, 0, {}
    for contig in contigs:
        solution = solve_dna(contig, scores[start : start + len(contig)], grammar, weights)
        log_z += solution.log_z[0]
        for call in solution.list_best_calls():
            exons = tuple((first + start, last + start) for first, last in call.exons)
            expected[call._replace(exons=exons).key] = call.probability
        start += len(contig) + len(GAP)
    assert joined.log_z[0] == pytest.approx(log_z, abs=1e-3)
    assert {call.key: call.probability for call in joined.list_best_calls()} == pytest.approx(
        expected, abs=1e-3
    )


@pytest.mark.parametrize(
    ("second_contig", "expected_exons"),
    [("CCCCAGCCCTAA", [((0, 6), (28, 34))]), ("CCCCAGCCTAAC", [((0, 6),), ((28, 33),)])],
)
def test_an_intron_crosses_a_gap_only_in_a_matching_phase(second_contig, expected_exons):
    dna = "ATGCCCGTCCCC" + GAP + second_contig
    scores = np.zeros((len(dna), COLUMNS), np.float32)
    scores[:, 4:] = 20  # every site
    weights = np.concatenate([np.zeros(5 * 7), [0, 0, -30, -10]])
    assert [
        call.exons for call in solve_dna(dna, scores, Grammar(min_intron=10), weights).list_best_calls()
    ] == expected_exons


@pytest.mark.parametrize(("intron", "expected_end"), [("GT", 8), ("GTC", 9), ("GTCC", 6)])
def test_a_partial_intron_has_a_minimum_length(intron, expected_end):
    dna = "ATGCCC" + intron
    scores = np.zeros((len(dna), COLUMNS), np.float32)
    scores[0, 4] = scores[6, 6] = 20  # the start codon and the donor
    (call,) = solve_dna(dna, scores, Grammar(min_partial_intron=4), np.zeros(5 * 7 + 4)).list_best_calls()
    assert call.exons == ((0, expected_end),)


def test_only_splice_sites_that_face_a_gap_are_penalised():
    bases, scores = np.repeat(np.uint8([0, 4, 0]), [150, 10, 150]), np.zeros((310, COLUMNS), np.float32)
    add_gap_flank_score(bases, scores, -1)
    expected = np.zeros_like(scores)
    expected[50:150, 6:9] = expected[160:260, 9:] = -1
    np.testing.assert_array_equal(scores, expected)
