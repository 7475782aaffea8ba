import re
import subprocess
import sys

import pytest

from genecrf.formats.destination import EXTENSIONS, Destination
from genecrf.formats.writers.output import write_genes
from genecrf.genes import Gene, Transcript
from tests.formats.helpers import DATA_DIRECTORY, GENOME_PATH, format_record, format_rows, run_tool


def list_ids(result):
    return re.findall("\tmRNA\t.*ID=([^;]+)", result.stdout)


@pytest.fixture
def predictions(tmp_path):
    def make_isoform(name, exons, **scores):
        return Transcript("c", "+", exons, name, **{"masked_share": 0.0, "supported_introns": 0} | scores)

    long = make_isoform("a.t1", ((0, 150), (200, 353)), probability=0.2, supported_introns=1)
    probable = make_isoform("a.t2", ((320, 353),), probability=0.7, protein_share=0.6)
    partial = make_isoform("b.t1", ((160, 190),), probability=0.9, masked_share=0.8, has_stop=False)
    genes = [Gene("a", (long.with_attributes(transposon="true"), probable)), Gene("b", (partial,))]
    write_genes(
        genes, Destination(tmp_path / "p.gff3"), header_comments=["predict -m fly"], lengths={"c": 999}
    )
    return tmp_path / "p.gff3"


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", ["a.t1", "b.t1", "a.t2"]),
        ("--min-probability 0.7", ["b.t1", "a.t2"]),
        ("--min-support 0.5", ["a.t1", "a.t2"]),
        ("--min-support 1.0", ["a.t1"]),
        ("--max-masked-share 0.0", ["a.t1", "a.t2"]),
        ("--min-protein-length 100", ["a.t1"]),
        ("--min-protein-length 101", []),
        ("--complete", ["a.t1", "a.t2"]),
        ("--drop-transposons", ["b.t1", "a.t2"]),
        ("--one-isoform", ["b.t1", "a.t2"]),
    ],
)
def test_filters_keep_ids_and_the_header(run_cli, predictions, options, expected):
    result = run_cli("convert", predictions, *options.split())
    assert list_ids(result) == expected
    assert re.search(f"predict -m fly\n.*convert ?{options}\n##sequence-region c 1 999\n", result.stdout)
    assert list_ids(run_cli("convert", "-", stdin=result.stdout)) == expected


def test_filter_on_missing_score_is_rejected(run_cli, examples_directory):
    result = run_cli(
        "convert", examples_directory / "arabidopsis.gff3", "--min-probability", 0.5, exit_code=1
    )
    assert "has no probability" in result.stderr


def test_genetic_code_determines_validity_and_is_recorded(run_cli, tmp_path):
    (genome := tmp_path / "g.fa").write_text(">c\nATGTAATGAATGAAATGA\n")
    rows = "c\t.\tCDS\t1\t9\t.\t+\t0\tID=a\nc\t.\tCDS\t10\t18\t.\t+\t0\tID=b\n"
    command = "convert", "-", "--genome", genome
    standard = run_cli(*command, stdin=rows)
    assert list_ids(standard) == ["b"]
    assert "internal stop codon (1): a" in standard.stderr
    assert list_ids(run_cli(*command, "--keep-flawed", stdin=rows)) == ["a", "b"]
    for output_format in EXTENSIONS:
        ciliate = run_cli(*command, "--genetic-code", 6, "--format", output_format, stdin=rows).stdout
        proteins = run_cli(*command, "-o", tmp_path / "o", "--write-proteins", "-", stdin=ciliate).stdout
        assert proteins == ">a\nMQ\n>b\nMK\n"


@pytest.mark.parametrize(
    ("options", "exit_code", "message"),
    [
        (["--format", "embl"], 1, "Give --genome"),
        (["--source", "two words"], 2, "one word"),
        (["--locus-tag", "1_"], 2, "--locus-tag must be"),
        (["--write-cds", "-"], 2, "standard output"),
        (["--write-cds", "/dev/stdout"], 2, "standard output"),
    ],
)
def test_invalid_options_are_rejected(run_cli, predictions, options, exit_code, message):
    assert message in run_cli("convert", predictions, *options, exit_code=exit_code).stderr


def test_no_output_overwrites_an_input(run_cli, predictions):
    before = predictions.read_text()
    assert "also an input" in run_cli("convert", predictions, "-o", predictions, exit_code=1).stderr
    assert predictions.read_text() == before


