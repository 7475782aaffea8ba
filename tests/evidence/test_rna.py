"""Alignments, junctions and coverage become evidence tables."""

import gzip
import os
import random
import re

import pysam
import pytest

from genecrf import Evidence, Genome, InputError, rna_features
from genecrf.evidence.transcripts import StrandChains
from genecrf.formats.genomes import read_genome

FILLER = "C" * 36
# Introns at 20-60 (GT-AG), 80-120 (AT-AC), 140-180 (GC-AG on the minus strand) and 200-240 (no consensus).
SEQUENCE = (
    "".join("A" * 20 + f"{ends[:2]}{FILLER}{ends[2:]}" for ends in ("gtag", "ATAC", "CTGC", "GGAG"))
    + "A" * 60
)
INTRONS = {"+": [(20, 60, 2), (80, 120, 1)], "-": [(120, 160, 1)]}


def format_table(*lines):
    return "".join(line.replace(" ", "\t").replace("~", " ") + "\n" for line in lines)


READS = format_table(
    "a 0 chr 11 60 5S10M40N20M40N10M * 0 0 * *",
    "b 16 chr 9 60 5M2D2I5=40N10M * 0 0 * *",
    "c 0 chr 131 60 10M40N20M40N10M * 0 0 * *",
    "secondary 256 chr 11 0 10M40N10M * 0 0 * *",
    "deletion 0 chr 11 60 10M40D10M * 0 0 * *",
    "unmapped 4 * 0 0 * * 0 0 * *",
)
SAM = format_table("@SQ SN:other LN:5", "@SQ SN:chr LN:300") + READS
RNA_FILES = {
    "sam": SAM,
    "sam without header": READS,
    "star": format_table(
        *("chr 21 60 1 1 0 2 7 20", "chr 81 120 0 5 0 1 0 20", "chr 141 180 2 4 0 1 0 20"),
        *("chr 201 240 0 0 0 1 0 20", "chr 141 180 2 4 0 0 9 20"),
    ),
    "hints": format_table(
        *("chr b2h intron 21 60 0 . . mult=2;src=E", "chr b2h intron 81 120 0 + . src=E"),
        *("chr b2h intron 141 180 1 - .", "chr b2h intron 21 60 0 - . src=E", "chr b2h ep 1 20 0 . . src=E"),
    ),
    "junction bed": format_table(
        "track~name=junctions",
        *("chr 10 65 J1 2 ? 10 65 0 2 10,5 0,50", "chr 70 125 J2 1 + 70 125 0 2 10,5, 0,50,"),
        "chr 130 185 J3 1 - 130 185 0 2 10,5 0,50",
    ),
    "read bed": format_table(
        *("chr 10 125 a 60 + 10 125 0 3 10,20,5 0,50,110", "chr 10 65 b 60 + 10 65 0 2 10,5 0,50"),
        "chr 130 185 c 60 - 130 185 0 2 10,5 0,50",
    ),
    "intron bed": format_table("chr 20 60 . 2 +", "chr 80 120 . . +", "chr 140 180 . 1 ."),
    "gtf": format_table(
        *(
            f'chr StringTie exon {span} 1000 {strand} . gene_id~"g";~transcript_id~"{name}";~cov~"{cov}";'
            for span, strand, name, cov in [
                *(("61 80", "+", "a", 2.2), ("1 20", "+", "a", 5), ("121 130", "+", "a", 0.3)),
                *(("131 140", ".", "b", 1), ("181 190", ".", "b", 1)),
            ]
        ),
        'chr StringTie intron 21 60 . + . transcript_id~"a";',
    ),
    "psl": format_table(
        "35 0 0 0 0 0 2 80 - a 35 0 35 chr 300 10 125 3 10,20,5, 0,10,30, 10,60,120,",
        "35 0 0 0 1 9 2 80 + b 44 0 44 chr 300 10 125 3 10,20,5, 0,10,39, 10,60,120,",
        "15 0 0 0 0 0 1 40 + c 15 0 15 chr 300 130 185 2 10,5, 0,10, 130,180,",
    ),
}
FILES = RNA_FILES | {
    "maker": format_table(
        "chr est2genome expressed_sequence_match 1 70 . + . ID=e",
        *(f"chr est2genome match_part {span} . + . Parent=e;Target=est~1~20" for span in ("1 20", "61 70")),
        "chr protein2genome protein_match 65 134 . + . ID=p;Name=P1",
        "chr protein2genome match_part 65 80 . + . Parent=p;Target=P1~1~5",
        "chr protein2genome match_part 121 134 . + . Parent=p;Target=P1~6~10",
        *(
            f"chr {name} match_part {span} . - . Parent={name}"
            for name in ("blastx", "snap_masked", "GlimmerHMM")
            for span in ("131 140", "181 190")
        ),
    ),
    "miniprot": format_table(
        "chr miniprot mRNA 124 190 90 - . ID=MP1;Rank=1;Identity=0.6;Target=P1~1~8",
        "chr miniprot CDS 181 190 40 - 0 Parent=MP1;Identity=0.5;Target=P1~1~3",
        "chr miniprot CDS 124 140 50 - 2 Parent=MP1;Identity=0.75;Target=P1~4~8",
        "chr miniprot stop_codon 124 126 0 - 0 Parent=MP1",
    ),
    "exonerate": "Command line: [exonerate --showtargetgff yes]\nvulgar: P1 0 10 . chr 0 70 + 50 M 6 18\n"
    + format_table(
        *(
            f"chr exonerate:protein2genome:local {row}"
            for row in (
                "gene 1 70 50 + . gene_id~1~;~sequence~P1~;~gene_orientation~+~;~identity~62.50",
                *("cds 1 20 . + .", "exon 1 20 . + . insertions~0", "intron 21 60 . + . intron_id~1"),
                *("cds 61 70 . + .", "exon 61 70 . + . insertions~0"),
            )
        )
    )
    + "-- completed exonerate analysis\n",
    "prothint": format_table(
        *(
            "chr ProtHint Intron 21 60 7 + . al_score=0.4;",
            "chr ProtHint start_codon 3 5 3 + 0 al_score=0.2;",
        ),
        *("chr ProtHint stop 71 73 0 + 0 src=P;mult=2;pri=4", "chr ProtHint CDSpart 63 68 . + 0 src=C;grp=1"),
    ),
    "five columns": format_table("chrom start end strand count", "chr 21 60 + 2", "chr 141 180 - 1"),
    "bedgraph": format_table("track~type=bedGraph", "chr 0 10 1", "chr 10 300 2.5"),
    "wiggle": "fixedStep chrom=chr start=1 step=10 span=5\n1\n2\nvariableStep chrom=chr\n13 4\n",
}


