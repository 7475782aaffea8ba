"""Tables of hits become tracks."""

import gzip
import random
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from genecrf.errors import InputError
from genecrf.evidence.hit_filters import select_best_hits
from genecrf.evidence.proteins import blastx_features
from genecrf.evidence.reading import Evidence
from genecrf.formats.evidence.blast_tabular import HIT
from genecrf.genome import Genome
from genecrf.util import external_sort as sorting

LENGTHS = {"one": 1000, "two": 400_000}
BLAST_FIELDS = (
    "# Fields: query acc.ver, subject acc.ver, % identity, alignment length, mismatches, gap opens, "
    "q. start, q. end, s. start, s. end, evalue, bit score\n"
)


def format_hit(first, last, score=50, identity=60, protein="P1", sequence="one", residues=(5, 20)):
    fields = (sequence, protein, identity, 16, 3, 0, first, last, *residues, "1e-9", score)
    return "\t".join(map(str, fields)) + "\n"


def list_rows(columns):
    return sorted(zip(*(column.tolist() for column in columns), strict=True))


@pytest.fixture
def build_evidence(run_cli, tmp_path):
    genome = tmp_path / "genome.fa"
    genome.write_text("".join(f">{name}\n{'ACGT' * (size // 4)}\n" for name, size in LENGTHS.items()))

    def run(table, *options, exit_code=0):
        (tmp_path / "hits").write_bytes(table if isinstance(table, bytes) else table.encode())
        arguments = [genome, "--hits", tmp_path / "hits", "-o", tmp_path / "out", *options]
        result = run_cli("blastx-features", *arguments, exit_code=exit_code)
        return result.stderr if exit_code else Evidence.open([tmp_path / "out"], LENGTHS)

    return run


def test_all_six_frames(build_evidence):
    plus = format_hit(1, 30, 41) + format_hit(101, 130, 42) + format_hit(201, 230, 43)
    evidence = build_evidence(
        plus + format_hit(1000, 971, 44) + format_hit(900, 871, 45) + format_hit(800, 771, 46)
    )
    for strand, score in (("+", 41), ("-", 44)):
        assert list_rows(evidence.protein_segments("one", strand, 0, 1000)) == [
            (100 * frame, 100 * frame + 30, frame, 1, score + frame, score + frame, 60) for frame in range(3)
        ]
    assert (evidence.kinds, evidence.sequences) == ({"protein", "protein_alignments"}, {"one"})
    assert not list_rows(evidence.protein_segments("two", "+", -2000, 1000))


def test_overlapping_hits_pile_up_and_are_clipped_to_the_window(build_evidence):
    evidence = build_evidence(format_hit(11, 70, 50, 40) + format_hit(41, 100, 30.5, 80))
    assert list_rows(evidence.protein_segments("one", "+", 20, 90)) == [
        (20, 40, 1, 1, 50, 50, 40),
        (40, 70, 1, 2, 50, 80.5, 80),
        (70, 90, 1, 1, 30.5, 30.5, 80),
    ]


def test_points_flag_alignments_that_include_a_terminus(build_evidence):
    table = [(format_hit(90, 31, 40, residues=(1, 20)), 99), (format_hit(90, 1, 70, residues=(3, 32)), 32)]
    evidence = build_evidence(
        "".join(f"{line[:-1]}\t{size}\n" for line, size in table), "--columns", "6 std slen"
    )
    assert list_rows(evidence.protein_begins("one", "-", 0, 1000)) == [(910, 2, 70, 40, 60)]
    assert list_rows(evidence.protein_ends("one", "-", 0, 1001)) == [
        (970, 1, 40, 0, 60),
        (1000, 1, 70, 70, 60),
    ]
    assert not list_rows(evidence.protein_ends("two", "-", 0, 1000))


