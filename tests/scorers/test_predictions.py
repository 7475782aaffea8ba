"""Other gene finders' predictions as evidence."""

from dataclasses import replace

import pytest

from genecrf import Destination, Evidence, Gene, Genome, evaluate, gradient_error, predict, write_genes
from genecrf.scorers.predictions import PredictionScorer

TABLES = ("predicted_starts", "predicted_stops", "predicted_introns", "predicted_exons")
# A gene on each strand of 120 bases. Their introns are GT-AG, and their stop codons are outside the CDS rows.
SEQUENCE = "A" * 20 + "GT" + "C" * 16 + "AG" + "A" * 40 + "CT" + "C" * 16 + "AC" + "A" * 20
ROWS = [
    ("CDS", 11, 20, "+", "0"),
    ("CDS", 41, 51, "+", "2"),
    ("stop_codon", 52, 54, "+", "0"),
    ("exon", 1, 20, "+", "."),
    ("exon", 41, 60, "+", "."),
]
MIRRORED_ROWS = [(name, 121 - last, 121 - first, "-", phase) for name, first, last, _, phase in ROWS]


def open_rows(path, program, rows):
    lines = (
        f'chr\t{program}\t{name}\t{first}\t{last}\t.\t{strand}\t{phase}\ttranscript_id "t";\n'
        for name, first, last, strand, phase in rows
    )
    path.write_text("".join(lines))
    return Evidence.open(path, Genome.from_strings({"chr": SEQUENCE}))


@pytest.mark.parametrize(("rows", "strand"), [(ROWS, "+"), (MIRRORED_ROWS, "-")])
@pytest.mark.parametrize("states_phase", [True, False])
def test_a_predicted_cds_gives_its_sites_and_frames(tmp_path, rows, strand, states_phase):
    rows = rows if states_phase else [(*row[:4], ".") for row in rows]
    evidence = open_rows(tmp_path / "genes.gtf", "AUGUSTUS", rows)
    assert evidence.kinds == {"predicted_exons"}
    spans = [evidence.get_strand_rows(name, "chr", strand)[["start", "end"]].tolist() for name in TABLES]
    assert spans == [[(10, 11)], [(53, 54)], [(20, 40)], [(10, 20), (42, 51)]]


def test_an_assembled_transcript_with_a_cds_is_still_rna(tmp_path):
    assert open_rows(tmp_path / "genes.gtf", "transdecoder", ROWS).kinds == {"rna_introns", "transcripts"}


def write_predictions(path, transcripts, genome):
    genes = [Gene(f"g{index}", (replace(each, id=f"t{index}"),)) for index, each in enumerate(transcripts)]
    write_genes(genes, Destination(path, source="AUGUSTUS"), genome)
    return Evidence.open(path, genome)


def test_wrong_predictions_do_not_override_the_dna(example_dataset, arabidopsis_model, tmp_path):
    genome, reference = example_dataset.genome, example_dataset.genes
    weak_predictions = [gene.transcripts[0] for gene in predict(genome, "worm", check_fit=False)]
    baseline, with_evidence = (
        evaluate(reference, list(predict(genome, arabidopsis_model, evidence=evidence))).gene.f1
        for evidence in (None, write_predictions(tmp_path / "genes.gtf", weak_predictions, genome))
    )
    assert with_evidence > baseline - 5


def test_correct_predictions_raise_the_probabilities(example_dataset, arabidopsis_model, tmp_path):
    genome = example_dataset.genome
    before = [gene.transcripts[0] for gene in predict(genome, arabidopsis_model)]
    evidence = write_predictions(tmp_path / "genes.gtf", before, genome)
    after = [gene.transcripts[0] for gene in predict(genome, arabidopsis_model, evidence=evidence)]
    assert sum(each.probability for each in after) > 1.01 * sum(each.probability for each in before)
    assert not any(each.supported_introns or each.transcript_support for each in after)


def test_the_gradient_agrees_with_finite_differences(example_dataset, tmp_path):
    transcripts = [gene.transcripts[0] for gene in example_dataset.genes]
    evidence = write_predictions(tmp_path / "genes.gtf", transcripts, example_dataset.genome)
    assert gradient_error([PredictionScorer()], replace(example_dataset, evidence=evidence)) < 0.01
