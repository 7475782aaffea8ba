import pytest

from genecrf.errors import InputError
from genecrf.formats.annotations import read_annotation, read_features
from genecrf.genome import Genome
from tests.formats.helpers import format_rows


@pytest.fixture
def read_text(tmp_path):
    def read(text, genome=None):
        (tmp_path / "input").write_text(text)
        return read_annotation(tmp_path / "input", genome)

    return read


@pytest.fixture
def read_transcripts(read_text):
    def read(*rows, genome=None):
        return {
            isoform.id: isoform
            for gene in read_text(format_rows(*rows), genome)
            for isoform in gene.transcripts
        }

    return read


def list_chains(genes):
    return [[transcript.exons for transcript in gene.transcripts] for gene in genes]


def get_ends(transcripts):
    return {name: (transcript.has_start, transcript.has_stop) for name, transcript in transcripts.items()}


def test_gff3_partial_attributes(read_transcripts):
    transcripts = read_transcripts(
        "mRNA 1 9 + . ID=utr;partial=true;start_range=.,1;end_range=9,.",
        "CDS 1 9 + 0 Parent=utr",
        "CDS 1 9 - 0 Parent=ncbi;partial=true;start_range=.,1",
        "CDS 11 19 + 0 ID=prodigal;partial=10",
        "CDS 1 10 + 1 Parent=phase",
        "mRNA 1 9 + . ID=gencode;tag=basic,cds_end_NF",
        "CDS 1 9 + 0 Parent=gencode",
    )
    assert get_ends(transcripts) == {
        "utr": (True, True),
        "ncbi": (True, False),
        "prodigal": (False, True),
        "phase": (False, True),
        "gencode": (True, False),
    }


def test_missing_codon_row_marks_partial_end_if_others_have_one(read_transcripts):
    transcripts = read_transcripts(
        'CDS 1 6 + 0 transcript_id "a"; note "x; transcript_id b";',
        'start_codon 1 3 + 0 transcript_id "a";',
        'CDS 14 19 - 0 transcript_id "b";',
        'stop_codon 13 13 - 0 transcript_id "b";',
        'stop_codon 1 2 - 2 transcript_id "b";',
    )
    assert get_ends(transcripts) == {"a": (True, False), "b": (False, True)}
    assert transcripts["b"].exons == ((0, 2), (12, 19))


def test_attributes_quoted_by_a_spreadsheet(read_transcripts):
    assert list(read_transcripts('CDS 1 9 + 0 "Parent=a,b"', 'CDS 1 9 + 0 "transcript_id ""c"";"')) == [
        "a",
        "b",
        "c",
    ]


def test_gtf_attributes_become_gff3_attributes(read_transcripts):
    [transcript] = read_transcripts(
        'transcript 1 12 + . gene_id "g"; transcript_id "t"; tag "a"; FPKM "2"; tag "b"; note "5%, x=y; z";',
        'CDS 1 3 + 0 gene_id "g"; transcript_id "t"; db_xref "P:1"; exon_number 1;',
        'CDS 7 12 + 0 gene_id "g"; transcript_id "t"; db_xref "P:1"; exon_number 2;',
        'Selenocysteine 7 9 + . gene_id "g"; transcript_id "t";',
    ).values()
    assert dict(transcript.attributes) == {"tag": "a,b", "fpkm": "2", "note": "5%, x=y; z"}
    assert dict(transcript.cds_attributes) == {"Dbxref": "P:1", "transl_except": "(pos:7..9,aa:Sec)"}


@pytest.mark.parametrize(
    "rows",
    [
        ["exon 1 5 + . Parent=t", "exon 11 40 + . Parent=t"],
        ["UTR 1 5 + . Parent=t", "5'UTR 11 20 + . Parent=t", "3UTR 30 40 + . Parent=t"],
    ],
)
def test_utrs_come_from_exon_or_utr_rows(read_transcripts, rows):
    assert read_transcripts("CDS 21 29 + 0 Parent=t", *rows)["t"].utrs == ((0, 5), (10, 20), (29, 40))


def test_genome_reveals_stop_codons_without_rows(read_transcripts):
    genome = Genome.from_strings({"c": "ATGAAATAGCTATTTCAT"})
    transcripts = read_transcripts(
        "CDS 1 6 + 0 Parent=a", "exon 1 11 + . Parent=a", "CDS 13 18 - 0 Parent=b", genome=genome
    )
    assert [(isoform.exons, isoform.utrs) for isoform in transcripts.values()] == [
        (((0, 9),), ((9, 11),)),
        (((9, 18),), ()),
    ]


