"""predict with RNA evidence."""

import pytest

from genecrf import Genome, rna_features


@pytest.fixture
def write_introns(short_sequence, tmp_path):
    def write(introns):
        rows = (f"chr\t{start + 1}\t{end}\t1\t1\t0\t50\t0\t30\n" for start, end in introns)
        (tmp_path / "SJ.out.tab").write_text("".join(rows))
        rna_features(
            Genome.from_strings({"chr": short_sequence}), tmp_path / "rna", [tmp_path / "SJ.out.tab"]
        )
        return [tmp_path / "rna"]

    return write


def test_a_region_uses_the_evidence_at_its_own_coordinates(
    predict_dna, short_sequence, spliced_transcript, write_introns
):
    region = f"chr:{max(spliced_transcript.start - 500, 2)}-{spliced_transcript.end + 500}"
    genes = predict_dna(short_sequence, regions=[region], evidence=write_introns(spliced_transcript.introns))
    (transcript,) = (
        gene.transcripts[0] for gene in genes if gene.transcripts[0].key == spliced_transcript.key
    )
    assert transcript.supported_introns == len(transcript.introns)


def test_a_masked_gene_with_rna_support_stays(predict_dna, masked_case, write_introns):
    dna, model, transcript = masked_case
    for evidence in ([], write_introns(transcript.introns)):
        keys = {gene.transcripts[0].key for gene in predict_dna(dna, model, evidence=evidence)}
        assert (transcript.key in keys) == bool(evidence)


def test_rna_support_admits_an_improbable_isoform(predict_dna, short_sequence, write_introns, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("genecrf.prediction.gene_builder._MIN_ISOFORM_POSTERIOR", 0.0)
        genes = predict_dna(short_sequence, isoforms=20, strand="+")
    evidence = write_introns(
        {intron for gene in genes for isoform in gene.transcripts for intron in isoform.introns}
    )
    monkeypatch.setattr("genecrf.prediction.gene_builder._MIN_ISOFORM_POSTERIOR", 1.0)
    assert all(len(gene.transcripts) == 1 for gene in predict_dna(short_sequence, isoforms=20))
    isoforms = [
        t
        for gene in predict_dna(short_sequence, isoforms=20, evidence=evidence)
        for t in gene.transcripts[1:]
    ]
    assert isoforms and all(isoform.supported_introns == len(isoform.introns) for isoform in isoforms)
