"""The INSDC and BED readers, and sequence names."""

import pytest

from genecrf.errors import InputError
from genecrf.formats.annotations import read_annotated_genome, read_annotation, read_intervals
from genecrf.formats.genomes import read_genome
from genecrf.formats.sequence_names import match_names
from tests.formats.helpers import format_record


@pytest.fixture
def write_input(tmp_path):
    def write(text):
        (tmp_path / "input").write_text(text)
        return tmp_path / "input"

    return write


def test_names_match_only_if_unambiguous():
    known_names = ["chr1", "NC_1.2", "NC_2.2", "ENA|X1|X1.1", "chrM", "M"]
    matches = match_names(["1", "NC_1", "NC_2.1", "X1", "m", "chr2"], known_names)
    assert matches == {"1": "chr1", "NC_1": "NC_1.2", "X1": "ENA|X1|X1.1"}


def test_record_gives_genome_genes_and_skipped_spans(write_input):
    features = [
        'CDS join(complement(21..>30),complement(1..9)) /codon_start=2 /note="a line that starts with /pseudo is text"',
        "CDS 31..39 /pseudo",
        "CDS join(41..45,Y1.1:1..4)",
        "CDS join(55..60,46..48)",
    ]
    genome, [gene], skipped_spans = read_annotated_genome(write_input(format_record(features)))
    [transcript] = gene.transcripts
    assert transcript.key == ("x", "-", ((0, 9), (20, 30)))
    assert (transcript.phase, transcript.has_start, transcript.has_stop) == (1, False, True)
    assert (genome.lengths, genome.is_soft_masked) == ({"x": 60}, False)
    assert skipped_spans == {"x": [(30, 39), (40, 45), (45, 48), (54, 60)]}


def test_each_cds_gets_the_utrs_of_its_own_mrna(write_input):
    features = [
        "gene 1..60",
        "mRNA join(1..20,41..60)",
        "mRNA 3..58",
        "mRNA 5..56",
        "CDS 12..50",
        "CDS join(12..20,41..49)",
        "CDS 12..50",
    ]
    [gene] = read_annotation(write_input(format_record(features)))
    assert [transcript.mrna_exons for transcript in gene.transcripts] == [
        ((2, 58),),
        ((0, 20), (40, 60)),
        ((4, 56),),
    ]


def test_stated_genetic_code_reaches_genome_and_transcripts(write_input):
    path = write_input(format_record(["CDS 1..9 /transl_table=12", "CDS 21..29"]))
    assert read_genome(path).genetic_codes == {"x": 12}
    assert [gene.transcripts[0].genetic_code for gene in read_annotation(path)] == [12, 12]


def test_copies_of_a_named_gene_stay_separate(write_input):
    features = [f'{key} {location} /gene="tuf"' for location in ("1..9", "31..39") for key in ("gene", "CDS")]
    assert len(read_annotation(write_input(format_record(features)))) == 2


def test_long_locus_name_is_separated_from_length(write_input):
    text = format_record(["source 1..60", "CDS 1..9"]).replace("x   60", "NODE_1_length_60_cov_1.2560")
    assert read_annotated_genome(write_input(text))[0].lengths == {"NODE_1_length_60_cov_1.25": 60}


@pytest.mark.parametrize(
    "location", ["join(1..9,", "9..1", "0..9", "1..9,21..29", "complement(1..9", "5^6", "?..9"]
)
def test_malformed_location_is_rejected(write_input, location):
    with pytest.raises(InputError, match="line 3: cannot read the location"):
        read_annotation(write_input(format_record([f"CDS {location}"])))


def test_repeated_bed_name_gives_separate_genes(write_input):
    rows = [f"c\t{start}\t{start + 9}\tg1.t1\t0\t+\t{start}\t{start + 9}\t0\t1\t9\t0\n" for start in (0, 100)]
    assert [gene.start for gene in read_annotation(write_input("".join(rows)))] == [0, 100]


def test_intervals(write_input):
    assert read_intervals(write_input("")) == {}
    assert read_intervals(write_input("track name=x\n# note\nc\t5\t9\tname\nc 0 3\n")) == {
        "c": [(0, 3), (5, 9)]
    }
    with pytest.raises(InputError, match="line 1: 'c 9 5'"):
        read_intervals(write_input("c\t9\t5\n"))
