"""The queries of a protein search: stop-free intervals (ORFs) with coding potential, in all six frames.

No coding exon contains a stop codon, so these cuts split none. A query does not depend on the shard. One hit is
enough to locate a gene, because realignment finds its other exons; so most ORFs need not be searched.
"""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from genecrf.genetic_code import GeneticCode
from genecrf.genome import Genome
from genecrf.kernels.protein_search import scan_orfs

CHUNK_SIZE = 100_000
OVERLAP = 100_000  # a longer ORF may be truncated, but no known exon is that long
MASK_FLANK = 150  # a masked ORF is skipped if the mask extends this far on both sides
_MIN_RESIDUE_COUNT = 15  # fewer cannot reach a significant score
_ALPHABET = "ACGTNX"  # N for a gap, X for any other ambiguity
TRIPLET_BASE_CODES = bytes(_ALPHABET.find(chr(byte).upper()[0]) % 6 for byte in range(256))

# The approximate composition of eukaryotic proteins, in percent.
_RESIDUES = list(b"ACDEFGHIKLMNPQRSTVWY")
_FREQUENCIES = (
    np.array([7.2, 1.8, 5.3, 6.8, 4, 6.5, 2.4, 5.1, 6.1, 9.6, 2.3, 4.2, 5.3, 4.2, 5.4, 7.9, 5.4, 6.3, 1.2, 3])
    / 100
)
_PRIOR_CODON_COUNT = 5000  # of random DNA, in the background of a short sequence
_MASKED_CODON_PENALTY = 0.05


class Chunk(NamedTuple):
    sequence_index: int
    name: str
    start: int
    end: int


class Orf(NamedTuple):
    origin: int  # where the first codon begins, counted on the plus strand
    is_minus: bool
    residues: bytes


def list_chunks(genome: Genome) -> list[Chunk]:
    """Divide each sequence of `genome` into chunks of CHUNK_SIZE."""
    return [
        Chunk(index, name, start, min(start + CHUNK_SIZE, length))
        for index, (name, length) in enumerate(genome.lengths.items())
        for start in range(0, length, CHUNK_SIZE)
    ]


def encode_triplets(sequence: bytes) -> bytes:
    """Return the number of the triplet that starts at each base of `sequence` except the last two."""
    bases = np.frombuffer(sequence.translate(TRIPLET_BASE_CODES), np.uint8)
    return (bases[:-2] * 36 + bases[1:-1] * 6 + bases[2:]).tobytes()


def build_codon_tables(code: GeneticCode) -> tuple[bytes, bytes]:
    """Return the residue of each triplet number in `code`, as read on the plus and on the minus strand."""

    def build_table(codons: list[str]) -> bytes:
        residues = ("*" if "N" in c else "X" if "X" in c else code.translate(c.encode()) for c in codons)
        return "".join(residues).encode().ljust(256)

    codons = list(map("".join, product(_ALPHABET, repeat=3)))
    complement = str.maketrans("ACGT", "TGCA")
    return build_table(codons), build_table([codon[::-1].translate(complement) for codon in codons])


def find_orfs(
    genome: Genome, chunk: Chunk, tables: tuple[bytes, bytes], min_coding_score: float
) -> Iterator[Orf]:
    """Yield the ORFs whose left end lies in `chunk` and that have a segment of at least `min_coding_score`."""
    left = max(chunk.start - MASK_FLANK, 0)
    sequence = genome.fetch(chunk.name, left, chunk.end + OVERLAP)
    triplets = encode_triplets(sequence)
    residue_scores = _compute_residue_scores(triplets, tables)
    has_mask = genome.has_repeat_mask(chunk.name)
    is_masked = (np.frombuffer(sequence, np.uint8)[: len(triplets)] >= ord("a")) & has_mask
    penalties = is_masked * np.float32(_MASKED_CODON_PENALTY)
    for is_minus, frame in product((False, True), range(3)):
        residues = triplets[frame::3].translate(tables[is_minus])
        codes = np.frombuffer(residues, np.uint8)
        spans = scan_orfs(
            codes, residue_scores.take(codes) - penalties[frame::3], _MIN_RESIDUE_COUNT, min_coding_score
        )
        starts = left + frame + 3 * spans[:, 0]
        for first, last in spans[(chunk.start <= starts) & (starts < chunk.end)].tolist():
            start, end = frame + 3 * first, frame + 3 * last
            if not (has_mask and sequence[max(start - MASK_FLANK, 0) : end + MASK_FLANK].islower()):
                orf = residues[first:last]
                yield Orf(left + end, True, orf[::-1]) if is_minus else Orf(left + start, False, orf)


def _compute_residue_scores(triplets: bytes, tables: tuple[bytes, bytes]) -> np.ndarray:
    """Return each residue's log odds in nats: in a protein, against the six-frame translation of `triplets`."""
    is_unambiguous = np.array([max(codon) < 4 for codon in product(range(len(_ALPHABET)), repeat=3)])
    observed = np.bincount(np.frombuffer(triplets, np.uint8), minlength=len(is_unambiguous))
    counts = (observed + _PRIOR_CODON_COUNT / 64) * is_unambiguous
    background = sum(
        np.bincount(np.frombuffer(table, np.uint8, len(counts)), counts, 256) for table in tables
    )
    scores = np.zeros(256, np.float32)
    scores[_RESIDUES] = np.log(_FREQUENCIES * 2 * counts.sum() / np.take(background, _RESIDUES))
    return scores
