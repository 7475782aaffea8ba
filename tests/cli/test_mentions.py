"""The three commands and their file formats."""

import json

import pytest

from genecrf.mentions.tagger import BUNDLED_MODEL_PATH

SENTENCES = "S1 The α subunit of  TNF-α binds BRCA1.\n\nS2 Patients slept well.\nS3\n"
GOLD = "S1|13 17|TNF-α\nS1|23 27|BRCA1\n"


@pytest.fixture
def write_file(tmp_path):
    def write_text(name, text):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return write_text


def test_biocreative_offsets_skip_whitespace(run_cli):
    assert run_cli("mentions", "tag", "-", stdin=SENTENCES).stdout == GOLD


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_plain_text_has_offsets_into_the_file(run_cli, write_file, newline):
    text = (
        "Thé 😀\n\nIn all the treated mice, the level of tumor necrosis\nfactor increased. BRCA1 binds p53.\n"
    )
    text = text.replace("\n", newline)
    lines = run_cli("mentions", "tag", write_file("in", text), "--format", "text").stdout.splitlines()
    mentions = list(map(json.loads, lines))
    expected = [f"tumor necrosis{newline}factor", "BRCA1", "p53"]
    assert (
        [mention["text"] for mention in mentions]
        == [text[mention["start"] : mention["end"]] for mention in mentions]
        == expected
    )
    assert all(mention["id"] == "3" and 0.3 < mention["probability"] <= 1 for mention in mentions)


def test_pubtator_offsets_continue_from_the_title(run_cli):
    passages = "7|t|On BRCA1\n7|a|TNF-α binds it.\n"
    pubtator_text = f"{passages}7\t0\t2\tOn\tOld\t-\n\n8|t|No abstract\n"
    result = run_cli("mentions", "tag", "-", "--format", "pubtator", stdin=pubtator_text).stdout
    assert result.startswith(passages)
    assert result.endswith("\n\n8|t|No abstract\n8|a|\n\n")
    annotations = [line.split("\t")[:5] for line in result.splitlines() if "\t" in line]
    assert annotations == [["7", "3", "8", "BRCA1", "Gene"], ["7", "9", "14", "TNF-α", "Gene"]]
    assert run_cli("mentions", "tag", "-", "--format", "pubtator", stdin=result).stdout == result


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("S1 Fine.\nS2 Too.\nThe gene is BRCA1.\n", [], "line 3: expected `ID sentence`"),
        ("7|t|A title\n", ["--format", "biocreative"], "--format text or pubtator"),
        ("S1 A " + "a " * 11_000, [], "the limit is 20,000"),
        ("7|t|A title\n8|a|Another abstract\n", [], "line 2: '8|a|Another abstract' has no title line"),
        ("123\tBRCA1 binds p53.\n", ["--format", "pubtator"], "has no title line"),
        ("Text.\nIL-1ß binds.\n".encode("latin-1"), ["--format", "text"], "line 2: byte 0xdf is not UTF-8"),
    ],
    ids=["prose", "pubtator", "long", "abstract without title", "table", "latin-1"],
)
def test_bad_input_leaves_no_output(run_cli, tmp_path, text, options, message):
    result = run_cli("mentions", "tag", "-", "-o", tmp_path / "out", *options, stdin=text, exit_code=1)
    assert message in result.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("BRCA1 binds p53.\nTP53 is mutated in cancer.\n", ["BRCA1", "p53", "TP53"]),
        ("p53 binds BRCA1.\n", ["p53", "BRCA1"]),
        ("BRCA1 mRNA was reduced.\n", ["BRCA1"]),
        ("Insulin binds BRCA1.\n", ["Insulin", "BRCA1"]),
    ],
)
def test_first_word_of_plain_sentences_is_tagged(run_cli, text, expected):
    result = run_cli("mentions", "tag", "-", stdin=text)
    assert [json.loads(line)["text"].split()[0] for line in result.stdout.splitlines()] == expected
    assert "--format text" in result.stderr


