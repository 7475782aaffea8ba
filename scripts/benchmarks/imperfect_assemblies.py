"""Gene F1 on test splits before and after changes that imitate imperfect assemblies."""

from collections.abc import Callable
from pathlib import Path

import click
import numpy as np
from common import format_table

from benchmarks.options import data_option
from genecrf import Dataset, Gene, Genome, evaluate, predict, read_dataset

_GAP = b"N" * 100
_PIECE_LENGTH = 5000
_TWO_BASE_CODES = {"A": "RWM", "C": "YSM", "G": "RSK", "T": "YWK"}

# Returns the changed bases of one sequence, given its bases, its genes and a random generator.
type Change = Callable[[bytes, list[Gene], np.random.Generator], bytes]


def convert_to_lower_case(bases: bytes, _genes: list[Gene], _generator: np.random.Generator) -> bytes:
    return bases[:1].upper() + bases[1:].lower()


def add_ambiguity(bases: bytes, _genes: list[Gene], generator: np.random.Generator) -> bytes:
    characters = list(bases.decode())
    for index in generator.integers(len(bases), size=len(bases) // 500):
        code = generator.choice(list(_TWO_BASE_CODES.get(characters[index].upper(), "N")))
        characters[index] = code.lower() if characters[index].islower() else code
    return "".join(characters).encode()


def mask_randomly(bases: bytes, _genes: list[Gene], generator: np.random.Generator) -> bytes:
    blocks = (bases[start : start + 1000] for start in range(0, len(bases), 1000))
    return b"".join(block.lower() if generator.random() < 0.6 else block for block in blocks)


def add_intron_gaps(bases: bytes, genes: list[Gene], _generator: np.random.Generator) -> bytes:
    changed = bytearray(bases)
    for start, end in (intron for gene in genes for intron in gene.transcripts[0].introns):
        if end - start > 1000:
            gap_start = (start + end - len(_GAP)) // 2
            changed[gap_start : gap_start + len(_GAP)] = _GAP
    return bytes(changed)


def join_shuffled_pieces(bases: bytes, _genes: list[Gene], generator: np.random.Generator) -> bytes:
    starts = generator.permutation(np.arange(0, len(bases), _PIECE_LENGTH))
    return _GAP.join(bases[start : start + _PIECE_LENGTH] for start in starts)


_CASES: dict[str, tuple[str, Change]] = {
    "All but one base in lower case": ("arabidopsis", convert_to_lower_case),
    "One base in 500 is a two-base IUPAC code": ("arabidopsis", add_ambiguity),
    "60% masked at random, in 1 kb blocks": ("arabidopsis", mask_randomly),
    "100 N replace the middle of each intron over 1 kb": ("fly", add_intron_gaps),
}


def apply_change(dataset: Dataset, change: Change) -> Genome:
    generator, sequences = np.random.default_rng(0), {}
    for region in dataset.genome.regions:
        genes = [gene for gene in dataset.genes if gene.sequence == region.name]
        sequences[region.name] = change(dataset.genome.fetch(*region), genes, generator).decode()
    return Genome.from_strings(sequences)


@click.command()
@data_option
def main(data_directory: Path) -> None:
    """Print gene F1 with each species' model, then the number of genes that span a join of unrelated contigs."""
    datasets = {
        species: read_dataset(
            data_directory / species / "test.fa.gz", data_directory / species / "test.gff3.gz"
        )
        for species in ("arabidopsis", "fly")
    }
    rows = []
    for label, (species, change) in _CASES.items():
        dataset = datasets[species]
        predictions = (
            list(predict(genome, species, check_fit=False))
            for genome in (dataset.genome, apply_change(dataset, change))
        )
        rows.append((label, species, *(evaluate(dataset.genes, genes).gene.f1 for genes in predictions)))
    click.echo(format_table(("Change to the genome", "Set", "Before", "After"), rows))

    genes = list(
        predict(apply_change(datasets["arabidopsis"], join_shuffled_pieces), "arabidopsis", check_fit=False)
    )
    click.echo(f"{sum(gene.transcripts[0].spans_gap for gene in genes)} of {len(genes):,} genes span a join.")


if __name__ == "__main__":
    main()
