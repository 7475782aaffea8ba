"""Print the gene mention paper's results beside genecrf's, given a model of the paper preset."""

from dataclasses import replace
from pathlib import Path

import click

from genecrf.mentions.biocreative import Location, convert_to_locations, read_locations, read_texts
from genecrf.mentions.evaluation import evaluate, evaluate_cases, format_scores
from genecrf.mentions.tagger import Tagger
from genecrf.mentions.values import Document


@click.command(help=__doc__)
@click.argument("directory", metavar="BC2GM_DIRECTORY", type=click.Path(exists=True, file_okay=False))
@click.argument("model", type=click.Path(exists=True, dir_okay=False))
def main(directory: str, model: str) -> None:
    texts = read_texts(Path(directory, "test.in.gz"))
    gold = read_locations(Path(directory, "test.GENE.eval.gz"))
    alternatives = read_locations(Path(directory, "test.ALTGENE.eval.gz"))

    def predict(tagger: Tagger) -> list[Location]:
        results = zip(texts.items(), tagger.tag_sentences(texts.values()), strict=True)
        return [
            location
            for sentence, mentions in results
            for location in convert_to_locations(Document(*sentence), mentions)
        ]

    paper = Tagger.load(model)
    combined, bundled = predict(replace(paper, sentence_filter=None)), predict(Tagger.load())
    rows = [
        ("Combined CRFs", "84.35 81.39 82.85", combined),
        ("Combined CRFs, with the filter", "87.53 77.52 82.22", predict(paper)),
        (
            "Second-order CRF, with the filter",
            "88.88 76.02 81.95",
            predict(replace(paper, crfs=paper.crfs[:1])),
        ),
        ("Bundled model", "", bundled),
    ]
    print(f"{'':36}{'Paper: P, R, F':20}genecrf: P, R, F")
    for name, published, predicted in rows:
        score = evaluate(gold, predicted, alternatives)
        print(f"{name:36}{published:20}{score.precision:.2f} {score.recall:.2f} {score.f1:.2f}")
    for name, predicted in (("Combined CRFs", combined), ("Bundled model", bundled)):
        cases = evaluate_cases(gold, predicted, alternatives, texts)
        print(f"\n{name}\n{format_scores({'all, strict': evaluate(gold, predicted), **cases})}")


if __name__ == "__main__":
    main()
