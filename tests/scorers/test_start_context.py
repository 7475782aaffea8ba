import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from genecrf import gradient_error
from genecrf.crf.grammar import Grammar
from genecrf.kernels.site_scan import scan_upstream
from genecrf.scorers.start_context import StartContextScorer

GRAMMAR = Grammar()


@given(st.lists(st.text("ACGT", min_size=40, max_size=40), min_size=1, max_size=3))
def test_the_scan_ends_at_the_nearest_start_or_stop(rows):
    bases = np.array([["ACGT".index(base) for base in row] for row in rows], np.uint8)
    codons, is_start = scan_upstream(bases, np.arange(bases.size), GRAMMAR.signals, 5)
    for index, row in enumerate(rows):
        for position in range(15, 40):
            before = [row[position - 3 * count :][:3] for count in range(1, 6)]
            count = next(
                (n for n, codon in enumerate(before, 1) if codon in {"ATG", *GRAMMAR.code.stop_codons}), 5
            )
            assert (codons[40 * index + position], is_start[40 * index + position]) == (
                count,
                before[count - 1] == "ATG",
            )


def test_its_gradient_agrees_with_finite_differences(example_dataset):
    assert gradient_error([StartContextScorer()], example_dataset) < 0.01
