from html.parser import HTMLParser

import pytest

from genecrf.evaluation.comparison import Comparison
from genecrf.evaluation.error_analysis import classify_genes
from genecrf.genes import Gene, Transcript
from genecrf.reports.evaluation_report import write_evaluation_report
from genecrf.reports.locus_diagrams import sample_error_diagrams
from genecrf.reports.prediction_report import write_prediction_report

MARKUP = "\"'></title></svg><script>{{ 7 * 7 }}&amp;$x^$"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.urls, self.text = set(), [], ""
        self.feed(path.read_text(encoding="utf-8"))
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.urls += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data + " "

    def is_static_and_self_contained(self):
        return "script" not in self.tags and all(url.startswith("data:") for url in self.urls)


def make_gene(*exons, name="chr1", **fields):
    return Gene(name, (Transcript(name, "+", exons, name, **fields),))


def test_evaluation_report_keeps_names_as_text(tmp_path):
    reference = [make_gene((0, 30), (100, 130), name=MARKUP)]
    predicted = [
        make_gene((3, 30), (100, 130), name=MARKUP, probability=0.8),
        make_gene((500, 530), name=MARKUP),
    ]
    comparison = Comparison(reference, [(MARKUP, predicted), ("perfect", reference), ("empty\udcff", [])])
    write_evaluation_report(tmp_path / "report.html", comparison, MARKUP)
    page = Page(tmp_path / "report.html")
    assert page.is_static_and_self_contained()
    for expected in (
        f"{MARKUP}:1-130",
        f"{MARKUP}: 4–30",
        "+100.0",
        "0.800",
        "Missed : no prediction",
        "Wrong :",
    ):
        assert expected in page.text


def test_a_fusion_is_drawn_with_both_genes_and_compressed_introns():
    reference = [make_gene((0, 300)), make_gene((100_000, 100_300), (100_400, 100_700))]
    comparison = Comparison(reference, [("p", [make_gene((0, 297), (100_000, 100_300))])])
    (prediction,) = comparison.predictions
    samples = sample_error_diagrams(
        comparison, [classify_genes(comparison.reference, prediction.arrays, prediction.errors)]
    )
    assert list(samples) == ["Fused"]
    assert sorted(diagram.end for diagram in samples["Fused"]) == [100_300, 100_700]
    for diagram in samples["Fused"]:
        [reference_row], [[predicted_glyph]] = (track.rows for track in diagram.tracks)
        assert len(reference_row) == 2
        assert [box.is_matched for box in predicted_glyph.boxes] == [False, True]
        assert all(box.right - box.left > 10 for box in predicted_glyph.boxes)


def test_prediction_report_shows_what_was_measured(tmp_path):
    genes = [
        make_gene((0, 30), (100, 130), name=MARKUP, probability=0.95, supported_introns=1, masked_share=0.0)
    ]
    write_prediction_report(tmp_path / "report.html", genes, {MARKUP: 2000}, {"Model": MARKUP})
    page = Page(tmp_path / "report.html")
    assert page.is_static_and_self_contained()
    for expected in (
        "1 gene in 2 kb",
        "Genes per Mb 500.0",
        "RNA support",
        "Masked fraction",
        f"Model {MARKUP}",
    ):
        assert expected in page.text
    assert "Protein support" not in page.text and "Full-length homolog" not in page.text


def test_prediction_report_counts_support_and_recovered_proteins(tmp_path):
    exons = (100, 130), (200, 230), (300, 330)
    genes = [
        make_gene(*exons, supported_introns=2, has_full_length_homolog=True, utrs=((50, 100),)),
        make_gene(*exons, supported_introns=1, has_full_length_homolog=True),
        make_gene((400, 430), supported_introns=0, has_full_length_homolog=False),
        make_gene((500, 530), supported_introns=0, transcript_support=1, has_full_length_homolog=False),
        Gene("minus", (Transcript("chr1", "-", ((600, 630),), utrs=((630, 700),)),)),
    ]
    write_prediction_report(tmp_path / "report.html", genes, {"chr1": 2000}, {}, recovered_proteins=(5, 2, 1))
    text = Page(tmp_path / "report.html").text
    for expected in (
        "either of the next two 60.0% (3)",
        "both proteins 40.0% (2)",
        "in one transcript 40.0% (2)",
        "before the CDS 40.0% (2)",
        "after the CDS 0.0% (0)",
        "Complete: 62.5% (5) Partial: 25.0% (2) Missing: 12.5% (1)",
        "UTR length",
    ):
        assert expected in text


def test_prediction_report_of_a_region(tmp_path):
    genes = [make_gene((4000, 5300)), make_gene((6000, 6300))]
    write_prediction_report(tmp_path / "report.html", genes, {"chr1": 2000}, {}, region_starts={"chr1": 5000})
    assert "5,001–7,000: 2 genes" in Page(tmp_path / "report.html").text


@pytest.mark.parametrize("lengths", [{}, {"empty": 0}, {"chr1": 5000}])
def test_prediction_report_without_genes(tmp_path, lengths):
    write_prediction_report(tmp_path / "report.html", [], lengths, {})
    assert "No genes were found" in Page(tmp_path / "report.html").text


def test_prediction_report_stays_small_for_many_contigs(tmp_path):
    lengths = {f"contig{index}": 500 for index in range(100_000)} | {"chr1": 3_000_000_000}
    genes = [make_gene((0, 300), name=f"contig{index}") for index in range(1000)]
    write_prediction_report(tmp_path / "report.html", genes, lengths, {})
    assert (tmp_path / "report.html").stat().st_size < 200_000
    assert "under 1 kb 100,000 50 Mb 1,000 20.0" in Page(tmp_path / "report.html").text
