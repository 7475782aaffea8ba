"""A gene of the example is inserted into an intron of a longer one."""

import pytest

from genecrf import predict
from genecrf.genome import reverse_complement

UTR_LENGTH, FLANK_LENGTH = 40, 200


def shift_spans(spans, offset):
    return [(start + offset, end + offset) for start, end in spans]


@pytest.fixture(scope="module")
def gene_pair(example_dataset, arabidopsis_model):
    """The outer and the inner transcript."""
    genes = predict(example_dataset.genome, arabidopsis_model, strand="+", check_fit=False)
    transcripts = [gene.transcripts[0] for gene in genes if gene.transcripts[0].probability > 0.9]
    host = max((item for item in transcripts if item.introns), key=lambda item: item.length)
    return host, next(item for item in transcripts if 600 < item.length < host.length / 2)


@pytest.fixture
def predict_nested(gene_pair, example_sequence, predict_dna, tmp_path):
    """Return the predicted transcripts, and the CDS of the outer and the inner gene."""

    def run(strand="+", change_case=str.upper):
        host, inner = gene_pair
        position = sum(max(host.introns, key=lambda intron: intron[1] - intron[0])) // 2
        insert = change_case(example_sequence[inner.start - FLANK_LENGTH : inner.end + FLANK_LENGTH])
        origin = host.start - 1000
        parts = (
            example_sequence[origin:position].upper(),
            example_sequence[position : host.end + 1000].upper(),
        )
        dna = insert.join(parts)
        host_exons = [
            span
            for exon in host.exons
            for span in shift_spans([exon], len(insert) * (exon[0] > position) - origin)
        ]
        chains = [host_exons, shift_spans(inner.exons, position - origin + FLANK_LENGTH - inner.start)]
        if strand == "-":
            dna = reverse_complement(dna.encode()).decode()
            chains = [[(len(dna) - end, len(dna) - start) for start, end in chain[::-1]] for chain in chains]
        rows = (
            f"chr\ttest\texon\t{start + 1 - UTR_LENGTH * (start == chain[0][0])}"
            f'\t{end + UTR_LENGTH * (end == chain[-1][1])}\t.\t{strand}\t.\ttranscript_id "t{index}";\n'
            for index, chain in enumerate(chains)
            for start, end in chain
        )
        (tmp_path / "transcripts.gtf").write_text("".join(rows))
        genes = predict_dna(dna, evidence=[tmp_path / "transcripts.gtf"], strand=strand)
        return [gene.transcripts[0] for gene in genes if not gene.transcripts[0].partial], list(
            map(tuple, chains)
        )

    return run


@pytest.mark.parametrize("strand", "+-")
def test_both_genes_are_predicted_with_their_utrs(predict_nested, strand):
    transcripts, expected = predict_nested(strand)
    assert [transcript.exons for transcript in transcripts] == expected
    for transcript in transcripts:
        assert transcript.span == (transcript.start - UTR_LENGTH, transcript.end + UTR_LENGTH)


def test_a_masked_inner_gene_is_not_added(predict_nested):
    transcripts, (host_exons, _) = predict_nested(change_case=str.lower)
    assert [transcript.exons for transcript in transcripts] == [host_exons]
