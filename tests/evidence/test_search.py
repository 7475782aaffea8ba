"""Searches with the real DIAMOND and BLAST+, for genes inserted in a genome."""

import json
import os
import random
import shutil
import subprocess

import numpy as np
import pytest
from Bio.Data.CodonTable import standard_dna_table

from genecrf.evidence import orfs, search
from genecrf.evidence.alignments import Source
from genecrf.evidence.proteins import blastx_features
from genecrf.evidence.reading import Evidence
from genecrf.formats.genomes import read_genome
from genecrf.genetic_code import get_genetic_code
from genecrf.genome import Genome, reverse_complement

AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"
PROTEIN_LENGTH = 80  # residues
LENGTH = 6000
CHUNK_SIZE = 1000
# Along each strand, one gene in each frame. Those from 901 and 2901 lie across the boundary of two chunks.
GENE_STARTS = {"+": (300, 901, 1502), "-": (2901, 1501, 302)}


def require_programs(*programs):
    return pytest.mark.skipif(
        not all(map(shutil.which, programs)), reason=f"require_programs {', '.join(programs)}"
    )


TOOLS = [
    pytest.param("diamond", marks=require_programs("diamond")),
    pytest.param("blast", marks=require_programs("blastp")),
]


def make_protein(seed):
    return "M" + "".join(random.Random(seed).choices(AMINO_ACIDS, k=PROTEIN_LENGTH - 1))


def mutate_protein(residues, every):
    """Change two of every few residues, away from the ends."""
    swap = str.maketrans("ACDEFGHIKLMNPQRSTVWY", "SAEDYANVRMLDAEKTSIYF")
    return "".join(
        r.translate(swap) if 5 < index < PROTEIN_LENGTH - 6 and index % every < 2 else r
        for index, r in enumerate(residues)
    )


def embed_genes(genes):
    """Return a sequence with the proteins, given by strand and position along it."""
    sequence = bytearray(random.Random(0).choices(b"ACGT", k=LENGTH))
    for strand in "+-":
        for (gene_strand, start), residues in genes.items():
            if gene_strand == strand:
                codons = "".join(standard_dna_table.back_table[residue] for residue in residues)
                sequence[start : start + 3 * PROTEIN_LENGTH + 3] = f"{codons}TAA".encode()
        sequence = bytearray(reverse_complement(sequence))
    return sequence.decode()


def write_fasta(path, sequences):
    path.write_text("".join(f">{name} a description\n{sequence}\n" for name, sequence in sequences.items()))
    return path


def query_all_tables(directories, genome):
    evidence = Evidence.open(directories, read_genome(genome))
    queries = (evidence.protein_segments, evidence.protein_begins, evidence.protein_ends)
    return [evidence.get_strand_rows("protein_alignments", "chr", strand).tolist() for strand in "+-"] + [
        column.tolist() for query in queries for strand in "+-" for column in query("chr", strand, 0, LENGTH)
    ]


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(orfs, "CHUNK_SIZE", CHUNK_SIZE)


@pytest.fixture
def directory(tmp_path):
    (directory := tmp_path / "with a blank").mkdir()
    genes = {
        (strand, start): make_protein(start) for strand, starts in GENE_STARTS.items() for start in starts
    }
    write_fasta(directory / "genome.fa", {"chr": embed_genes(genes)})
    write_fasta(
        directory / "proteins.faa",
        {f"sp|P{start}|X{start}": genes[strand, start] + "*" for strand, start in genes},
    )
    return directory


def check_genes(directory, source=Source.REALIGNED):
    evidence = Evidence.open([directory / "out"], read_genome(directory / "genome.fa"))
    for strand, starts in GENE_STARTS.items():
        window = ("chr", strand, 0, LENGTH)
        segments = evidence.protein_segments(*window)
        assert segments.start.tolist() == list(starts)
        assert segments.end.tolist() == [start + 3 * PROTEIN_LENGTH for start in starts]
        assert (segments.frame.tolist(), segments.hits.tolist()) == ([0, 1, 2], [1, 1, 1])
        assert segments.identity.tolist() == [100] * 3
        for points, edge in (
            (evidence.protein_begins, segments.start),
            (evidence.protein_ends, segments.end),
        ):
            assert points(*window).position.tolist() == edge.tolist()
            assert points(*window).terminal_score.tolist() == segments.best_score.tolist()
        assert segments.total_score.tolist() == segments.best_score.tolist()
        assert segments.best_score.min() > 120
        exons = evidence.get_strand_rows("protein_alignments", "chr", strand)
        assert exons[["start", "protein_end", "protein_length", "source"]].tolist() == [
            (start, PROTEIN_LENGTH, PROTEIN_LENGTH, source) for start in sorted(starts)
        ]


