"""Product names and transposon flags from FASTA titles."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from genecrf.evidence.alignments import get_accession
from genecrf.postprocessing.products import format_product, is_transposon_title


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        (
            "sp|P1|A_ARATH Alcohol dehydrogenase class-P OS=Arabidopsis thaliana OX=3702 GN=ADH1 PE=1 SV=2",
            "alcohol dehydrogenase class-P",
        ),
        (
            "sp|P1|A Superoxide dismutase [Cu-Zn] 2, chloroplastic (Fragment) OS=Zea mays",
            "superoxide dismutase [Cu-Zn] 2",
        ),
        ("sp|P1-2|A Isoform 2 of DNA ligase 1 OS=Homo sapiens", "DNA ligase 1"),
        ("sp|P1|A Probable protein phosphatase 2C 5 OS=Oryza sativa", "putative protein phosphatase 2C 5"),
        (
            "sp|P1|A Transient receptor potential protein OS=Drosophila melanogaster",
            "transient receptor potential protein",
        ),
        ("sp|P1|A F-box protein At1g47056 OS=Arabidopsis thaliana", "F-box protein"),
        ("sp|P1|A Pumilio homolog 1 OS=Mus musculus", "pumilio-like protein"),
        ("sp|P1|A Ras-related protein Rab-7a OS=Mus musculus", "Ras-related protein Rab-7a"),
        ("sp|P1|A Protein spätzle 5 OS=Drosophila melanogaster", "protein spatzle 5"),
        (
            "XP_1.1 PREDICTED: LOW QUALITY PROTEIN: kinesin-1 isoform X2, partial [Vitis vinifera]",
            "kinesin-1",
        ),
        (
            "NP_1.1 superoxide dismutase [Cu-Zn] [Homo sapiens] >NP_2.1 other [Pan paniscus]",
            "superoxide dismutase [Cu-Zn]",
        ),
        ("P1.2 RecName: Full=Catalase-1; AltName: Full=Other [Zea mays]", "catalase-1"),
        ("UniRef90_A0A1 Histone H3 n=4 Tax=Fungi TaxID=4751 RepID=A0A1_ASPFU", "histone H3"),
        (
            "ENSP1.1 pep chromosome:GRCh38:1:5:9:1 gene:ENSG1 description:actin beta [Source:HGNC Symbol;Acc:HGNC:132]",
            "actin beta",
        ),
        (
            "PF3D7_01.1-p1 | organism=Plasmodium | gene_product=lysophospholipase, putative | location=1",
            "putative lysophospholipase",
        ),
        ("tr|A|B DUF1234 domain-containing protein OS=Zea mays", "DUF1234 domain-containing protein"),
        ("sp|P1|A Uncharacterized protein C1orf50 homolog OS=Mus musculus", None),
        ("XP_1.1 hypothetical protein AN1234.2 [Aspergillus nidulans]", None),
        ("tr|A|B Os01g0100100 protein (Fragment) OS=Oryza sativa", None),
        ("tr|A|B Predicted protein OS=Ostreococcus tauri", None),
        ("g1.t1 gene=g1 seq_id=chr1 type=cds", None),
        ("g1.t1 chr1:100-900(+)", None),
        ("g1.t1 g1", None),
        ("id Thiol:disulfide interchange protein DsbD", "thiol:disulfide interchange protein DsbD"),
        (
            "id 23S rRNA (uracil(1939)-C(5))-methyltransferase",
            "23S rRNA (uracil(1939)-C(5))-methyltransferase",
        ),
        ("id Protein phosphatase PTC7 homolog", "protein phosphatase PTC7-like"),
        ("P12345", None),
    ],
)
def test_product_names(title, expected):
    assert format_product(title) == expected


@given(st.text())
def test_a_product_is_one_trimmed_line_of_ascii(description):
    product = format_product(f"id {description}")
    assert product is None or (
        product.isascii() and product.isprintable() and product == product.strip() != ""
    )


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        ("sp|P1|A Retrovirus-related Pol polyprotein from transposon TNT 1-94 OS=Nicotiana tabacum", True),
        ("XP_1.1 Mutator-like transposase [Oryza sativa]", True),
        ("Gypsy-7_pol#LTR/Gypsy", True),
        ("sp|P1|A Telomerase reverse transcriptase OS=Mus musculus", False),
        ("sp|P1|A PiggyBac transposable element-derived protein 5 OS=Mus musculus", False),
        ("sp|P1|A Actin OS=Avian retrovirus", False),
    ],
)
def test_transposon_titles(title, expected):
    assert is_transposon_title(title) == expected


@pytest.mark.parametrize("title", ["sp|P1.2|A_B name", "ref|P1.2|", "gi|55|ref|P1.2| name", "P1.2 name"])
def test_accessions(title):
    assert get_accession(title) == "P1.2"
