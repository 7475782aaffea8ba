"""NCBI's genetic codes."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from itertools import product

from genecrf.errors import InputError
from genecrf.kernels.sequence_text import translate_codons

# The names that `transl_except` uses.
AMINO_ACID_LETTERS = dict(
    zip(
        re.findall("[A-Z][a-z]+", "AlaArgAsnAspCysGlnGluGlyHisIleLeuLysMetPheProSerThrTrpTyrValSecPylTerm"),
        "ARNDCQEGHILKMFPSTWYVUO*",
        strict=True,
    )
)
_STANDARD_CODE = b"FFLLSSSSYY**CC*WLLLLPPPPHHQQRRRRIIIMTTTTNNKKSSRRVVVVAAAADDEEGGGG"
_CODONS = list(map("".join, product("TCAG", repeat=3)))


@cache
def _expand_codon(codon: str) -> list[str]:
    from Bio.Data.IUPACData import ambiguous_dna_values

    return ["".join(bases) for bases in product(*(ambiguous_dna_values.get(base, "ACGT") for base in codon))]


@cache
def _translate_ambiguous_codon(amino_acids: bytes, codon: bytes) -> str:
    """Return X unless all expansions of `codon` agree under `amino_acids`."""
    residues = {
        chr(amino_acids[_CODONS.index(expansion)]) for expansion in _expand_codon(codon.upper().decode())
    }
    return residues.pop() if len(residues) == 1 else "X"


@dataclass(frozen=True)
class GeneticCode:
    table: int
    stop_codons: frozenset[str]
    start_codons: frozenset[str]  # ATG and the table's alternatives
    _amino_acids: bytes = field(repr=False)  # of each of _CODONS

    def translate(self, cds: bytes, exceptions: Mapping[int, str] | None = None) -> str:
        """Translate every complete codon of `cds`, in either case. A stop is `*`.

        `exceptions` overrides amino acids by codon index. It can complete a final partial codon.
        """
        protein = translate_codons(cds, self._amino_acids, _translate_ambiguous_codon)
        if not exceptions:
            return protein
        amino_acids = list(protein)
        for index, amino_acid in exceptions.items():
            amino_acids[index : index + 1] = amino_acid
        return "".join(amino_acids)

    def translate_cds(
        self,
        cds: bytes,
        has_start: bool = True,
        has_stop: bool = True,
        exceptions: Mapping[int, str] | None = None,
    ) -> str:
        """Translate `cds` with `exceptions`, without its final stop.

        If `has_start`, any codon that can be a start is M. If `has_stop`, one that can be a stop is omitted.
        """
        protein = self.translate(cds, exceptions)
        if protein.endswith("*") or (has_stop and protein.endswith("X") and self.can_be_stop(cds[-3:])):
            protein = protein[:-1]
        return "M" + protein[1:] if has_start and self.can_be_start(cds[:3]) else protein

    def can_be_start(self, codon: bytes) -> bool:
        """Return whether some expansion of the IUPAC codes in `codon` is a start codon."""
        return not self.start_codons.isdisjoint(_expand_codon(codon.upper().decode()))

    def can_be_stop(self, codon: bytes) -> bool:
        """Return whether some expansion of the IUPAC codes in `codon` is a stop codon."""
        return not self.stop_codons.isdisjoint(_expand_codon(codon.upper().decode()))

    def is_start(self, codon: bytes) -> bool:
        return codon.upper().decode() in self.start_codons

    def is_stop(self, codon: bytes) -> bool:
        return self.translate(codon) == "*"


@cache
def get_genetic_code(table: int) -> GeneticCode:
    """Return the genetic code whose NCBI number is `table`."""
    if table == 1:  # importing Biopython's tables would add 20 ms to every start-up
        return GeneticCode(
            1, frozenset(["TAA", "TAG", "TGA"]), frozenset(["ATG", "CTG", "TTG"]), _STANDARD_CODE
        )
    from Bio.Data import CodonTable

    supported_tables = {
        number: code
        for number, code in CodonTable.unambiguous_dna_by_id.items()
        if code.forward_table.keys().isdisjoint(code.stop_codons)
    }
    if table not in supported_tables:
        is_known = table in CodonTable.unambiguous_dna_by_id
        cause = "has stop codons that also code for amino acids" if is_known else "is not an NCBI table"
        raise InputError(
            f"Genetic code {table} {cause}. Choose from {', '.join(map(str, supported_tables))}."
        )
    code = supported_tables[table]
    amino_acids = "".join(code.forward_table.get(codon, "*") for codon in _CODONS).encode()
    return GeneticCode(table, frozenset(code.stop_codons), frozenset(code.start_codons), amino_acids)
