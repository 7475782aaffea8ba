"""genecrf mentions: find gene names in text."""

import logging
from typing import Literal

import click

from genecrf.cli.options import INPUT_FILE, OUTPUT_FILE, model_output_option, seed_option

log = logging.getLogger(__name__)

alternatives_option = click.option(
    "--alternatives", type=INPUT_FILE, help="Other accepted boundaries of the gold mentions (ALTGENE.eval)."
)


def _check_single_stdin(*paths: str | None) -> None:
    if paths.count("-") > 1:
        raise click.UsageError("Only one input can be standard input.")


@click.group("mentions")
def command() -> None:
    """Find gene names in text."""


@command.command("train")
@click.argument("sentences", type=INPUT_FILE)
@click.argument("gold", type=INPUT_FILE)
@model_output_option
@alternatives_option
@click.option(
    "--dictionary", type=INPUT_FILE, help="Known names, one per line.  [default: the bundled model's]"
)
@click.option(
    "--preset", type=click.Choice(["default", "paper"]), default="default", help="The features and optimiser."
)
@click.option("--filter", "sentence_filter", is_flag=True, help="Add the paper's sentence filter.")
@seed_option
def train_tagger(
    sentences: str,
    gold: str,
    output: str,
    alternatives: str | None,
    dictionary: str | None,
    preset: Literal["default", "paper"],
    sentence_filter: bool,
    seed: int,
) -> None:
    """Train a tagger on SENTENCES (`ID sentence`) and their GOLD mentions (`ID|START END|text`)."""
    from genecrf.formats.streams import open_text
    from genecrf.mentions import training
    from genecrf.mentions.biocreative import read_examples
    from genecrf.util.atomic_files import check_output_paths, check_writable

    _check_single_stdin(sentences, gold, alternatives, dictionary)
    if preset == "paper" and (alternatives or dictionary):
        raise click.UsageError("The paper preset uses neither --alternatives nor --dictionary.")
    check_output_paths([sentences, gold, alternatives, dictionary], [output])
    check_writable(output)
    examples = read_examples(sentences, gold, alternatives)
    names = None
    if dictionary:
        with open_text(dictionary, is_strict=True) as lines:
            names = list(lines)
    tagger = training.train(examples, preset=preset, names=names, sentence_filter=sentence_filter, seed=seed)
    tagger.save(output)
    log.info("Trained on {mentions:,} mentions in {sentences:,} sentences.".format(**tagger.card))


@command.command("tag")
@click.argument("sentences", type=INPUT_FILE)
@click.option(
    "-m", "--model", type=click.Path(exists=True, dir_okay=False), help="A model file.  [default: bundled]"
)
@click.option("-o", "--output", type=OUTPUT_FILE, help="Write here, not to standard output.")
@click.option(
    "--format",
    "input_format",
    type=click.Choice(["biocreative", "text", "pubtator"]),
    help="The input format: `ID sentence` lines, plain text or PubTator.  [default: detected]",
)
@click.option(
    "--output-format",
    type=click.Choice(["biocreative", "jsonl", "pubtator"]),
    help="[default: jsonl for plain text, else the input's]",
)
def tag_text(
    sentences: str, model: str | None, output: str | None, input_format: str | None, output_format: str | None
) -> None:
    """Write the gene names in SENTENCES, a file or `-`."""
    from genecrf.mentions.documents import tag_file
    from genecrf.mentions.tagger import Tagger
    from genecrf.util.atomic_files import check_output_paths

    check_output_paths([model], [output])
    tag_file(Tagger.load(model), sentences, output, input_format, output_format)


@command.command("eval")
@click.argument("gold", type=INPUT_FILE)
@click.argument("predicted", type=INPUT_FILE)
@alternatives_option
@click.option(
    "--sentences", type=INPUT_FILE, help="The sentences, to score coordinations and parentheses separately."
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON, not a table.")
def evaluate_mentions(
    gold: str, predicted: str, alternatives: str | None, sentences: str | None, as_json: bool
) -> None:
    """Score PREDICTED mentions against GOLD ones by the BioCreative II rule."""
    import json

    from genecrf.mentions import evaluation
    from genecrf.mentions.biocreative import read_locations, read_texts

    _check_single_stdin(gold, predicted, alternatives, sentences)
    gold_locations, predicted_locations = read_locations(gold), read_locations(predicted)
    alternative_locations = read_locations(alternatives) if alternatives else []
    if predicted_locations and {location.sentence for location in gold_locations}.isdisjoint(
        location.sentence for location in predicted_locations
    ):
        log.warning("%s and %s have no sentence ID in common. Are they of the same corpus?", gold, predicted)
    score, strict = (
        evaluation.evaluate(gold_locations, predicted_locations, alternative_locations),
        evaluation.evaluate(gold_locations, predicted_locations),
    )
    cases = (
        evaluation.evaluate_cases(
            gold_locations, predicted_locations, alternative_locations, read_texts(sentences)
        )
        if sentences
        else {}
    )
    if as_json:
        case_scores = (
            {"cases": {case: case_score.as_dict() for case, case_score in cases.items()}} if cases else {}
        )
        click.echo(json.dumps({**score.as_dict(), "f1_strict": strict.f1, **case_scores}))
    else:
        click.echo(
            evaluation.format_scores(
                {**({"all": score} if alternatives else {}), "all, strict": strict, **cases}
            )
        )