@pytest.mark.parametrize("tool", TOOLS)
def test_genes_are_found_once_in_all_frames_and_across_chunks(run_cli, directory, tool, monkeypatch):
    arguments = [
        "blastx-features",
        directory / "genome.fa",
        "--db",
        directory / "proteins.faa",
        "--tool",
        tool,
        "--exhaustive",
        "-t1",
    ]
    run_cli(*arguments, "-o", directory / "out")
    check_genes(directory)
    monkeypatch.setitem(search.BASES_PER_RUN, tool, 2 * CHUNK_SIZE)
    shards = [directory / f"shard{number}" for number in (1, 2)]
    for number, shard in enumerate(shards, 1):
        run_cli(*arguments, "--shard", f"{number}/2", "-o", shard)
    unsharded = query_all_tables([directory / "out"], directory / "genome.fa")
    assert query_all_tables(shards, directory / "genome.fa") == unsharded
    assert all(len(np.load(shard / "protein_alignments.npy")) < 6 for shard in shards)
    monkeypatch.setattr(orfs, "CHUNK_SIZE", LENGTH)
    run_cli(*arguments, "-o", directory / "uncut")
    assert query_all_tables([directory / "uncut"], directory / "genome.fa") == unsharded


@require_programs("diamond", "blastx", "makeblastdb", "blastdbcmd")
def test_the_tools_own_tables_and_databases(run_cli, directory):
    (directory / "proteins.faa").write_text((directory / "proteins.faa").read_text().replace("*", ""))
    commands = [
        "makeblastdb -in proteins.faa -dbtype prot -parse_seqids -out blast",
        "diamond makedb --in proteins.faa -d diamond",
        "blastx -query genome.fa -db blast -evalue 1e-9 -outfmt '7 std slen' -out blast.tsv",
        "diamond blastx -q genome.fa -d diamond -p1 --max-hsps 0 --header verbose -o diamond.tsv "
        "-f 6 qseqid sseqid bitscore pident qstart qend sstart send slen",
    ]
    subprocess.run(" && ".join(commands), shell=True, cwd=directory, check=True, capture_output=True)
    for source in (
        ("--hits", directory / "blast.tsv"),
        ("--hits", directory / "diamond.tsv"),
        ("--db", directory / "blast", "--tool", "blast"),
        ("--db", directory / "blast"),
        ("--db", directory / "diamond.dmnd"),
        ("--db", directory / "diamond", "--tool", "blast"),
    ):
        run_cli(
            "blastx-features",
            directory / "genome.fa",
            *source,
            *["--exhaustive"] * (source[0] == "--db"),
            "-t1",
            "-o",
            directory / "out",
        )
        check_genes(directory, Source.HITS if source[0] == "--hits" else Source.REALIGNED)


@pytest.mark.parametrize("tool", TOOLS)
def test_capped_proteins_are_dropped_before_the_hit_limit_and_across_shards(run_cli, tmp_path, tool):
    first, second = make_protein(1), make_protein(2)
    genome = write_fasta(
        tmp_path / "genome.fa", {"chr": embed_genes({("+", 300): first, ("+", 4500): second})}
    )
    own = {f"own{copy}": first + mutate_protein(second, 4) for copy in range(30)}
    proteins = write_fasta(tmp_path / "proteins.faa", own | {"distant": mutate_protein(first, 4)})
    for shard, expected in (("1/2", ["distant"]), ("2/2", [])):
        options = [
            "--max-identity",
            70,
            "--max-hits",
            5,
            "--shard",
            shard,
            "--tool",
            tool,
            "--exhaustive",
            "-t1",
        ]
        result = run_cli(
            "blastx-features", genome, "--db", proteins, *options, "-o", tmp_path / "out", "--write-hits", "-"
        )
        assert [line.split("\t")[1] for line in result.stdout.splitlines()[1:]] == expected


def test_only_long_masked_orfs_are_skipped():
    def list_orfs(sequence):
        genome, tables = Genome.from_strings({"chr": sequence}), orfs.build_codon_tables(get_genetic_code(1))
        return [
            orf.residues.decode()
            for chunk in orfs.list_chunks(genome)
            for orf in orfs.find_orfs(genome, chunk, tables, 0)
        ]

    sequence = embed_genes({("+", 3000): make_protein(1)})
    for (start, end), searched in (((3000, 3243), True), ((2000, 4000), False)):
        masked = sequence[:start] + sequence[start:end].lower() + sequence[end:]
        assert any(make_protein(1) in residues for residues in list_orfs(masked)) == searched
    assert list_orfs(sequence.lower()) == list_orfs(sequence)
    assert not list_orfs("N" * LENGTH)


