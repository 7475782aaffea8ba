"""predict(keep=...)"""

from dataclasses import replace

import pytest

from genecrf import Gene, InputError, Transcript
from genecrf.genes import Feature


def list_coding_bases(genes):
    return {
        position
        for gene in genes
        for transcript in gene.transcripts
        for exon in transcript.exons
        for position in range(*exon)
    }


def test_kept_genes_are_unchanged_and_the_others_are_still_found(predict_dna, short_sequence, baseline_genes):
    kept = baseline_genes[1::2]
    genes = predict_dna(short_sequence, keep=kept, isoforms=3)
    new_genes = [gene for gene in genes if not any(gene is kept_gene for kept_gene in kept)]
    assert len(genes) - len(new_genes) == len(kept) > 3
    assert [gene.start for gene in genes] == sorted(gene.start for gene in genes)
    assert len({gene.id for gene in genes}) == len(genes)
    assert not list_coding_bases(new_genes) & list_coding_bases(kept)
    assert {gene.transcripts[0].key for gene in new_genes} >= {
        gene.transcripts[0].key for gene in baseline_genes[::2] if gene.transcripts[0].probability > 0.7
    }


@pytest.mark.parametrize("strand", ["+", "-"])
def test_a_kept_gene_need_not_obey_the_grammar(predict_dna, short_sequence, spliced_transcript, strand):
    start, end = spliced_transcript.exons[1]
    curated = Gene("curated", (Transcript("chr", strand, ((start + 1, end - 1),), "chr.g1.t1"),))
    genes = predict_dna(short_sequence, keep=[curated])
    genes.remove(curated)
    assert genes and not list_coding_bases(genes) & list_coding_bases([curated])
    # The locus is decoded around the kept gene, not dropped.
    assert list_coding_bases(genes) & list_coding_bases([Gene("", (spliced_transcript,))])
    assert "chr.g1.t1" not in {gene.transcripts[0].id for gene in genes}


def test_no_gene_is_predicted_on_a_kept_pseudogene(predict_dna, short_sequence, spliced_transcript):
    pseudogene = Feature("pseudogene", "chr", "+", spliced_transcript.start, spliced_transcript.end, "p1")
    for feature, is_found in ((pseudogene, False), (replace(pseudogene, type="repeat_region"), True)):
        coding_bases = list_coding_bases(predict_dna(short_sequence, keep=[feature], strand="+"))
        assert bool(coding_bases & set(range(feature.start, feature.end))) == is_found


def test_adjacent_regions_yield_each_kept_gene_once(
    predict_dna, short_sequence, baseline_genes, spliced_transcript
):
    middle = spliced_transcript.exons[1][0]
    genes = [
        gene
        for region in (f"chr:1-{middle}", f"chr:{middle + 1}-60000")
        for gene in predict_dna(short_sequence, keep=baseline_genes, regions=[region])
    ]
    assert [gene for gene in genes if gene in baseline_genes] == baseline_genes


def test_kept_genes_on_an_excluded_sequence_are_yielded(predict_dna, short_sequence, baseline_genes):
    assert predict_dna(short_sequence, keep=baseline_genes[:2], exclude=["chr"]) == baseline_genes[:2]


def test_a_kept_gene_outside_the_genome_is_an_error(predict_dna, baseline_genes):
    with pytest.raises(InputError, match="outside the genome"):
        predict_dna("ACGT", keep=baseline_genes)
