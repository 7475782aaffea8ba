"""Mutated genome files must be read or rejected with InputError."""

import gzip
from contextlib import suppress

from hypothesis import given, settings
from hypothesis import strategies as st

from genecrf.errors import InputError
from genecrf.formats.genomes import read_genome
from genecrf.formats.genomes.regions import read_selection
from tests.mutations import mutate

FASTA = b">a first\nACGTAC\nGTacgt\nAC\n>b\nNNRYAC\nGT\n"
INDEX = b"a\t14\t9\t6\t7\nb\t8\t29\t6\t7\n"
GENBANK = b"""LOCUS       a 12 bp DNA linear
VERSION     a.1
FEATURES             Location/Qualifiers
     source          1..12
     CDS             join(1..3,7..12)
                     /transl_table=12
ORIGIN
        1 atggtaaaat aa
//
"""
EMBL = (
    b"ID   a; SV 1; linear; DNA; 12 BP.\nFT   CDS             1..12\nSQ   12 BP;\n     atggtaaaat aa 12\n//\n"
)


@settings(max_examples=400)
@given(st.sampled_from([FASTA, GENBANK, EMBL, gzip.compress(FASTA, mtime=0)]).flatmap(mutate))
def test_mutated_genome_is_dna_or_rejected(tmp_path_factory, content):
    (path := tmp_path_factory.getbasetemp() / "fuzzed_genome").write_bytes(content)
    with suppress(InputError):
        genome = read_genome(path)
        for name, length in genome.lengths.items():
            bases = genome.fetch(name, 0, length)
            assert len(bases) == length
            assert set(bases.upper()) <= set(b"ACGTRYKMSWBDHVN")


@settings(max_examples=300)
@given(mutate(INDEX))
def test_mutated_index_never_changes_the_bases(tmp_path_factory, index):
    (path := tmp_path_factory.getbasetemp() / "fuzzed_index.fa").write_bytes(FASTA)
    path.with_suffix(".fa.fai").write_bytes(index)
    genome, _ = read_selection(path, "b")
    assert genome.lengths == {"a": 14, "b": 8}
    assert (genome.fetch("a", 7, 13), genome.fetch("b", 2, 8)) == (b"TacgtA", b"RYACGT")