def test_closed_pipe_gives_no_message(examples_directory):
    files = examples_directory / "arabidopsis.gff3", "--genome", examples_directory / "arabidopsis.fa"
    command = [sys.executable, "-m", "genecrf", "convert", *files, "--format", "genbank"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.read(5) == b"LOCUS"
        process.stdout.close()
        assert process.stderr.read() == b""


def test_summary_counts_from_what_was_read(run_cli, tmp_path):
    (genome := tmp_path / "genome.fa").write_text(">c\nATGTAATGAATGAAATGAATGAAAAAATGA\n")
    rows = format_rows(
        *(f"CDS {span} + 0 ID=t{span[0]}{span[-1]}" for span in ("1 9", "10 18", "19 30", "28 36"))
    )
    result = run_cli("convert", "-", "--genome", genome, "--min-protein-length", 3, stdin=rows)
    assert (
        "Wrote 1 of 4 genes. Coding transcripts: 1 of 4 (1 skipped, 1 invalid, 1 filtered)." in result.stderr
    )


def test_selenoprotein_record_keeps_its_qualifiers_and_topology(run_cli, tmp_path):
    features = [
        'source 1..60 /organism="Homo sapiens"',
        'CDS 1..15 /transl_except=(pos:7..9,aa:Sec) /product="selenoprotein W"',
    ]
    bases = "atgaaatgaaaatag" + "acg" * 15
    record = format_record(features, bases, "circular")
    output = run_cli(
        "convert",
        "-",
        "--format",
        "genbank",
        stdin=run_cli("convert", "-", "--format", "embl", stdin=record).stdout,
    ).stdout
    for expected in ("circular", "ORGANISM  Homo sapiens", "(pos:7..9,aa:Sec)", "selenoprotein W", '"MKUK"'):
        assert expected in output
    (tmp_path / "genome.fsa").write_text(f">x\n{bases}\n")
    run_cli("convert", "-", "--locus-tag", "ABC", "-o", tmp_path / "genome.tbl", stdin=record)
    run_tool("tbl2asn", "-i", "genome.fsa", "-M", "n", "-j", "[organism=Homo sapiens]", cwd=tmp_path)
    assert not re.search("ERROR.*(SEQ_FEAT|StopInProtein)", (tmp_path / "genome.val").read_text())


def test_edited_cds_keeps_its_stated_translation(run_cli, tmp_path):
    record = format_record(['CDS 1..12 /exception="RNA editing" /translation="MQK"'], "acgtaaaaatag")
    result = run_cli("convert", "-", "-o", tmp_path / "genes.gb", "--write-proteins", "-", stdin=record)
    assert result.stdout.split()[1] == "MQK"
    assert re.search('CDS +1..12\n(.|\n)*/exception="RNA editing"', (tmp_path / "genes.gb").read_text())


def test_trans_spliced_cds_is_copied_in_its_order(run_cli, tmp_path):
    location = "join(complement(41..46),1..9)"
    record = format_record([f"CDS {location} /trans_splicing", "CDS 21..29"])
    (tmp_path / "genome.gb").write_text(record)
    gff3 = run_cli("convert", "-", stdin=record)
    assert "copied, without checks" in gff3.stderr
    assert (
        location
        in run_cli(
            "convert", "-", "--genome", tmp_path / "genome.gb", "--format", "embl", stdin=gff3.stdout
        ).stdout
    )


@pytest.mark.parametrize(
    ("output_format", "message"),
    [("gtf", "gtf format cannot hold: region features (2)."), ("bed", "attributes of transcripts (36)")],
)
def test_warning_names_what_a_format_cannot_hold(run_cli, output_format, message):
    path = DATA_DIRECTORY / "dialects" / "ncbi_refseq.gff3.gz"
    assert message in run_cli("convert", path, "--format", output_format).stderr


def test_filter_removes_dependent_features_and_shared_rows_stay_valid(run_cli, tmp_path):
    path, output = DATA_DIRECTORY / "dialects" / "flybase.gff3.gz", tmp_path / "genes.gff3"
    run_cli(
        "convert",
        path,
        "--genome",
        GENOME_PATH,
        "--one-isoform",
        "--id-prefix",
        "P_",
        "--locus-tag",
        "ABC",
        "-o",
        output,
    )
    run_tool("gt", "gff3validator", output)
    ids = re.findall("\tmRNA\t.*?ID=([^;]+)", output.read_text())
    assert len(ids) == 20
    assert sorted(re.findall("Derives_from=([^;\n]+)", output.read_text())) == sorted(ids)


@pytest.mark.parametrize(
    "table",
    [
        'a\tkinase, "x"; y=z\nunknown\tname\n',
        '#query\tscore\tDescription\na.t1\t5\tkinase, "x"; y=z\na.t2\t5\tkinase, "x"; y=z\nb.t1\t1\t-\n',
        'product;id\n"kinase,\n""x""; y=z";a\n',
        'ID,Product\r\na,"kinase, ""x""; y=z"\r\n',
        'a\tname\tABC1\na\tproduct\tkinase, "x"; y=z\nb\tnote\ttext\n',
    ],
)
def test_products_come_from_a_table(run_cli, predictions, tmp_path, table):
    (tmp_path / "table").write_text(table)
    output = run_cli("convert", predictions, "--products", tmp_path / "table").stdout
    products = re.findall("\t(mRNA|CDS)\t.*ID=(.).*product=([^;\n]+)", output)
    assert set(products) == {(row_type, "a", "kinase%2C %22x%22%3B y%3Dz") for row_type in ("mRNA", "CDS")}
    assert len(products) == 5


@pytest.mark.parametrize(
    ("table", "message"),
    [("z\tkinase\n", "has the IDs z, but"), ("a\n", "no products"), ("a\t1e-5\tkinase\n", "not a name")],
)
def test_unusable_product_table_is_rejected(run_cli, predictions, table, message):
    assert message in run_cli("convert", predictions, "--products", "-", stdin=table, exit_code=1).stderr
