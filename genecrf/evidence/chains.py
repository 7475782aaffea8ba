"""Converts transcripts, long reads and spliced protein alignments to table rows."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import pairwise

import numpy as np

from genecrf.evidence.schema import ALIGNED_EXONS, PARTITION_SIZE, TRANSCRIPT_EXONS, compute_sequence_offsets
from genecrf.formats.evidence.records import Alignment, AlignmentType, ExonDetails
from genecrf.genes import STRANDS, Span, Strand, orient_spans
from genecrf.genome import Genome
from genecrf.validation import MIN_INTRON_LENGTH, get_intron_strand

_UNSPLICED_GRID = 256  # unspliced reads whose ends lie in the same cells of this size are merged


class ChainConverter:
    """Puts chains of exons on the axis of `genome`."""

    def __init__(self, genome: Genome) -> None:
        self._lengths = genome.lengths
        self._offsets = dict(
            zip(genome.lengths, compute_sequence_offsets(genome.lengths.values()).tolist(), strict=True)
        )
        self._get_intron_strand: Callable[[str, Span], Strand | None] = lru_cache(1 << 16)(
            partial(get_intron_strand, genome)
        )

    def convert_transcripts(self, alignments: Iterable[Alignment]) -> np.ndarray:
        """Return the TRANSCRIPT_EXONS rows of the transcripts and reads among `alignments`."""
        cleaned = [
            alignment._replace(exons=exons)
            for alignment in alignments
            if alignment.type is not AlignmentType.PROTEIN and (exons := _close_gaps(alignment.exons))
        ]
        rows = []
        for alignment in _merge_reads(cleaned):
            for strand in self._infer_strands(alignment):
                key = _hash_key(alignment.sequence, strand, alignment.exons)
                rows += [(*span, key, alignment.reads) for span in self._convert_spans(alignment, strand)]
        return np.array(rows, TRANSCRIPT_EXONS.dtype)

    def convert_proteins(self, alignments: Iterable[Alignment]) -> np.ndarray:
        """Return the ALIGNED_EXONS rows of the protein alignments among `alignments`."""
        rows = []
        for alignment in alignments:
            if alignment.type is AlignmentType.PROTEIN:
                strand: Strand = "+" if alignment.strand == "+" else "-"
                key = _hash_key(alignment.sequence, strand, alignment.exons, alignment.protein_name)
                protein = _hash_key(alignment.protein_name)
                exons = zip(
                    self._convert_spans(alignment, strand),
                    alignment.details[:: 1 if strand == "+" else -1],
                    strict=True,
                )
                rows += [(*span, key, protein, *details) for span, details in exons if span[0] < span[1]]
        names = ("start", "end", "alignment", "protein", *ExonDetails._fields)
        return ALIGNED_EXONS.make_rows(
            **{name: [row[column] for row in rows] for column, name in enumerate(names)}
        )

    def _convert_spans(self, alignment: Alignment, strand: Strand) -> list[Span]:
        offset = self._offsets[alignment.sequence] + PARTITION_SIZE * (strand == "-")
        spans = orient_spans(tuple(alignment.exons), strand, self._lengths[alignment.sequence])
        return [(offset + start, offset + end) for start, end in spans]

    def _infer_strands(self, alignment: Alignment) -> Sequence[Strand]:
        """Return the strands that the splice motifs and the stated strand allow."""
        introns = ((left[1], right[0]) for left, right in pairwise(alignment.exons))
        motif_strands = [self._get_intron_strand(alignment.sequence, intron) for intron in introns]
        # In a single read, an intron without a motif is an alignment error. An assembly may have a few real ones.
        min_count = len(motif_strands) if alignment.type is AlignmentType.READ else len(motif_strands) / 2
        return [
            strand
            for strand in STRANDS
            if alignment.strand in (strand, ".", "?") and motif_strands.count(strand) >= min_count
        ]


def _close_gaps(exons: Sequence[Span]) -> list[Span]:
    """Merge exons that overlap, or whose gap is too short for an intron."""
    merged: list[Span] = []
    for start, end in sorted(exon for exon in exons if exon[0] < exon[1]):
        if merged and start - merged[-1][1] < MIN_INTRON_LENGTH:
            merged[-1] = (merged[-1][0], max(merged[-1][1], end))
        else:
            merged.append((start, end))
    return merged


def _merge_reads(alignments: Iterable[Alignment]) -> Iterator[Alignment]:
    """Merge the reads that have the same introns. Their ends are the outer quartiles, since many are truncated."""
    groups = defaultdict(list)
    for alignment in alignments:
        if alignment.type is AlignmentType.TRANSCRIPT:
            yield alignment
        else:
            bounds = [bound for exon in alignment.exons for bound in exon]
            key = bounds[1:-1] or [-1, bounds[0] // _UNSPLICED_GRID, bounds[1] // _UNSPLICED_GRID]
            groups[alignment.sequence, alignment.strand, *key].append(alignment)
    for reads in groups.values():
        exons, quartile = list(reads[0].exons), (len(reads) - 1) // 4
        exons[0] = (sorted(read.exons[0][0] for read in reads)[quartile], exons[0][1])
        exons[-1] = (exons[-1][0], sorted(read.exons[-1][1] for read in reads)[-1 - quartile])
        yield reads[0]._replace(exons=exons, reads=sum(read.reads for read in reads))


def _hash_key(*values: object) -> int:
    """Return a non-negative 63-bit hash that is the same in every process."""
    return int.from_bytes(hashlib.blake2b(repr(values).encode(errors="replace"), digest_size=8).digest()) >> 1
