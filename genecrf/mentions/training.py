"""Training of the default tagger and of the paper's."""

from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np

from genecrf import __version__
from genecrf.errors import InputError
from genecrf.kernels.text_hashing import KeyTable
from genecrf.mentions.crf import SCHEMES, LinearChainCrf
from genecrf.mentions.dictionary import Dictionary
from genecrf.mentions.gold_labels import GoldLabels
from genecrf.mentions.hashing import select_distinct_keys
from genecrf.mentions.optimizers import fit_adagrad, fit_lbfgs
from genecrf.mentions.sentence_filter import SentenceFilter
from genecrf.mentions.tagger import Tagger, quantise_weights
from genecrf.mentions.values import Example

_BATCH_SENTENCES = 16
_MIN_STEP_COUNT = 2000


def train(
    examples: Iterable[Example],
    *,
    preset: Literal["default", "paper"] = "default",
    names: Iterable[str] | None = None,
    sentence_filter: bool = False,
    seed: int = 0,
) -> Tagger:
    """Train a tagger.

    Args:
        examples: Sentences with their gold and alternative spans.
        preset: The features and optimiser: `default`, or `paper` for those of Struble and others.
        names: Known gene names, for the default preset's dictionary. None keeps the bundled model's.
        sentence_filter: Whether to add the paper's sentence filter.
        seed: The seed for shuffling and dropout.

    Raises:
        InputError: If there is no gold mention, or a span is outside its sentence.
    """
    usable = [example for example in examples if example.text.strip()]
    _validate_examples(usable)
    if preset == "paper":
        tagger = _train_paper([example._replace(alternatives=()) for example in usable])
    else:
        tagger = _train_default(
            usable, Tagger.load().dictionary if names is None else Dictionary.from_names(names), seed
        )
    for crf in tagger.crfs:
        # Quantise now, so that saving and loading changes no result.
        crf.weights = [np.multiply(*quantise_weights(weights)) for weights in crf.weights]
    if sentence_filter:
        tagger.sentence_filter = SentenceFilter.train(
            [example.text for example in usable], [bool(example.gold) for example in usable]
        )
    mention_count = sum(len(example.gold) for example in usable)
    tagger.card = {"genecrf": __version__, "sentences": len(usable), "mentions": mention_count, "seed": seed}
    return tagger


def _validate_examples(examples: Sequence[Example]) -> None:
    if not any(example.gold for example in examples):
        raise InputError("The training sentences have no mentions, so there is nothing to learn.")
    for text, gold, alternatives in examples:
        for start, end in (*gold, *alternatives):
            if not (0 <= start < end <= len(text) and text[start:end].strip()):
                raise InputError(
                    f"Characters {start} to {end} are blank or outside the sentence {text[:40]!r}."
                )


def _train_default(examples: Sequence[Example], dictionary: Dictionary, seed: int) -> Tagger:
    tagger = Tagger("default", dictionary)
    shuffled = [examples[index] for index in np.random.default_rng(seed).permutation(len(examples)).tolist()]
    groups = [
        shuffled[start : start + _BATCH_SENTENCES] for start in range(0, len(shuffled), _BATCH_SENTENCES)
    ]
    features = [tagger.extract_features([example.text for example in group]) for group in groups]
    tagger.tables = [
        KeyTable(select_distinct_keys((blocks[block].hashes for _, blocks in features), min_count))
        for block, min_count in enumerate((1, 1, 2))
    ]
    batches = [
        (tagger.index_features(tokens, blocks), GoldLabels(group, tokens, SCHEMES["ends"]))
        for group, (tokens, blocks) in zip(groups, features, strict=True)
    ]
    crf = _make_untrained_crf(tagger, "ends")
    epoch_count = min(max(12, _MIN_STEP_COUNT // len(batches)), 50)
    fit_adagrad(
        crf, batches, learning_rates=(0.1, 0.05, 0.2), epoch_count=epoch_count, dropout=0.3, seed=seed
    )
    tagger.crfs = [crf]
    return tagger


def _train_paper(examples: Sequence[Example]) -> Tagger:
    tagger = Tagger("paper", Dictionary.from_names([]))
    tokens, blocks = tagger.extract_features([example.text for example in examples])
    tagger.tables = [KeyTable(select_distinct_keys([block.hashes])) for block in blocks]
    indexed_blocks = tagger.index_features(tokens, blocks)
    for scheme in ("second-order", "first-order"):
        tagger.crfs.append(crf := _make_untrained_crf(tagger, scheme))
        fit_lbfgs(crf, indexed_blocks, GoldLabels(examples, tokens, SCHEMES[scheme]), l2=2, tolerance=1e-4)
    return tagger


def _make_untrained_crf(tagger: Tagger, scheme: str) -> LinearChainCrf:
    weights = [np.zeros(shape, np.float32) for shape in tagger.get_weight_shapes(scheme)]
    return LinearChainCrf(scheme, weights, np.where(SCHEMES[scheme].allowed, 0, -np.inf))
