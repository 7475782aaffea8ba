import gzip
import os
import subprocess
import threading

import pysam
import pytest
from hypothesis import given
from hypothesis import strategies as st

from genecrf.errors import InputError
from genecrf.formats import streams
from genecrf.formats.genomes import fasta, read_genome
from genecrf.formats.genomes.indexed_fasta import IndexedGenome, open_indexed_fasta
from genecrf.formats.genomes.regions import as_regions, read_selection
from genecrf.genome import Genome, Region


def format_fasta_lines(sequences, width):
    lines = []
    for name, text in sequences.items():
        lines += [f">{name} a > b", *(text[start : start + width] for start in range(0, len(text), width))]
    return lines


def get_sequences(genome):
    return {name: genome.fetch(name, 0, length).decode() for name, length in genome.lengths.items()}


@given(
    st.dictionaries(st.text("ab|;%,>1", min_size=1), st.text("ACGTNacgtRy", min_size=1), min_size=1),
    st.integers(1, 30),
    st.sampled_from(["\n", "\r\n", "\r", " \n\n"]),
    st.integers(1, 40),
)
def test_fasta_is_independent_of_line_and_block_boundaries(
    tmp_path_factory, sequences, width, newline, block_size
):
    lines = format_fasta_lines(sequences, width)
    path = tmp_path_factory.getbasetemp() / "split.fa"
    path.write_bytes(newline.join(lines).encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fasta, "_BLOCK_SIZE", block_size)
        assert get_sequences(read_genome(path)) == sequences
        path.write_bytes(newline.join([*lines, "AC-T"]).encode())
        with pytest.raises(InputError, match=f"line {len(lines) * max(newline.count(chr(10)), 1) + 1}: '-'"):
            read_genome(path)
        path.write_bytes(newline.join([*lines, "> ", "A"]).encode())
        with pytest.raises(
            InputError, match=f"line {len(lines) * max(newline.count(chr(10)), 1) + 1}: .* no name"
        ):
            read_genome(path)


def test_bases_before_the_first_header_are_rejected(tmp_path):
    (tmp_path / "g.fa").write_text("\n" * (1 << 21) + "ACGT\n>a\nACGT\n")
    with pytest.raises(InputError, match="bases before its first"):
        read_genome(tmp_path / "g.fa")


def test_rna_and_hard_masks_become_dna(tmp_path):
    (tmp_path / "g.fa").write_text(">r\nAUGuXxRY\n")
    assert get_sequences(read_genome(tmp_path / "g.fa")) == {"r": "ATGtNnRY"}


def test_compression_is_detected_from_content_in_a_pipe(tmp_path):
    (tmp_path / "plain.fa.gz").write_text(">a\nACGT\n")
    assert get_sequences(read_genome(tmp_path / "plain.fa.gz")) == {"a": "ACGT"}
    os.mkfifo(pipe := tmp_path / "a pipe")
    writer = threading.Thread(target=pipe.write_bytes, args=[gzip.compress(b"\xef\xbb\xbf>a\nACGT\n")])
    writer.start()
    assert get_sequences(read_genome(pipe)) == {"a": "ACGT"}
    writer.join()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"ACGT\n", "not FASTA"),
        (b">a\n>b\n", "no sequences"),
        (b">\nACGT\n", "line 1: this sequence has no name"),
        (b">a\nACGT>b\nACGT\n", "line 2: '>'"),
        (b">a\nAC\n>a\nGT\n", "two sequences named a"),
        (b">p\nMEEPQSDPSVEPPLSQETFSDLWKLL\n", "protein"),
        (">a\nACGT\n".encode("utf-16"), "UTF-16"),
        (gzip.compress(b">a\nACGT\n", mtime=0)[:-6], "truncated"),
        (gzip.compress(b">a\nACGT\n", mtime=0)[:-8] + bytes(8), "corrupt"),
        (b"LOCUS a 8 bp DNA\nORIGIN\n 1 acgt\n", "truncated"),
        (b"LOCUS a 8 bp DNA\nCONTIG join(b:1..8)\n//\n", "no sequence for a"),
        (b"LOCUS a 8 aa\nORIGIN\n 1 mkv\n//\n", "protein"),
    ],
)
def test_invalid_genome_error_names_file_and_cause(tmp_path, content, message):
    (tmp_path / "bad").write_bytes(content)
    with pytest.raises(InputError, match=f"/bad.*{message}"):
        read_genome(tmp_path / "bad")


def test_bgzip_truncated_between_blocks_is_rejected(tmp_path, examples_directory):
    pysam.tabix_compress(str(examples_directory / "arabidopsis.fa"), str(path := tmp_path / "g.fa.gz"))
    assert read_genome(path).lengths == read_genome(examples_directory / "arabidopsis.fa").lengths
    content = path.read_bytes()
    path.write_bytes(content[: int.from_bytes(content[16:18], "little") + 1])
    with pytest.raises(InputError, match="truncated"):
        read_genome(path)
    with (
        subprocess.Popen(["cat", path], stdout=subprocess.PIPE) as pipe,
        pytest.raises(InputError, match="truncated"),
    ):
        read_genome(f"/dev/fd/{pipe.stdout.fileno()}")


