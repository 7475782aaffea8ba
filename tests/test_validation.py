import pytest

from genecrf.genes import Transcript
from genecrf.genetic_code import get_genetic_code
from genecrf.genome import Genome
from genecrf.validation import Rules, Violation, get_intron_strand, infer_partial_ends, validate_transcript


def make_case(bases, exons=None, transl_except="", **fields):
    transcript = Transcript("c", "+", exons or ((0, len(bases)),), **fields).with_attributes(
        transl_except=transl_except
    )
    return transcript, Genome.from_strings({"c": bases}), get_genetic_code(1)


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        (make_case("ATGaaaTAG"), None),
        (make_case("ATRANAYAG"), None),
        (make_case("CAAATAG", phase=1, has_start=False), None),
        (make_case("ATGTGATAG", transl_except="(pos:4..6,aa:Sec)"), None),
        (make_case("ATGAAAT", transl_except="(pos:7,aa:TERM)"), None),
        (make_case("ACGAAATAG", transl_except="(pos:1..3,aa:Met)"), None),
        (make_case("ATGTGATAG", transl_except="(pos:5..7,aa:Sec)"), Violation.INTERNAL_STOP_CODON),
        (make_case("ATGTAAC", has_stop=False), Violation.INTERNAL_STOP_CODON),
        (make_case("ATG" + "n" * 12 + "TAG"), Violation.GAP_IN_CDS),
        (make_case("ATGGTAGTAG", ((0, 3), (7, 10))), Violation.SHORT_INTRON),
        (make_case("AAATAG"), Violation.NO_START_CODON),
        (make_case("ATGAAA"), Violation.NO_STOP_CODON),
        (make_case("ATG", ((0, 9),)), Violation.BEYOND_SEQUENCE),
    ],
)
def test_insdc_rules(case, expected):
    assert validate_transcript(*case) is expected


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        (make_case("ATGgcagTAG", ((0, 3), (7, 10))), None),
        (make_case("ATGatacTAG", ((0, 3), (7, 10))), Violation.NONCANONICAL_INTRON),
        (make_case("ATGAgtagAgtagATAG", ((0, 4), (8, 9), (13, 17))), Violation.SHORT_INTERNAL_EXON),
        (make_case("ATGAAA", has_stop=False), Violation.PARTIAL),
        (make_case("ATGANATAG"), Violation.AMBIGUOUS_BASES),
        (make_case("CTGAAATAG"), Violation.NO_START_CODON),
    ],
)
def test_canonical_rules(case, expected):
    rules = Rules(min_intron_length=4, min_internal_exon_length=2, canonical=True)
    assert validate_transcript(*case, rules) is expected


@pytest.mark.parametrize(
    ("bases", "expected"),
    [("AAATAG", (0, False, True)), ("ATGAAAC", (0, True, False)), ("TAACTAG", (1, False, True))],
)
def test_partial_ends_and_phase_are_inferred_from_bases(bases, expected):
    transcript = infer_partial_ends(*make_case(bases))
    assert (transcript.phase, transcript.has_start, transcript.has_stop) == expected


@pytest.mark.parametrize(("bases", "expected"), [("gtNNag", "+"), ("GTNNAT", "-"), ("AANNAA", None)])
def test_intron_strand(bases, expected):
    assert get_intron_strand(Genome.from_strings({"c": bases}), "c", (0, 6)) == expected
