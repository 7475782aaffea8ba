"""Chaining and spliced realignment, for genes whose structure is known."""

import random
from itertools import accumulate

import numpy as np
import pytest
from Bio.Data.CodonTable import standard_dna_table
from hypothesis import given
from hypothesis import strategies as st

from genecrf.evidence.chaining import build_chains
from genecrf.evidence.orfs import build_codon_tables
from genecrf.evidence.realignment import realign_chain
from genecrf.evidence.schema import ALIGNED_EXONS
from genecrf.formats.evidence.blast_tabular import HIT
from genecrf.genetic_code import get_genetic_code
from genecrf.genome import Genome, reverse_complement

CODON_TABLE, _ = build_codon_tables(get_genetic_code(1))
FLANK = 300


def make_dna(rng, length):
    return "".join(rng.choices("ACGT", k=length))


def make_gene(rng, exon_lengths, intron_lengths):
    """Return a sequence, its protein, and the exons without the stop codon."""
    protein = "M" + "".join(rng.choices("ACDEFGHIKLMNPQRSTVWY", k=sum(exon_lengths) // 3 - 1))
    cds = "".join(standard_dna_table.back_table[residue] for residue in protein)
    sequence, exons = make_dna(rng, FLANK), []
    for end, length, intron_length in zip(
        accumulate(exon_lengths), exon_lengths, [*intron_lengths, 0], strict=True
    ):
        exons.append((len(sequence), len(sequence) + length))
        sequence += cds[end - length : end]
        sequence += f"GTAAGT{make_dna(rng, intron_length - 20)}TTTTTTTTCTTCAG" if intron_length else "TAA"
    return sequence + make_dna(rng, FLANK), protein, exons


def realign(sequence, protein, hits, strand="+"):
    """`hits` are rows of start, end and first residue."""
    starts, ends, residues = np.transpose(hits)
    chain = ALIGNED_EXONS.make_rows(
        start=starts, end=ends, protein_start=residues, protein_end=residues + (ends - starts) // 3
    )
    stored = sequence if strand == "+" else reverse_complement(sequence.encode()).decode()
    return realign_chain(
        Genome.from_strings({"chr": stored}), "chr", strand, chain, protein.encode(), CODON_TABLE
    )


@given(st.integers(0, 1 << 30), st.sampled_from("+-"))
def test_one_hit_recovers_every_exon_and_phase(seed, strand):
    rng = random.Random(seed)
    lengths = [rng.randrange(60, 120) for _ in range(4)]
    lengths[-1] += -sum(lengths) % 3
    sequence, protein, exons = make_gene(rng, lengths, [rng.choice([40, 300, 2500]) for _ in range(3)])
    start = exons[1][0] + -lengths[0] % 3
    aligned = realign(sequence, protein, [(start, start + 54, -(-lengths[0] // 3))], strand)
    assert aligned[["start", "end"]].tolist() == exons
    assert aligned["phase"].tolist() == [-offset % 3 for offset in [0, *accumulate(lengths[:-1])]]
    assert (aligned["protein_start"][0], aligned["protein_end"][-1]) == (0, len(protein))
    assert aligned["identity"].tolist() == [100] * 4


@pytest.mark.parametrize(("insertion", "disruption_count"), [("A", 1), ("GCTGCTGCT", 0), ("", 0)])
def test_a_frameshift_is_counted_and_an_in_frame_insertion_is_not(insertion, disruption_count):
    sequence, protein, [(start, end)] = make_gene(random.Random(1), [300], [])
    sequence = sequence[: start + 150] + insertion + sequence[start + 150 :]
    shift = len(insertion)
    aligned = realign(sequence, protein, [(start, start + 150, 0), (start + 150 + shift, end + shift, 50)])
    assert aligned[["start", "end", "disruption_count"]].tolist() == [(start, end + shift, disruption_count)]


@given(st.integers(0, 1 << 30))
def test_unrelated_input_gives_ordered_exons_inside_the_sequence(seed):
    rng = random.Random(seed)
    sequence = "".join(rng.choices("ACGTNacgtR", [9, 9, 9, 9, 1, 1, 1, 1, 1, 1], k=rng.randrange(30, 900)))
    protein = "".join(rng.choices("ACDEFGHIKLMNPQRSTVWYXU*", k=rng.randrange(10, 80)))
    start = rng.randrange(len(sequence) - 29)
    aligned = realign(sequence, protein, [(start, start + 30, rng.randrange(len(protein) - 9))])
    bounds = [0, *np.ravel(aligned[["start", "end"]].tolist()), len(sequence)]
    assert bounds == sorted(bounds)


def list_chains(rows):
    """`rows` are the protein, start, first residue and score of hits of 50 residues."""
    hits = np.zeros(len(rows), HIT)
    hits["protein"], hits["start"], hits["first_residue"], hits["score"] = np.transpose(rows)
    hits["end"], hits["last_residue"] = hits["start"] + 150, hits["first_residue"] + 49
    chains = build_chains(hits)
    best = [
        chains.best["start"][chains.best["alignment"] == key].tolist()
        for key in set(chains.best["alignment"])
    ]
    return sorted(best), sorted(chains.others["protein"].tolist())


def test_tandem_copies_are_separate_chains():
    rows = [(0, 0, 1, 100), (0, 1000, 51, 80), (0, 3000, 1, 80), (0, 4000, 51, 100)]
    assert list_chains(rows) == ([[0, 1000], [3000, 4000]], [])


def test_hits_of_different_proteins_or_far_apart_are_not_chained():
    rows = [(0, 0, 1, 100), (1, 1000, 51, 100), (0, 300_000, 51, 100)]
    assert list_chains(rows) == ([[0], [1000], [300_000]], [])


def test_only_the_best_chains_of_a_locus_are_selected():
    rows = [(protein, 0, 1, score) for protein, score in enumerate([100, 99, 98, 97, 60, 26])]
    assert list_chains(rows) == ([[0], [0], [0]], [3, 4])
