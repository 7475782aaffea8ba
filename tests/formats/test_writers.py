import random
import re
import sys
from dataclasses import replace
from itertools import pairwise

import pysam
import pytest
from Bio import SeqIO
from hypothesis import given, settings
from hypothesis import strategies as st

from genecrf.attributes import Attributes
from genecrf.errors import InputError
from genecrf.formats.annotations import read_annotated_genome, read_annotation, read_features
from genecrf.formats.destination import EXTENSIONS, Destination
from genecrf.formats.writers.output import write_genes
from genecrf.genes import MAX_POSITION, Gene, Transcript
from genecrf.genome import Genome, Region
from tests.formats.helpers import format_rows, parse_gff3, read_fasta, read_text, run_tool

NAMES = ["chr1", "gi|5|a;b,c%20=d", "HG002#1#a_name_far_longer_than_a_locus_line_has_room_for"]
RANDOM_GENOME = Genome.from_strings(dict.fromkeys(NAMES, "".join(random.Random(0).choices("ACGT", k=1001))))
FRACTIONS = st.integers(0, 10_000).map(lambda numerator: numerator / 10_000)
WORDS = [
    "5'",
    '"a"',
    '";',
    "x;Parent=y",
    "%3B",
    "100%",
    "1,2-di",
    "a,",
    "/pseudo",
    "&",
    "#",
    "β",
    "long" * 20,
]
PRODUCTS = st.lists(st.sampled_from(WORDS), min_size=1, max_size=12).map(" ".join)


@st.composite
def draw_transcript(draw, sequence, strand, name):
    steps = draw(st.lists(st.tuples(st.integers(1, 40), st.integers(1, 12)), min_size=1, max_size=5))
    exons, position = [], draw(st.integers(50, 300))
    for gap, size in [*steps[:-1], (steps[-1][0], 9)][:: draw(st.sampled_from([1, -1]))]:
        exons.append((position + gap, position := position + gap + size))
    start, end = exons[0][0], exons[-1][1]
    left_utrs = draw(st.sampled_from([[], [(start - 5, start)], [(start - 40, start - 20)]]))
    right_utrs = draw(st.sampled_from([[], [(end, end + 2), (end + 30, end + 32)]]))
    has_start = draw(st.booleans())
    transcript = Transcript(
        sequence,
        strand,
        tuple(exons),
        name,
        phase=0 if has_start else draw(st.integers(0, 2)),
        has_start=has_start,
        has_stop=draw(st.booleans()),
        utrs=(*left_utrs, *right_utrs),
        genetic_code=6 if sequence == "chr1" else 1,
        probability=draw(FRACTIONS),
        exon_probabilities=tuple(draw(FRACTIONS) for _ in exons),
        masked_share=draw(FRACTIONS),
        supported_introns=len(exons) - 1,
        protein_share=draw(st.none() | FRACTIONS),
        spans_gap=draw(st.booleans()),
    )
    return transcript.with_attributes(product=draw(PRODUCTS), homolog=draw(PRODUCTS))


@st.composite
def draw_genes(draw):
    genes = []
    for index in range(draw(st.integers(1, 4))):
        location = draw(st.sampled_from(NAMES)), draw(st.sampled_from("+-"))
        names = [f"x{index},R{ordinal}" for ordinal in range(draw(st.integers(1, 2)))]
        genes.append(Gene(f"g{index}", tuple(draw(draw_transcript(*location, name)) for name in names)))
    return genes


def make_gene(start, name="g", sequence="c"):
    return Gene(name, (Transcript(sequence, "+", ((start, start + 9),), f"{name}.t1"),))


