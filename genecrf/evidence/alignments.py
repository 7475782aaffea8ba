"""Operations on protein alignments, which are ALIGNED_EXONS rows sorted by alignment and start."""

import re
from collections.abc import Sequence
from enum import IntEnum
from typing import TYPE_CHECKING

import numpy as np

from genecrf.evidence.schema import ALIGNED_EXONS
from genecrf.genes import Span, Strand
from genecrf.util.intervals import merge_intervals

if TYPE_CHECKING:
    from genecrf.evidence.reading import Evidence

RAW_SCORE_PER_BIT = 2.6  # for BLOSUM62 with gap costs 11 and 1
PROTEIN_CATALOG = "proteins"  # the attachment with the titles of the aligned proteins
_DATABASE_PREFIX = re.compile(r"^(?:(?:sp|tr|ref|gb|emb|dbj|pdb|lcl)\|([^|]+)|gi\|\d+\|\w+\|([^|]+)).*")


class Source(IntEnum):
    EXTERNAL = 0  # a spliced aligner such as miniprot
    REALIGNED = 1  # by genecrf, around a chain of hits
    HITS = 2  # a chain of hits whose protein sequence is unknown; the exon boundaries are approximate
    SEGMENTS = 3  # unchained hits, from a directory that has no alignments


def get_accession(title: str) -> str:
    """Return the accession in a FASTA `title`, such as P12345 in "sp|P12345|ABC_HUMAN Protein ABC"."""
    return _DATABASE_PREFIX.sub(r"\1\2", title.partition(" ")[0])


def find_group_starts(keys: np.ndarray) -> np.ndarray:
    """Return the index at which each run of equal `keys` starts."""
    return np.flatnonzero(np.r_[True, keys[1:] != keys[:-1]][: len(keys)])


def summarize_alignments(exons: np.ndarray) -> np.ndarray:
    """Return one row for each alignment of `exons`, with its spans, total score and mean identity."""
    firsts = find_group_starts(exons["alignment"])
    alignments, lengths = exons.take(firsts), exons["end"] - exons["start"]
    for name in ("end", "protein_end", "protein_length"):
        alignments[name] = np.maximum.reduceat(exons[name], firsts)
    alignments["score"] = np.add.reduceat(exons["score"], firsts)
    alignments["identity"] = np.add.reduceat(exons["identity"] * lengths, firsts) / np.add.reduceat(
        lengths, firsts
    )
    alignments["disruption_count"] = np.add.reduceat(exons["disruption_count"], firsts, dtype=int).clip(
        max=255
    )
    return alignments


def integrate_runs(starts: np.ndarray, ends: np.ndarray, values: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """Sum a step function over the bases of each of `spans`. It has `values` in sorted, disjoint runs, else 0."""
    totals = np.r_[0, np.cumsum(values * (ends - starts))]
    knots, levels = (
        np.column_stack([starts, ends]).ravel(),
        np.column_stack([totals[:-1], totals[1:]]).ravel(),
    )
    return np.interp(spans["end"], knots, levels) - np.interp(spans["start"], knots, levels)


def read_aligned_exons(evidence: Evidence, name: str, strand: Strand) -> np.ndarray:
    """Return the aligned exons on `strand` of sequence `name`, in no particular order.

    If `evidence` has hits but no alignments, each run of bases under hits in one frame stands in for one.
    """
    if "protein_alignments" in evidence.kinds:
        return evidence.get_strand_rows("protein_alignments", name, strand)
    segments = evidence.protein_segments(name, strand, 0, evidence.lengths[name])
    is_first = np.r_[True, (segments.start[1:] != segments.end[:-1]) | (np.diff(segments.frame) != 0)]
    firsts = np.flatnonzero(is_first[: len(segments.start)])
    return ALIGNED_EXONS.make_rows(
        start=segments.start[firsts],
        end=np.maximum.reduceat(segments.end, firsts),
        alignment=np.arange(len(firsts)),
        score=RAW_SCORE_PER_BIT * np.maximum.reduceat(segments.best_score, firsts),
        identity=np.maximum.reduceat(segments.identity, firsts),
        source=Source.SEGMENTS,
    )


def count_in_frame_bases(exons: Sequence[Span], phase: int, spans: np.ndarray) -> int:
    """Count the bases of a CDS of `exons` and `phase` that `spans`, rows of start, end and frame, cover in frame."""
    starts, ends = np.array(exons).T[:, :, None]
    frames = (ends - np.cumsum(ends - starts, axis=0) + phase) % 3
    lefts, rights = np.maximum(starts, spans[:, 0]), np.minimum(ends, spans[:, 1])
    is_overlap = (lefts < rights) & (frames == spans[:, 2])
    return int(np.diff(merge_intervals(np.column_stack([lefts[is_overlap], rights[is_overlap]]))).sum())
