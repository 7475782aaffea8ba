"""UTRs and isoforms from RNA. Each case runs on both strands."""

import random
from dataclasses import replace

import pytest

from genecrf import Evidence, Gene, Genome, Transcript, read_annotation
from genecrf.genes import orient_spans
from genecrf.genome import reverse_complement
from genecrf.postprocessing.isoforms import add_transcript_isoforms
from genecrf.postprocessing.utrs import add_utrs

LENGTH = 3000
CDS = ((500, 650), (750, 840), (940, 1090))
SKIPPED_CDS = (CDS[0], CDS[2])
MRNA = ((200, 300), (400, 650), CDS[1], (940, 1300))
NEIGHBOUR_CDS = ((1700, 2000),)


def make_sequence():
    bases = bytearray(b"C" * LENGTH)
    for position, motif in (
        (300, b"GT"),
        (398, b"AG"),
        (497, b"TAAATG"),
        (650, b"GT"),
        (748, b"AG"),
        (840, b"GT"),
        (938, b"AG"),
        (1087, b"TAA"),
    ):
        bases[position : position + len(motif)] = motif
    return bytes(bases)


class StrandCase:
    """Converts between the coordinates above and those of a genome with the genes on one strand."""

    def __init__(self, strand, directory):
        self.strand, self._directory = strand, directory
        bases = make_sequence() if strand == "+" else reverse_complement(make_sequence())
        self.genome = Genome.from_strings({"chr": bases.decode()})

    def orient_spans(self, spans):
        return orient_spans(tuple(spans), self.strand, LENGTH)

    def make_gene(self, cds=CDS, gene_id="g", **fields):
        return Gene(
            gene_id, (Transcript("chr", self.strand, self.orient_spans(cds), f"{gene_id}.t1", **fields),)
        )

    def open_transcripts(self, *chains):
        rows = (
            f'chr\tx\texon\t{start + 1}\t{end}\t.\t{self.strand}\t.\ttranscript_id "{index}";\n'
            for index, chain in enumerate(chains)
            for start, end in self.orient_spans(chain)
        )
        return self._open_text("".join(rows))

    def open_reads(self, *chains, read_count=600):
        rng, rows = random.Random(0), []
        for chain in chains:
            positions = [
                position for start, end in self.orient_spans(chain) for position in range(start, end)
            ]
            for _ in range(read_count):
                first = rng.randrange(-49, len(positions))
                read = positions[max(first, 0) : first + 50]
                cigar = "".join(
                    "1M" if b == a + 1 else f"{b - a - 1}N1M"
                    for a, b in zip([read[0] - 1, *read], read, strict=False)
                )
                rows.append(f"r\t0\tchr\t{read[0] + 1}\t60\t{cigar}\t*\t0\t0\t*\t*\n")
        return self._open_text("".join(rows))

    def find_utrs(self, genes, evidence, **options):
        return self.orient_spans(next(add_utrs(genes, evidence, **options)).transcripts[0].utrs)

    def find_isoforms(self, genes, evidence, max_count=10):
        gene = next(add_transcript_isoforms(genes, evidence, [], max_count))
        assert [isoform.id for isoform in gene.transcripts] == [
            f"g.t{n + 1}" for n in range(len(gene.transcripts))
        ]
        return [self.orient_spans(isoform.exons) for isoform in gene.transcripts]

    def _open_text(self, text):
        (self._directory / "evidence").write_text(text)
        return Evidence.open(self._directory / "evidence", self.genome)


@pytest.fixture(params="+-")
def case(request, tmp_path):
    return StrandCase(request.param, tmp_path)


UTRS = ((200, 300), (400, 500), (1090, 1300))


def test_a_compatible_transcript_gives_its_utr_exons(case):
    incompatible = ((100, 650), (940, 1500))
    assert case.find_utrs([case.make_gene()], case.open_transcripts(incompatible, MRNA)) == UTRS
    assert case.find_utrs([case.make_gene()], case.open_transcripts(incompatible)) == ()