def test_stop_codon_is_not_added_where_the_stated_code_has_none(read_transcripts):
    genome = Genome.from_strings({"c": "ATGAAATAG"})
    assert read_transcripts("CDS 1 6 + 0 Parent=a;transl_table=6", genome=genome)["a"].exons == ((0, 6),)


@pytest.mark.parametrize(("second_start", "second_end"), [(10, 30), (201, 230)])
def test_several_cds_under_one_parent(read_transcripts, second_start, second_end):
    transcripts = read_transcripts(
        "gene 1 300 + . ID=g",
        "CDS 1 30 + 0 ID=a;Parent=g",
        "CDS 61 90 + 0 ID=a;Parent=g",
        f"CDS {second_start} {second_end} + 0 ID=b;Parent=g",
        "CDS 261 290 + 0 ID=b;Parent=g",
    )
    assert transcripts["a"].exons == ((0, 30), (60, 90))
    assert transcripts["b"].exons == ((second_start - 1, second_end), (260, 290))


SINGLE_TRANSCRIPT_CASES = {
    "CDS under exons": [
        "mRNA 1 60 + . ID=t",
        *("exon 1 10 + . ID=e1;Parent=t", "CDS 1 10 + . ID=c1;Parent=e1"),
        *("exon 41 60 + . ID=e2;Parent=t", "CDS 41 60 + . ID=c2;Parent=e2"),
    ],
    "MetaEuk": [
        *("gene 1 60 + . Target_ID=p;TCS_ID=g", "mRNA 1 60 + . Target_ID=p;TCS_ID=t;Parent=g"),
        *("exon 1 10 + . Target_ID=p;TCS_ID=e1;Parent=t", "CDS 1 10 + . Target_ID=p;TCS_ID=c1;Parent=e1"),
        *("exon 41 60 + . Target_ID=p;TCS_ID=e2;Parent=t", "CDS 41 60 + . Target_ID=p;TCS_ID=c2;Parent=e2"),
    ],
    "Parent on some rows": ["mRNA 1 60 + . ID=t", "CDS 1 10 + 0 ID=c;Parent=t", "CDS 41 60 + 2 ID=c"],
    "shared gene ID": [
        "gene 1 99 + . ID=t",
        "mRNA 1 60 + . ID=t;Parent=t",
        "CDS 1 10 + 0 Parent=t",
        "CDS 41 60 + 2 Parent=t",
    ],
    "unknown transcript type": [
        "gene 1 60 + . ID=g",
        "isoform 1 60 + . ID=t;Parent=g",
        "CDS 1 10 + 0 Parent=t",
        "CDS 41 60 + 2 Parent=t",
    ],
    "reversed rows": [
        "gene 60 1 - . g",
        "transcript 60 1 - . t",
        'CDS 10 1 - 1 transcript_id "t";',
        'CDS 41 60 - 0 transcript_id "t";',
    ],
    "lower-case keys": ["mRNA 1 60 + . id=t", "CDS 1 10 + 0 ID=a;parent=t", "CDS 41 60 + 2 ID=b;parent=t"],
    "GFF1": ["CDS 1 10 + 0 gene_a", "CDS 41 60 + 2 gene_a"],
    "SNAP": ["Einit 1 10 + . a", "Exon 41 50 + . a", "Eterm 51 60 + . a"],
    "geneid": ["First 1 10 + 0 a", "Terminal 41 60 + 2 a"],
    "coding_exon": ['coding_exon 1 10 + 0 CDS "a"', 'coding_exon 41 60 + 2 CDS "a"'],
    "AUGUSTUS with both types": [
        'initial 1 10 + 0 transcript_id "t";',
        'CDS 1 10 + 0 transcript_id "t";',
        'CDS 41 60 + 2 transcript_id "t";',
    ],
    "Name": ["CDS 1 10 + 0 Name=my protein", "CDS 41 60 + 2 Name=my protein"],
    "duplicate rows": ["mRNA 1 60 + . ID=t", "CDS 1 10 + 0 Parent=t", "CDS 41 60 + 2 Parent=t"] * 2,
    "tab between attributes": ["CDS 1 10 + 0 ID=a;\tParent=t", "CDS 41 60 + 2 ID=b;\tParent=t"],
}


@pytest.mark.parametrize("name", SINGLE_TRANSCRIPT_CASES)
def test_rows_form_one_complete_transcript(read_text, name):
    genes = read_text(format_rows(*SINGLE_TRANSCRIPT_CASES[name]))
    assert list_chains(genes) == [[((0, 10), (40, 60))]]
    assert not genes[0].transcripts[0].partial


