"""The kernels and the loss, against an enumeration of every labelling."""

import re
from collections import Counter
from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp

from genecrf.kernels.linear_chain import Lattice, find_best_states
from genecrf.kernels.text_hashing import KeyTable, compute_keys
from genecrf.mentions.crf import SCHEMES, IndexedFeatures, LinearChainCrf
from genecrf.mentions.features import FeatureBlock
from genecrf.mentions.gold_labels import GoldLabels
from genecrf.mentions.tokens import Tokens
from genecrf.mentions.values import Example

seeds = st.integers(0, 2**32 - 1)
schemes = st.sampled_from(sorted(SCHEMES))


def make_random_scores(scheme, tokens, seed):
    rng = np.random.default_rng(seed)
    transitions = np.where(scheme.allowed, rng.normal(size=scheme.allowed.shape), -np.inf)
    return rng.normal(0, 2, (tokens, scheme.state_count)).astype(np.float32), transitions


def enumerate_labellings(scheme, scores, transitions):
    """Map each legal string of labels to its states and its score."""
    results = {}
    for label_string in map("".join, product("OBI", repeat=len(scores))):
        if "OI" not in "O" + label_string:
            labels = ["OBI".index(letter) for letter in f"O{label_string}O"]
            states = [
                scheme.state_table[tuple(labels[index : index + 3])] for index in range(len(label_string))
            ]
            total = sum(
                transitions[step] for step in pairwise([scheme.state_count, *states, scheme.state_count])
            )
            results[label_string] = states, total + scores[range(len(states)), states].sum(dtype=float)
    return results


@given(schemes, st.lists(st.integers(0, 5), min_size=1, max_size=3), seeds)
def test_lattice_agrees_with_enumeration(name, sizes, seed):
    scheme, bounds = SCHEMES[name], np.cumsum([0, *sizes])
    scores, transitions = make_random_scores(scheme, sum(sizes), seed)
    log_z, best, spans, marginals = 0, [], Counter(), np.zeros(scores.shape)
    for first, end in pairwise(bounds):
        if first == end:
            continue
        paths = enumerate_labellings(scheme, scores[first:end], transitions)
        log_z += (sentence_log_z := logsumexp([score for _, score in paths.values()]))
        best += max(paths.values(), key=lambda path: path[1])[0]
        for label_string, (states, score) in paths.items():
            marginals[range(first, end), states] += np.exp(score - sentence_log_z)
            for run in re.finditer("BI*", label_string):
                spans[first + run.start(), first + run.end()] += np.exp(score - sentence_log_z)

    lattice = Lattice(scores, transitions, bounds)
    assert lattice.log_z == pytest.approx(log_z, abs=1e-4)
    assert lattice.compute_marginals()[0] == pytest.approx(marginals, abs=1e-5)
    assert find_best_states(scores, transitions, bounds).tolist() == best
    results = {
        (first, end): probability for first, end, probability in lattice.list_spans(scheme.labels, 0.01)
    }
    assert results == pytest.approx(
        {span: probability for span, probability in spans.items() if probability > 0.01}, abs=1e-5
    )


def test_alternatives_are_accepted_unless_they_merge_two_names():
    scheme = SCHEMES["ends"]
    example = Example("a b c d e f", gold=[(0, 5), (8, 9)], alternatives=[(0, 1), (4, 5), (8, 11), (4, 9)])
    scores, transitions = make_random_scores(scheme, 6, 0)
    paths = enumerate_labellings(scheme, scores, transitions)
    firsts, seconds = {"BIIO": 0.15, "BOOO": 0, "OOBO": 0, "BOBO": 0}, {"BO": 0.15, "BI": 0}
    accepted_scores = [
        paths[first + second][1] + firsts[first] + seconds[second]
        for first, second in product(firsts, seconds)
    ]
    log_z, states, _ = GoldLabels([example], Tokens([example.text]), scheme).compute_marginals(
        scores, transitions
    )
    assert log_z == pytest.approx(logsumexp(accepted_scores), abs=1e-4)
    assert states.sum(axis=1) == pytest.approx(1)


@given(schemes, seeds)
def test_gradient_agrees_with_finite_differences(name, seed):
    scheme, rng = SCHEMES[name], np.random.default_rng(seed)
    alternatives = [(2, 3)] if name == "ends" else []
    examples = [Example("a b c a", [(0, 3), (6, 7)], alternatives), Example("c b", [])]
    tokens = Tokens([example.text for example in examples])
    hashes = np.array([1, 2, 3, 1], np.uint64)
    block = FeatureBlock(hashes, np.array([0, 1, 2, 2], np.int32), tokens.word_indices)
    features = IndexedFeatures.from_block(block, 1, KeyTable(compute_keys(hashes[:3])), tokens)
    gold_labels = GoldLabels(examples, tokens, scheme)
    weights, weight_direction = rng.normal(size=(2, 3, 3 * scheme.state_count)).astype(np.float32)
    transitions, transition_direction = (
        make_random_scores(scheme, 0, seed)[1],
        rng.normal(size=scheme.allowed.shape),
    )

    def compute_loss(step):
        crf = LinearChainCrf(
            name, [weights + step * weight_direction], transitions + step * transition_direction
        )
        return gold_labels.compute_loss(crf.compute_scores([features]), crf.transitions)

    _, score_gradient, transition_gradient = compute_loss(0)
    derivative = np.sum(
        features.compute_unit_gradient(score_gradient)[features.unit_indices]
        * weight_direction[features.rows]
    ) + np.sum(transition_gradient * transition_direction)
    assert derivative == pytest.approx((compute_loss(0.002)[0] - compute_loss(-0.002)[0]) / 0.004, abs=0.01)


@given(st.sets(st.integers(0, 10_000), max_size=200), st.lists(st.integers(0, 10_000)))
def test_key_table_is_a_mapping(known, extra_values):
    rows = {value: row for row, value in enumerate(known)}
    table = KeyTable(compute_keys(np.array(list(rows), np.uint64)))
    queries = [*known, *extra_values]
    assert table.find(np.array(queries, np.uint64)).tolist() == [rows.get(value, -1) for value in queries]
