"""Mutated text and annotation files must be read or rejected with InputError."""

import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from genecrf.errors import InputError
from genecrf.mentions.biocreative import read_examples, read_locations, read_texts
from genecrf.mentions.documents import tag_file
from genecrf.mentions.evaluation import evaluate_cases
from genecrf.mentions.tagger import Tagger
from tests.mutations import mutate

SENTENCES = "S1 The TNF-α gene binds BRCA1.\nS2 Insulin (INS) rose.\n".encode()
PUBTATOR = b"7|t|On BRCA1\n7|a|TP53 binds it.\n7\t3\t8\tBRCA1\tGene\t672\n\n8|t|Insulin\n"
GOLD = "S1|3 7|TNF-α\nS1|17 21|BRCA1\nS2|0 6|Insulin\n".encode()


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz")


@pytest.fixture(scope="module")
def tagger():
    return Tagger.load()


@settings(max_examples=300)
@given(
    st.sampled_from([SENTENCES, PUBTATOR]).flatmap(mutate),
    st.sampled_from([None, "biocreative", "text", "pubtator"]),
)
def test_mutated_text_is_tagged_or_rejected(directory, tagger, content, input_format):
    (directory / "input").write_bytes(content)
    with suppress(InputError):
        tag_file(tagger, directory / "input", directory / "output", input_format, "jsonl")
        for mention in map(json.loads, (directory / "output").read_bytes().splitlines()):
            assert len(mention["text"]) == mention["end"] - mention["start"] > 0
            if input_format == "text":
                assert content.decode("utf-8-sig")[mention["start"] : mention["end"]] == mention["text"]


@settings(max_examples=300)
@given(st.just(SENTENCES) | mutate(SENTENCES), mutate(GOLD))
def test_mutated_corpus_has_valid_spans_or_is_rejected(directory, sentences, gold):
    (directory / "sentences").write_bytes(sentences)
    (directory / "gold").write_bytes(gold)
    with suppress(InputError):
        for example in read_examples(directory / "sentences", directory / "gold"):
            assert all(0 <= start < end <= len(example.text) for start, end in example.gold)
        locations = read_locations(directory / "gold")
        scores = evaluate_cases(locations, locations, [], read_texts(directory / "sentences"))
        assert all(score.fp == score.fn == 0 for score in scores.values())
