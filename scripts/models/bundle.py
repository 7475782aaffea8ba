"""Calibrates a fine-tuned network on the dev splits, measures it on unseen species, and writes its card."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from genecrf import Model, __version__, evaluate, load_model, predict
from genecrf.crf.grammar import Grammar
from genecrf.models.model import DEFAULT_MODEL
from genecrf.prediction.model_selection import compute_card_statistics
from genecrf.training.calibration import calibrate_model
from genecrf.training.data.splits import build_labels
from genecrf.training.network.conversion import get_network_scorer
from genecrf.training.refit import refit_model
from models.species import CLADE_BY_SPECIES, TRAINING_SPECIES, UNSEEN_SPECIES, find_splits, read_split

INTENDED_SPECIES = {
    "general": "a eukaryote that no other model matches, and as the starting model of `train`",
    "vertebrate": "human and other vertebrates",
    "invertebrate": "animals other than vertebrates",
    "plant": "flowering plants",
    "fungus": "fungi",
    "protist": "protists with compact genomes",
    "alga": "green and red algae",
    "arabidopsis": "Arabidopsis thaliana",
    "fly": "Drosophila melanogaster",
    "worm": "Caenorhabditis elegans",
    "pombe": "Schizosaccharomyces pombe",
    "yeast": "Saccharomyces cerevisiae",
    "cryptococcus": "Cryptococcus neoformans",
    "plasmodium": "Plasmodium falciparum",
}
# Each extra shift costs seconds on these small genomes.
SHIFT_COUNTS = {"pombe": 3, "yeast": 3, "cryptococcus": 3, "plasmodium": 3}
GENERAL_DEV_SPECIES = "arabidopsis fly worm pombe yeast cryptococcus plasmodium human"
MAX_DEV_BASE_COUNTS = {"human": 10e6, "chicken": 6e6, "zebrafish": 4e6}
SPECIES_DEV_BASE_COUNT, CLADE_DEV_BASE_COUNT, UNSEEN_BASE_COUNT = 4.5e6, 1.5e6, 3e6


def measure_unseen_accuracy(model: Model, data_directory: Path, clade: str | None) -> dict[str, float]:
    """Return the gene F1 of `model` on a sample of each unseen species of `clade`, or of one for each clade."""
    names = (
        UNSEEN_SPECIES.get(clade, "").split()
        if clade
        else [names.split()[0] for names in UNSEEN_SPECIES.values()]
    )
    f1_scores = {}
    for species in names:
        dataset = read_split(find_splits(data_directory, species)["dev"])
        split = build_labels(dataset, Grammar()).sample_regions(UNSEEN_BASE_COUNT)
        genes = predict(split.genome, model, regions=split.regions, threads=1, check_fit=False)
        f1_scores[species] = round(evaluate(split.genes, list(genes)).gene.f1, 1)
    return f1_scores


def find_calibration_splits(data_directory: Path, species_names: list[str]) -> list[Path]:
    """Return the dev splits. One species cannot stand for a clade, so train splits fill in where needed."""
    prefixes = [find_splits(data_directory, species) for species in species_names]
    dev_prefixes = [roles["dev"] for roles in prefixes if "dev" in roles]
    return dev_prefixes if len(dev_prefixes) > 1 else [roles.get("dev", roles["train"]) for roles in prefixes]


def bundle_model(name: str, model: Model, data_directory: Path) -> Model:
    clade = name if name in TRAINING_SPECIES else CLADE_BY_SPECIES.get(name)
    species_names = (
        GENERAL_DEV_SPECIES if name == DEFAULT_MODEL else TRAINING_SPECIES.get(name, name)
    ).split()
    base_count = SPECIES_DEV_BASE_COUNT if len(species_names) == 1 else CLADE_DEV_BASE_COUNT
    splits = {}
    for prefix in find_calibration_splits(data_directory, species_names):
        species, split = prefix.parent.name, build_labels(read_split(prefix), Grammar())
        max_count = base_count if name == DEFAULT_MODEL else MAX_DEV_BASE_COUNTS.get(species, base_count)
        splits[f"{species} {prefix.name}"] = split.sample_regions(max_count)
    model = replace(
        model, scorers=[replace(get_network_scorer(model), shift_count=SHIFT_COUNTS.get(name, 1))]
    )
    model, accuracies = calibrate_model(refit_model(model, [*splits.values()], 1), [*splits.values()], 1)
    samples = ((split.genome, split.sample_regions(1e6).regions) for split in splits.values())
    card: dict[str, Any] = {
        "name": name,
        "intended species": INTENDED_SPECIES[name],
        "made by": f"genecrf {__version__}",
        "shifts": SHIFT_COUNTS.get(name, 1),
        "training species": model.card["training species"],
        "calibration F1": {
            label: round(accuracy.gene.f1, 1) for label, accuracy in zip(splits, accuracies, strict=True)
        },
        "unseen F1": measure_unseen_accuracy(model, data_directory, clade),
    }
    return replace(model, card=card | compute_card_statistics(model, samples, 1))


@click.command()
@click.argument("data_directory", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("source")
@click.argument("output", type=click.Path(dir_okay=False, path_type=Path))
def main(data_directory: Path, source: str, output: Path) -> None:
    """Turn the model SOURCE of fine_tune.py into the bundled model OUTPUT, which is named NAME.model."""
    bundle_model(output.stem, load_model(source), data_directory).save(output)


if __name__ == "__main__":
    main()
