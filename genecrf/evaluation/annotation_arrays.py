"""Annotations as arrays on one coordinate axis, on which each strand of each sequence has a disjoint range."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise

import numpy as np

from genecrf.errors import InputError
from genecrf.genes import MAX_POSITION, Gene, Transcript
from genecrf.util.intervals import merge_intervals


@dataclass(frozen=True, kw_only=True)
class AnnotationArrays:
    """One annotation. Equal exons and equal CDS have equal codes in all annotations encoded together."""

    genes: Sequence[Gene]
    transcripts: list[Transcript]
    gene_of_transcript: np.ndarray
    transcript_of_exon: np.ndarray
    exons: np.ndarray  # (start, end) rows
    exon_codes: np.ndarray
    transcript_codes: np.ndarray

    @cached_property
    def gene_of_exon(self) -> np.ndarray:
        return self.gene_of_transcript[self.transcript_of_exon]

    @cached_property
    def transcript_spans(self) -> np.ndarray:
        offsets = np.searchsorted(self.transcript_of_exon, np.arange(len(self.transcripts) + 1))
        return np.column_stack((self.exons[offsets[:-1], 0], self.exons[offsets[1:] - 1, 1]))

    @cached_property
    def is_plus_strand(self) -> np.ndarray:
        """A flag for each transcript."""
        return np.array([transcript.strand == "+" for transcript in self.transcripts], bool)

    @cached_property
    def gene_spans(self) -> np.ndarray:
        starts, ends = self.exons.T
        return np.column_stack(
            (self.reduce_by_gene(np.minimum, starts), self.reduce_by_gene(np.maximum, ends))
        )

    @cached_property
    def coding_intervals(self) -> np.ndarray:
        return merge_intervals(self.exons)

    @cached_property
    def distinct_exon_indices(self) -> np.ndarray:
        return np.unique(self.exon_codes, return_index=True)[1]

    @cached_property
    def distinct_transcript_indices(self) -> np.ndarray:
        return np.unique(self.transcript_codes, return_index=True)[1]

    def reduce_by_gene(self, operator: np.ufunc, exon_values: np.ndarray) -> np.ndarray:
        """Reduce `exon_values` with `operator` over the exons of each gene."""
        return operator.reduceat(exon_values, np.searchsorted(self.gene_of_exon, np.arange(len(self.genes))))

    def match_exons(self, other: AnnotationArrays) -> np.ndarray:
        """Return for each exon whether `other` has it."""
        return np.isin(self.exon_codes, other.exon_codes)

    def match_transcripts(self, other: AnnotationArrays) -> np.ndarray:
        """Return for each transcript whether `other` has the same CDS."""
        return np.isin(self.transcript_codes, other.transcript_codes)

    def match_genes(self, other: AnnotationArrays) -> np.ndarray:
        """Return for each gene whether `other` has the CDS of one of its isoforms."""
        return self.flag_genes(self.match_transcripts(other))

    def flag_genes(self, transcript_selection: np.ndarray) -> np.ndarray:
        """Return for each gene whether `transcript_selection`, a mask or indices, has one of its isoforms."""
        return np.bincount(self.gene_of_transcript[transcript_selection], minlength=len(self.genes)) > 0


def encode_annotations(*annotations: Sequence[Gene]) -> list[AnnotationArrays]:
    """Encode `annotations` on a common axis, with common exon and transcript codes."""
    transcript_lists = [[isoform for gene in genes for isoform in gene.transcripts] for genes in annotations]
    all_transcripts = list(chain.from_iterable(transcript_lists))
    exon_counts = np.array([len(transcript.exons) for transcript in all_transcripts], int)
    exons = _map_exons_to_axis(all_transcripts, exon_counts)
    exon_codes = _assign_row_codes(exons)
    # A transcript is its run of exon codes. Bytes hash several times faster than nested tuples of coordinates.
    code_bytes, offsets = exon_codes.tobytes(), exon_codes.itemsize * np.r_[0, np.cumsum(exon_counts)]
    transcript_codes = _assign_codes([code_bytes[start:end] for start, end in pairwise(offsets.tolist())])

    encoded = []
    transcript_slice = exon_slice = slice(0, 0)
    for genes, transcripts in zip(annotations, transcript_lists, strict=True):
        transcript_slice = slice(transcript_slice.stop, transcript_slice.stop + len(transcripts))
        exon_slice = slice(exon_slice.stop, exon_slice.stop + exon_counts[transcript_slice].sum())
        encoded.append(
            AnnotationArrays(
                genes=genes,
                transcripts=transcripts,
                gene_of_transcript=_repeat_indices(np.array([len(gene.transcripts) for gene in genes], int)),
                transcript_of_exon=_repeat_indices(exon_counts[transcript_slice]),
                exons=exons[exon_slice],
                exon_codes=exon_codes[exon_slice],
                transcript_codes=transcript_codes[transcript_slice],
            )
        )
    return encoded


def _map_exons_to_axis(transcripts: list[Transcript], exon_counts: np.ndarray) -> np.ndarray:
    coordinates = chain.from_iterable(chain.from_iterable(transcript.exons for transcript in transcripts))
    exons = np.fromiter(coordinates, np.int64).reshape(-1, 2)
    if exons.max(initial=0) > MAX_POSITION:
        last = max(transcripts, key=lambda transcript: transcript.end)
        raise InputError(f"{last.id} ends at {last.end:,} on {last.sequence}; the limit is {MAX_POSITION:,}.")
    strand_codes = _assign_codes([(transcript.sequence, transcript.strand) for transcript in transcripts])
    strand_of_exon = np.repeat(strand_codes, exon_counts)
    range_sizes = np.zeros(len(transcripts), np.int64)
    np.maximum.at(range_sizes, strand_of_exon, exons[:, 1] + 1)
    return exons + (np.cumsum(range_sizes) - range_sizes)[strand_of_exon, None]


def _repeat_indices(counts: np.ndarray) -> np.ndarray:
    return np.repeat(np.arange(len(counts)), counts)


def _assign_codes(keys: Sequence[object]) -> np.ndarray:
    """Number the distinct `keys` in the order of their first occurrence."""
    codes: dict[object, int] = {}
    return np.array([codes.setdefault(key, len(codes)) for key in keys], int)


def _assign_row_codes(spans: np.ndarray) -> np.ndarray:
    """Number the distinct rows of `spans`. np.unique(axis=0) is equivalent and ten times slower."""
    order = np.lexsort((spans[:, 1], spans[:, 0]))
    codes = np.empty(len(spans), int)
    codes[order] = np.cumsum(np.diff(spans[order], axis=0, prepend=-1).any(axis=1))
    return codes