@pytest.fixture(scope="module")
def fragmented_example(example_dataset):
    """The example's genes, on contigs that cut some of them, with gaps in some introns, UTRs and products."""
    [(name, length)] = example_dataset.genome.lengths.items()
    bases = bytearray(example_dataset.genome.fetch(name, 0, length))
    transcripts = [gene.transcripts[0] for gene in example_dataset.genes]
    for start, end in (intron for transcript in transcripts for intron in transcript.introns):
        if end - start > 300:
            bases[start + 50 : end - 50] = b"N" * (end - start - 100)
    cuts = [
        0,
        *(sum(transcript.exons[len(transcript.exons) // 2]) // 2 for transcript in transcripts[::4]),
        length,
    ]
    contigs, genes = {}, []
    rng = random.Random(0)
    for low, high in pairwise(cuts):
        contigs[contig := f"contig{low}"] = bases[low:high].decode()
        for original in transcripts:
            exons = [(max(start, low) - low, min(end, high) - low) for start, end in original.exons]
            if not (exons := [(start, end) for start, end in exons if start < end]):
                continue
            has_left, has_right = original.start >= low, original.end <= high
            has_start, has_stop = (has_left, has_right)[:: 1 if original.strand == "+" else -1]
            part = Transcript(
                contig,
                original.strand,
                tuple(exons),
                f"{contig}.{original.id}",
                has_start=has_start,
                has_stop=has_stop,
            )
            utrs = [(part.start - 20, part.start)] * (has_left and rng.random() < 0.6)
            utrs += [(part.end, part.end + 20)] * (has_right and rng.random() < 0.6)
            part = replace(part, phase=0 if has_start else part.length % 3, utrs=tuple(utrs))
            if rng.random() < 0.5:
                part = part.with_attributes(product="1,4-alpha-glucan-branching enzyme", homolog="P12345")
            genes.append(Gene(f"{part.id}.gene", (part,)))
    assert sum(gene.transcripts[0].partial for gene in genes) > 10
    return (
        Genome.from_strings(contigs),
        genes,
        "".join(f">{name}\n{text}\n" for name, text in contigs.items()),
    )


@pytest.mark.parametrize("output_format", EXTENSIONS)
@settings(max_examples=25)
@given(genes=draw_genes(), locus_tag=st.sampled_from([None, "ABC"]))
def test_every_format_reads_back(tmp_path_factory, output_format, genes, locus_tag):
    def summarize(genes):
        omitted = {} if output_format in ("gff3", "gtf") else {"exon_probabilities": ()}
        if output_format == "bed":
            omitted |= dict.fromkeys(
                ["probability", "masked_share", "supported_introns", "protein_share", "spans_gap"]
            )
            return {frozenset(replace(isoform, **omitted) for isoform in gene.transcripts) for gene in genes}
        return {
            (gene.id, replace(isoform, **omitted), isoform.product, isoform.attributes["homolog"])
            for gene in genes
            for isoform in gene.transcripts
        }

    path = tmp_path_factory.getbasetemp() / "round_trip"
    assert write_genes(genes, Destination(path, output_format, locus_tag=locus_tag), RANDOM_GENOME) == len(
        genes
    )
    assert summarize(read_annotation(path)) == summarize(genes)
    if output_format == "genbank":
        features = [feature for record in SeqIO.parse(path, "genbank") for feature in record.features]
        products = {feature.qualifiers["product"][0] for feature in features if feature.type == "CDS"}
        assert products == {isoform.product for gene in genes for isoform in gene.transcripts}


@pytest.mark.parametrize("output_format", ["gff3", "gtf", "bed"])
@settings(max_examples=5)
@given(genes=draw_genes())
def test_tabix_returns_every_row(tmp_path_factory, output_format, genes):
    path = tmp_path_factory.getbasetemp() / f"indexed.{output_format}.gz"
    write_genes(genes, Destination(path, locus_tag="ABC"), RANDOM_GENOME)
    with pysam.TabixFile(str(path)) as index:
        names = index.contigs
    assert run_tool("tabix", path, *names).splitlines() == [
        row for row in read_text(path).splitlines() if row[0] != "#"
    ]
    if output_format == "gff3":
        run_tool("gt", "gff3validator", path)


def test_gff3_conforms_to_sequence_ontology(tmp_path, fragmented_example):
    genome, genes, _ = fragmented_example
    write_genes(genes, tmp_path / "genes.gff3", genome)
    assert "is valid" in run_tool("gt", "gff3validator", "-typecheck", "so", tmp_path / "genes.gff3")


@pytest.mark.parametrize("output_format", ["gff3", "gtf", "bed"])
def test_gffread_gives_the_same_proteins(tmp_path, fragmented_example, output_format):
    genome, genes, fasta = fragmented_example
    (tmp_path / "genome.fa").write_text(fasta)
    write_genes(
        genes,
        Destination(path := tmp_path / f"genes.{output_format}", proteins=tmp_path / "expected"),
        genome,
    )
    expected = read_fasta(tmp_path / "expected")
    run_tool("gffread", "-V", "-J", "-g", "genome.fa", "-y", "complete", path, cwd=tmp_path)
    complete_ids = [isoform.id for gene in genes for isoform in gene.transcripts if not isoform.partial]
    assert (
        read_fasta(tmp_path / "complete").items() >= {name: expected[name] for name in complete_ids}.items()
    )
    if output_format != "bed":  # which has no phase
        run_tool("gffread", "-g", "genome.fa", "-y", "all", path, cwd=tmp_path)
        assert read_fasta(tmp_path / "all") == expected


@pytest.mark.filterwarnings("error::Bio.BiopythonWarning")
@pytest.mark.parametrize("output_format", ["genbank", "embl"])
def test_biopython_reads_the_records(tmp_path, fragmented_example, output_format):
    genome, genes, _ = fragmented_example
    write_genes(
        genes, Destination(tmp_path / "genes", output_format, locus_tag="ABC", cds=tmp_path / "cds"), genome
    )
    records = list(SeqIO.parse(tmp_path / "genes", output_format))
    assert {record.id: bytes(record.seq) for record in records} == {
        name: genome.fetch(name, 0, 10**6).upper() for name in genome.lengths
    }
    features = [
        (feature, record) for record in records for feature in record.features if feature.type == "CDS"
    ]
    for (feature, record), expected in zip(features, read_fasta(tmp_path / "cds").values(), strict=True):
        cds = feature.extract(record.seq)[int(feature.qualifiers["codon_start"][0]) - 1 :]
        assert cds == expected
        assert cds[: len(cds) // 3 * 3].translate().rstrip("*") == feature.qualifiers["translation"][0]
        assert re.fullmatch(r"ABC_\d{6}", feature.qualifiers["locus_tag"][0])
        assert "protein_id" not in feature.qualifiers  # reserved for accessions


def test_tbl2asn_reports_no_feature_error(tmp_path, fragmented_example):
    def list_errors():
        options = ["-M", "n", "-V", "v", "-a", "r10k", "-l", "paired-ends", "-j"]
        run_tool("tbl2asn", "-i", "genome.fsa", *options, "[organism=Arabidopsis thaliana]", cwd=tmp_path)
        return re.findall("(?:ERROR|REJECT|FATAL).*SEQ_FEAT.*", (tmp_path / "genome.val").read_text())

    genome, genes, fasta = fragmented_example
    (tmp_path / "genome.fsa").write_text(fasta)
    write_genes(genes, Destination(table := tmp_path / "genome.tbl", locus_tag="ABC"), genome)
    assert not list_errors()
    table.write_text(re.sub("[<>](?=[0-9])", "", table.read_text()))
    assert list_errors()


@pytest.mark.parametrize(("strand", "expected"), [("+", "6\t>19"), ("-", "<19\t6")])
def test_mrna_is_partial_only_at_an_end_without_utr(tmp_path, strand, expected):
    write_genes(
        [Gene("g", (Transcript("c", strand, ((10, 19),), "t", utrs=((5, 10),)),))], tmp_path / "genes.tbl"
    )
    assert re.findall("(.*)\t(?:gene|mRNA)\n", (tmp_path / "genes.tbl").read_text()) == [expected] * 2


def test_ids_become_unique_and_safe(tmp_path):
    transcript = Transcript("c", "+", ((0, 9),), "a;b c")
    genes = [Gene("a;b c", (transcript, transcript)), Gene("", (replace(transcript, id=""),))]
    write_genes(genes, Destination(tmp_path / "genes", id_prefix="P_"))
    ids = [
        (gene.id, [isoform.id for isoform in gene.transcripts])
        for gene in read_annotation(tmp_path / "genes")
    ]
    assert ids == [("P_a_b_c.gene", ["P_a_b_c", "P_a_b_c_2"]), ("P_g2", ["P_g2.t1"])]


def test_kept_features_are_unchanged_and_new_identifiers_avoid_theirs(tmp_path):
    text = format_rows(
        "gene 101 120 + . ID=P_g;locus_tag=ABC_000001",
        "mRNA 101 120 + . ID=P_g.t1;Parent=P_g;Name=x",
        "exon 101 120 + . Parent=P_g.t1",
        "CDS 104 112 + 0 ID=p;Parent=P_g.t1",
        "pseudogene 201 209 + . ID=q;locus_tag=ABC_000002",
    )
    (tmp_path / "kept.gff3").write_text(text)
    kept, lengths = read_features(tmp_path / "kept.gff3"), {"b": 99, "c": 999, "d": 99}
    new_genes = [make_gene(0, "g", "b"), make_gene(0, "h", "d")]
    destination = Destination(tmp_path / "genes.gff3", id_prefix="P_", source="new")
    write_genes(iter(new_genes), destination, kept=kept, lengths=lengths)
    assert parse_gff3((tmp_path / "genes.gff3").read_text()) >= parse_gff3(text)
    write_genes(iter(new_genes), replace(destination, locus_tag="ABC"), kept=kept, lengths=lengths)
    genes = read_annotation(tmp_path / "genes.gff3")
    assert [(gene.id, gene.transcripts[0].id, gene.attributes["locus_tag"]) for gene in genes] == [
        ("P_g_2", "P_g.t1_2", "ABC_000003"),
        ("P_g", "P_g.t1", "ABC_000001"),
        ("P_h", "P_h.t1", "ABC_000004"),
    ]


def test_sorted_genes_are_written_as_they_arrive(capsys):
    genes, written = [make_gene(start, f"g{start}") for start in (0, 20, 40)], []

    def generate_genes():
        for gene in genes:
            yield gene
            written.append(capsys.readouterr().out)

    write_genes(generate_genes(), "-", lengths={"c": 99}, is_sorted=True)
    assert "ID=g0" in written[1]
    streamed_text = "".join(written) + capsys.readouterr().out
    write_genes(genes, "-", lengths={"c": 99})
    assert streamed_text == capsys.readouterr().out


@pytest.mark.parametrize("output_format", EXTENSIONS)
def test_region_keeps_its_position_in_the_sequence(tmp_path, output_format):
    genome = Genome.from_strings({"c": "C" * 21 + "ATGTGATAGCC"})
    [transcript] = make_gene(21).transcripts
    gene = Gene("g", (replace(transcript, cds_attributes=Attributes("transl_except=(pos:25..27%2Caa:Sec)")),))
    write_genes([gene], Destination(tmp_path / "genes", output_format), genome, region=Region("c", 20, 31))
    if output_format in ("genbank", "embl"):
        record = SeqIO.read(tmp_path / "genes", output_format)
        assert (record.name, record.seq) == ("c:21-31", "CATGTGATAGC")
        assert record.features[-1].qualifiers["transl_except"] == ["(pos:5..7,aa:Sec)"]
    [result] = read_annotated_genome(genome, tmp_path / "genes")[1]
    assert result.transcripts == (transcript,)
    assert result.transcripts[0].translate(genome) == ("M*" if output_format == "bed" else "MU")


@pytest.mark.parametrize("extension", ["gff3.gz", "GTF.GZ", "bed.bgz"])
def test_long_sequence_gets_csi_index_instead_of_tbi(tmp_path, extension):
    path = tmp_path / f"genes.{extension}"
    for start, index_type in [(100, "tbi"), (3 << 30, "csi"), (MAX_POSITION - 9, "csi")]:
        write_genes([make_gene(start)], path)
        assert {file.name for file in tmp_path.iterdir()} == {path.name, f"{path.name}.{index_type}"}
        assert str(start + 9) in run_tool("tabix", path, f"c:{start + 1}-{start + 2}")


@pytest.mark.parametrize("output_format", ["gtf", "bed"])
def test_name_that_starts_a_comment_is_rejected(tmp_path, output_format):
    with pytest.raises(InputError, match="sequence name '#1'"):
        write_genes([make_gene(0, sequence="#1")], Destination(tmp_path / "genes", output_format))
    assert not list(tmp_path.iterdir())


def test_escaped_sequence_name_gets_a_warning(tmp_path, caplog):
    write_genes([make_gene(0, sequence="s;HRSCAF=1")], tmp_path / "genes.gff3", lengths={"s;HRSCAF=1": 9})
    assert re.search("s;HRSCAF=1.*GTF keeps", caplog.text)


def test_no_genes_give_a_valid_file(tmp_path):
    path = tmp_path / "genes.gff3.gz"
    assert write_genes([], path, RANDOM_GENOME) == 0
    assert read_annotation(path, allow_empty=True) == []
    with pytest.raises(InputError, match="no genes"):
        read_annotation(path)


def test_interruption_leaves_only_the_previous_files(tmp_path, fragmented_example):
    genome, genes, _ = fragmented_example

    def generate_genes():
        yield from genes
        raise KeyboardInterrupt

    (tmp_path / "genes.gff3.gz").write_text("previous")
    with pytest.raises(KeyboardInterrupt):
        write_genes(
            generate_genes(), Destination(tmp_path / "genes.gff3.gz", proteins=tmp_path / "proteins"), genome
        )
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"genes.gff3.gz": "previous"}


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_full_disk_under_one_output_leaves_no_other(tmp_path, fragmented_example):
    genome, genes, _ = fragmented_example
    with pytest.raises(OSError, match="No space"):
        write_genes(genes[:1], Destination("/dev/full", proteins=tmp_path / "proteins"), genome)
    assert not list(tmp_path.iterdir())
