"""A trained tagger, and its model file."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import compress, tee
from pathlib import Path
from typing import Any

import numpy as np

from genecrf.kernels.text_hashing import KeyTable
from genecrf.mentions.crf import SCHEMES, IndexedFeatures, LinearChainCrf
from genecrf.mentions.decoding import decode_best_path, rank_spans, select_mentions
from genecrf.mentions.dictionary import Dictionary
from genecrf.mentions.features import (
    WINDOW_RADII,
    FeatureBlock,
    extract_default_features,
    extract_paper_features,
)
from genecrf.mentions.sentence_filter import MIN_LOG_ODDS, SentenceFilter
from genecrf.mentions.tokens import PAPER_TOKEN, Tokens, split_sentences
from genecrf.mentions.values import Mention
from genecrf.models.archive import read_model_archive, write_model_archive
from genecrf.util.atomic_files import FilePath

BUNDLED_MODEL_PATH = Path(__file__).with_name("default.model")
_MODEL_TYPE, _VERSION = "mentions", 1
_BATCH_CHARACTERS = 400_000


@dataclass
class Tagger:
    """Finds gene names. Each CRF after the first adds the mentions that overlap none so far."""

    preset: str
    dictionary: Dictionary
    tables: list[KeyTable] = field(default_factory=list)
    crfs: list[LinearChainCrf] = field(default_factory=list)
    sentence_filter: SentenceFilter | None = None
    card: dict[str, Any] = field(default_factory=dict)

    def tag(self, text: str) -> list[Mention]:
        """Return the mentions in `text`. For many texts, `tag_texts` is much faster."""
        return next(self.tag_texts([text]))

    def tag_texts(self, texts: Iterable[str]) -> Iterator[list[Mention]]:
        """Yield the mentions of each of `texts`, which may contain any number of sentences."""
        input_texts, output_texts = tee((text, list(split_sentences(text)) or [(0, 0)]) for text in texts)
        sentence_mentions = self.tag_sentences(
            text[start:end] for text, spans in input_texts for start, end in spans
        )
        for _, spans in output_texts:
            yield [
                Mention(offset + start, offset + end, text, probability)
                for offset, _ in spans
                for start, end, text, probability in next(sentence_mentions)
            ]

    def tag_sentences(self, sentences: Iterable[str]) -> Iterator[list[Mention]]:
        """Yield the mentions of each of `sentences`, reading one batch ahead."""
        batch: list[str] = []
        size = 0
        for sentence in sentences:
            batch.append(sentence)
            size += len(sentence) + 10  # so that empty sentences fill a batch too
            if size > _BATCH_CHARACTERS:
                yield from self._tag_batch(batch)
                batch, size = [], 0
        yield from self._tag_batch(batch)

    def extract_features(self, sentences: Sequence[str]) -> tuple[Tokens, list[FeatureBlock]]:
        if self.preset == "paper":
            tokens = Tokens(sentences, PAPER_TOKEN)
            return tokens, extract_paper_features(tokens)
        tokens = Tokens(sentences)
        return tokens, extract_default_features(tokens, self.dictionary)

    def index_features(self, tokens: Tokens, blocks: Sequence[FeatureBlock]) -> list[IndexedFeatures]:
        parts = zip(blocks, WINDOW_RADII[self.preset], self.tables, strict=True)
        return [IndexedFeatures.from_block(block, radius, table, tokens) for block, radius, table in parts]

    def _tag_batch(self, sentences: list[str]) -> list[list[Mention]]:
        tokens, blocks = self.extract_features(sentences)
        indexed_blocks = self.index_features(tokens, blocks)
        decode = decode_best_path if self.preset == "paper" else rank_spans
        sentence_mentions = select_mentions(
            (span for crf in self.crfs for span in decode(crf, indexed_blocks, tokens)), tokens, sentences
        )
        if self.sentence_filter and any(sentence_mentions):
            log_odds = self.sentence_filter.compute_log_odds(list(compress(sentences, sentence_mentions)))
            for mentions in compress(list(filter(None, sentence_mentions)), log_odds < MIN_LOG_ODDS):
                mentions.clear()
        return sentence_mentions

    def save(self, path: FilePath) -> None:
        """Write the model file `path`."""
        header = {
            "preset": self.preset,
            "schemes": [crf.scheme for crf in self.crfs],
            "card": self.card,
        }
        arrays = {"dictionary.keys": self.dictionary.table.keys, "dictionary.levels": self.dictionary.levels}
        arrays |= {f"keys.{block}": table.keys for block, table in enumerate(self.tables)}
        for crf in self.crfs:
            arrays[f"{crf.scheme}.transitions"] = crf.transitions
            for block, weights in enumerate(crf.weights):
                arrays[f"{crf.scheme}.{block}"], arrays[f"{crf.scheme}.{block}.step"] = quantise_weights(
                    weights
                )
        if self.sentence_filter:
            arrays["filter.keys"] = self.sentence_filter.table.keys
            arrays["filter.counts"] = self.sentence_filter.counts
            arrays["filter.prior"] = np.array(self.sentence_filter.prior)
        write_model_archive(path, _MODEL_TYPE, _VERSION, header, arrays)

    @classmethod
    def load(cls, path: FilePath | None = None) -> Tagger:
        """Read the model file `path`, or the bundled model if it is None."""
        with read_model_archive(path or BUNDLED_MODEL_PATH, _MODEL_TYPE, _VERSION) as (header, arrays):
            # The kernels do not check bounds, so each array is reshaped to its required shape.
            keys = arrays["dictionary.keys"]
            dictionary = Dictionary(keys, arrays["dictionary.levels"].reshape(len(keys)))
            tagger = cls(header["preset"], dictionary, card=header["card"])
            radii = WINDOW_RADII[tagger.preset]
            tagger.tables = [KeyTable(arrays[f"keys.{block}"]) for block in range(len(radii))]
            for scheme in header["schemes"]:
                weights = [
                    np.multiply(
                        arrays[f"{scheme}.{block}"],
                        arrays[f"{scheme}.{block}.step"],
                        dtype=np.float32,
                        order="C",
                    ).reshape(shape)
                    for block, shape in enumerate(tagger.get_weight_shapes(scheme))
                ]
                transitions = np.ascontiguousarray(arrays[f"{scheme}.transitions"], np.float64)
                tagger.crfs.append(
                    LinearChainCrf(scheme, weights, transitions.reshape(SCHEMES[scheme].allowed.shape))
                )
            if "filter.keys" in arrays:
                keys = arrays["filter.keys"]
                counts = arrays["filter.counts"].reshape(2, 3, len(keys) + 1)
                tagger.sentence_filter = SentenceFilter(keys, counts, float(arrays["filter.prior"]))
            return tagger

    def get_weight_shapes(self, scheme: str) -> list[tuple[int, int]]:
        blocks = zip(self.tables, WINDOW_RADII[self.preset], strict=True)
        return [(len(table.keys), (2 * radius + 1) * SCHEMES[scheme].state_count) for table, radius in blocks]


def quantise_weights(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return `weights` as int8, and the quantisation step. The operation is idempotent."""
    step = np.float32(2 ** np.ceil(np.log2(np.abs(weights).max(initial=1) / 127)))
    return np.rint(weights / step).astype(np.int8), np.array(step)