def format_gtf_locus(offset, links):
    return [
        f"{row_type} {offset + start} {offset + end} + 0 {links}"
        for row_type, start, end in [("start_codon", 1, 3), ("CDS", 1, 6), ("stop_codon", 7, 9)]
    ]


TWO_GENE_CASES = {
    "transcript_id under two genes": [
        'CDS 1 9 + 0 gene_id "a"; transcript_id "u";',
        'CDS 101 109 + 0 gene_id "b"; transcript_id "u";',
    ],
    "repeated transcript_id": [
        *format_gtf_locus(0, 'gene_id "a"; transcript_id "u";'),
        *format_gtf_locus(100, 'gene_id "a"; transcript_id "u";'),
    ],
    "repeated exon_number": [
        f'CDS {span} + 0 transcript_id "u"; exon_number 1;' for span in ("1 9", "101 109")
    ],
    "opposite strands": ['CDS 1 9 + 0 transcript_id "u";', 'CDS 101 109 - 0 transcript_id "u";'],
    "different protein_id": ["CDS 1 9 + 0 ID=a;protein_id=P1", "CDS 101 109 + 0 ID=a;protein_id=P2"],
    "repeated Name": ["CDS 1 9 + 0 Name=hypothetical protein", "CDS 101 109 + 0 Name=hypothetical protein"],
    "repeated symbol": ["CDS 1 9 + 0 Name=tuf", "CDS 101 109 - 0 Name=tuf"],
    "concatenated files": [
        *("gene 1 9 + . ID=g", "mRNA 1 9 + . ID=t;Parent=g", "CDS 1 9 + 0 ID=c;Parent=t"),
        *("gene 101 109 + . ID=g", "mRNA 101 109 + . ID=t;Parent=g", "CDS 101 109 + 0 ID=c;Parent=t"),
    ],
    "repeated gene without mRNA": [
        "CDS 101 109 + 0 Parent=g",
        "CDS 1 9 + 0 Parent=g",
        "gene 1 9 + . ID=g",
        "gene 101 109 + . ID=g",
    ],
}


@pytest.mark.parametrize("name", TWO_GENE_CASES)
def test_repeated_names_do_not_merge_loci(read_text, name):
    assert list_chains(read_text(format_rows(*TWO_GENE_CASES[name]))) == [[((0, 9),)], [((100, 109),)]]


def test_gene_name_at_distant_loci_gives_two_genes(read_text):
    rows = [
        f'CDS {start} {start + 8} + 0 gene_id "a"; transcript_id "t{start}";' for start in (1, 101, 900_001)
    ]
    assert [len(gene.transcripts) for gene in read_text(format_rows(*rows))] == [2, 1]


def test_exon_types_state_partial_ends(read_transcripts):
    transcripts = read_transcripts(
        "Exon 1 9 + . a", "Esngl 21 29 + . b", "Exon 41 49 - . c", "Einit 71 79 - . c"
    )
    assert get_ends(transcripts) == {"a": (False, False), "b": (True, True), "c": (True, False)}


def test_phases_counted_from_the_left_are_corrected(read_transcripts, caplog):
    two_exon_rows = ["CDS 201 210 - 0 Parent=b", "CDS 221 228 - 2 Parent=b"]
    transcripts = read_transcripts(
        "CDS 1 10 - 0 Parent=a", "CDS 21 30 - 2 Parent=a", "CDS 41 50 - 1 Parent=a", *two_exon_rows
    )
    assert [(isoform.phase, isoform.partial) for isoform in transcripts.values()] == [(0, False)] * 2
    assert "corrected the phases" in caplog.text
    # On their own, these rows are a consistent CDS with two partial ends.
    assert read_transcripts(*two_exon_rows)["b"].phase == 2


def test_genome_corrects_the_phase_of_an_intact_cds(read_transcripts):
    transcript = read_transcripts("CDS 1 9 + 1 Parent=a", genome=Genome.from_strings({"c": "ATGAAATAG"}))["a"]
    assert (transcript.phase, transcript.partial) == (0, False)