def list_rows(columns):
    return list(zip(*(column.tolist() for column in columns), strict=True))


def list_introns(query):
    return {strand: list_rows(query("chr", strand, 0, 300)) for strand in "+-"}


@pytest.fixture
def build_evidence(run_cli, tmp_path):
    (genome := tmp_path / "genome.fa").write_text(f">other\nACGTA\n>chr\n{SEQUENCE}\n")

    def run(content, *options, name="input", exit_code=0):
        content = content if isinstance(content, bytes) else content.encode()
        (tmp_path / name).write_bytes(content)
        path, stdin = ("-", content) if name == "-" else (tmp_path / name, None)
        result = run_cli(
            "rna-features", genome, path, *options, "-o", tmp_path / "out", exit_code=exit_code, stdin=stdin
        )
        return result.stderr if exit_code else Evidence.open([tmp_path / "out"], read_genome(genome))

    return run


@pytest.fixture
def encode_reads(build_evidence, tmp_path, monkeypatch):
    """Return the reads as BAM or CRAM. The CRAM's reference is gone by the time it is read."""
    monkeypatch.setenv("REF_PATH", str(tmp_path / "%s"))

    def encode(mode):
        (tmp_path / "reads.sam").write_text(SAM)
        (reference := tmp_path / "reference.fa").write_text((tmp_path / "genome.fa").read_text())
        options = {"reference_filename": str(reference)}
        with (
            pysam.AlignmentFile(str(tmp_path / "reads.sam")) as reads,
            pysam.AlignmentFile(str(tmp_path / "encoded"), mode, template=reads, **options) as out,
        ):
            for read in reads:
                read.query_sequence = "A" * (read.infer_query_length() or 5)
                out.write(read)
        reference.unlink()
        return (tmp_path / "encoded").read_bytes()

    return encode


@pytest.mark.parametrize("format_name", RNA_FILES)
def test_text_forms(build_evidence, format_name):
    for content, name in (
        (FILES[format_name], "input"),
        ("\ufeff" + FILES[format_name].replace("\n", "\r\n\r\n"), "-"),
    ):
        evidence = build_evidence(content, name=name)
        assert list_introns(evidence.rna_introns) == INTRONS
        assert evidence.kinds - {"transcripts"} == {"rna_introns"}


@pytest.mark.parametrize("name", ["input", "-"])
@pytest.mark.parametrize("mode", ["wb", "wc"])
def test_bam_and_cram(build_evidence, encode_reads, mode, name):
    content = encode_reads(mode)
    assert list_introns(build_evidence(content, name=name).rna_introns) == INTRONS
    assert "truncated" in build_evidence(content[:-60], name=name, exit_code=1)


