"""Fits the bundled weights for introns, protein hints, transcripts and predictions on the dev splits."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import click
import perturb_evidence as perturb
from common import write_augustus_evidence
from fit_homology_weights import choose_model

from genecrf import Evidence, Genome, Model, read_dataset
from genecrf.crf.grammar import Grammar
from genecrf.scorers.base import Scorer, compute_dna_scores
from genecrf.scorers.introns import IntronScorer, ProteinIntronScorer
from genecrf.scorers.predictions import PredictionScorer
from genecrf.scorers.run_scorer import RunScorer
from genecrf.scorers.transcripts import TranscriptScorer
from genecrf.training.data.examples import generate_examples
from genecrf.training.data.splits import build_labels
from genecrf.training.linear.site_objective import SiteExample, build_site_example, fit_site_weights

log = logging.getLogger(__name__)

# The bases to sample from each dev split.
INTRON_SETS = {"arabidopsis": 4.5e6, "fly": 3e6, "worm": 3e6}
PROTEIN_HINT_SETS = {"arabidopsis": 1e6, "cryptococcus": 1e6, "plasmodium": 0.5e6}
TRANSCRIPT_SETS = {"anopheles": 2e6, "rice": 2e6, "zebrafish": 4e6, "aspergillus": 1e6, "agaricus": 0.5e6}
PREDICTION_SETS = {
    "anopheles": 2e6,
    "rice": 2e6,
    "aspergillus": 1e6,
    "cryptococcus": 1e6,
    "arabidopsis": 1.5e6,
}
MAX_STEPS = 32

# Yields the evidence files of a data directory's dev split, given the genome and a directory to write them to.
# Each has a stride: only every n-th region is used with it.
type CaseWriter = Callable[[Path, Genome, Path], Iterator[tuple[Path, int]]]


def write_intron_cases(data: Path, genome: Genome, work: Path) -> Iterator[tuple[Path, int]]:
    """The library, a twentieth of it, and noise, so that the weights hold for any depth and quality."""
    introns = perturb.read_hints(data / "dev.introns.gff.gz")
    yield data / "dev.introns.gff.gz", 1
    yield perturb.write_intron_evidence(perturb.subsample_reads(introns, 0.05), genome, work / "sparse"), 3
    yield (
        perturb.write_intron_evidence(perturb.randomize_introns(introns, genome), genome, work / "random"),
        2,
    )


def write_protein_hint_cases(data: Path, genome: Genome, work: Path) -> Iterator[tuple[Path, int]]:
    yield (
        perturb.write_protein_hints(Evidence.open(data / "dev.miniprot.gff.gz", genome), work / "hints.gff"),
        1,
    )


def write_transcript_cases(data: Path, genome: Genome, work: Path) -> Iterator[tuple[Path, int]]:
    """The reference transcripts, and simulated assemblies that are full-length, truncated, or truncated at 5'."""
    genes = perturb.read_reference_transcripts(data / "dev.gff3.gz")
    yield perturb.write_gtf((transcript for gene in genes for transcript in gene), work / "reference.gtf"), 1
    for seed, (max_cuts, stride) in enumerate([((0, 0), 2), ((0.1, 0.1), 1), ((0.3, 0), 3)]):
        transcripts = perturb.add_assembly_noise(
            perturb.simulate_assembly(genes, genome, seed, max_cuts), genome, seed
        )
        yield perturb.write_gtf(transcripts, work / f"simulated{seed}.gtf"), stride


def write_prediction_cases(data: Path, genome: Genome, work: Path) -> Iterator[tuple[Path, int]]:
    yield write_augustus_evidence(data.name, data / "dev.fa.gz", work / "augustus.gff3"), 1


def generate_site_examples(
    data: Path, work: Path, base_count: float, write_cases: CaseWriter, scorers: Sequence[Scorer]
) -> Iterator[SiteExample]:
    """Yield the examples of the set `data` for the last of `scorers`. The network runs once for each region."""
    ignore = data / "dev.ignore.bed"
    dataset = read_dataset(data / "dev.fa.gz", data / "dev.gff3.gz", ignore if ignore.exists() else None)
    model = choose_model(data.name, dataset.genome)
    model = replace(
        model, scorers=[*(scorer for scorer in model.scorers if not scorer.evidence_types), *scorers]
    )
    split = build_labels(dataset, Grammar(min_intron=model.min_intron)).sample_regions(base_count)
    work.mkdir(parents=True, exist_ok=True)
    paths, strides = zip(*write_cases(data, split.genome, work), strict=True)
    cases = (
        generate_examples(replace(split, evidence=Evidence.open(path, split.genome)), model) for path in paths
    )
    for index, examples in enumerate(zip(*cases, strict=True)):
        dna_scores = compute_dna_scores(model.scorers, examples[0].windows)
        for example, stride in zip(examples, strides, strict=True):
            if index % stride == 0:
                yield build_site_example(example, dna_scores, scorers[-1].name)


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.argument("work", type=click.Path(path_type=Path))
@click.argument("output", type=click.Path(path_type=Path))
def main(data: Path, work: Path, output: Path) -> None:
    """Fit on the benchmark sets in DATA, and write a model with the scorers to OUTPUT. WORK is for evidence."""
    logging.basicConfig(format="%(message)s")
    log.setLevel(logging.INFO)

    def fit_scorer[T: RunScorer](
        scorer: T, sets: Mapping[str, float], write_cases: CaseWriter, *frozen: Scorer
    ) -> T:
        examples = [
            example
            for name, base_count in sets.items()
            for example in generate_site_examples(
                data / name, work / name, base_count, write_cases, [*frozen, scorer]
            )
        ]
        log.info("Fitting %s on %d examples.", scorer.name, len(examples))
        scorer.weights = fit_site_weights(examples, scorer.weights, scorer.get_l2_penalty(), MAX_STEPS)
        return scorer

    introns = fit_scorer(IntronScorer(), INTRON_SETS, write_intron_cases)
    protein_hints = fit_scorer(
        ProteinIntronScorer(skips_aligned=True), PROTEIN_HINT_SETS, write_protein_hint_cases
    )
    transcripts = fit_scorer(TranscriptScorer(), TRANSCRIPT_SETS, write_transcript_cases, introns)
    transcripts.add_full_length_margins()
    predictions = fit_scorer(PredictionScorer(), PREDICTION_SETS, write_prediction_cases)
    Model([introns, protein_hints, transcripts, predictions]).save(output)


if __name__ == "__main__":
    main()