@pytest.mark.parametrize(
    ("rows", "reason"),
    [
        (["CDS 1 30 + 0 ID=1;Parent=x", "CDS 30 59 + 0 ID=2;Parent=x"], "overlap"),
        (["CDS 1 30 + 0 Parent=x", "CDS 41 70 - 0 Parent=x"], "trans-spliced"),
        (["CDS 1 30 + 0 Parent=x;exception=trans-splicing"], "trans-spliced"),
        (
            [
                "mRNA 1 10 + . ID=x;Parent=g",
                "CDS 1 10 + 0 Parent=x",
                "mRNA 21 28 + . ID=x;Parent=g",
                "CDS 21 28 + 2 Parent=x",
            ],
            "share",
        ),
        (["mRNA 1 60 + . ID=valid", "CDS 41 60 + 0 ID=x"], "have no Parent (1): x"),
        (["mRNA 21 60 + . ID=x", "ORF 21 60 + 0 Parent=x"], "no CDS rows, and count as non-coding (1): x"),
        (["exon a b + . Parent=x"], "not valid GFF or GTF (1): line 2"),
    ],
)
def test_uninterpretable_rows_are_skipped_with_a_warning(read_transcripts, caplog, rows, reason):
    assert list(read_transcripts("CDS 1 9 + 0 Parent=valid", *rows)) == ["valid"]
    assert reason in caplog.text


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["CDS 1 9 + 0 Parent=t", "CDS 900001 900009 + 0 Parent=t"], "repeated ID"),
        (
            ["mRNA 1 9 + . ID=s", "CDS 1 9 + 0 Parent=s", "CDS 21 23 + 0 Parent=t", "CDS 41 46 + 0 Parent=t"],
            "no defined parent",
        ),
        (["mRNA 1 9 + . ID=t", "CDS 1 9 + 0 Parent=t", "CDS 101 109 + 0 Parent=t"], "outside the span"),
    ],
)
def test_suspect_transcripts_get_a_warning(read_transcripts, caplog, rows, message):
    assert len(read_transcripts(*rows)["t"].exons) == 2
    assert message in caplog.text


@pytest.mark.parametrize("removed_count", range(12))
def test_truncated_last_row_gives_no_second_transcript(read_text, caplog, removed_count):
    text = format_rows(
        "gene 1 90 + . ID=g1",
        "mRNA 1 90 + . ID=g1.t1;Parent=g1",
        "CDS 1 30 + 0 Parent=g1.t1",
        "CDS 61 90 + 0 Parent=g1.t1",
    )
    chains = list_chains(read_text(text[: -1 - removed_count]))
    assert chains == [[((0, 30),) if removed_count else ((0, 30), (60, 90))]]
    assert ("truncated" in caplog.text) == (removed_count > 0)


def test_rows_after_a_fasta_section_and_a_paf_row_are_read(read_text):
    paf_row = "p\t64\t0\t64\t+\tc\t1020\t60\t372\t192\t192\t0\n"
    text = (
        paf_row
        + format_rows("CDS 1 9 + 0 Parent=a")
        + "##FASTA\n>c\nACGT\n"
        + format_rows("CDS 21 29 + 0 Parent=b")
    )
    assert [gene.id for gene in read_text(text)] == ["a", "b"]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("CDS 9 1 + 0 Parent=a", "not a span"),
        ("CDS 0 9 + 0 Parent=a", "not a span"),
        ("CDS 1 1,000 + 0 Parent=a", "not a span"),
        ("CDS 1 300000000000 + 0 Parent=a", "not a span"),
        ("CDS 1 9 . 0 Parent=a", "strand"),
        ("CDS 1 9 + 3 Parent=a", "phase"),
        ("CDS 1 9 + 0 Parent=ac\ts\tCDS\t21\t29\t.\t+\t0\tParent=b", "newline missing"),
        ("CDS 1 9 + 0 .", "no Parent"),
    ],
)
def test_invalid_cds_row_is_rejected_with_its_line(read_transcripts, row, message):
    with pytest.raises(InputError, match=f"line 2: .*{message}"):
        read_transcripts("CDS 1 9 + 0 Parent=valid", row)


def test_file_of_noncoding_genes_has_features_but_no_genes(tmp_path):
    (path := tmp_path / "input").write_text(format_rows("tRNA 1 72 + . ID=t", "exon 1 72 + . Parent=t"))
    assert [member.type for member in read_features(path)[0].iter_tree()] == ["tRNA", "exon"]
    with pytest.raises(InputError, match="no CDS rows"):
        read_annotation(path)


def test_unknown_sequence_names_are_rejected(read_transcripts):
    with pytest.raises(InputError, match="names sequences c, but the genome has d"):
        read_transcripts("CDS 1 9 + 0 Parent=a", genome=Genome.from_strings({"d": "ATGAAATAG"}))
