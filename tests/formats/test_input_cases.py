"""The same genes in the dialects of many producers."""

import re

import pytest

from genecrf.converting import convert
from genecrf.formats.annotations import read_annotation, read_features
from genecrf.formats.destination import EXTENSIONS, Destination
from genecrf.formats.genomes import read_genome
from genecrf.genes import Feature
from tests.formats.helpers import DATA_DIRECTORY, GENOME_PATH, parse_gff3, read_text, run_tool

DIALECT_PATHS = sorted((DATA_DIRECTORY / "dialects").iterdir())
UNGROUPED_PREFIXES = ("ucsc_table_browser", "jgi", "miniprot", "augustus_training", "bom.gtf")
CURATED_NAMES = ["ncbi_refseq.gff3", "ensembl.gff3", "flybase.gff3"]


@pytest.fixture(scope="module")
def genome():
    return read_genome(GENOME_PATH)


def get_dialect_path(name):
    return DATA_DIRECTORY / "dialects" / f"{name}.gz"


def list_chains(genes):
    return sorted(sorted((isoform.key, isoform.partial) for isoform in gene.transcripts) for gene in genes)


@pytest.mark.parametrize("path", DIALECT_PATHS, ids=lambda path: path.name)
def test_every_dialect_gives_the_same_genes(tmp_path, genome, path):
    expected = list_chains(read_annotation(DATA_DIRECTORY / "reference.gff3.gz"))
    assert (len(expected), sum(map(len, expected))) == (20, 34)
    if path.name.startswith(UNGROUPED_PREFIXES):
        expected = sorted([chain] for chains in expected for chain in chains)
    assert list_chains(read_annotation(path, genome)) == expected
    if "loci" not in path.name:
        assert list_chains(read_annotation(path)) == expected
    for output_format in ("gtf", "genbank", "gff3"):
        convert(path, Destination(tmp_path / "output", output_format), genome)
        assert list_chains(read_annotation(tmp_path / "output")) == expected
    if not path.name.startswith(("miniprot", "tair")):  # their own attributes have reserved keys
        run_tool("gt", "gff3validator", tmp_path / "output")


@pytest.mark.parametrize("name", [*CURATED_NAMES, "maker.gff3", "wormbase.gff3", "percent_escapes.gff3"])
def test_gff3_conversion_keeps_every_row(tmp_path, genome, name):
    convert(get_dialect_path(name), tmp_path / "output.gff3", genome)
    assert parse_gff3(read_text(tmp_path / "output.gff3")) == parse_gff3(read_text(get_dialect_path(name)))


@pytest.mark.parametrize("output_format", EXTENSIONS)
@pytest.mark.parametrize("name", CURATED_NAMES)
def test_round_trip_keeps_exons_and_products(tmp_path, genome, name, output_format):
    def list_transcripts(path):
        transcripts = set()
        for item in read_features(path):
            for feature in item.iter_tree() if isinstance(item, Feature) else ():
                if exons := tuple(
                    (child.start, child.end) for child in feature.children if child.type == "exon"
                ):
                    transcripts.add((feature.id, exons, feature.attributes.get("product")))
            for isoform in () if isinstance(item, Feature) else item.transcripts:
                product = isoform.product if isoform.product != "hypothetical protein" else None
                transcripts.add((isoform.id, isoform.mrna_exons, product))
        return (
            {transcript[:2] for transcript in transcripts if transcript[0] != "gene-TST_P001"}
            if output_format == "bed"
            else transcripts
        )

    convert(get_dialect_path(name), Destination(tmp_path / "other", output_format), genome)
    convert(tmp_path / "other", tmp_path / "output.gff3")
    assert list_transcripts(tmp_path / "output.gff3") == list_transcripts(get_dialect_path(name))


@pytest.mark.parametrize("output_format", ["genbank", "gtf", "tbl"])
def test_round_trip_keeps_attributes_and_pseudogenes(tmp_path, genome, output_format):
    def collect_attributes(path):
        items = {item.id: item for item in read_features(path)}
        gene, pseudogene = items["gene-TST_0002"], items["gene-TST_P001"]
        transcript = gene.transcripts[1]
        assert [(child.start, child.end) for child in pseudogene.iter_tree() if child.type == "CDS"] == [
            (12867, 13089)
        ]
        return (
            dict(gene.attributes),
            pseudogene.attributes["pseudo"],
            transcript.cds_attributes["protein_id"],
            transcript.attributes.get_values("Dbxref"),
        )

    path = get_dialect_path("ncbi_refseq.gff3")
    convert(path, Destination(tmp_path / "output", output_format), genome)
    assert collect_attributes(tmp_path / "output") == collect_attributes(path)


def test_curated_annotation_gives_no_tbl2asn_error(tmp_path, genome):
    (tmp_path / "genome.fsa").write_text(read_text(GENOME_PATH))
    convert(
        get_dialect_path("ncbi_refseq.gff3"), Destination(tmp_path / "genome.tbl", locus_tag="ABC"), genome
    )
    run_tool("tbl2asn", "-i", "genome.fsa", "-M", "n", "-j", "[organism=Arabidopsis thaliana]", cwd=tmp_path)
    assert not re.search("ERROR|REJECT|FATAL", (tmp_path / "genome.val").read_text())
    assert "\tlocus_tag\tTST_0001\n" in (tmp_path / "genome.tbl").read_text()


@pytest.mark.parametrize(
    ("name", "exit_code", "message"),
    [
        ("names_without_chr", 0, "1 as chr1"),
        ("past_the_end", 0, "g99.*27300.*\nWrote 20 of 21 genes"),
        ("no_cds", 1, "no CDS rows"),
        ("spaces_for_tabs", 1, "line 4.*tabs"),
        ("shifted_by_7", 1, "do not fit"),
    ],
)
def test_message_names_invalid_input(run_cli, tmp_path, name, exit_code, message):
    path = DATA_DIRECTORY / "invalid" / f"{name}.gff3.gz"
    result = run_cli("convert", path, "--genome", GENOME_PATH, "-o", tmp_path / "output", exit_code=exit_code)
    assert re.search(f"{name}.*{message}", result.stderr)
    assert len(list(tmp_path.iterdir())) == (exit_code == 0)
