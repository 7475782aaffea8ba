"""The kernels against the enumerator."""

from collections import defaultdict
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logsumexp

from genecrf.crf import constants
from genecrf.crf.grammar import Grammar
from genecrf.crf.lattice import solve_lattice
from genecrf.crf.sites import expand_to_columns, scan_sites
from genecrf.crf.windows import WindowLocation, Windows
from tests.crf.enumerator import Problem, generate_parses

MOTIFS = [
    "ATG",
    "ATG",
    "GT",
    "GT",
    "GC",
    "AG",
    "AG",
    "TAA",
    "TAG",
    "TGA",
    "A",
    "T",
    "G",
    "C",
    "AT",
    "TA",
    "AC",
]
MOTIFS += ["AGT", "TGT", "AGTG", "AGAA", "AGA", "N", "NNN"]


def make_random_problem(seed):
    rng = np.random.default_rng(seed)
    dna = "".join(rng.choice(MOTIFS, rng.integers(1, 12)))
    grammar = Grammar(rng.choice([1, 1, 2, 6]), rng.integers(4, 7), rng.choice([None, None, 9]))
    problem = Problem(
        dna, grammar.code.stop_codons, grammar.min_intron, grammar.max_intron, rng.choice([3, 6, 40])
    )
    if rng.random() < 0.4:
        donors = [position for position in range(1, len(dna)) if dna[position : position + 2] in ("GT", "AT")]
        acceptors = [
            position for position in range(2, len(dna)) if dna[position - 2 : position] in ("AG", "AC")
        ]
        pairs = [(d, a) for a in acceptors for d in donors if a - d >= 4 and rng.random() < 0.4]
        problem.hints = [(d, a, rng.uniform(0, 3)) for d, a in pairs]
    if rng.random() < 0.3:
        problem.allowed = [{label for label in range(5) if rng.random() > 0.04} for _ in dna]
    scores = rng.normal(0, 1, (1, len(dna), 12)).astype(np.float32)
    return problem, grammar, scores, rng.normal(0, 0.5, 5 * (problem.max_table_length + 1) + 4)


def make_kernel_inputs(problem, grammar):
    windows = Windows.from_rows(np.array([["ACGTN".index(base) for base in problem.dna]], np.uint8), grammar)
    label_mask = np.zeros(windows.codes.shape, np.uint8)
    for position, labels in enumerate(problem.allowed or []):
        label_mask[0, position] = sum(1 << label for label in range(5) if label not in labels)
    for donor, acceptor, _ in problem.hints:
        label_mask[0, donor] |= constants.HINT_DONOR
        label_mask[0, acceptor - 1] |= constants.HINT_ACCEPTOR
    hints = np.array([(0, *hint) for hint in problem.hints], constants.INTRON_HINT)
    return windows, label_mask if label_mask.any() else None, hints


def get_key(gene):
    return (gene.exons, -gene.offset % 3, gene.head == "start", gene.tail == "stop")


@settings(max_examples=800)
@given(st.integers(0, 2**32))
def test_kernel_agrees_with_enumerator(seed):
    problem, grammar, scores, weights = make_random_problem(seed)
    windows, label_mask, hints = make_kernel_inputs(problem, grammar)
    sites = scan_sites(windows, scores, constants.KEEP_ALL_SITES, label_mask)
    solution = solve_lattice(sites, grammar, weights, hints, min_alternative_probability=0.05)

    parses = list(generate_parses(problem))
    if not parses:
        assert solution.log_z[0] == -np.inf
        return
    totals = np.array(
        [
            sum(
                (f.columns * scores[0]).sum() + f.counts @ weights + f.hints @ hints["bonus"]
                for _, f in parse
            )
            for parse in parses
        ],
        float,
    )
    columns, counts, hint_counts = np.zeros(scores[0].shape), np.zeros(len(weights)), np.zeros(len(hints))
    posterior = defaultdict(float)
    for probability, parse in zip(np.exp(totals - logsumexp(totals)), parses, strict=True):
        for gene, features in parse:
            columns += probability * features.columns
            counts += probability * features.counts
            hint_counts += probability * features.hints
            if gene:
                posterior[get_key(gene)] += probability

    assert solution.log_z[0] == pytest.approx(logsumexp(totals), abs=1e-4)
    assert solution.best_score[0] == pytest.approx(totals.max(), abs=1e-4)
    np.testing.assert_allclose(
        expand_to_columns(windows, sites, solution.occupancy, solution.marginals)[0], columns, atol=1e-4
    )
    np.testing.assert_allclose(solution.length_counts, counts, atol=1e-3)
    np.testing.assert_allclose(solution.hint_marginals, hint_counts, atol=1e-4)
    best = [
        [get_key(gene) for gene, _ in parse if gene]
        for parse, total in zip(parses, totals, strict=True)
        if total > totals.max() - 1e-4
    ]
    assert [call.key[1:] for call in solution.list_best_calls()] in best
    for call in solution.list_best_calls() + solution.list_alternative_calls():
        assert call.probability == pytest.approx(posterior[call.key[1:]], abs=1e-4)
        assert min(call.exon_probabilities) >= call.probability - 1e-9
    assert {key for key, p in posterior.items() if p > 0.051} <= {
        call.key[1:] for call in solution.list_alternative_calls()
    }


@given(st.integers(0, 2**32), st.sets(st.integers(1, 30), max_size=5))
def test_chunks_and_huge_positions_change_nothing(seed, cuts):
    problem, grammar, scores, weights = make_random_problem(seed)
    problem.hints = []
    windows, label_mask, _ = make_kernel_inputs(problem, grammar)
    thresholds = np.full(12, -0.5, np.float32)
    unchunked = solve_lattice(scan_sites(windows, scores, thresholds, label_mask), grammar, weights)

    size, origin = len(problem.dna), 3 * 2**31
    bounds = [0, *sorted(cut for cut in cuts if cut < size), size]
    locations = [
        WindowLocation(0, origin, first, last, first == 0, last == size) for first, last in pairwise(bounds)
    ]
    sites = [
        scan_sites(Windows(windows.codes, [location], grammar), scores, thresholds, label_mask)
        for location in locations
    ]
    chunked = solve_lattice(np.concatenate(sites), grammar, weights)
    assert chunked.log_z == pytest.approx(unchunked.log_z, abs=1e-4)
    assert chunked.best_score == pytest.approx(unchunked.best_score, abs=1e-4)
    assert all(call.exons[0][0] >= origin for call in chunked.list_best_calls())
