"""Files that genecrf 0.1.0 wrote, and the Python examples of its documentation."""

import json
import re
import shutil
from pathlib import Path

import pysam
import pytest

import genecrf
from genecrf.mentions.tagger import Tagger
from genecrf.models.model import SCORERS

RELEASED = Path(__file__).parent / "data" / "released"
EXAMPLES = dict(
    re.findall(r"## (\S+)\n\n```python\n(.*?)```", (RELEASED / "examples.md").read_text(), re.DOTALL)
)


def test_linear_model_predicts_its_original_genes(example_dataset):
    model = genecrf.load_model(RELEASED / "linear.model")
    assert [scorer.name for scorer in model.scorers] == ["conj", "histogram", "blastx"]
    assert model.card["steps"] == 15
    genes = list(genecrf.predict(example_dataset.genome, model, evidence=[RELEASED / "proteins"]))
    assert genecrf.evaluate(RELEASED / "linear.bed", genes).exon.f1 > 95


@pytest.mark.parametrize(("preset", "probability"), [("default", 1.0), ("paper", 0.908)])
def test_mention_model_tags_with_its_original_probability(preset, probability):
    tagger = Tagger.load(RELEASED / f"mentions-{preset}.model")
    assert tagger.tag("They saw zorp 9 there, not BRCA1.") == [(9, 15, "zorp 9", probability)]
    assert tagger.sentence_filter


def test_evidence_directories_return_their_original_rows(example_dataset):
    evidence = genecrf.Evidence.open([RELEASED / "rna", RELEASED / "proteins"], example_dataset.genome)
    length = example_dataset.genome.lengths["chr1_slice"]
    windows = {"+": (0, 30_000), "-": (length - 30_000, length)}
    for query, strands in json.loads((RELEASED / "evidence_queries.json").read_text()).items():
        for strand, expected in strands.items():
            rows = getattr(evidence, query)("chr1_slice", strand, *windows[strand])
            assert {column: getattr(rows, column).tolist() for column in expected} == expected
    assert evidence.track("coverage", "chr1_slice", "+", 0, 1000).value.tolist() == [2.5, 7]


@pytest.fixture
def example_inputs(tmp_path, monkeypatch, examples_directory, example_dataset, example_sequence):
    """Enter a directory that contains every file that the examples read."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(SCORERS, "strong", None)  # removes the example's entry at teardown
    Path("examples").symlink_to(examples_directory)
    Path("genome.fa").write_text(f">chr1\n{example_sequence[:50_000]}\n")
    genes = [gene for gene in genecrf.predict("genome.fa", "arabidopsis") if gene.transcripts[0].introns]
    genecrf.write_genes(genes, genecrf.Destination("genes.gff3", proteins="relatives.faa"), "genome.fa")
    for name in ("reference", "old", "new"):
        shutil.copy("genes.gff3", f"{name}.gff3")
    start, end = next(gene.transcripts[0] for gene in genes if gene.transcripts[0].strand == "+").introns[0]
    with pysam.AlignmentFile("reads.bam", "wb", reference_names=["chr1"], reference_lengths=[50_000]) as bam:
        line = f"read\t0\tchr1\t{start - 29}\t60\t30M{end - start}N30M\t*\t0\t0\t*\t*"
        bam.write(pysam.AlignedSegment.fromstring(line, bam.header))


@pytest.mark.parametrize(
    ("page", "expected_outcome"),
    [
        ("api", "len(genes) > 50 and model.scorers[1].weights.any()"),
        ("convert", "open('proteins.faa').read().count('>') > 3"),
        ("evaluation", "gain == 0"),
        pytest.param(
            "evidence-folders",
            "list(reads) == [1] and 'protein' in evidence.kinds",
            marks=pytest.mark.skipif(not shutil.which("diamond"), reason="needs DIAMOND"),
        ),
        ("mentions", "text == 'p53' and Tagger.load('my.model').tag('BRCA1 binds p53.')"),
    ],
)
def test_documented_example_runs(example_inputs, page, expected_outcome):
    namespace = {}
    exec(EXAMPLES[page], namespace)
    assert eval(expected_outcome, namespace)
