import pytest
from Bio.Data import CodonTable
from Bio.Seq import Seq
from hypothesis import given
from hypothesis import strategies as st

from genecrf.errors import InputError
from genecrf.genetic_code import get_genetic_code


@given(st.text("ACGTacgt"), st.sampled_from([1, 2, 4, 6, 11, 12]))
def test_translation_agrees_with_biopython(cds, table):
    assert get_genetic_code(table).translate(cds.encode()) == Seq(cds[: len(cds) // 3 * 3]).translate(table)


def test_standard_code_equals_biopython_table():
    code, expected = get_genetic_code(1), CodonTable.standard_dna_table
    assert {
        codon: code.translate(codon.encode()) for codon in expected.forward_table
    } == expected.forward_table
    assert (code.start_codons, code.stop_codons) == (set(expected.start_codons), set(expected.stop_codons))


def test_ambiguous_codons_and_alternative_starts():
    assert get_genetic_code(1).translate(b"GCNTARNNNTRG") == "A*XX"
    assert get_genetic_code(1).translate_cds(b"ATRAAAYAA") == "MK"
    assert get_genetic_code(1).translate_cds(b"ATRAAAYAA", has_start=False, has_stop=False) == "XKX"
    assert get_genetic_code(11).translate_cds(b"GTGGTGTAA") == "MV"
    assert get_genetic_code(11).translate_cds(b"GTGGTGTAA", has_start=False) == "VV"


@pytest.mark.parametrize(("table", "cause"), [(7, "not an NCBI table"), (27, "also code")])
def test_unsupported_table_is_rejected(table, cause):
    with pytest.raises(InputError, match=cause):
        get_genetic_code(table)
