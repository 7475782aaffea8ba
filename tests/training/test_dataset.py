from dataclasses import replace

import numpy as np
import pytest

from genecrf import Conj, InputError, read_dataset, train
from genecrf.crf.constants import ALL_LABELS
from genecrf.crf.grammar import Grammar
from genecrf.training.data.dataset import find_stated_genetic_code
from genecrf.training.data.splits import build_labels


@pytest.fixture
def example_paths(examples_directory):
    return examples_directory / "arabidopsis.fa", examples_directory / "arabidopsis.gff3"


def find_labelled_bases(dataset, strand):
    """Return whether each base has a label on `strand`, in plus-strand order."""
    label_mask = build_labels(dataset, Grammar()).encoded.get_strand("chr1_slice", strand)[1]
    return (label_mask & ALL_LABELS > 0)[:: 1 if strand == "+" else -1]


@pytest.mark.parametrize("strand", "+-")
def test_ignored_loci_have_no_labels(example_paths, example_dataset, tmp_path, strand):
    end = min(gene.start for gene in example_dataset.genes)
    (tmp_path / "ignore.bed").write_text(f"chr1_slice\t0\t{end}\n")
    assert find_labelled_bases(example_dataset, strand)[:end].all()
    is_labelled = find_labelled_bases(read_dataset(*example_paths, tmp_path / "ignore.bed"), strand)
    assert not is_labelled[:end].any() and np.mean(is_labelled[end:]) > 0.9


def test_an_ignore_file_of_another_genome_is_rejected(example_paths, tmp_path):
    (tmp_path / "ignore.bed").write_text("scaffold_9\t0\t100\n")
    with pytest.raises(InputError, match="scaffold_9"):
        read_dataset(*example_paths, tmp_path / "ignore.bed")


def test_an_unannotated_strand_has_no_labels(example_paths):
    dataset = read_dataset(*example_paths, strand="+")
    assert find_labelled_bases(dataset, "+").any() and not find_labelled_bases(dataset, "-").any()


def test_train_accepts_paths(example_paths):
    genome, annotation = example_paths
    from_path = train(genome, [Conj([(0, 0)])], annotation=annotation, steps=1, threads=1)
    from_tuple = train([example_paths], [Conj([(0, 0)])], steps=1, threads=1)
    assert from_path.scorers[0].weights.any()
    np.testing.assert_array_equal(from_path.scorers[0].weights, from_tuple.scorers[0].weights)


def state_genetic_code(dataset, table, gene_count=None):
    """Return `dataset` with `table` on its first `gene_count` genes."""
    genes = [
        replace(
            gene,
            transcripts=tuple(replace(transcript, genetic_code=table) for transcript in gene.transcripts),
        )
        for gene in dataset.genes[:gene_count]
    ]
    return replace(dataset, genes=[*genes, *dataset.genes[len(genes) :]])


def test_the_majority_of_genes_states_the_genetic_code(example_dataset):
    assert find_stated_genetic_code([example_dataset]) is None
    assert find_stated_genetic_code([state_genetic_code(example_dataset, 11, gene_count=5)]) is None
    assert find_stated_genetic_code([state_genetic_code(example_dataset, 12)]) == 12
    with pytest.raises(InputError, match=r"has table 1, .* has table 12"):
        find_stated_genetic_code([example_dataset, state_genetic_code(example_dataset, 12)])