def test_a_bam_with_corrupt_records_is_rejected(build_evidence, encode_reads):
    plain = gzip.decompress(encode_reads("wb"))
    assert "corrupt record" in build_evidence(gzip.compress(plain[:-3]), exit_code=1)
    assert "corrupt record" in build_evidence(gzip.compress(plain + bytes(40)), exit_code=1)


def test_introns_of_proteins_are_kept_apart_and_files_add_up(build_evidence, tmp_path):
    (tmp_path / "miniprot.gff").write_text(
        format_table(
            *(f"chr miniprot CDS {span} 9 + 0 Parent=MP1;Target=P~1~9" for span in ("3 20", "61 70"))
        )
        + format_table("chr x intron 81 120 0 + . mult=4;src=P")
    )
    (tmp_path / "star").write_text(FILES["star"])
    evidence = build_evidence(SAM, tmp_path / "miniprot.gff", tmp_path / "star")
    assert list_introns(evidence.protein_introns) == {"+": [(20, 60, 1), (80, 120, 4)], "-": []}
    assert list_rows(evidence.rna_introns("chr", "+", 0, 21)) == [(20, 60, 4)]
    assert list_rows(evidence.rna_introns("chr", "+", 21, 80)) == []


def test_tracks_are_named_add_up_and_mirror(build_evidence, tmp_path):
    (tmp_path / "a.wig").write_text(
        "fixedStep chrom=chr start=1 step=10 span=5\n1\n2\nvariableStep chrom=chr\n13 4\n"
    )
    (tmp_path / "b.bg").write_text("chr 0 12 0.5\n")
    graph = format_table("track~type=bedGraph", "chr 50 60 -1.5", "chr 10 50 3", "chr 0 10 0")
    tracks = (f"--track=depth={tmp_path / name}" for name in ("a.wig", "b.bg"))
    evidence = build_evidence(gzip.compress(graph.encode()), *tracks, name="phylo P.bedGraph.gz")
    assert (evidence.track_names, evidence.kinds) == (("depth", "phylo_P"), set())
    assert list_rows(evidence.track("phylo_P", "chr", "-", 245, 400)) == [(245, 250, -1.5), (250, 290, 3)]
    assert list_rows(evidence.track("depth", "chr", "+", 2, 300)) == [
        *((2, 5, 1.5), (5, 10, 0.5), (10, 12, 2.5), (12, 13, 6), (13, 15, 2))
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (">chr\nACGT\n", "contains nucleotide sequences"),
        (">p\nMKLV\n", "is a protein FASTA"),
        ("some words\n", "line 1: unknown format"),
        (FILES["star"] + "chr\t21\t60\n", "line 6: not a row of STAR"),
        (FILES["star"].replace("chr", "1"), "names sequences 1, but"),
        (FILES["star"].replace("240", "340"), "line 4: position 340 is past the end of chr"),
        (FILES["star"].replace("\t21\t", "\t99\t"), "line 1: intron start 99 is greater than end 60"),
        (format_table(*(f"chr {start} 60 1 1 0 2 7 20" for start in range(22, 50))), "another assembly"),
        (SAM.replace("LN:300", "LN:301"), "chr has 301 bases there and 300"),
        (SAM + "d\t0\tchr\n", "corrupt record"),
        (format_table("chr 0 10 1", "chr 10 20 1,5"), "line 2: the value is text"),
    ],
)
def test_bad_files(build_evidence, tmp_path, content, message):
    assert message in build_evidence(content, exit_code=1)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "format_table_text",
    [
        lambda rows: format_table("chrom start end strand count", *rows),
        lambda rows: format_table(
            "chrom start end strand count", rows[0], "chrom start end strand count", *rows[1:]
        ),
        lambda rows: "".join(f"{row}\n".replace(" ", ",") for row in ("chrom start end strand count", *rows)),
        lambda rows: "".join(re.sub(r"([a-z+-]+)", r'"\1"', f"{row}\n") for row in ("a b c d e", *rows)),
    ],
    ids=["header", "repeated header", "csv", "quoted"],
)
def test_header_rows_are_skipped(build_evidence, format_table_text):
    evidence = build_evidence(format_table_text(["chr 21 60 + 2", "chr 81 120 + 1", "chr 141 180 - 1"]))
    assert list_introns(evidence.rna_introns) == INTRONS


