"""Fits the bundled weights for protein evidence on the dev splits, which no network was trained on."""

import logging
import tempfile
from collections.abc import Iterator
from pathlib import Path

import click
from xopen import xopen

import genecrf
from genecrf.crf.grammar import Grammar
from genecrf.evidence.search import Search
from genecrf.models.model import Model, list_bundled_models
from genecrf.prediction.model_selection import select_model
from genecrf.training.data.splits import build_labels
from genecrf.training.homology_weights import (
    HomologyExample,
    HomologyTrainingConfig,
    fit_homology_scorer,
    generate_homology_examples,
)

# Proteomes made from the training annotations. Each is used without the species that it is evidence for.
POOLS = {
    "vertebrates": "human chicken zebrafish",
    "invertebrates": "fly anopheles daphnia worm",
    "plants": "arabidopsis brassica rice poplar tomato bertholletia medicago",
    "ascomycetes": "aspergillus nidulans neurospora fusarium podospora colletotrichum",
    "yeasts": "yeast nakaseomyces komagataella yarrowia",
    "basidiomycetes": "armillaria auriculariopsis cyclocybe pterula gattii",
}
# Each species and its evidence: a pool, a protein set of the benchmark data, or miniprot's alignments.
# The suffix .hits chains the same hits without their sequences, and .segments leaves them unchained.
CASES = {
    "human": "mouse rat miniprot mouse.hits mouse.segments",
    "mouse": "rat vertebrates miniprot",
    "chicken": "mouse miniprot",
    "zebrafish": "mouse",
    "fly": "invertebrates",
    "worm": "mouse",
    "anopheles": "invertebrates",
    "solenopsis": "invertebrates",
    "arabidopsis": "katsura_grape plants miniprot plasmodium_berghei katsura_grape.hits",
    "rice": "katsura_grape plants",
    "nepenthes": "katsura_grape plants miniprot plants.segments",
    "cryptococcus": "cryptococcus_gattii candida_albicans miniprot "
    "cryptococcus_gattii.hits cryptococcus_gattii.segments",
    "agaricus": "basidiomycetes cryptococcus_gattii basidiomycetes.hits",
    "aspergillus": "ascomycetes",
    "candidozyma": "candida_albicans",
    "yeast": "candida_albicans yeasts",
    "pombe": "candida_albicans candida_albicans.segments",
    "plasmodium": "plasmodium_berghei miniprot plasmodium_berghei.hits",
}
GENETIC_CODES = {"candidozyma": 12}


def write_proteome(data: Path, species: str, path: Path) -> None:
    """Write the primary protein of each gene in the training splits of `species`."""
    with xopen(path, "w") as stream:
        for annotation in sorted((data / species).glob("train*.gff3.gz")):
            genome = genecrf.read_genome(str(annotation).replace(".gff3", ".fa"))
            for index, gene in enumerate(genecrf.read_annotation(annotation)):
                name = f"{species}.{annotation.name.partition('.')[0]}.{index}"
                stream.write(f">{name}\n{gene.primary_transcript.translate(genome)}\n")


def write_pool(data: Path, work: Path, pool: str, excluded_species: str, path: Path) -> None:
    proteomes = {
        species: work / f"{species}.faa" for species in POOLS[pool].split() if species != excluded_species
    }
    for species, proteome in proteomes.items():
        if not proteome.exists():
            write_proteome(data, species, partial_path := proteome.with_suffix(".part"))
            partial_path.rename(proteome)
    path.write_text("".join(proteome.read_text() for proteome in proteomes.values()))


def build_evidence(data: Path, work: Path, species: str, source: str, split: str = "dev") -> Path:
    """Build the evidence directory of one case in `work`, unless it exists."""
    genome, output = data / species / f"{split}.fa.gz", work / f"{species}.{split}.{source}"
    proteins = source.partition(".")[0]
    hits = work / f"{species}.{split}.{proteins}.tsv"
    if output.exists():
        return output
    if source == "miniprot":
        genecrf.rna_features(genome, output, [data / species / f"{split}.miniprot.gff.gz"])
    elif source != proteins:
        build_evidence(data, work, species, proteins, split)
        genecrf.blastx_features(genome, output, hits)
    else:
        with tempfile.TemporaryDirectory() as directory:
            database = data / "proteins" / f"{proteins}.faa.gz"
            if proteins in POOLS:
                write_pool(data, work, proteins, species, database := Path(directory, "pool.faa"))
            search = Search(database, genetic_code=GENETIC_CODES.get(species, 1))
            genecrf.blastx_features(genome, output, search, write_hits=hits)
    return output


def choose_model(species: str, genome: genecrf.Genome) -> Model:
    return genecrf.load_model(species if species in list_bundled_models() else select_model(genome))


def generate_case_examples(
    data: Path, work: Path, species: str, sources: list[str], split: str = "dev"
) -> Iterator[tuple[str, HomologyExample]]:
    """Yield the examples of `species`, each with its element of `sources`."""
    prefix = data / species / split
    ignore = Path(f"{prefix}.ignore.bed")
    dataset = genecrf.read_dataset(
        f"{prefix}.fa.gz", f"{prefix}.gff3.gz", ignore if ignore.exists() else None
    )
    evidence_sets = []
    for source in sources:
        evidence = genecrf.Evidence.open([build_evidence(data, work, species, source, split)], dataset.genome)
        if source.endswith(".segments"):
            evidence.kinds -= {"protein_alignments"}
        evidence_sets.append(evidence)
    model = choose_model(species, dataset.genome)
    labelled = build_labels(dataset, Grammar(GENETIC_CODES.get(species, 1), model.min_intron))
    for index, example in generate_homology_examples(labelled, model, evidence_sets):
        yield sources[index], example


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.argument("work", type=click.Path(path_type=Path))
@click.argument("output", type=click.Path(path_type=Path))
def main(data: Path, work: Path, output: Path) -> None:
    """Fit on the benchmark sets in DATA, and write a model with the one scorer to OUTPUT. WORK caches the searches."""
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    work.mkdir(parents=True, exist_ok=True)
    examples = [
        example
        for species, sources in CASES.items()
        for _, example in generate_case_examples(data, work, species, sources.split())
    ]
    Model([fit_homology_scorer(examples, HomologyTrainingConfig())]).save(output)


if __name__ == "__main__":
    main()
