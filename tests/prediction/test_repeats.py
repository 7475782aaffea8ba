"""predict(repeats=...)"""

import contextlib
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from genecrf import Genome, InputError
from genecrf.formats.repeats import read_repeats
from genecrf.prediction.repeat_mask import RemaskedGenome

GENOME = Genome.from_strings({"chr1": "ACGTacgtAC" * 3, "chr2": "acgt"})
FILES = {
    "bed": "track name=repeats\nchr1\t12\t15\tAlu\nchr1 2 6\nchr1\t4\t8\n",
    "gff": "##gff-version 3\nchr1\t.\tregion\t1\t30\t.\t.\t.\tID=chr1\n"
    'chr1\tRepeatMasker\tsimilarity\t3\t8\t12.5\t+\t.\tTarget "Motif:Alu" 1 6\n'
    "chr1\tEDTA\tGypsy_LTR_retrotransposon\t13\t15\t.\t-\t.\tID=r2\n##FASTA\n>chr1\nACGT\n",
    "out": "   SW   perc perc perc  query  position in query  matching  repeat  position in repeat\r\n"
    "score   div. del. ins.  sequence  begin end  (left)  repeat  class/family  begin end (left) ID\r\n\r\n"
    "  463    1.3  0.6  1.7  1    3   8  (22) +  (TAACCC)n  Simple_repeat  1  6  (0)  1\r\n"
    " 3612   11.4 21.5  1.3  1   13  15  (15) C  TAR1  Satellite/telo  (399)  17  15  2 *\r\n",
}


@pytest.mark.parametrize("file_format", FILES)
def test_the_file_replaces_the_letter_case(tmp_path, file_format):
    (tmp_path / "repeats").write_text(FILES[file_format])
    genome = RemaskedGenome(GENOME, tmp_path / "repeats")
    expected = b"ACgtacgtACACgtaCGTACACGTACGTAC"
    assert all(
        genome.fetch("chr1", start, start + 7) == expected[max(start, 0) : start + 7]
        for start in range(-3, 30)
    )
    assert genome.fetch("chr2", 0, 4) == b"ACGT"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("chr1\t5\t99\n", "ends at 99"),
        ("chr1\t9\t5\n", "line 1"),
        ("x\t1\t2\n", "names sequences x"),
        ("a b c\n", "not a row of BED"),
    ],
)
def test_a_wrong_file_is_an_error(tmp_path, text, message):
    (tmp_path / "repeats").write_text(text)
    with pytest.raises(InputError, match=message):
        read_repeats(tmp_path / "repeats", GENOME)


@given(
    st.sampled_from(sorted(FILES)),
    st.integers(0, 400),
    st.integers(0, 5),
    st.text("09-\t\n (#²x", max_size=25),
)
def test_a_mutated_file_gives_valid_repeats_or_an_input_error(
    tmp_path_factory, file_format, index, length, insertion
):
    text, path = FILES[file_format], tmp_path_factory.getbasetemp() / "mutated_repeats"
    index %= len(text)
    path.write_text(text[:index] + insertion + text[index + length :])
    with contextlib.suppress(InputError):
        for name, intervals in read_repeats(path, GENOME).items():
            assert 0 <= intervals.min() <= intervals.max() <= GENOME.lengths[name]


def test_a_repeat_file_gives_the_genes_of_the_soft_masked_genome(predict_dna, example_sequence, tmp_path):
    dna = example_sequence[:40_000]
    (tmp_path / "repeats.bed").write_text(
        "".join(f"chr\t{run.start()}\t{run.end()}\n" for run in re.finditer("[a-z]+", dna))
    )
    assert (
        predict_dna(dna.upper(), repeats=tmp_path / "repeats.bed")
        == predict_dna(dna)
        != predict_dna(dna.upper())
    )
