"""Decoding: ranked candidate spans from a CRF, and the selection of non-overlapping mentions."""

from collections.abc import Iterable, Sequence

import numpy as np

from genecrf.kernels.linear_chain import Lattice, find_best_states
from genecrf.mentions.crf import BEGIN, INSIDE, SCHEMES, IndexedFeatures, LinearChainCrf
from genecrf.mentions.tokens import Tokens
from genecrf.mentions.values import Mention

Candidate = tuple[int, int, float]  # first token, end token, probability

_OVERLAP_CREDIT = 0.2
_MIN_RANK_SCORE = 0.3
_FIXED_POINT_SCALE = 1 << 20


def rank_spans(crf: LinearChainCrf, blocks: Sequence[IndexedFeatures], tokens: Tokens) -> list[Candidate]:
    """Rank spans by posterior, with some credit for the posterior of the spans that they overlap.

    Alternative boundaries divide a name's probability, although several of them are often accepted.
    """
    spans = Lattice(crf.compute_scores(blocks), crf.transitions, tokens.bounds).list_spans(
        SCHEMES[crf.scheme].labels, 0.02
    )
    firsts, ends, posteriors = (
        (np.array(spans).reshape(-1, 3) * (1, 1, _FIXED_POINT_SCALE)).astype(np.int64).T
    )
    # Fixed-point sums are exact, so that no decision depends on the other sentences of a batch.
    started = np.bincount(firsts + 1, posteriors, len(tokens) + 1).cumsum()
    ended = np.bincount(ends, posteriors, len(tokens) + 1).cumsum()
    rank_scores = (
        posteriors + _OVERLAP_CREDIT * (started[ends] - ended[firsts] - posteriors)
    ) / _FIXED_POINT_SCALE
    ranked = np.argsort(-rank_scores, kind="stable")
    return [spans[index] for index in ranked[rank_scores[ranked] > _MIN_RANK_SCORE].tolist()]


def decode_best_path(
    crf: LinearChainCrf, blocks: Sequence[IndexedFeatures], tokens: Tokens
) -> list[Candidate]:
    """Return the spans on the Viterbi path, with their posteriors."""
    scores, state_labels = crf.compute_scores(blocks), SCHEMES[crf.scheme].labels
    labels = state_labels[find_best_states(scores, crf.transitions, tokens.bounds)]
    firsts = np.flatnonzero(labels == BEGIN)
    stops = np.flatnonzero(np.append(labels != INSIDE, True))
    ends = stops[np.searchsorted(stops, firsts, "right")]
    # A probability below this bound rounds to 0.
    scored_spans = Lattice(scores, crf.transitions, tokens.bounds).list_spans(state_labels, 0.0005)
    probabilities = {(first, end): probability for first, end, probability in scored_spans}
    return [
        (*span, probabilities.get(span, 0.0)) for span in zip(firsts.tolist(), ends.tolist(), strict=True)
    ]


def select_mentions(
    candidates: Iterable[Candidate], tokens: Tokens, sentences: Sequence[str]
) -> list[list[Mention]]:
    """Return, for each of `sentences`, the `candidates` that have balanced brackets and overlap no earlier one."""
    mentions: list[list[Mention]] = [[] for _ in sentences]
    is_covered = bytearray(len(tokens))
    # A memoryview yields Python numbers, at a fraction of an array's cost.
    starts, ends, offsets, sentence_indices = (
        tokens.starts.data,
        tokens.ends.data,
        tokens.offsets.data,
        tokens.sentence_indices.data,
    )
    for first, end, probability in candidates:
        if 1 in is_covered[first:end]:
            continue
        sentence_index = sentence_indices[first]
        start, stop = starts[first] - offsets[sentence_index], ends[end - 1] - offsets[sentence_index]
        text = sentences[sentence_index][start:stop]
        if text.isalnum() or (_is_balanced(text, "(", ")") and _is_balanced(text, "[", "]")):
            is_covered[first:end] = b"\1" * (end - first)
            mentions[sentence_index].append(Mention(start, stop, text, round(probability, 3)))
    return list(map(sorted, mentions))


def _is_balanced(text: str, opening: str, closing: str) -> bool:
    return text.count(opening) == text.count(closing) and text.find(opening) <= text.find(closing)
