import numpy as np
import pytest

from genecrf import Genome
from genecrf.adaptation.genetic_code_check import check_genetic_code
from genecrf.adaptation.genome_sample import GenomeSample
from genecrf.genetic_code import get_genetic_code


def make_genome(dataset, table):
    """Return the spliced genes of `dataset` between random spacers, recoded if `table` is 6."""
    rng, parts = np.random.default_rng(0), []
    for gene in 2 * list(dataset.genes):  # once gives too few codon blocks for the check
        cds = dataset.genome.extract_cds(gene.transcripts[0]).upper().decode()
        codons = [cds[start : start + 3] for start in range(0, len(cds) - 3, 3)]
        if table == 6:
            codons = [
                "T" + codon[1:] if codon in ("CAA", "CAG") and rng.random() < 0.4 else codon
                for codon in codons
            ]
        parts += [*rng.choice(list("AACGTT"), 400), *codons, "TGA"]
    return Genome.from_strings({"genes": "".join(parts)})


@pytest.mark.parametrize(
    ("true_table", "chosen_table", "expected"),
    [(1, 1, None), (6, 6, None), (6, 1, "Try --genetic-code 6"), (1, 6, "Check --genetic-code")],
)
def test_a_wrong_genetic_code_is_reported(example_dataset, caplog, true_table, chosen_table, expected):
    genome = make_genome(example_dataset, true_table)
    check_genetic_code(get_genetic_code(chosen_table), GenomeSample(genome, genome.regions))
    assert expected in caplog.text if expected else not caplog.text
