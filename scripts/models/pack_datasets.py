"""Packs the training and dev splits for pretraining: two bits per base, with run-length encoded label masks."""

from pathlib import Path

import click
import numpy as np
from Bio.Align import substitution_matrices

from genecrf.crf.grammar import Grammar
from genecrf.genetic_code import get_genetic_code
from genecrf.training.data.splits import DatasetSplit, build_labels
from genecrf.training.pretraining.packed_dataset import (
    ALL_LABELS,
    MASKED,
    UNKNOWN_BASE,
    swap_frames_and_codon_positions,
)
from models.species import CLADE_BY_SPECIES, find_splits, read_split

GAP_LENGTH = 288  # unlabeled unknown bases between sequences
AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"
CODONS = [first + second + third for first in "ACGT" for second in "ACGT" for third in "ACGT"]
ONLY_FIRST_POSITION, ONLY_THIRD_POSITION = ALL_LABELS - 1, ALL_LABELS - 4


def pack_split(split: DatasetSplit) -> dict[str, np.ndarray]:
    lengths, gap = split.genome.lengths, np.zeros((2, GAP_LENGTH), np.uint8)
    gap[0] = UNKNOWN_BASE
    codes, plus = np.hstack([rows for name in lengths for rows in (split.encoded.get_strand(name, "+"), gap)])
    minus = np.hstack(
        [rows for name in reversed(lengths) for rows in (gap, split.encoded.get_strand(name, "-"))]
    )[1]
    labels = plus & ALL_LABELS
    codon_starts = np.flatnonzero((labels[:-2] == ONLY_FIRST_POSITION) & (labels[2:] == ONLY_THIRD_POSITION))
    bases = np.pad(codes & 3, (0, -len(codes) % 4)).reshape(-1, 4)
    arrays = {
        "length": np.array(len(codes)),
        "gene_count": np.array(len(split.encoded.transcripts)),
        "bases": bases[:, 0] | bases[:, 1] << 2 | bases[:, 2] << 4 | bases[:, 3] << 6,
        "codon_counts": np.bincount(
            (codes[codon_starts[:, None] + np.arange(3)] & 3) @ [16, 4, 1], minlength=64
        ),
        "amino_acids": np.array(
            [AMINO_ACIDS.find(get_genetic_code(1).translate(codon.encode())) for codon in CODONS]
        ),
        "blosum62": np.array(substitution_matrices.load("BLOSUM62").select(AMINO_ACIDS), np.int8),
    }
    swap_frames_and_codon_positions(plus)
    swap_frames_and_codon_positions(minus)
    for name, values in {"flags": codes & (UNKNOWN_BASE | MASKED), "plus": plus, "minus": minus}.items():
        run_starts = np.flatnonzero(np.concatenate([[True], values[1:] != values[:-1]]))
        arrays[f"{name}_values"] = values[run_starts]
        arrays[f"{name}_lengths"] = np.diff(run_starts, append=len(values)).astype(np.int32)
    return arrays


def pack_reference(split: DatasetSplit) -> np.ndarray:
    """Return rows of gene index, transcript index, exon start and exon end. The minus strand follows the plus."""
    starts = np.cumsum([0, *(length + GAP_LENGTH for length in split.genome.lengths.values())])
    offsets, rows = dict(zip(split.genome.lengths, starts, strict=False)), []
    for gene_index, gene in enumerate(split.genes):
        for transcript_index, transcript in enumerate(gene.transcripts):
            spans = np.array(transcript.exons) + offsets[gene.sequence]
            spans = spans if gene.strand == "+" else 2 * starts[-1] - spans[::-1, ::-1]
            rows += [(gene_index, transcript_index, *span) for span in spans]
    return np.array(rows, np.int32)


@click.command()
@click.argument("data_directory", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("output_directory", type=click.Path(file_okay=False, path_type=Path))
@click.argument("species_names", nargs=-1)
def main(data_directory: Path, output_directory: Path, species_names: tuple[str, ...]) -> None:
    """Write SPECIES.SPLIT.npz for SPECIES_NAMES (default: all) of DATA_DIRECTORY."""
    output_directory.mkdir(parents=True, exist_ok=True)
    for species in species_names or CLADE_BY_SPECIES:
        for role, prefix in find_splits(data_directory, species).items():
            split = build_labels(read_split(prefix), Grammar())
            arrays = pack_split(split) | {"clade": np.array(CLADE_BY_SPECIES[species])}
            if role == "dev":
                arrays["reference"] = pack_reference(split)
            np.savez_compressed(output_directory / f"{species}.{role}.npz", allow_pickle=False, **arrays)


if __name__ == "__main__":
    main()
