"""The benchmark scripts, on a data directory made from the example."""

import gzip
from dataclasses import replace

import pytest
from benchmarks import accuracy, speed
from benchmarks.speed_inputs import Inputs
from click.testing import CliRunner

from genecrf import evaluate, predict, read_annotation, read_genome, write_genes
from genecrf.validation import CANONICAL_SPLICE_MOTIFS, get_splice_motif


@pytest.fixture
def benchmark_data(examples_directory, tmp_path):
    (directory := tmp_path / "data" / "arabidopsis").mkdir(parents=True)
    for suffix in ("fa", "gff3"):
        content = gzip.compress((examples_directory / f"arabidopsis.{suffix}").read_bytes(), 1)
        for split in ("train", "dev"):
            (directory / f"{split}.{suffix}.gz").write_bytes(content)
    return directory.parent


def run_script(script, benchmark_data, *arguments):
    paths = ["--data", str(benchmark_data), "--results", str(benchmark_data.parent / "results")]
    result = CliRunner().invoke(script.main, [*arguments, *paths], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    rows = ([field.strip() for field in line.split("|")[1:-1]] for line in result.stdout.splitlines())
    return {row[0]: row[1:] for row in rows if row}


def test_accuracy_table_matches_evaluate_and_is_cached_by_options(benchmark_data, examples_directory):
    genes = predict(examples_directory / "arabidopsis.fa", "arabidopsis")
    expected = evaluate(examples_directory / "arabidopsis.gff3", genes).gene.f1
    row = run_script(accuracy, benchmark_data, "species")["arabidopsis"]
    assert (row[0], row[-2]) == ("arabidopsis", f"{expected:.1f}")

    (cached,) = (benchmark_data.parent / "results" / "predictions").iterdir()
    cached.write_bytes((examples_directory / "arabidopsis.gff3").read_bytes())
    assert run_script(accuracy, benchmark_data, "species")["arabidopsis"][-2] == "100.0"
    one_strand = run_script(accuracy, benchmark_data, "species", "--options", "--strand +")
    assert float(one_strand["arabidopsis"][-2]) < expected


def add_utrs(gene):
    transcripts = (replace(isoform, utrs=((isoform.end, isoform.end + 10),)) for isoform in gene.transcripts)
    return replace(gene, transcripts=tuple(transcripts))


def test_tiled_genes_stay_on_their_sequence(benchmark_data, tmp_path):
    source = benchmark_data / "arabidopsis" / "train.gff3.gz"
    write_genes(list(map(add_utrs, read_annotation(source))), source)
    inputs = Inputs(benchmark_data, tmp_path / "inputs", tile_size=10_000, tile_step=3)
    genome, genes = read_genome(inputs["genome"]), read_annotation(inputs["annotation"])
    motifs = [
        get_splice_motif(genome, gene.sequence, intron, gene.strand)
        for gene in genes
        for intron in gene.transcripts[0].introns
    ]
    assert len(motifs) > 20 and set(motifs) <= set(CANONICAL_SPLICE_MOTIFS)
    assert max(transcript.span[1] for gene in genes for transcript in gene.transcripts) <= len(inputs.bases)
    replicated = read_annotation(inputs["replicated_annotation"])
    assert sum(len(gene.transcripts) for gene in replicated) == pytest.approx(
        20_000 * inputs.megabases, rel=0.05
    )


def test_jobs_are_selected_by_pattern():
    assert speed.select_names(["eval*", "threads"], ["*--report"]) == ["eval", "eval API", "threads"]