@pytest.mark.parametrize("separator", ["\t", ","])
def test_a_bedgraph_may_have_a_header_row(build_evidence, separator):
    evidence = build_evidence("chrom start end depth\nchr 0 10 2\n".replace(" ", separator))
    assert list_rows(evidence.track("input", "chr", "+", 0, 300)) == [(0, 10, 2)]


@pytest.mark.parametrize("format_name", ["sam", "star", "gtf"])
def test_name_variants_are_matched_with_a_warning(tmp_path, caplog, format_name):
    (path := tmp_path / "input").write_text(FILES[format_name].replace("chr", "1"))
    evidence = Evidence.open(path, Genome.from_strings({"chr1": SEQUENCE}))
    assert list_rows(evidence.rna_introns("chr1", "+", 0, 300)) == INTRONS["+"]
    assert "took 1 as chr1" in caplog.text


def test_only_unique_primary_reads_count(build_evidence):
    rows = (
        f"r {flag} chr 11 60 10M40N10M * 0 0 * * NH:i:{hit_count}"
        for flag, hit_count in ((0, 1), (0, 2), (0x400, 1), (0x800, 1), (0x200, 1))
    )
    evidence = build_evidence(format_table(*rows))
    assert list_rows(evidence.rna_introns("chr", "+", 0, 300)) == [(20, 60, 1)]
    assert list_rows(evidence.get_rna_coverage("chr", "+", 0, 300)) == [(10, 20, 1), (60, 70, 1)]


def test_batches_do_not_change_the_result(build_evidence, monkeypatch):
    monkeypatch.setattr("genecrf.formats.evidence.sam._MAX_BATCH_SIZE", 1)
    assert list_introns(build_evidence(SAM).rna_introns) == INTRONS


def test_a_piped_bam_without_its_end_block_is_rejected(run_cli, encode_reads, tmp_path):
    read_descriptor, write_descriptor = os.pipe()
    os.write(write_descriptor, encode_reads("wb")[:-28])
    os.close(write_descriptor)
    result = run_cli(
        "rna-features",
        tmp_path / "genome.fa",
        f"/dev/fd/{read_descriptor}",
        "-o",
        tmp_path / "out",
        exit_code=1,
    )
    os.close(read_descriptor)
    assert "truncated" in result.stderr


def test_a_long_cigar_is_read_from_its_tag(tmp_path):
    genome = Genome.from_strings({"chr": "A" * 40_000 + SEQUENCE[20:]})
    with pysam.AlignmentFile(
        tmp_path / "long.bam", "wb", reference_names=["chr"], reference_lengths=[40_280]
    ) as file:
        read = pysam.AlignedSegment(file.header)
        read.query_name, read.reference_id, read.reference_start = "r", 0, 0
        read.cigartuples = [(1, 1), (0, 1)] * 40_000 + [(3, 40), (0, 20)]
        file.write(read)
    evidence = Evidence.open(tmp_path / "long.bam", genome)
    assert list_rows(evidence.rna_introns("chr", "+", 0, 50_000)) == [(40_000, 40_040, 1)]


def list_chains(evidence, strand):
    return [tuple(chain) for chain in StrandChains(evidence, "chr", strand).chains]


def test_long_reads_with_the_same_introns_are_merged(build_evidence, monkeypatch):
    monkeypatch.setattr("genecrf.formats.evidence.sam._MIN_LONG_READ_LENGTH", 35)
    rows = [f"r 16 chr {21 - length} 60 {length}M40N20M40N10M * 0 0 * *" for length in (20, 18, 12, 10, 8)]
    rows += ["misaligned 0 chr 1 60 20M41N30M * 0 0 * *", "paired 1 chr 1 60 20M40N30M * 0 0 * *"]
    evidence = build_evidence(format_table(*rows))
    assert list_chains(evidence, "+") == [(((2, 20), (60, 80), (120, 130)), 5)]
    assert list_chains(evidence, "-") == []


def test_transcripts_get_their_strand_from_motifs(build_evidence):
    single_exon = format_table('chr x exon 251 300 . . . gene_id~"s";~transcript_id~"s";')
    evidence = build_evidence(FILES["gtf"] + single_exon)
    assert list_chains(evidence, "+") == [(((0, 20), (60, 80), (120, 130)), 2), (((250, 300),), 1)]
    assert list_chains(evidence, "-") == [(((0, 50),), 1), (((110, 120), (160, 170)), 1)]


def test_maker_matches_are_sorted_by_their_program(build_evidence):
    evidence = build_evidence(FILES["maker"])
    assert list_introns(evidence.rna_introns) == {"+": [(20, 60, 1)], "-": []}
    assert list_introns(evidence.protein_introns) == {"+": [(80, 120, 1)], "-": []}
    assert list_chains(evidence, "+") == [(((0, 20), (60, 70)), 1)]
    assert list_aligned_exons(evidence, "+") == [(64, 80, 0, 5, 0, 0, 0), (120, 134, 5, 10, 0, 0, 2)]