def test_without_a_tool_the_message_says_how_to_get_one(run_cli, directory, monkeypatch):
    monkeypatch.setenv("PATH", str(directory))
    arguments = [directory / "genome.fa", "--db", directory / "proteins.faa", "-o", directory / "out"]
    assert "apt install diamond-aligner" in run_cli("blastx-features", *arguments, exit_code=1).stderr


@require_programs("diamond")
@pytest.mark.parametrize(
    ("name", "message"),
    [("genome.fa", "looks like DNA"), ("missing", "neither a file nor"), ("bad.dmnd", "diamond failed")],
)
def test_bad_databases(run_cli, directory, name, message):
    (directory / "bad.dmnd").write_bytes(bytes(range(256)))
    arguments = [directory / "genome.fa", "--db", directory / name, "-o", directory / "out"]
    assert message in run_cli("blastx-features", *arguments, exit_code=1).stderr
    assert not (directory / "out").exists()


def test_the_coding_filter_keeps_most_genes_and_few_residues(example_dataset):
    genome, tables = example_dataset.genome, orfs.build_codon_tables(get_genetic_code(1))
    every, selected = (
        [
            orf.residues
            for chunk in orfs.list_chunks(genome)[:60]
            for orf in orfs.find_orfs(genome, chunk, tables, score)
        ]
        for score in (0, 4)
    )
    assert sum(map(len, selected)) < 0.35 * sum(map(len, every))
    text = b"*".join(selected).decode()
    proteins = [
        gene.transcripts[0].translate(genome) for gene in example_dataset.genes if gene.end < 60 * CHUNK_SIZE
    ]
    is_searched = [any(protein[i : i + 15] in text for i in range(len(protein) - 15)) for protein in proteins]
    assert sum(is_searched) >= 0.9 * len(proteins) > 5


@require_programs("diamond", "blastp")
def test_a_getseq_that_appends_a_residue_is_corrected(run_cli, directory, monkeypatch):
    (directory / "proteins.faa").write_text((directory / "proteins.faa").read_text().replace("*", ""))
    subprocess.run(
        ["diamond", "makedb", "--in", "proteins.faa", "-d", "db"],
        cwd=directory,
        check=True,
        capture_output=True,
    )
    (wrapper := directory / "diamond").write_text(
        f'#!/bin/sh\n"{shutil.which("diamond")}" "$@" || exit\n'
        """if [ "$1" = getseq ]; then awk '/^>/ && NR > 1 {print "A"} 1; END {print "A"}' "$5" > new\n"""
        """mv new "$5"; fi\n"""
    )
    wrapper.chmod(0o755)
    monkeypatch.setenv("PATH", f"{directory}:{os.environ['PATH']}")
    arguments = [
        directory / "genome.fa",
        "--db",
        directory / "db.dmnd",
        "--tool",
        "blast",
        "--exhaustive",
        "-t1",
    ]
    run_cli("blastx-features", *arguments, "-o", directory / "out")
    check_genes(directory)
    assert json.loads((directory / "out" / "evidence.json").read_text())["made"]["tool"].startswith(
        "blastp: 2."
    )


@require_programs("diamond")
@pytest.mark.parametrize("strand", "+-")
def test_an_exon_without_coding_potential_is_aligned_and_stored_as_a_hit(tmp_path, strand):
    first, second = "M" + "".join(random.Random(1).choices("ADEKLMNQ", k=59)), "RCSHRTWPRSCVRTHGRSYCRP"
    cds = ["".join(standard_dna_table.back_table[residue] for residue in part) for part in (first, second)]
    flank = "".join(random.Random(2).choices("ACGT", k=3000))
    sequence = f"{flank[:1000]}{cds[0]}GTAAGT{flank[1000:1500]}TAAATAAATAATTTTTTTCAG{cds[1]}TAA{flank[1500:]}"
    genome = Genome.from_strings(
        {
            "other": "ACGTA",
            "chr": sequence if strand == "+" else reverse_complement(sequence.encode()).decode(),
        }
    )
    proteins = write_fasta(tmp_path / "proteins.faa", {"P1": first + second})
    assert (
        blastx_features(genome, tmp_path / "out", search.Search(proteins), write_hits=tmp_path / "hits") == 2
    )
    assert len((tmp_path / "hits").read_text().splitlines()) == 2  # the header and the first exon
    evidence, start = Evidence.open([tmp_path / "out"], genome), sequence.index(cds[1])
    exons = evidence.get_strand_rows("protein_alignments", "chr", strand)
    assert exons[["start", "end"]].tolist() == [(1000, 1180), (start, start + 66)]
    segments = evidence.protein_segments("chr", strand, start - 10, len(sequence))
    assert (segments.start.tolist(), segments.end.tolist(), segments.frame.tolist()) == (
        [start],
        [start + 66],
        [start % 3],
    )
