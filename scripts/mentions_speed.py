"""Time the tagger against python-crfsuite with the paper's features, in CPU seconds of one core.

Training runs from sentences in memory to a model file. Tagging runs from a model file and the test sentences
to mentions, and is the best of three runs.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import re
import tempfile
import time
import timeit
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

import click
import pycrfsuite

from genecrf.mentions.abbreviations import find_abbreviation_spans
from genecrf.mentions.biocreative import Location, read_examples
from genecrf.mentions.evaluation import evaluate
from genecrf.mentions.features import PAPER_PATTERNS
from genecrf.mentions.tagger import Tagger
from genecrf.mentions.tokens import PAPER_TOKEN
from genecrf.mentions.training import train
from genecrf.mentions.values import Example, Span, spans_overlap

PATTERNS = {name: re.compile(pattern).search for name, pattern in PAPER_PATTERNS.items()}


def extract_crfsuite_features(text: str) -> tuple[list[Span], list[list[str]]]:
    tokens = list(PAPER_TOKEN.finditer(text))
    forms = [
        pair for spans in find_abbreviation_spans(text) for pair in zip(("long", "short"), spans, strict=True)
    ]
    token_features = []
    for token in tokens:
        word = token[0]
        features = [f"w={word}", *(name for name, search in PATTERNS.items() if search(word))]
        features += [f"p{size}={word[:size]}" for size in (2, 3, 4)]
        features += [f"s{size}={word[-size:]}" for size in (2, 3, 4)]
        token_features.append(features + [name for name, span in forms if spans_overlap(span, token.span())])
    prefixes = [(offset, f"{offset}:") for offset in range(-2, 3)]
    windows = [
        [
            prefix + feature
            for offset, prefix in prefixes
            if 0 <= index + offset < len(token_features)
            for feature in token_features[index + offset]
        ]
        for index in range(len(token_features))
    ]
    return [token.span() for token in tokens], windows


def train_crfsuite(examples: Sequence[Example], path: str) -> None:
    trainer = pycrfsuite.Trainer(verbose=False)  # L-BFGS with L2, with crfsuite's default stopping criterion
    for example in examples:
        tokens, features = extract_crfsuite_features(example.text)
        labels = ["O"] * len(tokens)
        for mention in example.gold:
            for rank, index in enumerate(
                index for index, token in enumerate(tokens) if spans_overlap(token, mention)
            ):
                labels[index] = "I" if rank else "B"
        trainer.append(features, labels)
    trainer.train(path)


def tag_with_crfsuite(path: str, texts: Sequence[str]) -> list[list[Span]]:
    tagger = pycrfsuite.Tagger()
    tagger.open(path)
    results = []
    for text in texts:
        tokens, features = extract_crfsuite_features(text)
        runs = re.finditer("BI*", "".join(tagger.tag(features)))
        spans = [(tokens[run.start()][0], tokens[run.end() - 1][1]) for run in runs]
        results.append([span for span in spans if text.count("(", *span) == text.count(")", *span)])
    return results


def tag_with_genecrf(path: str, texts: Sequence[str]) -> list[list[Span]]:
    return [[mention[:2] for mention in results] for results in Tagger.load(path).tag_sentences(texts)]


def measure_cpu_seconds(function: Callable[[], object], run_count: int = 1) -> float:
    return min(timeit.repeat(function, "import gc; gc.enable()", time.process_time, run_count, 1))


def to_locations(spans: Iterable[Sequence[Span]]) -> list[Location]:
    return [
        Location(str(index), start, end - 1)
        for index, sentence_spans in enumerate(spans)
        for start, end in sentence_spans
    ]


@click.command(help=__doc__)
@click.argument("directory", metavar="BC2GM_DIRECTORY", type=click.Path(exists=True, file_okay=False))
def main(directory: str) -> None:
    examples, tests = (
        read_examples(
            *(Path(directory, f"{split}.{part}.gz") for part in ("in", "GENE.eval", "ALTGENE.eval"))
        )
        for split in ("train", "test")
    )
    texts = [test.text for test in tests]
    gold, alternatives = (
        to_locations(test.gold for test in tests),
        to_locations(test.alternatives for test in tests),
    )
    systems: dict[str, tuple[Callable[[str], None], Callable[[str, list[str]], list[list[Span]]]]] = {
        "python-crfsuite": (partial(train_crfsuite, examples), tag_with_crfsuite),
        "genecrf, paper": (lambda path: train(examples, preset="paper").save(path), tag_with_genecrf),
        "genecrf, default": (lambda path: train(examples).save(path), tag_with_genecrf),
    }
    print(f"{'':18}{'F':>6}{'Train, s':>10}{'Faster':>8}{'Sentences/s':>13}{'Faster':>8}")
    times = []
    with tempfile.TemporaryDirectory() as temporary_directory:
        model = f"{temporary_directory}/model"
        for name, (fit, tag) in systems.items():
            training, tagging = (
                measure_cpu_seconds(partial(fit, model)),
                measure_cpu_seconds(partial(tag, model, texts), 3),
            )
            times.append((training, tagging))
            score = evaluate(gold, to_locations(tag(model, texts)), alternatives)
            print(
                f"{name:18}{score.f1:6.2f}{training:10.1f}{times[0][0] / training:7.1f}×"
                f"{len(texts) / tagging:13,.0f}{times[0][1] / tagging:7.1f}×",
                flush=True,
            )


if __name__ == "__main__":
    main()