@pytest.mark.parametrize(
    "table",
    [
        gzip.compress(format_hit(11, 70).encode()),
        "\ufeff" + format_hit(11, 70).replace("\n", "\r\n") + "\r\n",
        format_hit(11, 70).replace("\t", "  ").rstrip(),
        format_hit(11, 70).replace("\n", "\t300\ta title with blanks\n"),
        "# BLASTX 2.12.0+\n# 0 hits actual\n"
        + BLAST_FIELDS
        + format_hit(11, 70)
        + "# BLAST processed 2 queries\n",
        "bitscore\tqend\tqstart\tpident\tsseqid\tqseqid\n" * 2 + "50\t70\t11\t60\tP1\tone\n",
        format_hit(11, 70) + format_hit(11, 70, sequence="plastid") + format_hit(11, 71),
    ],
    ids=["gzip", "windows", "blanks", "more columns", "format 7", "header", "unusable hits"],
)
def test_forms_of_a_table(build_evidence, table):
    assert list_rows(build_evidence(table).protein_segments("one", "+", 0, 1000)) == [
        (10, 70, 1, 1, 50, 50, 60)
    ]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (format_hit(1, 30) + format_hit(1, 30)[:20], "line 2: expected BLAST's 12"),
        (format_hit(1, 30) + "\n" + format_hit("x", 30), "line 3: column 7 (qstart)"),
        (format_hit(1, 30, identity=160), "line 1: pident"),
        (format_hit(1, 30).replace("1e-9", "1000\t350\t1e-9"), "--columns"),
        (format_hit(991, 1020), "past the end of one, which has 1000 bases"),
        (format_hit(1, 30, sequence="chr1"), "names sequences chr1, but"),
        (BLAST_FIELDS + format_hit(1, 30) + BLAST_FIELDS.replace("q.", "x."), "different columns"),
        (format_hit(1, 31) + format_hit(1, 32), "not a multiple of 3"),
        ("qseqid\tqstart\tqend\n", "lacks the column sseqid"),
    ],
)
def test_a_bad_table_is_rejected_and_the_existing_directory_is_kept(build_evidence, tmp_path, table, message):
    build_evidence(format_hit(11, 70))
    assert message in build_evidence(table, exit_code=1)
    assert len(Evidence.open([tmp_path / "out"], LENGTHS).protein_segments("one", "+", 0, 99).start) == 1
    assert sorted(path.name for path in tmp_path.iterdir()) == ["genome.fa", "hits", "out"]


def test_the_identity_cap_drops_a_protein_at_its_own_locus_only(build_evidence, tmp_path):
    capped_hits = [
        (1, 70, "own"),
        (20_001, 45, "own"),
        (300_001, 45, "own"),
        (20_001, 69.9, "other"),
    ]
    table = "".join(
        format_hit(start, start + 29, 50, identity, name, "two") for start, identity, name in capped_hits
    )
    table += format_hit(30, 1, 50, 45, "own", "one")
    kept = tmp_path / "kept.tsv"
    for options in ((), ("--write-hits", kept)):
        evidence = build_evidence(table, "--max-identity", 70, *options)
        segments = evidence.protein_segments("two", "+", 0, 400_000)
        assert list_rows([segments.start, segments.hits]) == [(20_000, 1), (300_000, 1)]
    assert kept.read_text().splitlines()[1:] == [
        "two\town\t45\t300001\t300030\t5\t20\t0\t50",
        "two\tother\t69.9\t20001\t20030\t5\t20\t0\t50",
        "one\town\t45\t30\t1\t5\t20\t0\t50",
    ]
    assert list_rows(build_evidence(kept.read_text()).protein_segments("two", "+", 0, 400_000)) == list_rows(
        segments
    )


def test_hit_limit_keeps_weak_hits_beside_a_deeply_covered_domain():
    spans = [(0, 300, score) for score in range(100, 110)] + [(270, 600, 30), (1, 301, 20), (30, 90, 40)]
    hits = np.zeros(len(spans), HIT)
    hits["start"], hits["end"], hits["score"] = np.transpose(spans)
    assert sorted(select_best_hits(hits, 3)["score"]) == [20, 30, 107, 108, 109]


