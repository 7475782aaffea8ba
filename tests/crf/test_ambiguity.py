"""The choice of alleles for IUPAC codes."""

from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from genecrf.crf.grammar import Grammar
from genecrf.crf.windows import Windows, encode_strands
from genecrf.genome import Genome, reverse_complement

GRAMMAR = Grammar()
ALLELES = {
    "R": "AG",
    "Y": "CT",
    "K": "GT",
    "M": "AC",
    "S": "CG",
    "W": "AT",
    "B": "CGT",
    "D": "AGT",
    "N": "ACGT",
}


def resolve_dna(dna, strand="+"):
    codes = encode_strands(
        Genome.from_strings({"s": dna}), [("s", strand, 0, len(dna))], len(dna), has_alleles=True
    )
    windows = Windows.from_allele_codes(codes, [], GRAMMAR)
    return ["".join("ACGTN"[base] for base in row[0]) for row in (windows.codes & 7, windows.bases)]


@given(
    st.text("ACGT", min_size=4, max_size=4),
    st.sampled_from(sorted(ALLELES)),
    st.text("ACGT", min_size=4, max_size=4),
)
def test_reading_frames_have_only_the_stop_codons_of_every_allele(before, code, after):
    dna = before + code + after
    content, sites = resolve_dna(dna)
    assert sites in [before + allele + after for allele in ALLELES[code]]
    for start in range(2, 5):
        codons = {
            "".join(bases) for bases in product(*(ALLELES.get(base, base) for base in dna[start : start + 3]))
        }
        assert (content[start : start + 3] in GRAMMAR.code.stop_codons) == (
            codons <= GRAMMAR.code.stop_codons
        )
    assert resolve_dna(reverse_complement(dna.encode()).decode(), "-") == [content, sites]


@pytest.mark.parametrize(
    ("dna", "expected"),
    [
        ("CAGKTAAGT", "CAGGTAAGT"),
        ("CAGGYAAGT", "CAGGTAAGT"),
        ("TTTTTCAKG", "TTTTTCAGG"),
        ("ACCANGGC", "ACCATGGC"),
        ("CCCYAACCC", "CCCTAACCC"),
    ],
)
def test_sites_get_the_allele_of_their_motif(dna, expected):
    assert resolve_dna(dna)[1] == expected


def test_only_a_long_run_of_n_is_a_gap():
    content, sites = resolve_dna("AC" + "N" * 9 + "AC" + "Nn" * 5 + "AC")
    assert content.count("N") == sites.count("N") == 10 and content[13:23] == "N" * 10
