from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from genecrf.attributes import NO_ATTRIBUTES
from genecrf.genes import Gene, Transcript
from genecrf.genome import Genome, reverse_complement


def test_utrs_extend_span_but_not_cds():
    mrna_exons = ((0, 5), (10, 30), (50, 70), (80, 90))
    transcript = Transcript("c", "+", ((20, 30), (50, 58))).with_mrna_exons(mrna_exons)
    assert transcript.utrs == ((0, 5), (10, 20), (58, 70), (80, 90))
    assert transcript.mrna_exons == mrna_exons
    gene = Gene("g", (transcript,))
    assert (gene.start, gene.end, gene.span) == (20, 58, (0, 90))


def test_transcript_translates_with_its_own_code():
    genome = Genome.from_strings({"c": "catgTAAccccTGA"})
    transcript = Transcript("c", "+", ((0, 7), (11, 14)), phase=1, genetic_code=6)
    assert transcript.extract_cds(genome) == "ATGTAATGA"
    assert transcript.translate(genome) == "MQ"
    assert replace(transcript, genetic_code=1).translate(genome) == "M*"


@pytest.mark.parametrize(
    ("strand", "location"), [("+", "join(4..5,10)"), ("-", "complement(join(7,12..13))")]
)
def test_translation_exception_can_span_an_intron(strand, location):
    bases = b"ATGTGccccAAAATAG"
    genome = Genome.from_strings({"c": (bases if strand == "+" else reverse_complement(bases)).decode()})
    transcript = Transcript("c", strand, ((0, 5), (9, 16)) if strand == "+" else ((0, 7), (11, 16)))
    assert transcript.with_attributes(transl_except=f"(pos:{location},aa:Sec)").translate(genome) == "MUK"


@given(st.lists(st.text(min_size=1).filter(lambda value: value[0] != " "), min_size=1, max_size=3))
def test_attributes_keep_any_text(values):
    attributes = NO_ATTRIBUTES.with_values({"a": values, "b": values[0]})
    assert attributes.get_values("a") == values
    assert dict(attributes.without_keys(["a"])) == {"b": values[0]}