@given(st.integers(0, 1 << 30), st.integers(1, 60))
def test_directories_sum_to_per_base_counts(tmp_path_factory, seed, size):
    rng, directory = random.Random(seed), tmp_path_factory.mktemp("piles")
    genome = Genome.from_strings({"other": "ACGTA", "one": "ACGT" * 50})
    spans = [(rng.randrange(110), 3 * rng.randint(1, 30), rng.randint(20, 99)) for _ in range(size)]
    expected = np.zeros((3, 3, 200))
    for start, length, score in spans:
        hits, best, total = expected[:, start % 3, start : start + length]
        hits[:], best[:], total[:] = hits + 1, np.maximum(best, score), total + score
    with pytest.MonkeyPatch.context() as patch:
        for name, value in (("RUN_ROW_COUNT", 5), ("BATCH_ROW_COUNT", 8)):
            patch.setattr(sorting, name, value)
        patch.setattr("genecrf.formats.evidence.tabular._BLOCK_SIZE", 100)
        for part in (0, 1):
            (directory / "hits").write_text(
                "".join(
                    format_hit(200 - a, 201 - a - n, s, protein=i)
                    for i, (a, n, s) in enumerate(spans[part::2])
                )
            )
            blastx_features(genome, directory / str(part), [directory / "hits"])
    evidence = Evidence.open([directory / "0", directory / "1"], genome)
    left, right = sorted(rng.sample(range(200), 2))
    actual = np.zeros_like(expected)
    for start, end, frame, *values, _ in list_rows(evidence.protein_segments("one", "-", left, right)):
        actual[:, frame, start:end] += np.reshape(values, (3, 1))
    expected[..., :left] = expected[..., right:] = 0
    assert (actual == expected).all()
    ends = evidence.protein_ends("one", "-", 0, 201)
    assert sorted(np.repeat(ends.position, ends.hits)) == sorted(a + n for a, n, _ in spans)
    assert len(set(ends.position)) == len(ends.position)


def test_repeated_tables_and_rows_count_once(tmp_path):
    genome = Genome.from_strings({"one": "ACGT" * 50})
    (table := tmp_path / "hits").write_text(2 * format_hit(11, 70) + format_hit(11, 70, 30, protein="P2"))
    assert blastx_features(genome, tmp_path / "out", [table, table]) == 2
    segments = Evidence.open([tmp_path / "out"], genome).protein_segments("one", "+", 0, 200)
    assert list_rows([segments.hits, segments.total_score]) == [(2, 80)]


def test_a_table_of_hits_is_chained_along_the_strand(build_evidence):
    table = format_hit(900, 841, residues=(1, 20)) + format_hit(500, 441, residues=(21, 40))
    evidence = build_evidence(table + format_hit(101, 160, residues=(41, 60)))
    exons = evidence.get_strand_rows("protein_alignments", "one", "-")
    assert exons[["start", "end", "protein_start", "protein_end"]].tolist() == [
        (100, 160, 0, 20),
        (500, 560, 20, 40),
    ]
    assert len(set(exons["alignment"])) == 1
    assert evidence.get_strand_rows("protein_alignments", "one", "+")["alignment"] != exons["alignment"][0]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "header", ["", BLAST_FIELDS, "qseqid sseqid pident a b c qstart qend sstart send slen bitscore\n"]
)
def test_corrupt_tables_give_evidence_or_an_input_error(tmp_path, header):
    rng, genome = random.Random(0), Genome.from_strings({"one": "ACGT" * 250})
    rows = [format_hit(start, start + 59, residues=(start // 3, start // 3 + 19)) for start in (11, 301, 602)]
    tokens = re.findall(r"\S+|\s", header + "".join(rows).replace("1e-9", "9"))
    replacements = [
        "",
        "\t",
        "\n",
        "#",
        "0",
        "-1",
        "1",
        "3.5",
        "999",
        "4294967297",
        "1e30",
        "nan",
        "inf",
        "\0",
        "é",
        "x" * 300,
    ]
    outcomes = set()
    for _ in range(150):
        mutated = list(tokens)
        for _ in range(rng.randint(1, 3)):
            mutated[rng.randrange(len(mutated))] = rng.choice(replacements)
        (tmp_path / "hits").write_text("".join(mutated))
        try:
            blastx_features(genome, tmp_path / "out", tmp_path / "hits")
        except InputError as error:
            assert "hits" in str(error)
            outcomes.add("rejected")
        else:
            exons = Evidence.open([tmp_path / "out"], genome).get_strand_rows(
                "protein_alignments", "one", "+"
            )
            assert all(
                0 <= start < end <= 1000 and 0 <= first <= last
                for start, end, first, last in exons[
                    ["start", "end", "protein_start", "protein_end"]
                ].tolist()
            )
            outcomes.add("accepted")
    assert outcomes == {"accepted", "rejected"}
