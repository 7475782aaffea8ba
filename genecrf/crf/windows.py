"""Batches of equally wide windows of encoded DNA: the input of scorers and kernels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from genecrf.crf.constants import UNKNOWN_BASE
from genecrf.crf.grammar import Grammar
from genecrf.genes import Strand
from genecrf.genome import Genome
from genecrf.kernels import constants as kernel
from genecrf.kernels.constants import ALLELE_SHIFT, BASE_BITS, LOCATION
from genecrf.kernels.sequence_text import translate_rows
from genecrf.kernels.site_scan import find_candidates

# An encoded base is 0 to 3 for ACGT or UNKNOWN_BASE, plus this bit inside the repeat mask.
MASKED = kernel.MASKED
# A window's width, and its distance from its region's 5' end, are multiples of this: the network's largest stride.
GRID = 576
StrandSpan = tuple[str, Strand, int, int]  # a sequence name, a strand, and a span counted from its 5' end
_ALLELES = {
    entry[0]: entry[2:]
    for entry in "A=A C=C G=G T=T R=AG Y=CT K=GT M=AC S=CG W=AT B=CGT D=AGT H=ACT V=ACG N=ACGT".split()  # noqa: SIM905
}


def round_up_to_grid(length: int) -> int:
    """Return the smallest multiple of GRID that is at least `length`."""
    return -(-length // GRID) * GRID


@cache
def _get_encoding(strand: Strand, is_masked: bool, has_alleles: bool) -> bytes:
    alphabet = "ACGT" if strand == "+" else "TGCA"
    table = bytearray([UNKNOWN_BASE]) * 256
    for letter, alleles in _ALLELES.items():
        if len(alleles) == 1:
            code = alphabet.index(letter)
        elif has_alleles:
            code = UNKNOWN_BASE | sum(1 << alphabet.index(allele) for allele in alleles) << ALLELE_SHIFT
        else:
            continue
        table[ord(letter)], table[ord(letter.lower())] = code, code | MASKED * is_masked
    return bytes(table)


def encode_strands(
    genome: Genome, spans: Sequence[StrandSpan], width: int, *, has_alleles: bool = False
) -> np.ndarray:
    """Encode each of `spans` of `genome` as a row, padded to `width` with UNKNOWN_BASE.

    An ambiguous base is UNKNOWN_BASE. With `has_alleles`, it keeps its alleles for Windows.from_allele_codes.
    """
    rows = []
    for name, strand, start, end in spans:
        if strand == "-":
            length = genome.lengths[name]
            start, end = length - end, length - start
        encoding = _get_encoding(strand, genome.has_repeat_mask(name), has_alleles)
        rows.append((genome.fetch(name, start, end), encoding, strand == "-"))
    codes = np.full((len(rows), width), UNKNOWN_BASE, np.uint8)
    translate_rows(rows, codes)
    return codes


def encode_strand(genome: Genome, name: str, strand: Strand, start: int, end: int) -> np.ndarray:
    """Encode one span of `genome`, clipped to the end of sequence `name`."""
    return encode_strands(genome, [(name, strand, start, end)], min(end, genome.lengths[name]) - start)[0]


class WindowLocation(NamedTuple):
    """Where a window lies. Positions count from the strand's 5' end."""

    sequence_index: int  # distinguishes its sites from those of other strands and sequences
    origin: int  # the position of the window's first base
    start: int  # the columns of the window to scan for sites; the rest is margin
    end: int
    is_sequence_start: bool  # whether a gene may be partial at `start`
    is_sequence_end: bool
    name: str = ""
    strand: Strand = "+"


@dataclass(frozen=True)
class Windows:
    """Encoded DNA, one row per window."""

    codes: np.ndarray  # window count × width
    locations: Sequence[WindowLocation]
    grammar: Grammar
    site_mask: np.ndarray | None = None  # per base: if given, only these sites need a score
    site_bases: np.ndarray | None = None  # `bases`, if ambiguous bases make them differ from `codes`
    allele_codes: np.ndarray | None = (
        None  # `codes` before the ambiguous bases were resolved, if there were any
    )

    @cached_property
    def bases(self) -> np.ndarray:
        """The codes without the repeat mask: 0 to 3 for ACGT, 4 for N."""
        return self.codes & BASE_BITS if self.site_bases is None else self.site_bases

    @cached_property
    def location_table(self) -> np.ndarray:
        """The locations as records for the kernels. LOCATION has the first fields of WindowLocation."""
        return np.array([location[: len(LOCATION)] for location in self.locations], LOCATION)

    @cached_property
    def candidates(self) -> tuple[np.ndarray, ...]:
        """The bases where a start, stop, donor or acceptor is scored, as indices into the flattened batch."""
        candidates = find_candidates(self.bases, self.grammar.signals)
        if self.site_mask is None:
            return candidates
        return tuple(indices[self.site_mask.ravel()[indices]] for indices in candidates)

    def get_row_candidates(self, row: int) -> list[np.ndarray]:
        """Return the candidates of window `row`, as indices into that window."""
        start, end = row * self.codes.shape[1], (row + 1) * self.codes.shape[1]
        return [indices[slice(*indices.searchsorted((start, end)))] - start for indices in self.candidates]

    @classmethod
    def from_allele_codes(
        cls, codes: np.ndarray, locations: Sequence[WindowLocation], grammar: Grammar
    ) -> Windows:
        """Build windows from the `codes` of encode_strands, with each ambiguous base resolved in favour of genes."""
        if not codes.max() >> ALLELE_SHIFT:
            return cls(codes, locations, grammar)
        from genecrf.crf.ambiguity import resolve_ambiguity

        resolved_codes, site_bases = resolve_ambiguity(codes, grammar)
        return cls(resolved_codes, locations, grammar, site_bases=site_bases, allele_codes=codes)

    @classmethod
    def from_rows(cls, codes: np.ndarray, grammar: Grammar) -> Windows:
        """Treat each row of `codes` as a complete sequence under `grammar`."""
        locations = [
            WindowLocation(
                row, origin=0, start=0, end=codes.shape[1], is_sequence_start=True, is_sequence_end=True
            )
            for row in range(len(codes))
        ]
        return cls(codes, locations, grammar)