def test_only_sequence_lines_may_exceed_the_line_limit(tmp_path):
    length = streams.MAX_LINE_BYTES + (1 << 21)
    (path := tmp_path / "long").write_bytes(b">a\n" + b"A" * length)
    assert read_genome(path).lengths == {"a": length}
    with pytest.raises(InputError, match="longer than 16 MiB"), streams.open_text(path) as lines:
        list(lines)
    path.write_bytes(b">" + b"A" * length)
    with pytest.raises(InputError, match="longer than 16 MiB"):
        read_genome(path)


def test_region_strings_are_parsed_and_clipped():
    genome = Genome.from_strings({"chr1": "A" * 1500, "HLA-A*01:01": "AC", "b:1-4": "ACGTAC"})
    regions = as_regions(genome, ["chr1:1,001-2,000", "HLA-A*01:01", "b:1-4", Region("chr1", 5, 9999)])
    assert regions == [("chr1", 1000, 1500), ("HLA-A*01:01", 0, 2), ("b:1-4", 0, 6), ("chr1", 5, 1500)]
    for text, message in [("chr1:9-2", "its end"), ("d", "no sequence d"), ("chr1:1501-1600", "1,500 bases")]:
        with pytest.raises(InputError, match=message):
            as_regions(genome, [text])


@given(
    st.dictionaries(st.text("ab|:1", min_size=1), st.text("ACGTNacgtRy", min_size=1), min_size=1),
    st.integers(1, 30),
    st.sampled_from(["\n", "\r\n"]),
    st.tuples(st.integers(-2, 12), st.integers(-2, 40)),
)
def test_indexed_fasta_fetches_any_span(tmp_path_factory, sequences, width, newline, span):
    path = tmp_path_factory.getbasetemp() / "indexed.fa"
    path.write_bytes(newline.join([*format_fasta_lines(sequences, width), ""]).encode())
    pysam.faidx(str(path))
    indexed, loaded = open_indexed_fasta(path), read_genome(path)
    assert indexed.lengths == loaded.lengths
    assert [indexed.fetch(name, *span) for name in sequences] == [
        loaded.fetch(name, *span) for name in sequences
    ]


def test_indexed_bgzip_fetches_across_blocks(tmp_path, examples_directory, example_sequence):
    pysam.tabix_compress(str(examples_directory / "arabidopsis.fa"), str(path := tmp_path / "g.fa.gz"))
    pysam.faidx(str(path))
    genome, regions = read_selection(path, "chr1_slice:100001-110000")
    assert isinstance(genome, IndexedGenome)
    assert regions == [Region("chr1_slice", 100_000, 110_000)]
    assert genome.fetch("chr1_slice", 70_000, 200_000).decode() == example_sequence[70_000:200_000]


@pytest.mark.parametrize(
    "indexed_text",
    [
        ">a\nAAAA\n>b\nCCGG\nTT\n",
        ">a\nAAAA\nAAAA\n>b\nCCGG\n",
        ">a\nAAAA\nAAAA\n>b\nCCGG\nTTTT\n",
        ">a\nAAAA\nAAAA\n",
        ">b\nAAAA\nAAAA\n>a\nCCGG\nTT\n",
    ],
    ids=["shifted", "shorter", "longer", "missing sequence", "swapped names"],
)
def test_stale_index_is_ignored_despite_newer_timestamp(tmp_path, caplog, indexed_text):
    (tmp_path / "old.fa").write_text(indexed_text)
    (path := tmp_path / "g.fa").write_text(">a\nAAAA\nAAAA\n>b\nCCGG\nTT\n")
    pysam.faidx(str(tmp_path / "old.fa"))
    (tmp_path / "old.fa.fai").rename(tmp_path / "g.fa.fai")
    genome, regions = read_selection(path, "b")
    assert (get_sequences(genome), regions) == ({"a": "AAAAAAAA", "b": "CCGGTT"}, [("b", 0, 6)])
    assert "does not match" in caplog.text


def test_genetic_code_in_header_is_read_with_and_without_index(tmp_path):
    (path := tmp_path / "g.fa").write_text(">a [organism=Tetrahymena] [gcode=6]\nACGT\n>b [mgcode=4]\nAC\n")
    pysam.faidx(str(path))
    assert read_genome(path).genetic_codes == open_indexed_fasta(path).genetic_codes == {"a": 6}


def test_exclude_removes_sequences_and_rejects_conflicts(tmp_path):
    (path := tmp_path / "g.fa").write_text(">a\nAA\n>b\nCC\n>c\nGG\n")
    assert read_selection(path, exclude=["a,c"])[1] == [("b", 0, 2)]
    with pytest.raises(InputError, match="no sequence d to exclude"):
        read_selection(path, "a", ["d"])
    with pytest.raises(InputError, match="excluded sequence"):
        read_selection(path, "a", ["a"])
