"""Tokens, the Python API and the bundled model."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from genecrf.errors import InputError
from genecrf.mentions.abbreviations import find_abbreviation_spans
from genecrf.mentions.biocreative import convert_to_locations
from genecrf.mentions.decoding import select_mentions
from genecrf.mentions.dictionary import Dictionary
from genecrf.mentions.hashing import StringBatch
from genecrf.mentions.sentence_filter import SentenceFilter
from genecrf.mentions.tagger import BUNDLED_MODEL_PATH, Tagger
from genecrf.mentions.tokens import PAPER_TOKEN, TOKEN, Tokens, split_sentences
from genecrf.mentions.training import train
from genecrf.mentions.values import Document, Example
from genecrf.models.archive import read_model_archive, write_model_archive

FRAGMENTS = [
    "BRCA1",
    "TNF-α",
    "NF‐κB",
    "insulin",
    "kinase",
    "and",
    " ",
    " ",
    "\n",
    "\xa0",
    "(",
    ")",
    ". ",
    "İ",
    "𝛽",
]
texts = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=3), max_size=25).map("".join)


@pytest.fixture(scope="module")
def tagger():
    return Tagger.load()


def get_names(mentions):
    return [mention.text for mention in mentions]


def test_paper_tokenizer():
    assert PAPER_TOKEN.findall("the 5' end, -1.5 (IL-2) 3T3") == [
        "the",
        "5'",
        "end",
        ",",
        "-1.5",
        "(",
        "IL",
        "-",
        "2",
        ")",
        "3T3",
    ]


@given(st.lists(texts, max_size=4), st.sampled_from([TOKEN, PAPER_TOKEN]), st.integers(-3, 3))
def test_tokens_cover_their_sentence_and_shifts_stay_inside_it(sentences, pattern, offset):
    tokens = Tokens(sentences, pattern)
    shifted = tokens.shift_values(np.arange(len(tokens)), offset, -1)
    for sentence_index, sentence in enumerate(sentences):
        token_indices = range(*tokens.bounds[sentence_index : sentence_index + 2])
        assert "".join(
            tokens.text[tokens.starts[index] : tokens.ends[index]] for index in token_indices
        ) == "".join(sentence.split())
        assert [shifted[index] for index in token_indices] == [
            index + offset if index + offset in token_indices else -1 for index in token_indices
        ]


def test_sentence_splitter_skips_abbreviations():
    sentences = ["In E. coli (Fig. 2), Li et al. 2001 saw 1.5 mg.", "p53 rose.", "c-Myc fell!", "Why"]
    text = " ".join(sentences)
    assert [text[start:end] for start, end in split_sentences(text)] == sentences


@pytest.mark.parametrize("text", ["word " * 5000, "x" * 25_000])
def test_long_sentence_is_split_without_loss(text):
    chunks = [text[start:end] for start, end in split_sentences(text)]
    assert max(map(len, chunks)) <= 10_000
    assert "".join(chunks).replace(" ", "") == text.replace(" ", "")


def test_abbreviations():
    text = "The heat shock factor (HSF) rose (n = 3), as did actin (XYZ).\nA kinase\n(AK)"
    assert [(text[slice(*long)], text[slice(*short)]) for long, short in find_abbreviation_spans(text)] == [
        ("heat shock factor ", "HSF")
    ]


def test_dictionary_ignores_case_and_punctuation_but_not_sentence_ends():
    tokens = Tokens(["an il-2 gene IL", "2"])
    codes = Dictionary.from_names(["IL2\n", ""]).encode_matches(
        tokens, StringBatch([word.lower() for word in tokens.words])
    )
    assert np.flatnonzero(codes).tolist() == [1, 2, 3]


def test_unmatched_parentheses_and_overlaps_are_dropped():
    sentences = ["a ) b ( c )"]
    ranked = [(0, 2, 0.9), (1, 4, 0.8), (2, 6, 0.7), (4, 5, 0.6), (0, 1, 0.5)]
    assert get_names(select_mentions(ranked, Tokens(sentences), sentences)[0]) == ["a", "b ( c )"]


def test_bundled_model_is_small_and_finds_names(tagger):
    assert BUNDLED_MODEL_PATH.stat().st_size <= 5_000_000
    text = "Patients slept well. Tumor necrosis factor (TNF) induces BRCA1 and p53."
    assert get_names(tagger.tag(text)) == ["Tumor necrosis factor", "TNF", "BRCA1", "p53"]


def test_greek_letters_score_as_their_names(tagger):
    greek, transliterated = tagger.tag_texts(
        ["Naïve TNF‐α activates NF-κB.", "Naive TNF-alpha activates NF-kappaB."]
    )
    assert get_names(greek) == ["TNF‐α", "NF-κB"]
    assert [mention.probability for mention in greek] == [mention.probability for mention in transliterated]


@given(st.lists(texts, max_size=4))
def test_mentions_have_true_offsets_and_do_not_depend_on_other_texts(tagger, batch):
    for text, mentions in zip(batch, tagger.tag_texts(batch), strict=True):
        assert mentions == tagger.tag(text)
        assert get_names(mentions) == [text[start:end] for start, end, _, _ in mentions]
        boundaries = [boundary for mention in mentions for boundary in mention[:2]]
        assert boundaries == sorted(boundaries)
        assert all(0 < mention.probability <= 1 for mention in mentions)
        spans = [location.get_span(text) for location in convert_to_locations(Document("1", text), mentions)]
        assert spans == [mention[:2] for mention in mentions]


def test_tagging_streams(tagger):
    sentences = iter(["BRCA1 binds p53. " * 50] * 5000)
    assert next(tagger.tag_texts(sentences))
    assert len(list(sentences)) > 4000


def test_sentence_filter_separates_classes():
    model = SentenceFilter.train(["the kinase binds", "a kinase gene", "patients slept"], [True, True, False])
    with_mention, without = model.compute_log_odds(["kinase genes", "patient sleep"])
    assert with_mention > 0 > without


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_trained_tagger_survives_save_and_load(preset, tmp_path):
    examples = [Example(f"We saw zorp {n} there.", [(7, 13)]) for n in range(8)]
    examples += [Example(f"We saw BRCA{n} there.", []) for n in range(8)] + [Example("", [])]
    trained = train(examples, preset=preset, names=[], sentence_filter=True)
    trained.save(tmp_path / "model")
    mentions = trained.tag("They saw zorp 9 there, not BRCA1.")
    assert get_names(mentions) == ["zorp 9"]
    assert Tagger.load(tmp_path / "model").tag("They saw zorp 9 there, not BRCA1.") == mentions
    assert list(trained.tag_sentences(["", " "])) == [[], []]


def test_span_outside_its_sentence_is_rejected():
    with pytest.raises(InputError, match="outside the sentence"):
        train([Example("p53", [(0, 4)])])


@pytest.mark.parametrize("name", ["keys.0", "first-order.0", "first-order.transitions"])
def test_model_with_a_short_array_is_rejected(name, tmp_path):
    train([Example("p53 binds", [(0, 3)])], preset="paper").save(path := tmp_path / "model")
    with read_model_archive(path, "mentions", 1) as (header, arrays):
        write_model_archive(path, "mentions", 1, header, {**arrays, name: arrays[name][:-1]})
    with pytest.raises(InputError, match="corrupt"):
        Tagger.load(path)