@pytest.mark.parametrize("prefix", ["S1 ", "7 ", "P00001606T0076 ", "doc_3 ", "first\t"])
def test_sentence_ids_are_detected(run_cli, prefix):
    result = run_cli("mentions", "tag", "-", stdin=f"{prefix}BRCA1 was reduced.\n")
    assert (result.stdout, result.stderr) == (f"{prefix.strip()}|0 4|BRCA1\n", "")


def test_gene_name_in_place_of_an_id_is_reported(run_cli):
    result = run_cli("mentions", "tag", "-", "--format", "biocreative", stdin="BRCA1 binds p53.\n")
    assert "Warning: standard input, line 1: 'BRCA1' is read as an ID" in result.stderr


def test_no_output_overwrites_an_input(run_cli, write_file):
    sentences, gold = write_file("in", SENTENCES), write_file("gold", GOLD)
    model = write_file("model", "")
    model.write_bytes(BUNDLED_MODEL_PATH.read_bytes())
    for arguments in [
        ("tag", sentences, "-o", sentences),
        ("tag", sentences, "-m", model, "-o", model),
        ("train", sentences, gold, "-o", gold),
    ]:
        assert "is also an input" in run_cli("mentions", *arguments, exit_code=1).stderr
    assert model.read_bytes() == BUNDLED_MODEL_PATH.read_bytes()
    assert (sentences.read_text("utf-8"), gold.read_text("utf-8")) == (SENTENCES, GOLD)


def test_training_is_repeatable_and_learns_its_corpus(run_cli, write_file, tmp_path):
    sentences, gold = write_file("in", SENTENCES), write_file("gold", "S2|8 12|slept\n")
    for name in "ab":
        run_cli(
            "mentions",
            "train",
            sentences,
            gold,
            "--dictionary",
            write_file("names", "x\n"),
            "-o",
            tmp_path / name,
        )
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert run_cli("mentions", "tag", sentences, "-m", tmp_path / "a").stdout == "S2|8 12|slept\n"


@pytest.mark.parametrize(
    ("sentences", "gold", "message"),
    [
        (SENTENCES, "S1|18 23|TNF-α\n", "skip whitespace"),
        (SENTENCES, "S9|0 2|The\n", "has no mention in a sentence"),
        (SENTENCES, "S1|5 2|The\n", "line 1: expected `ID|START END|text`"),
        (SENTENCES + "S1 Another.\n", GOLD, "two sentences have the ID S1"),
    ],
)
def test_bad_corpus_is_rejected(run_cli, write_file, tmp_path, sentences, gold, message):
    files = write_file("in", sentences), write_file("gold", gold)
    assert message in run_cli("mentions", "train", *files, "-o", tmp_path / "model", exit_code=1).stderr


def test_eval_follows_the_official_rule(run_cli, write_file):
    gold = write_file("gold", "S1|0 2|a\nS1|6 7|b\nS1|9 10|c\n")
    alternatives = write_file("alt", "S1|0 1\nS1|2 2\nS1|11 11\n")
    predicted = write_file("predicted", "S1|0 1\nS1|2 2\nS1|6 7\nS1|11 11\nS1|9 9\nS1|9 9\n")
    options = "--alternatives", alternatives, "--sentences", write_file("in", "S1 ABC and DE (FG)")
    score = json.loads(run_cli("mentions", "eval", gold, predicted, *options, "--json").stdout)
    assert (score["tp"], score["fp"], score["fn"], score["f1"], score["f1_strict"]) == (2, 2, 1, 57.14, 22.22)
    cases = {
        case: (case_score["tp"], case_score["fp"], case_score["fn"])
        for case, case_score in score["cases"].items()
    }
    assert (cases["beside and/or"], cases["beside parentheses"]) == ((2, 0, 0), (1, 2, 1))
    assert "57.14" in run_cli("mentions", "eval", gold, predicted, *options).stdout
