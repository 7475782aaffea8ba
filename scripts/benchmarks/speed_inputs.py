"""Input files of the speed benchmark, derived from the Arabidopsis training split and written at first use."""

import re
import subprocess
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import islice
from pathlib import Path

import pysam
from common import GENECRF, find_snap_parameters
from xopen import xopen

from genecrf import Destination, Gene, Transcript, read_annotation, read_genome, write_genes

_TILE_COUNT = 100
_CONTIG_LENGTH = 500
_SEQUENCE = "tiled"
_TRANSCRIPTS_PER_MEGABASE = 20_000  # of the annotation-only inputs
_SENTENCES_PER_MEGABASE = 1_500
_MAX_READS_PER_INTRON = 200
_READ_FLANK = 50

_read_genome, _read_annotation = cache(read_genome), cache(read_annotation)


def write_fasta(path: Path, sequences: Iterable[tuple[str, bytes]]) -> Path:
    with open(path, "wb") as stream:
        stream.writelines(b">%s\n%s\n" % (name.encode(), bases) for name, bases in sequences)
    return path


@dataclass(frozen=True)
class Inputs:
    """One sequence of concatenated tiles of real DNA, with its genes and evidence.

    The large input has 100 consecutive tiles and the small one every tenth of them, so their content is alike.
    """

    data_directory: Path
    directory: Path
    tile_size: int
    tile_step: int

    def __getitem__(self, name: str) -> object:
        """Resolve the placeholder `name` of a command template."""
        self.directory.mkdir(parents=True, exist_ok=True)
        return getattr(self, name)

    @property
    def megabases(self) -> float:
        return len(self.bases) / 1e6

    @property
    def output(self) -> Path:
        return self.directory / "output"

    @property
    def proteins(self) -> Path:
        return self.data_directory / "proteins" / "katsura_grape.faa.gz"

    @property
    def snap_parameters(self) -> Path:
        return find_snap_parameters("arabidopsis")

    @cached_property
    def bases(self) -> bytes:
        genome = _read_genome(self._get_source("fa.gz"))
        starts = ((name, index * self.tile_size) for name, index in self._tile_offsets)
        return b"".join(genome.fetch(name, start, start + self.tile_size) for name, start in starts)

    @cached_property
    def genome(self) -> Path:
        return write_fasta(self.directory / "genome.fa", [(_SEQUENCE, self.bases)])

    @cached_property
    def contigs(self) -> Path:
        return self._write_contigs("contigs.fa", self.bases)

    @cached_property
    def arabidopsis_genome(self) -> Path:
        return write_fasta(self.directory / "arabidopsis.fa", [("joined", self._join_splits("arabidopsis"))])

    @cached_property
    def arabidopsis_contigs(self) -> Path:
        return self._write_contigs("arabidopsis_contigs.fa", self._join_splits("arabidopsis"))

    @cached_property
    def human_genome(self) -> Path:
        return write_fasta(self.directory / "human.fa", [("joined", self._join_splits("human"))])

    @cached_property
    def low_complexity(self) -> Path:
        """Tandem repeats that are dense in candidate sites, and a gap."""
        units = b"CAG", b"GT", b"ATG", b"A", b"N"
        sequences = ((unit.decode(), unit * (len(self.bases) // len(units) // len(unit))) for unit in units)
        return write_fasta(self.directory / "low_complexity.fa", sequences)

    @cached_property
    def repeats(self) -> Path:
        spans = (match.span() for match in re.finditer(rb"[a-z]+", self.bases))
        return self._write_text("repeats.bed", (f"{_SEQUENCE}\t{start}\t{end}\n" for start, end in spans))

    @cached_property
    def annotation(self) -> Path:
        return self._write_genes("reference.gff3", self._genes)

    @cached_property
    def half_annotation(self) -> Path:
        return self._write_genes("half.gff3", self._genes[::2])

    @cached_property
    def prediction(self) -> Path:
        return self._run_genecrf("predicted.gff3", "predict", self.genome, "-m", "arabidopsis")

    @cached_property
    def replicated_annotation(self) -> Path:
        return self._replicate_annotation(self.annotation)

    @cached_property
    def replicated_prediction(self) -> Path:
        return self._replicate_annotation(self.prediction)

    @cached_property
    def products(self) -> Path:
        rows = (
            f"{transcript.id}\tprotein kinase\n" for gene in self._genes for transcript in gene.transcripts
        )
        return self._write_text("products.tsv", rows)

    @cached_property
    def transcripts(self) -> Path:
        """The reference as an exon-only GTF, with UTRs of _READ_FLANK bases."""
        rows = []
        for gene in self._genes:
            for transcript in gene.transcripts:
                attributes = f'gene_id "{gene.id}"; transcript_id "{transcript.id}";'
                for start, end in transcript.exons:
                    start = max(0, start - _READ_FLANK * (start == transcript.start))
                    end = min(len(self.bases), end + _READ_FLANK * (end == transcript.end))
                    rows.append(
                        f"{_SEQUENCE}\t.\texon\t{start + 1}\t{end}\t.\t{gene.strand}\t.\t{attributes}\n"
                    )
        return self._write_text("transcripts.gtf", rows)

    @cached_property
    def introns(self) -> Path:
        rows = (
            f"{_SEQUENCE}\tb2h\tintron\t{start + 1}\t{end}\t.\t{strand}\t.\tmult={read_count};src=E\n"
            for start, end, strand, read_count in self._read_introns()
        )
        return self._write_text("introns.gff", rows)

    @cached_property
    def reads(self) -> Path:
        """Simulated reads across the real introns."""
        rows = [f"@SQ\tSN:{_SEQUENCE}\tLN:{len(self.bases)}\n"]
        for start, end, _, read_count in self._read_introns():
            if start >= _READ_FLANK and end + _READ_FLANK <= len(self.bases):
                bases = (
                    self.bases[start - _READ_FLANK : start] + self.bases[end : end + _READ_FLANK]
                ).decode()
                alignment = f"{start - _READ_FLANK + 1}\t60\t{_READ_FLANK}M{end - start}N{_READ_FLANK}M"
                row = f"read\t0\t{_SEQUENCE}\t{alignment}\t*\t0\t0\t{bases}\t*\n"
                rows.append(row * min(read_count, _MAX_READS_PER_INTRON))
        sam_path = self._write_text("reads.sam", rows)
        pysam.sort("-o", str(bam_path := sam_path.with_suffix(".bam")), str(sam_path))
        sam_path.unlink()
        return bam_path

    @cached_property
    def rna_evidence(self) -> Path:
        return self._run_genecrf("rna", "rna-features", self.genome, self.introns)

    @cached_property
    def protein_evidence(self) -> Path:
        options = "--db", self.proteins, "--write-hits", self.directory / "hits.tsv"
        return self._run_genecrf("proteins", "blastx-features", self.genome, *options)

    @property
    def hits(self) -> Path:
        return self.protein_evidence.parent / "hits.tsv"

    @cached_property
    def fragments(self) -> Path:
        """The DNA in 10 kb queries, for `diamond blastx`."""
        starts = range(0, len(self.bases), 10_000)
        return write_fasta(
            self.directory / "fragments.fa", ((f"q{i}", self.bases[i : i + 10_000]) for i in starts)
        )

    @cached_property
    def sentences(self) -> Path:
        with xopen(self.data_directory / "bc2gm" / "train.in.gz") as lines:
            line_count = round(_SENTENCES_PER_MEGABASE * self.megabases * self.tile_step)
            return self._write_text("sentences.in", islice(lines, 0, line_count, self.tile_step))

    @cached_property
    def mentions(self) -> Path:
        identifiers = {line.split()[0] for line in self.sentences.read_text().splitlines()}
        with xopen(self.data_directory / "bc2gm" / "train.GENE.eval.gz") as lines:
            return self._write_text(
                "mentions.eval", (line for line in lines if line.split("|")[0] in identifiers)
            )

    def _join_splits(self, species: str) -> bytes:
        """Return the concatenated sequences of the train splits of `species`."""
        genomes = map(read_genome, sorted((self.data_directory / species).glob("train*.fa.gz")))
        return b"".join(
            chunk for genome in genomes for name in genome.lengths for chunk in genome.iter_chunks(name)
        )

    def _write_contigs(self, file_name: str, bases: bytes) -> Path:
        starts = range(0, len(bases), _CONTIG_LENGTH)
        contigs = ((f"c{start}", bases[start : start + _CONTIG_LENGTH]) for start in starts)
        return write_fasta(self.directory / file_name, contigs)

    @cached_property
    def _tile_offsets(self) -> dict[tuple[str, int], int]:
        """Map (source sequence, tile index) to the tile's position in the concatenation."""
        lengths = _read_genome(self._get_source("fa.gz")).lengths
        tiles = [
            (name, index) for name, length in lengths.items() for index in range(length // self.tile_size)
        ]
        return {
            tile: rank * self.tile_size for rank, tile in enumerate(tiles[: _TILE_COUNT : self.tile_step])
        }

    @cached_property
    def _genes(self) -> list[Gene]:
        def shift_transcript(transcript: Transcript, shift: int) -> Transcript:
            exons = tuple((start + shift, end + shift) for start, end in transcript.exons)
            return Transcript(_SEQUENCE, transcript.strand, exons, id=transcript.id)

        genes = (
            Gene(gene.id, tuple(shift_transcript(transcript, shift) for transcript in gene.transcripts))
            for gene in _read_annotation(self._get_source("gff3.gz"))
            if (shift := self._get_shift(gene.sequence, gene.start, gene.end)) is not None
        )
        return sorted(genes, key=lambda gene: gene.start)

    def _read_introns(self) -> Iterator[tuple[int, int, str, int]]:
        with xopen(self._get_source("introns.gff.gz")) as lines:
            for name, _, _, first, last, score, strand, *_ in (line.split("\t") for line in lines):
                if (shift := self._get_shift(name, int(first) - 1, int(last))) is not None:
                    yield int(first) - 1 + shift, int(last) + shift, strand, max(1, int(score))

    def _get_shift(self, name: str, start: int, end: int) -> int | None:
        """Return what to add to the coordinates of a feature, or None unless it lies in one selected tile."""
        index = start // self.tile_size
        offset = self._tile_offsets.get((name, index))
        return (
            None if offset is None or end > (index + 1) * self.tile_size else offset - index * self.tile_size
        )

    def _replicate_annotation(self, path: Path) -> Path:
        """Copy the annotation `path` onto enough sequences to reach _TRANSCRIPTS_PER_MEGABASE in the reference."""
        transcript_count = sum(len(gene.transcripts) for gene in self._genes)
        names = [
            f"s{i:04}" for i in range(round(_TRANSCRIPTS_PER_MEGABASE * self.megabases / transcript_count))
        ]
        header = [f"##sequence-region {name} 1 {len(self.bases)}\n" for name in names]
        body = re.sub(r"(?m)^#(?!##).*\n", "", path.read_text())
        template = re.sub(rf"(?m)^{_SEQUENCE}|(?<=ID=)|(?<=Parent=)", "\0", body)
        copies = (template.replace("\0", name) for name in names)
        return self._write_text(f"replicated.{path.name}", ["##gff-version 3\n", *header, *copies])

    def _get_source(self, suffix: str) -> Path:
        return self.data_directory / "arabidopsis" / f"train.{suffix}"

    def _write_text(self, name: str, lines: Iterable[str]) -> Path:
        with open(self.directory / name, "w") as stream:
            stream.writelines(lines)
        return self.directory / name

    def _write_genes(self, name: str, genes: list[Gene]) -> Path:
        write_genes(genes, Destination(self.directory / name))
        return self.directory / name

    def _run_genecrf(self, name: str, *arguments: object) -> Path:
        subprocess.run([*GENECRF, *map(str, arguments), "-o", self.directory / name], check=True)
        return self.directory / name
