"""Recodes an annotated genome to genetic code 6, the ciliate code."""

import sys

import click
import numpy as np

from genecrf import read_annotation, read_genome
from genecrf.formats.genomes.fasta import write_fasta
from genecrf.genome import reverse_complement

RECODED_FRACTION = 0.4


@click.command()
@click.argument("genome_path", metavar="GENOME", type=click.Path(exists=True))
@click.argument("annotation_path", metavar="ANNOTATION", type=click.Path(exists=True))
def main(genome_path: str, annotation_path: str) -> None:
    """Print GENOME with every stop codon of ANNOTATION as TGA, and 40% of the glutamine codons as TAA or TAG."""
    genome, rng = read_genome(genome_path), np.random.default_rng(0)
    sequences = {
        name: np.frombuffer(genome.fetch(name, 0, length), np.uint8).copy()
        for name, length in genome.lengths.items()
    }
    for gene in read_annotation(annotation_path, genome):
        for transcript in gene.transcripts:
            positions = np.concatenate([np.arange(*exon) for exon in transcript.exons])
            orient_sequence = bytes if gene.strand == "+" else reverse_complement
            cds = orient_sequence(sequences[gene.sequence][positions].tobytes()).upper()
            codons = [cds[start : start + 3] for start in range(0, len(cds) - 3, 3)]
            new_codons = [
                b"T" + codon[1:] if codon in (b"CAA", b"CAG") and rng.random() < RECODED_FRACTION else codon
                for codon in codons
            ]
            sequences[gene.sequence][positions] = np.frombuffer(
                orient_sequence(b"".join(new_codons) + b"TGA"), np.uint8
            )
    for name, recoded in sequences.items():
        write_fasta(sys.stdout, name, recoded.tobytes().decode())


if __name__ == "__main__":
    main()
