from dataclasses import replace

import numpy as np
import pytest

from genecrf import (
    Conj,
    Evidence,
    Genome,
    blastx_features,
    evaluate,
    gradient_error,
    load_model,
    predict,
    rna_features,
)
from genecrf.scorers.introns import IntronScorer
from genecrf.scorers.protein import ProteinScorer
from genecrf.scorers.tracks import TrackScorer


def write_hints(path, transcripts):
    rows = {
        (transcript.sequence, *intron, transcript.strand)
        for transcript in transcripts
        for intron in transcript.introns
    }
    path.write_text(
        "".join(
            f"{name}\tx\tintron\t{a + 1}\t{b}\t0\t{strand}\t.\tmult=40;src=E\n"
            for name, a, b, strand in sorted(rows)
        )
    )
    return path


@pytest.fixture(scope="module")
def evidence_root(example_dataset, tmp_path_factory):
    """Perfect evidence for each first isoform: its introns, a hit on each exon, and a track."""
    directory, isoforms = (
        tmp_path_factory.mktemp("evidence"),
        [gene.transcripts[0] for gene in example_dataset.genes],
    )
    hits, track = [], []
    for index, transcript in enumerate(isoforms):
        coding_offset = 0
        for start, end in transcript.exons[:: 1 if transcript.strand == "+" else -1]:
            skip = -coding_offset % 3
            size = (end - start - skip) // 3
            ends = (
                (start + skip + 1, start + skip + 3 * size)
                if transcript.strand == "+"
                else (end - skip, end - skip - 3 * size + 1)
            )
            if size > 10:
                hits.append(
                    [
                        transcript.sequence,
                        f"p{index}",
                        90,
                        size,
                        0,
                        0,
                        *ends,
                        coding_offset // 3 + 1,
                        coding_offset // 3 + size,
                        1e-20,
                        2 * size,
                    ]
                )
            track.append((start, end))
            coding_offset += end - start
    (directory / "hits.tsv").write_text("".join("\t".join(map(str, hit)) + "\n" for hit in hits))
    (directory / "depth.bedgraph").write_text(
        "".join(f"chr1_slice\t{start}\t{end}\t7\n" for start, end in sorted(track))
    )
    blastx_features(example_dataset.genome, directory / "protein", [directory / "hits.tsv"])
    rna_features(example_dataset.genome, directory / "rna", [write_hints(directory / "hints.gff", isoforms)])
    rna_features(example_dataset.genome, directory / "track", [directory / "depth.bedgraph"])
    return directory


def test_gradients_agree_with_finite_differences(example_dataset, evidence_root):
    evidence = Evidence.open(
        [evidence_root / name for name in ("protein", "rna", "track")], example_dataset.genome
    )
    scorers = [IntronScorer(), ProteinScorer(), TrackScorer(["depth"]), Conj([(0, 2)])]
    assert gradient_error(scorers, replace(example_dataset, evidence=evidence)) < 0.01


@pytest.mark.parametrize("names", [["rna"], ["protein"], ["rna", "protein"]])
def test_good_evidence_helps_and_is_reported(example_dataset, arabidopsis_model, evidence_root, names):
    genes = list(
        predict(
            example_dataset.genome,
            arabidopsis_model,
            evidence=Evidence.open([evidence_root / name for name in names], example_dataset.genome),
        )
    )
    transcripts = [gene.transcripts[0] for gene in genes]
    if names == ["rna"]:  # test_homology.py covers the gain from proteins
        baseline = list(predict(example_dataset.genome, arabidopsis_model))
        assert (
            evaluate(example_dataset.genes, genes).gene.f1 > evaluate(example_dataset.genes, baseline).gene.f1
        )
    if "rna" in names:
        assert sum(transcript.supported_introns for transcript in transcripts) > 0.9 * sum(
            len(transcript.introns) for transcript in transcripts
        )
    if "protein" in names:
        assert all(
            np.median([transcript.protein_share for transcript in transcripts if transcript.strand == strand])
            > 0.9
            for strand in "+-"
        )


def test_no_evidence_at_a_locus_changes_nothing(example_sequence, arabidopsis_model, tmp_path):
    genome = Genome.from_strings(
        {"bare": example_sequence[:40_000], "other": "ACGT" * 20 + "GT" + "C" * 80 + "AG" + "ACGT" * 20}
    )
    (tmp_path / "hints.gff").write_text("other\tx\tintron\t81\t164\t0\t+\t.\tmult=9;src=E\n")
    rna_features(genome, tmp_path / "rna", [tmp_path / "hints.gff"])
    evidence = Evidence.open([tmp_path / "rna"], genome)
    # With evidence, weaker sites are kept and share the posterior.
    lenient = replace(arabidopsis_model, thresholds=arabidopsis_model.bind_evidence(evidence).thresholds)
    informed, with_same_sites, plain = (
        {
            gene.transcripts[0].exons: gene.transcripts[0].probability
            for gene in predict(genome, variant, evidence=sources)
        }
        for variant, sources in ((arabidopsis_model, evidence), (lenient, None), (arabidopsis_model, None))
    )
    assert plain and informed.keys() == plain.keys()
    assert informed == pytest.approx(with_same_sites, abs=1e-4)


def test_an_observed_at_ac_intron_is_an_edge(example_dataset, example_sequence, arabidopsis_model, tmp_path):
    genes = [
        gene.transcripts[0]
        for gene in predict(example_dataset.genome, arabidopsis_model, strand="+", min_probability=0.8)
    ]
    gene = max(genes, key=lambda transcript: len(transcript.exons))
    start, end = gene.introns[1]
    genome = Genome.from_strings(
        {
            "chr1_slice": example_sequence[:start]
            + "AT"
            + example_sequence[start + 2 : end - 2]
            + "AC"
            + example_sequence[end:]
        }
    )
    rna_features(genome, tmp_path / "rna", [write_hints(tmp_path / "hints.gff", [gene])])

    def introns(evidence):
        return {
            intron
            for transcript in predict(genome, arabidopsis_model, evidence=evidence)
            for intron in transcript.transcripts[0].introns
        }

    assert (start, end) in introns(Evidence.open([tmp_path / "rna"], genome)) - introns(None)


def test_a_track_is_ignored_until_it_is_trained(run_cli, examples_directory, evidence_root, tmp_path):
    pytest.importorskip("torch")
    genome, track = examples_directory / "arabidopsis.fa", evidence_root / "track"
    assert "depth, which is ignored" in run_cli("predict", genome, "-e", track).stderr
    run_cli(
        "train",
        genome,
        examples_directory / "arabidopsis.gff3",
        "-e",
        track,
        "--steps",
        2,
        "-o",
        tmp_path / "m",
    )
    assert load_model(tmp_path / "m").scorers[-1].weights.any()
    assert "is ignored" not in run_cli("predict", genome, "-e", track, "-m", tmp_path / "m").stderr


def test_a_model_that_needs_evidence_says_so(run_cli, examples_directory, evidence_root, tmp_path):
    genome, hits, model = examples_directory / "arabidopsis.fa", evidence_root / "protein", tmp_path / "m"
    run_cli(
        "train",
        genome,
        examples_directory / "arabidopsis.gff3",
        "--features",
        "conj,blastx",
        "-e",
        hits,
        "--steps",
        10,
        "-o",
        model,
    )
    assert "needs protein evidence" in run_cli("predict", genome, "-m", model, exit_code=1).stderr
    assert "\tCDS\t" in run_cli("predict", genome, "-m", model, "-e", hits).stdout
