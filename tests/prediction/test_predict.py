"""Invariants of predict."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from genecrf import Conj, Genome, InputError, Model, Region, evaluate, predict
from genecrf.crf import batching, length_scores
from genecrf.genes import orient_spans
from genecrf.genetic_code import get_genetic_code
from genecrf.genome import reverse_complement
from genecrf.prediction import block_solver
from genecrf.prediction.strand_conflicts import MAX_OVERLAP
from genecrf.prediction.summary import PredictionSummary


def predict_transcripts(sequences, model, **options):
    genome = Genome.from_strings(sequences)
    return [
        transcript
        for gene in predict(genome, model, check_fit=False, **options)
        for transcript in gene.transcripts
    ]


def list_keys(transcripts):
    return [(transcript.sequence, transcript.strand, transcript.exons) for transcript in transcripts]


def make_random_case(seed):
    """Random DNA with gaps, and a random model with a coding bias, so that only the grammar limits it."""
    rng = np.random.default_rng(seed)
    scorer = Conj([(0, 2), (-2, 0)])
    scorer.weights = rng.normal(0, 0.15, len(scorer.weights))
    model = Model(
        [scorer],
        length_scores.add_coding_bias(length_scores.make_initial_weights(), -2, 0.1),
        genetic_code=rng.choice([1, 2, 6]),
    )
    model.lengths[[1025 + 1, 1025 + 2, 3 * 1025 + 1, 3 * 1025 + 2]] = 0  # split start and stop codons
    segments = ["".join(rng.choice(list("ACGT"), rng.integers(1, 500))) for _ in range(4)]
    return {"one": "".join(segments[:2]), "two": segments[2] + "N" * 12 + segments[3]}, model


@given(st.integers(0, 2**32))
def test_every_gene_obeys_the_grammar(seed):
    sequences, model = make_random_case(seed)
    genome, code = Genome.from_strings(sequences), get_genetic_code(model.genetic_code)
    transcripts = predict_transcripts(sequences, model, min_intron=25, max_intron=200)
    for transcript in transcripts:
        cds = genome.extract_cds(transcript)[transcript.phase :]
        protein = code.translate(cds)
        assert b"N" not in cds
        assert "*" not in protein[:-1]
        assert protein.endswith("*") == transcript.has_stop
        assert not transcript.has_stop or len(cds) % 3 == 0
        assert not transcript.has_start or (transcript.phase == 0 and cds.startswith(b"ATG"))
        assert 0 <= transcript.probability <= min(transcript.exon_probabilities) <= 1
        for span in transcript.introns:
            intron = genome.extract_cds(replace(transcript, exons=(span,)))
            assert 25 <= len(intron) <= 200 and intron[:2] in (b"GT", b"GC") and intron.endswith(b"AG")
    for first, second in combinations(transcripts, 2):
        if first.sequence == second.sequence:
            overlap = sum(
                max(min(a[1], b[1]) - max(a[0], b[0]), 0) for a in first.exons for b in second.exons
            )
            assert overlap <= (0 if first.strand == second.strand else MAX_OVERLAP)


def test_the_random_cases_cover_strands_and_partial_genes():
    transcripts = [
        transcript for seed in range(20) for transcript in predict_transcripts(*make_random_case(seed))
    ]
    assert {
        (transcript.strand, transcript.partial, len(transcript.exons) > 1) for transcript in transcripts
    } >= {(strand, partial, True) for strand in "+-" for partial in (False, True)}


def assert_mirrored(sequences, model):
    flipped = {name: reverse_complement(dna.encode()).decode() for name, dna in sequences.items()}
    mirrored = {
        (
            transcript.sequence,
            "+-"[transcript.strand == "+"],
            orient_spans(transcript.exons, "-", len(sequences[transcript.sequence])),
        ): transcript.probability
        for transcript in predict_transcripts(flipped, model)
    }
    transcripts = predict_transcripts(sequences, model)
    assert mirrored == pytest.approx(
        dict(zip(list_keys(transcripts), (transcript.probability for transcript in transcripts), strict=True))
    )


@given(st.integers(0, 2**32))
def test_reverse_complement_gives_the_mirror_image(seed):
    assert_mirrored(*make_random_case(seed))


def test_the_network_gives_the_mirror_image_even_of_a_palindrome(example_sequence, arabidopsis_model):
    assert_mirrored(
        {
            "slice": example_sequence,
            "palindrome": example_sequence[:9000]
            + reverse_complement(example_sequence[:9000].encode()).decode(),
        },
        arabidopsis_model,
    )


def test_bundled_model_finds_the_examples_genes(example_dataset, arabidopsis_model):
    assert (
        evaluate(example_dataset.genes, list(predict(example_dataset.genome, arabidopsis_model))).gene.f1 > 75
    )


@pytest.mark.parametrize("change", [str.upper, str.lower])
def test_a_genome_without_a_mask_is_read_as_such(
    example_dataset, example_sequence, arabidopsis_model, change
):
    genes = list(predict(Genome.from_strings({"chr1_slice": change(example_sequence)}), arabidopsis_model))
    assert evaluate(example_dataset.genes, genes).gene.f1 > 75
    assert all(transcript.masked_share is None for gene in genes for transcript in gene.transcripts)


def test_chunks_blocks_and_threads_change_nothing(example_sequence, arabidopsis_model, monkeypatch):
    expected = predict_transcripts({"slice": example_sequence}, arabidopsis_model, threads=1)
    assert predict_transcripts({"slice": example_sequence}, arabidopsis_model, threads=3) == expected
    monkeypatch.setattr(batching, "CHUNK_SIZE", 576 * 25)
    monkeypatch.setattr(batching, "_MARGINS_PER_CHUNK", 1)
    monkeypatch.setattr(block_solver, "BLOCK_SIZE", 1000)
    transcripts = predict_transcripts({"slice": example_sequence}, arabidopsis_model, threads=2)
    assert list_keys(transcripts) == list_keys(expected)
    assert [transcript.probability for transcript in transcripts] == pytest.approx(
        [transcript.probability for transcript in expected], abs=0.02
    )


@settings(max_examples=10)
@given(st.lists(st.tuples(st.integers(0, 200_000), st.integers(0, 6000)), min_size=2, max_size=6))
def test_a_contig_does_not_depend_on_its_neighbours(example_sequence, arabidopsis_model, cuts):
    contigs = {
        f"c{index}": example_sequence[start : start + size].upper()
        for index, (start, size) in enumerate(cuts)
    }
    alone = [
        transcript
        for name, dna in contigs.items()
        for transcript in predict_transcripts({name: dna}, arabidopsis_model)
    ]
    assert predict_transcripts(contigs, arabidopsis_model) == alone


def test_a_region_is_like_a_sequence_of_its_own(example_dataset, example_sequence, arabidopsis_model):
    genes = predict(example_dataset.genome, arabidopsis_model, regions=[Region("chr1_slice", 10_001, 50_000)])
    moved = [tuple((a - 10_001, b - 10_001) for a, b in gene.transcripts[0].exons) for gene in genes]
    assert (
        moved
        == [
            transcript.exons
            for transcript in predict_transcripts(
                {"piece": example_sequence[10_001:50_000]}, arabidopsis_model
            )
        ]
        != []
    )


def test_filters_keep_a_subset_with_the_same_ids(example_sequence, arabidopsis_model):
    unfiltered = predict_transcripts({"slice": example_sequence}, arabidopsis_model)
    filtered = predict_transcripts({"slice": example_sequence}, arabidopsis_model, min_probability=0.8)
    assert filtered == [transcript for transcript in unfiltered if transcript.probability >= 0.8]
    assert 0 < len(filtered) < len(unfiltered)
    assert {
        transcript.strand
        for transcript in predict_transcripts({"slice": example_sequence}, arabidopsis_model, strand="-")
    } == {"-"}


def test_isoforms_come_after_the_best_transcript(example_dataset, arabidopsis_model):
    plain, genes = (
        list(predict(example_dataset.genome, arabidopsis_model)),
        list(predict(example_dataset.genome, arabidopsis_model, isoforms=2)),
    )
    assert {gene.transcripts[0].exons for gene in genes} == {gene.transcripts[0].exons for gene in plain}
    assert {len({transcript.exons for transcript in gene.transcripts}) for gene in genes} == {1, 2}


def test_a_gene_cut_by_a_contigs_end_is_partial(example_dataset, example_sequence, arabidopsis_model):
    gene = max(
        example_dataset.genes, key=lambda gene: gene.transcripts[0].length * (gene.strand == "+")
    ).transcripts[0]
    exon = max(gene.exons, key=lambda exon: exon[1] - exon[0])
    (last,) = predict_transcripts(
        {"cut": example_sequence[gene.start - 300 : sum(exon) // 2]}, arabidopsis_model, strand="+"
    )[-1:]
    assert last.has_start and not last.has_stop


def test_no_intron_spans_a_long_gap(example_sequence, arabidopsis_model):
    biased_model = replace(arabidopsis_model, lengths=arabidopsis_model.lengths.copy())
    biased_model.lengths[-3] = 5e-4
    transcripts = predict_transcripts(
        {"scaffold": example_sequence[:20_000] + "N" * 500_000 + example_sequence[20_000:40_000]},
        biased_model,
    )
    assert transcripts and not any(transcript.start < 100_000 < transcript.end for transcript in transcripts)


def test_keep_doubtful_disables_the_confidence_filter(example_sequence, arabidopsis_model):
    sequences, model = {"slice": example_sequence.upper()}, replace(arabidopsis_model, min_confidence=0.9)
    unfiltered = predict_transcripts(sequences, model, keep_doubtful=True)
    confident = [transcript for transcript in unfiltered if np.mean(transcript.exon_probabilities) >= 0.9]
    assert 0 < len(confident) < len(unfiltered)
    assert list_keys(predict_transcripts(sequences, model)) == list_keys(confident)


def test_a_rejected_locus_is_decoded_again():
    replacement_count = 0
    for seed in range(10):
        sequences, model = make_random_case(seed)
        independent = [
            key for strand in "+-" for key in list_keys(predict_transcripts(sequences, model, strand=strand))
        ]
        replacement_count += len(set(list_keys(predict_transcripts(sequences, model))) - set(independent))
    assert replacement_count >= 5


def test_predict_accepts_paths_names_and_region_strings(
    examples_directory, example_dataset, arabidopsis_model
):
    genes = list(
        predict(examples_directory / "arabidopsis.fa", "arabidopsis", regions=["chr1_slice:1-20000"])
    )
    assert (
        genes
        == list(predict(example_dataset.genome, arabidopsis_model, regions=[Region("chr1_slice", 0, 20_000)]))
        != []
    )


def test_ids_are_unique_across_regions(predict_dna, short_sequence):
    first, second = (
        predict_dna(short_sequence, regions=[region]) for region in ("chr:1-20000", "chr:20001-40000")
    )
    assert (first[0].id, second[0].transcripts[0].id) == ("chr:1-20000.g1", "chr:20001-40000.g1.t1")
    assert predict_dna(short_sequence[:20_000], regions=["chr"])[0].id == "chr.g1"


def test_each_sequence_is_decoded_with_its_stated_genetic_code():
    sequences, model = make_random_case(1)
    genome, model = Genome.from_strings(sequences), replace(model, genetic_code=1)
    genome.genetic_codes["two"] = 6
    expected = [
        gene
        for name, code in (("one", 1), ("two", 6))
        for gene in predict(genome, model, regions=[name], genetic_code=code)
    ]
    assert list(predict(genome, model)) == expected != list(predict(genome, model, genetic_code=1))
    assert {(gene.sequence, gene.transcripts[0].genetic_code) for gene in expected} == {
        ("one", 1),
        ("two", 6),
    }


def test_the_summary_accounts_for_every_gene(predict_dna, masked_case):
    dna, model, _ = masked_case
    summary, unfiltered_summary = PredictionSummary(), PredictionSummary()
    genes = predict_dna(dna, model, min_probability=1, summary=summary)
    unfiltered = predict_dna(dna, model, keep_doubtful=True, summary=unfiltered_summary)
    assert (summary.gene_count, unfiltered_summary.gene_count) == (len(genes), len(unfiltered))
    assert len(genes) + summary.dropped.total() == len(unfiltered) + unfiltered_summary.dropped.total()
    assert {"with low confidence", "in repeats", "below --min-probability"} <= summary.dropped.keys()


@pytest.mark.parametrize(
    "options",
    [{"strand": "plus"}, {"max_intron": 10**20}, {"isoforms": 0}, {"views": 9}, {"min_probability": 90}],
)
def test_an_invalid_argument_is_named(predict_dna, options):
    with pytest.raises(InputError, match=f"{next(iter(options))} must be"):
        predict_dna("ACGT", **options)


def test_views_overrides_the_shift_count_of_the_network(predict_dna, short_sequence):
    assert predict_dna(short_sequence[:10_000], views=1) != predict_dna(short_sequence[:10_000], views=3)
    with pytest.raises(InputError, match="no network"):
        predict_dna(*make_random_case(0), views=2)