def test_fragments_give_one_end_each(case):
    evidence = case.open_transcripts((*MRNA[:2], (750, 800)), ((1000, 1300),))
    assert case.find_utrs([case.make_gene()], evidence) == UTRS


def test_partial_ends_and_kept_genes_get_no_utr(case):
    evidence = case.open_transcripts(MRNA)
    assert case.find_utrs([case.make_gene(has_start=False)], evidence) == UTRS[2:]
    assert case.find_utrs([case.make_gene()], evidence, fixed_ids={"g"}) == ()


def test_a_utr_stops_before_a_neighbour(case):
    genes = [case.make_gene(), case.make_gene(NEIGHBOUR_CDS, "next")]
    fusion = (*MRNA[:3], (940, 2200))
    assert case.find_utrs(genes, case.open_transcripts(fusion))[-1] == (1090, 1395)
    assert case.find_utrs(genes, case.open_transcripts(fusion, MRNA)) == UTRS


def test_short_reads_extend_by_coverage_and_introns(case):
    assert case.find_utrs([case.make_gene()], case.open_reads(MRNA)) == UTRS
    assert case.find_utrs([case.make_gene()], case.open_reads(MRNA, read_count=10)) == ()


@pytest.mark.parametrize("is_opposite", [False, True])
def test_coverage_is_divided_at_its_minimum(case, is_opposite):
    neighbour = case.make_gene(NEIGHBOUR_CDS, "next")
    if is_opposite:
        neighbour = Gene(
            "next", (replace(neighbour.transcripts[0], strand="-" if case.strand == "+" else "+"),)
        )
    evidence = case.open_reads(MRNA, ((1000, 2000),), ((1400, 2100),))
    assert 1300 <= case.find_utrs([case.make_gene(), neighbour], evidence)[-1][1] <= 1400


def test_isoforms_come_from_the_transcripts(case):
    evidence = case.open_transcripts(MRNA, (*MRNA[:2], MRNA[3]))
    assert case.find_isoforms([case.make_gene()], evidence) == [CDS, SKIPPED_CDS]
    assert case.find_isoforms([case.make_gene()], evidence, max_count=1) == [CDS]


def test_a_truncated_transcript_is_completed_by_the_primary_isoform(case):
    evidence = case.open_transcripts(((560, 650), (940, 1000)))
    assert case.find_isoforms([case.make_gene()], evidence) == [CDS, SKIPPED_CDS]


def test_lattice_alternatives_stay_only_without_transcripts(case):
    gene = case.make_gene()
    alternative = replace(case.make_gene(SKIPPED_CDS).transcripts[0], id="g.t2")
    genes = [replace(gene, transcripts=(*gene.transcripts, alternative))]
    assert case.find_isoforms(genes, case.open_transcripts(MRNA)) == [CDS]
    assert case.find_isoforms(genes, case.open_transcripts(((2500, 2900),))) == [CDS, SKIPPED_CDS]


def test_predict_takes_raw_files_and_writes_utrs(run_cli, example_dataset, examples_directory, tmp_path):
    transcripts = [gene.transcripts[0] for gene in example_dataset.genes[:8]]
    rows = (
        f"{t.sequence}\tx\texon\t{start + 1 - 7 * (start == t.start)}\t{end + 9 * (end == t.end)}"
        f"\t.\t{t.strand}\t.\tParent={t.id}\n"
        for t in transcripts
        for start, end in t.exons
    )
    (tmp_path / "transcripts.gff3").write_text("".join(rows))
    options = ("-m", "arabidopsis", "--isoforms", 3, "--region", f"chr1_slice:1-{transcripts[-1].end + 500}")
    run_cli(
        "predict",
        examples_directory / "arabidopsis.fa",
        *options,
        "-e",
        tmp_path / "transcripts.gff3",
        "-o",
        tmp_path / "out.gff3",
    )
    spans = {t.key: t.span for gene in read_annotation(tmp_path / "out.gff3") for t in gene.transcripts}
    exact = [t for t in transcripts if t.key in spans]
    assert len(exact) > 4
    assert all(spans[t.key] == (t.start - 7, t.end + 9) for t in exact)
