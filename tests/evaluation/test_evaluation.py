from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from genecrf.errors import InputError
from genecrf.evaluation import stratification
from genecrf.evaluation.annotation_arrays import encode_annotations
from genecrf.evaluation.bootstrap import Bootstrap, Interval, paired_interval
from genecrf.evaluation.calibration import Calibration, calibration
from genecrf.evaluation.comparison import Comparison
from genecrf.evaluation.error_analysis import OUTCOMES, classify_genes, find_errors
from genecrf.evaluation.metrics import LEVELS, evaluate
from genecrf.evaluation.summary import summarise
from genecrf.genes import Gene, Transcript, orient_spans


def make_gene(*isoforms, sequence="chr1", strand="+", **fields):
    return Gene("g", tuple(Transcript(sequence, strand, tuple(exons), **fields) for exons in isoforms))


def make_gene_array(count, **fields):
    return [make_gene([(100 * index, 100 * index + 30)], **fields) for index in range(count)]


chains = st.integers(1, 3).flatmap(
    lambda exons: (
        st.sets(st.integers(0, 7), min_size=2 * exons, max_size=2 * exons)
        .map(sorted)
        .map(lambda ends: list(zip(ends[::2], ends[1::2], strict=True)))
    )
)
annotations = st.lists(
    st.builds(
        lambda isoforms, shift, **location: make_gene(
            *([(start + shift, end + shift) for start, end in exons] for exons in isoforms), **location
        ),
        st.lists(chains, min_size=1, max_size=2),
        st.sampled_from([0, 5, 2**32]),
        sequence=st.sampled_from("aab"),
        strand=st.sampled_from("++-"),
    ),
    max_size=8,
)


def collect_chains(genes):
    return {transcript.key for gene in genes for transcript in gene.transcripts}


def collect_exons(genes):
    return {(name, strand, exon) for name, strand, exons in collect_chains(genes) for exon in exons}


def collect_bases(genes):
    return {(name, strand, base) for name, strand, exon in collect_exons(genes) for base in range(*exon)}


def compute_percent(subset, items):
    return 100 * len(subset) / len(items) if items else 0


def compute_intervals(reference, predicted):
    reference_arrays, predicted_arrays = encode_annotations(reference, predicted)
    samples = Bootstrap(reference_arrays, [predicted_arrays]).resample_levels(predicted_arrays)
    return {
        level: dict(zip(("sn", "sp", "f1"), map(Interval.from_samples, samples[:, index].T), strict=True))
        for index, level in enumerate(LEVELS)
    }


@given(annotations, annotations, annotations)
def test_rates_equal_set_arithmetic(common, missed, extra):
    reference, predicted = common + missed, extra + common
    accuracy = evaluate(reference, predicted)
    levels = (
        (accuracy.base, collect_bases),
        (accuracy.exon, collect_exons),
        (accuracy.transcript, collect_chains),
    )
    for rates, collect_items in levels:
        expected, actual = collect_items(reference), collect_items(predicted)
        assert (rates.sn, rates.sp) == (
            compute_percent(expected & actual, expected),
            compute_percent(expected & actual, actual),
        )
    expected, actual = collect_chains(reference), collect_chains(predicted)
    matched_genes = [gene for gene in reference if collect_chains([gene]) & actual]
    assert accuracy.gene.sn == compute_percent(matched_genes, reference)
    distinct = [
        gene for i, gene in enumerate(predicted) if collect_chains([gene]) - collect_chains(predicted[:i])
    ]
    matched_genes = [gene for gene in distinct if collect_chains([gene]) & expected]
    assert accuracy.gene.sp == compute_percent(matched_genes, distinct)


def test_extra_isoforms_lower_transcript_precision_only():
    exact, alternative = [(0, 30), (60, 90)], [(0, 30), (63, 90)]
    accuracy = evaluate([make_gene(exact)], [make_gene(alternative, exact)])
    assert (accuracy.gene.f1, accuracy.transcript.sn, accuracy.transcript.sp) == (100, 100, 50)


@given(annotations, annotations)
def test_missed_and_wrong_genes_share_no_base(reference, predicted):
    errors = find_errors(*encode_annotations(reference, predicted))
    assert errors.missed.tolist() == [
        not collect_bases([gene]) & collect_bases(predicted) for gene in reference
    ]
    assert errors.wrong.tolist() == [
        not collect_bases([gene]) & collect_bases(reference) for gene in predicted
    ]


@given(annotations, annotations)
def test_block_counts_sum_to_the_totals(reference, predicted):
    accuracy = evaluate(reference, predicted)
    for level, rates in compute_intervals(reference, predicted).items():
        assert {name: interval.value for name, interval in rates.items()} == vars(getattr(accuracy, level))


