"""Products, transposon flags and completeness, from a search of the example's own proteins."""

import shutil
from dataclasses import replace

import pytest

from genecrf import Evidence, Genome, blastx_features, predict
from genecrf.evidence.search import Search
from genecrf.postprocessing.homology import annotate_homologs, count_recovered_proteins

pytestmark = pytest.mark.skipif(not shutil.which("diamond"), reason="needs diamond")
LENGTH = 60_000


@pytest.fixture(scope="module")
def genome(example_sequence):
    return Genome.from_strings({"chr1_slice": example_sequence[:LENGTH]})


@pytest.fixture(scope="module")
def genes(example_dataset):
    genes = [gene for gene in example_dataset.genes if gene.end < LENGTH and gene.transcripts[0].length > 900]
    return [replace(gene, transcripts=gene.transcripts[:1]) for gene in genes[:5]]


@pytest.fixture(scope="module")
def evidence(genome, genes, tmp_path_factory):
    directory = tmp_path_factory.mktemp("homologs")
    named, transposon, unnamed, extended, _ = (gene.transcripts[0].translate(genome) for gene in genes)
    proteins = {
        "sp|P1|A_ARATH Probable kinase A; B (Fragment) OS=Arabidopsis thaliana": named,
        "sp|P2|B_ARATH Transposase OS=Arabidopsis thaliana": transposon,
        "XP_3.1 hypothetical protein [Arabidopsis lyrata]": unnamed,
        "sp|P4|D_ARATH Fusion protein": extended + "WCHMWYCHFW" * (len(extended) // 10),
        "sp|P5|E_ARATH Absent protein": named[::-1],
    }
    (directory / "proteins.faa").write_text(
        "".join(f">{title}\n{protein}\n" for title, protein in proteins.items())
    )
    for shard in (1, 2):
        blastx_features(genome, directory / str(shard), Search(directory / "proteins.faa", shard=(shard, 2)))
    return Evidence.open([directory / "1", directory / "2"], genome)


def test_only_full_length_homologs_name_a_product(genes, evidence):
    transcripts = [gene.transcripts[0] for gene in annotate_homologs(genes, evidence)]
    assert [
        (t.has_full_length_homolog, t.product, t.attributes.get("homolog"), t.attributes.get("transposon"))
        for t in transcripts
    ] == [
        (True, "putative kinase A; B", "P1", None),
        (True, "transposase", "P2", "true"),
        (True, None, "XP_3.1", None),
        (False, None, None, None),
        (False, None, None, None),
    ]


def test_an_existing_product_stays_and_another_frame_has_no_homolog(genes, evidence):
    transcript = genes[0].transcripts[0]
    gene = replace(
        genes[0], transcripts=(transcript.with_attributes(product="curated"), replace(transcript, phase=1))
    )
    [annotated] = annotate_homologs([gene], evidence)
    assert [(t.product, t.has_full_length_homolog) for t in annotated.transcripts] == [
        ("curated", True),
        (None, False),
    ]


def test_protein_recovery(genes, evidence):
    assert count_recovered_proteins(genes, evidence) == (3, 1, 1)
    assert count_recovered_proteins(genes[1:], evidence) == (2, 1, 2)


def test_predict_drops_transposons_on_request(genome, evidence):
    every, filtered = (
        [
            gene.transcripts[0].product
            for gene in predict(genome, "arabidopsis", evidence=evidence, drop_transposons=drop)
        ]
        for drop in (False, True)
    )
    assert "transposase" in every
    assert filtered == [product for product in every if product != "transposase"]
