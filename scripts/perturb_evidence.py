"""Subsampled, randomised and simulated evidence, for fitting and testing evidence weights."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise, product
from pathlib import Path

import numpy as np
from xopen import xopen

from genecrf import Evidence, Genome, rna_features
from genecrf.evidence.transcripts import Chain
from genecrf.genes import STRANDS, Span, orient_spans

Intron = tuple[str, int, int, str, int]  # sequence, first and last base, strand, reads
ExonChain = tuple[str, str, tuple[Span, ...]]  # sequence, strand, exons


def read_hints(path: Path) -> list[Intron]:
    with xopen(path) as lines:
        rows = [line.split("\t") for line in lines]
    reads = (re.search(r"mult=(\d+)", row[8]) for row in rows)
    return [
        (row[0], int(row[3]), int(row[4]), row[6], int(match[1]) if match else 1)
        for row, match in zip(rows, reads, strict=True)
    ]


def subsample_reads(introns: list[Intron], fraction: float) -> list[Intron]:
    """Keep each read with probability `fraction`."""
    read_counts = np.random.default_rng(0).binomial([intron[4] for intron in introns], fraction).tolist()
    return [(*intron[:4], reads) for intron, reads in zip(introns, read_counts, strict=True) if reads]


def randomize_introns(introns: list[Intron], genome: Genome) -> list[Intron]:
    """Move each intron to a random GT and AG, with about its own length and with its own reads."""
    rng, moved = np.random.default_rng(0), []
    sequences = {name: genome.fetch(name, 0, length).upper() for name, length in genome.lengths.items()}
    for name, first, last, strand, reads in introns:
        left, right = (b"GT", b"AG") if strand == "+" else (b"CT", b"AC")
        start = sequences[name].find(left, rng.integers(len(sequences[name])))
        end = sequences[name].find(right, start + last - first)
        if min(start, end) >= 0:
            moved.append((name, start + 1, end + 2, "+" if strand == "+" else "-", reads))
    return moved


def write_intron_evidence(introns: list[Intron], genome: Genome, directory: Path) -> Path:
    hints = directory.with_name(f"{directory.name}.gff")
    rows = (
        f"{name}\tmade\tintron\t{first}\t{last}\t0\t{strand}\t.\tmult={reads};src=E\n"
        for name, first, last, strand, reads in introns
    )
    hints.write_text("".join(rows))
    rna_features(genome, directory, [hints])
    return directory


def read_reference_transcripts(path: Path) -> list[list[ExonChain]]:
    """Return the transcripts of each gene of the GFF3 `path`: their exon rows, or else their CDS rows."""
    gene_ids: dict = {}
    parts: dict = {}
    with xopen(path) as lines:
        for fields in (line.rstrip().split("\t") for line in lines if not line.startswith("#")):
            tags = dict(tag.split("=", 1) for tag in fields[8].split(";") if "=" in tag)
            if fields[2] == "mRNA":
                gene_ids[tags["ID"]] = fields[0], fields[6], tags["Parent"]
            elif fields[2] in ("exon", "CDS"):
                parts.setdefault((tags["Parent"], fields[2]), []).append((int(fields[3]) - 1, int(fields[4])))
    genes: dict[tuple[str, str, str], list[ExonChain]] = {}
    for transcript_id, gene in gene_ids.items():
        exons = parts.get((transcript_id, "exon")) or parts[transcript_id, "CDS"]
        genes.setdefault(gene, []).append((gene[0], gene[1], tuple(sorted(exons))))
    return list(genes.values())


def simulate_assembly(
    genes: Sequence[Sequence[ExonChain]],
    genome: Genome,
    seed: int = 0,
    max_cuts: tuple[float, float] = (0.1, 0.1),
) -> list[ExonChain]:
    """Drop a third of `genes`, mis-splice a tenth of the transcripts, and cut their ends at random.

    `max_cuts` has the maximum fractions of a transcript's length to cut from its 5' and 3' ends.
    """
    rng, transcripts = np.random.default_rng(seed), []
    for gene in genes:
        if rng.random() < 1 / 3:
            continue
        for name, strand, exons in gene:
            if len(exons) > 1 and rng.random() < 0.1:
                exons = _corrupt_intron(name, strand, exons, genome, rng)
            length = sum(end - start for start, end in exons)
            left_cut, right_cut = (
                (rng.random(2) * max_cuts * length).astype(int).tolist()[:: 1 if strand == "+" else -1]
            )
            transcripts.append((name, strand, Chain(exons, 1).slice_exons(left_cut, length - right_cut)))
    return transcripts


def add_assembly_noise(transcripts: Sequence[ExonChain], genome: Genome, seed: int = 0) -> list[ExonChain]:
    """Extend some ends, drop the strand of some single exons, and add a non-coding transcript for every four."""
    rng, noisy = np.random.default_rng(seed), []
    for name, strand, exons in transcripts:
        bounds = [bound for exon in exons for bound in exon]
        left_extension, right_extension = (rng.integers(300, size=2) * (rng.random(2) < 0.15)).tolist()
        bounds[0], bounds[-1] = (
            max(bounds[0] - left_extension, 0),
            min(bounds[-1] + right_extension, genome.lengths[name]),
        )
        stated_strand = "." if len(exons) == 1 and rng.random() < 0.5 else strand
        noisy.append((name, stated_strand, tuple(zip(bounds[::2], bounds[1::2], strict=True))))
        if rng.random() < 0.25 and genome.lengths[name] > 10_000:
            start, decoy = int(rng.integers(genome.lengths[name] - 10_000)), []
            bases = genome.fetch(name, start, start + 10_000).upper()
            left, right = (b"GT", b"AG") if strand == "+" else (b"CT", b"AC")
            position = 0
            for _ in range(rng.integers(3)):
                donor = bases.find(left, position + rng.integers(60, 400))
                if min(donor, acceptor := bases.find(right, donor + rng.integers(60, 1000))) < 0:
                    break
                decoy.append((start + position, start + donor))
                position = acceptor + 2
            decoy.append((start + position, start + min(position + int(rng.integers(300, 1500)), len(bases))))
            noisy.append((name, strand, tuple(decoy)))
    return noisy


def _corrupt_intron(
    name: str, strand: str, exons: tuple[Span, ...], genome: Genome, rng: np.random.Generator
) -> tuple[Span, ...]:
    """Retain a random intron, or move one of its ends to another splice motif nearby."""
    index = int(rng.integers(len(exons) - 1))
    (first, donor), (acceptor, last) = exons[index : index + 2]
    left, right = (b"GT", b"AG") if strand == "+" else (b"CT", b"AC")
    variants = [
        ((first, start), (end, last))
        for shift in range(-50, 51)
        for start, end in ((donor + shift, acceptor), (donor, acceptor + shift))
        if shift
        and first < start < end - 30
        and end < last
        and (genome.fetch(name, start, start + 2) + genome.fetch(name, end - 2, end)).upper() == left + right
    ]
    replacement = (
        variants[rng.integers(len(variants))] if variants and rng.random() < 0.5 else ((first, last),)
    )
    return (*exons[:index], *replacement, *exons[index + 2 :])


def write_gtf(transcripts: Iterable[ExonChain], path: Path) -> Path:
    """Write `transcripts` to `path` as exon rows."""
    rows = (
        f'{name}\tmade\texon\t{start + 1}\t{end}\t.\t{strand}\t.\tgene_id "g{index}"; transcript_id "t{index}";\n'
        for index, (name, strand, exons) in enumerate(transcripts)
        for start, end in exons
    )
    path.write_text("".join(rows))
    return path


def write_protein_hints(evidence: Evidence, path: Path) -> Path:
    """Write the protein alignments of `evidence` to `path` as unchained hints, in the style of ProtHint."""
    counts: Counter[tuple[str, str, str, Span]] = Counter()
    for (name, length), strand in product(evidence.lengths.items(), STRANDS):
        rows = evidence.get_strand_rows("protein_alignments", name, strand)
        rows = rows[np.lexsort((rows["start"], rows["alignment"]))]
        for exons in np.split(rows, np.flatnonzero(np.diff(rows["alignment"])) + 1) if len(rows) else ():
            spans = exons[["start", "end"]].tolist()
            hints = [("intron", (left[1], right[0])) for left, right in pairwise(spans)]
            hints += [("CDSpart", (start + 15, end - 15)) for start, end in spans if end - start > 30]
            hints += [("start", (spans[0][0], spans[0][0] + 3))] * int(exons["protein_start"][0] == 0)
            hints += [("stop", (spans[-1][1], spans[-1][1] + 3))] * int(exons["protein_length"][-1] > 0)
            counts.update(
                (name, strand, hint, orient_spans((span,), strand, length)[0]) for hint, span in hints
            )
    lines = (
        f"{name}\tmade\t{hint}\t{start + 1}\t{end}\t0\t{strand}\t.\tmult={count};src=P\n"
        for (name, strand, hint, (start, end)), count in counts.items()
    )
    path.write_text("".join(lines))
    return path