@pytest.mark.parametrize("strand", "+-")
@pytest.mark.parametrize(
    ("predicted", "outcome", "counts"),
    [
        ([[(10, 20), (30, 40), (50, 60)]], "Exact", {"missed": 1}),
        ([[(13, 20), (30, 40), (50, 60)]], "Start differs", {"missed": 1}),
        ([[(10, 20), (50, 60)]], "Internal exons differ", {"missed": 1}),
        ([[(10, 20), (30, 43)]], "Stop differs", {"missed": 1}),
        ([[(30, 40)]], "Both ends differ", {"missed": 1}),
        ([[(10, 20)], [(50, 60)]], "Split", {"split": 1, "missed": 1}),
        ([[(10, 20), (30, 40)], [(30, 40), (50, 60)]], "Internal exons differ", {"missed": 1}),
        ([[(10, 20), (80, 90)]], "Fused", {"fused": 1}),
        ([[(20, 30)]], "Missed", {"missed": 2, "wrong": 1}),
    ],
)
def test_outcomes(predicted, outcome, counts, strand):
    def make_genes(exon_lists):
        return [make_gene(orient_spans(tuple(exons), strand, 100), strand=strand) for exons in exon_lists]

    arrays = encode_annotations(
        make_genes([[(10, 20), (30, 40), (50, 60)], [(80, 90)]]), make_genes(predicted)
    )
    errors = find_errors(*arrays)
    assert +Counter(errors.count_genes()) == counts
    assert OUTCOMES[classify_genes(*arrays, errors)[0]] == outcome


def test_f1_is_the_harmonic_mean():
    genes = make_gene_array(3)
    assert evaluate(genes, genes[:1]).as_dict()["gene"] == {"sn": 33.33, "sp": 100, "f1": 50}


def test_positions_beyond_the_limit_are_rejected():
    with pytest.raises(InputError, match="the limit is"):
        evaluate([make_gene([(0, 10**18)])], [])


@pytest.mark.parametrize("count", [400, 5000])
def test_interval_is_as_wide_as_the_binomial(count):
    genes = make_gene_array(count)
    predicted = [
        gene for gene, kept in zip(genes, np.random.default_rng(1).random(count) < 0.5, strict=True) if kept
    ]
    interval = compute_intervals(genes, predicted)["gene"]["sn"]
    assert interval.high - interval.low == pytest.approx(2 * 1.96 * 50 / count**0.5, rel=0.12)


def test_paired_interval_excludes_zero_where_separate_intervals_overlap():
    genes = make_gene_array(400)
    first, second = genes[:200], genes[:210]
    assert (
        compute_intervals(genes, first)["gene"]["f1"].high
        > compute_intervals(genes, second)["gene"]["f1"].value
    )
    gain = paired_interval(genes, first, second)
    assert gain.value == pytest.approx(200 * (210 / 610 - 200 / 600))
    assert 0 < gain.low < gain.value < gain.high
    assert paired_interval(genes, first, first) == (0, 0, 0)


def test_calibration_pools_bins_before_computing_the_error():
    predicted = make_gene_array(10, probability=0.5)
    overconfident, underconfident = (
        calibration(predicted[:2], predicted),
        calibration(predicted[:8], predicted),
    )
    assert overconfident.error == underconfident.error == pytest.approx(0.3)
    assert sum([overconfident, underconfident], Calibration()).error == 0
    certain = make_gene_array(10, probability=1.0)
    assert (underconfident + calibration(certain[:7], certain)).error == pytest.approx(0.3)
    assert calibration(predicted, make_gene_array(10)).error is None


def test_stratification():
    spliced = make_gene([(0, 100), (200, 300), (2300, 2500)], strand="-")
    single = make_gene([(5000, 5090)])
    late_start = make_gene([(0, 100), (200, 300), (2300, 2470)], strand="-")
    comparison = Comparison([spliced, single], [("p", [late_start, single])])

    def get_sensitivities(stratify):
        return {stratum.label: stratum.sn[0] for stratum in stratify(comparison)}

    assert get_sensitivities(stratification.stratify_by_exon_type) == {
        "single": 100,
        "first": 0,
        "internal": 100,
        "last": 100,
    }
    assert get_sensitivities(stratification.stratify_by_cds_length) == {"< 300": 100, "300–1k": 0}
    assert get_sensitivities(stratification.stratify_by_intron_length) == {"none": 100, "1–10k": 0}


def test_summary_counts_the_most_probable_isoform():
    primary = Transcript("chr1", "+", ((0, 30), (80, 110), (180, 210)), probability=0.95, supported_introns=1)
    longer = replace(primary, exons=((0, 600),), probability=0.05)
    partial = make_gene([(900, 930)], probability=0.45, has_stop=False, supported_introns=0)
    summary = summarise([Gene("g", (longer, primary)), partial], 1000)
    assert (summary.gene_count, summary.transcript_count, summary.genes_per_mb) == (2, 3, 2000)
    assert (summary.exons_per_gene, summary.median_cds_length, summary.median_intron_length) == (2, 60, 60)
    assert summary.mean_probability == pytest.approx(0.7)
    assert (
        summary.high_probability_fraction
        == summary.partial_fraction
        == summary.supported_intron_fraction
        == 0.5
    )
    assert summary.format_rows()["Coding DNA"] == "12.0%"


def test_summary_of_no_genes():
    assert set(summarise([], 0).format_rows().values()) == {"0", "–"}