def list_aligned_exons(evidence, strand):
    columns = ["start", "end", "protein_start", "protein_end", "protein_length", "identity", "phase"]
    return evidence.get_strand_rows("protein_alignments", "chr", strand)[columns].tolist()


def test_miniprot_alignments_exclude_the_stop_codon(build_evidence):
    evidence = build_evidence(FILES["miniprot"])
    assert evidence.kinds == {"protein_introns", "protein_alignments"}
    assert list_aligned_exons(evidence, "-") == [(110, 120, 0, 3, 8, 50, 0), (160, 174, 3, 8, 8, 75, 2)]


def test_exonerate_reports_are_protein_evidence(build_evidence):
    evidence = build_evidence(FILES["exonerate"])
    assert evidence.kinds == {"protein_introns", "protein_alignments"}
    assert list_introns(evidence.protein_introns) == {"+": [(20, 60, 1)], "-": []}
    assert list_aligned_exons(evidence, "+") == [(0, 20, 0, 0, 0, 62.5, 0), (60, 70, 0, 0, 0, 62.5, 1)]
    lone_row = format_table("chr exonerate:protein2genome:local intron 21 60 . + . intron_id~1")
    assert build_evidence(lone_row).kinds == {"protein_introns"}


def test_prothint_has_starts_and_stops(build_evidence):
    evidence = build_evidence(FILES["prothint"])
    assert list_introns(evidence.protein_introns) == {"+": [(20, 60, 7)], "-": []}
    tables = {"protein_starts": [(2, 5, 3)], "protein_stops": [(70, 73, 2)], "protein_exons": [(62, 68, 1)]}
    assert {name: evidence.get_strand_rows(name, "chr", "+").tolist() for name in tables} == tables


def test_raw_files_open_like_directories(build_evidence, tmp_path):
    build_evidence(FILES["star"])
    (tmp_path / "reads.sam").write_text(SAM)
    (tmp_path / "hits.tsv").write_text(format_table("chr P 60 10 0 0 11 40 1 10 1e-9 50"))
    paths = [tmp_path / name for name in ("hits.tsv", "out", "reads.sam")]
    evidence = Evidence.open(paths, tmp_path / "genome.fa")
    assert list_rows(evidence.rna_introns("chr", "+", 0, 21)) == [(20, 60, 4)]
    assert evidence.protein_segments("chr", "+", 0, 300).start.tolist() == [10]
    with pytest.raises(InputError, match=r"missing\.bam does not exist"):
        Evidence.open(tmp_path / "missing.bam", tmp_path / "genome.fa")
    with pytest.raises(InputError, match="given twice"):
        rna_features(tmp_path / "genome.fa", tmp_path / "twice", [paths[2], paths[2]])


FUZZ_CASE_COUNT = 40
TOKENS = [
    b"",
    b"\t",
    b"\n",
    b" ",
    b",",
    b";",
    b"=",
    b'"',
    b"-",
    b".",
    b"0",
    b"-1",
    b"nan",
    b"1e999",
    b"9" * 30,
    b"\xff",
]


@pytest.mark.parametrize("format_name", [*FILES, "bam", "cram"])
def test_mutated_files_give_evidence_or_an_input_error(encode_reads, tmp_path, format_name):
    if format_name in FILES:
        original = FILES[format_name].encode()
    else:
        original = gzip.decompress(encode_reads("wb")) if format_name == "bam" else encode_reads("wc")
    genome, rng = read_genome(tmp_path / "genome.fa"), random.Random(format_name)
    rejected_count = 0
    for _ in range(FUZZ_CASE_COUNT):
        tokens = re.findall(rb"\w+|\W", original)
        for _ in range(rng.randint(1, 3)):
            tokens[rng.randrange(len(tokens))] = rng.choice(rng.choice([TOKENS, tokens]))
        content = b"".join(tokens)
        (tmp_path / "mutated").write_bytes(
            content[: rng.randrange(len(content))] if rng.random() < 0.1 else content
        )
        try:
            evidence = Evidence.open(tmp_path / "mutated", genome)
        except InputError:
            rejected_count += 1
            continue
        for table_name in ("rna_introns", "protein_introns", "transcripts", "protein_alignments"):
            rows = evidence.get_strand_rows(table_name, "chr", "+")
            assert ((rows["start"] < rows["end"]) & (rows["end"] <= 300)).all()
    assert rejected_count
