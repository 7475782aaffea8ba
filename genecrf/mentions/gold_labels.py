"""The accepted labellings of training sentences, and the loss against them."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from genecrf.kernels.linear_chain import Lattice
from genecrf.mentions.crf import BEGIN, INSIDE, OUTSIDE, StateScheme
from genecrf.mentions.tokens import Tokens
from genecrf.mentions.values import Example, Span, spans_overlap

_MAX_SUBSET_COUNT = 2000
# With no preference for the gold labelling, a model converges to the shortest names: IgG for IgG-4.
_GOLD_BONUS = 0.15


class GoldLabels:
    """Every accepted labelling of every segment of the sentences, in flat arrays.

    A sentence is split into segments after tokens that are always outside, so that the number of labellings is
    a sum over its mentions and not a product. A scheme that depends on the previous label has several states
    for such a token, and so cannot take alternatives.
    """

    def __init__(self, examples: Sequence[Example], tokens: Tokens, scheme: StateScheme) -> None:
        self.bounds, self.boundary_state = tokens.bounds, scheme.state_count
        firsts, sizes, counts, labels = [], [], [], []
        for sentence_index, example in enumerate(examples):
            gold = _find_token_spans(example.gold, tokens, sentence_index)
            alternatives = _find_token_spans(example.alternatives, tokens, sentence_index)
            sentence: Span = tokens.bounds[sentence_index], tokens.bounds[sentence_index + 1]
            for (first, end), labellings in _split_segments(*sentence, gold, alternatives):
                counts.append(len(labellings))
                for labelling in labellings:
                    firsts.append(first)
                    sizes.append(end - first)
                    labels += _encode_labels(first, end, labelling)
        self.segment_indices = np.repeat(np.arange(len(counts)), counts)
        self.gold_indices = np.cumsum(counts) - counts
        self.is_ambiguous = np.array(counts) > 1
        self.labelling_indices = np.repeat(np.arange(len(sizes)), sizes)
        ends = np.cumsum(sizes)
        starts = ends - sizes
        token_indices = np.arange(len(labels)) + (firsts - starts)[self.labelling_indices]
        before, after = np.roll(labels, 1), np.roll(labels, -1)
        before[starts] = after[ends - 1] = OUTSIDE
        states = scheme.state_table[before, labels, after].astype(np.int64)
        previous = np.roll(states, 1)
        previous[starts] = np.where(
            np.isin(firsts, self.bounds), self.boundary_state, scheme.state_table[0, 0, 0]
        )
        final_indices = np.flatnonzero(np.isin(token_indices + 1, self.bounds))
        self.score_indices = token_indices * self.boundary_state + states
        self.transition_indices = np.append(
            previous * (self.boundary_state + 1) + states,
            states[final_indices] * (self.boundary_state + 1) + self.boundary_state,
        )
        self.transition_labellings = np.append(self.labelling_indices, self.labelling_indices[final_indices])

    def compute_marginals(
        self, scores: np.ndarray, transitions: np.ndarray
    ) -> tuple[float, np.ndarray, np.ndarray]:
        """Return log Z over the accepted labellings, and their marginals of states and of transitions."""
        totals = np.bincount(self.labelling_indices, scores.ravel()[self.score_indices])
        totals += np.bincount(self.transition_labellings, transitions.ravel()[self.transition_indices])
        totals[self.gold_indices] += _GOLD_BONUS * self.is_ambiguous
        log_z = np.logaddexp.reduceat(totals, self.gold_indices)
        posteriors = np.exp(totals - log_z[self.segment_indices])
        states = np.bincount(self.score_indices, posteriors[self.labelling_indices], scores.size).astype(
            np.float32
        )
        transition_counts = np.bincount(
            self.transition_indices, posteriors[self.transition_labellings], transitions.size
        )
        return log_z.sum(), states.reshape(scores.shape), transition_counts.reshape(transitions.shape)

    def compute_loss(
        self, scores: np.ndarray, transitions: np.ndarray
    ) -> tuple[float, np.ndarray, np.ndarray]:
        """Return -log P(an accepted labelling), and its gradient on the scores and on the transitions."""
        lattice = Lattice(scores, transitions, self.bounds)
        states, transition_counts = lattice.compute_marginals()
        log_z, gold_states, gold_transition_counts = self.compute_marginals(scores, transitions)
        return lattice.log_z - log_z, states - gold_states, transition_counts - gold_transition_counts


def _find_token_spans(spans: Sequence[Span], tokens: Tokens, sentence_index: int) -> list[Span]:
    if not spans:
        return []
    ranges = tokens.find_token_ranges(np.add(spans, tokens.offsets[sentence_index]))
    return list(map(tuple, ranges.tolist()))


def _encode_labels(first: int, end: int, mentions: Sequence[Span]) -> list[int]:
    labels = [OUTSIDE] * (end - first)
    for start, stop in mentions:
        labels[start - first : stop - first] = [BEGIN] + [INSIDE] * (stop - start - 1)
    return labels


def _split_segments(
    first: int, end: int, gold: list[Span], alternatives: list[Span]
) -> Iterator[tuple[Span, list[list[Span]]]]:
    """Split the tokens from `first` to `end` into segments, and list the labellings of each."""
    gold = _remove_overlaps(gold)
    # An alternative that merges two names, such as a long form and its short form, is of no use for curation.
    alternatives = [
        span for span in alternatives if sum(spans_overlap(span, mention) for mention in gold) == 1
    ]
    if not alternatives:
        yield (first, end), [gold]
        return
    group: list[Span] = []
    for span in sorted({*gold, *alternatives}):
        if group and span[0] > (max_end := max(stop for _, stop in group)):
            yield (first, max_end + 1), _list_labellings(group, gold)
            first, group = max_end + 1, []
        group.append(span)
    yield (first, end), _list_labellings(group, gold)


def _remove_overlaps(spans: list[Span]) -> list[Span]:
    """A labelling cannot contain overlapping mentions: keep the one that starts first, and then the longer."""
    kept: list[Span] = []
    for start, end in sorted(spans, key=lambda span: (span[0], -span[1])):
        if start < end and (not kept or start >= kept[-1][1]):
            kept.append((start, end))
    return kept


def _list_labellings(accepted: list[Span], gold: list[Span]) -> list[list[Span]]:
    """List the sets of disjoint spans that overlap every gold mention among them. The gold set comes first."""
    gold = [mention for mention in gold if mention in accepted]
    subsets: list[list[Span]] = [[]]
    for span in accepted:
        longer = ([*subset, span] for subset in subsets if not subset or subset[-1][1] <= span[0])
        subsets += list(islice(longer, _MAX_SUBSET_COUNT - len(subsets)))
    return [gold] + [
        subset
        for subset in subsets
        if subset != gold and all(any(spans_overlap(span, mention) for span in subset) for mention in gold)
    ]
