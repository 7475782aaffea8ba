"""The genes of `predict --keep`: as constraints on the lattice, and merged into its result."""

import heapq
import os
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from genecrf.crf.constants import INTERGENIC, INTRON, make_label_mask
from genecrf.crf.windows import Windows
from genecrf.errors import InputError
from genecrf.formats.annotations import read_features
from genecrf.genes import STRANDS, Feature, Gene, Span, Transcript, orient_spans
from genecrf.genome import Genome, Region
from genecrf.util.atomic_files import FilePath
from genecrf.util.intervals import merge_intervals

_INTERGENIC_ONLY = make_label_mask(INTERGENIC)
_NONCODING_ONLY = _INTERGENIC_ONLY & make_label_mask(INTRON)


def read_kept_features(keep: FilePath | Iterable[Gene | Feature], genome: Genome) -> list[Gene | Feature]:
    """Return the features of `keep`, an annotation file or the features themselves, which must lie in `genome`."""
    features: list[Gene | Feature] = list(
        read_features(keep, genome) if isinstance(keep, str | os.PathLike) else keep
    )
    for feature in features:
        if feature.end > genome.lengths.get(feature.sequence, 0):
            raise InputError(
                f"The gene {feature.id} to keep ends at {feature.sequence}:{feature.end}, outside {genome.source}."
            )
    return features


def select_in_regions(features: Iterable[Gene | Feature], regions: Sequence[Region]) -> list[Gene | Feature]:
    """Return the `features` that start in `regions`, so that runs on adjacent regions write each one once."""
    spans = defaultdict(list)
    for name, start, end in regions:
        spans[name].append((start, end))
    # A position is inside an interval if an odd number of bounds is at or before it.
    bounds = {name: merge_intervals(np.array(rows)).ravel().tolist() for name, rows in spans.items()}
    return [
        feature for feature in features if bisect_right(bounds.get(feature.sequence, ()), feature.start) % 2
    ]


class KeptGenes:
    """Curated `features` of `genome`, which predicted genes must be compatible with.

    No predicted gene may overlap the CDS span of a coding gene on the same strand, have a coding base in common
    with one on the opposite strand, or have a coding base in an exon of a non-coding gene on the same strand.
    """

    def __init__(self, features: Sequence[Gene | Feature], genome: Genome) -> None:
        self._lengths = genome.lengths
        self.ids = {feature.id for feature in _iterate_members(features)}
        spans: dict[tuple[str, str, int], list[Span]] = defaultdict(list)
        for feature in features:
            if isinstance(feature, Gene):
                opposite_strand = "-" if feature.strand == "+" else "+"
                spans[feature.sequence, feature.strand, _INTERGENIC_ONLY].append((feature.start, feature.end))
                for transcript in feature.transcripts:
                    spans[feature.sequence, opposite_strand, _NONCODING_ONLY] += transcript.exons
            elif feature.is_gene:
                exons = [
                    (part.start, part.end)
                    for part in feature.iter_tree()
                    if not part.children and part.type != "intron"
                ]
                for strand in feature.strand if feature.strand in STRANDS else "+-":
                    spans[feature.sequence, strand, _NONCODING_ONLY] += exons
        # Starts and ends, from the strand's 5' end.
        self._intervals: dict[tuple[str, str, int], np.ndarray] = {}
        for (name, strand, mask), rows in spans.items():
            intervals = merge_intervals(np.array(rows))
            self._intervals[name, strand, mask] = (
                intervals if strand == "+" else self._lengths[name] - intervals[::-1, ::-1]
            ).T.copy()

    def _find_intervals(self, name: str, strand: str, mask: int, start: int, end: int) -> np.ndarray:
        bounds = self._intervals.get((name, strand, mask), np.empty((2, 0), np.int64))
        return bounds[:, bounds[1].searchsorted(start, "right") : bounds[0].searchsorted(end)].T

    def constrain_labels(self, label_mask: np.ndarray, windows: Windows) -> None:
        """Forbid the incompatible labels in the `label_mask` of `windows`, in place."""
        for row, location in zip(label_mask, windows.locations, strict=True):
            for mask in (_INTERGENIC_ONLY, _NONCODING_ONLY):
                intervals = self._find_intervals(
                    location.name, location.strand, mask, location.origin, location.origin + len(row)
                )
                for start, end in np.maximum(intervals - location.origin, 0).tolist():
                    row[start:end] |= mask

    def _is_compatible(self, transcript: Transcript) -> bool:
        exons = orient_spans(transcript.exons, transcript.strand, self._lengths[transcript.sequence])
        return not any(
            len(self._find_intervals(transcript.sequence, transcript.strand, mask, *exon))
            for mask in (_INTERGENIC_ONLY, _NONCODING_ONLY)
            for exon in exons
        )

    def merge_genes(self, predicted: Iterable[Gene], kept: Iterable[Gene]) -> Iterator[Gene]:
        """Merge the `kept` genes into the `predicted` ones, which are in the genome's order."""
        ranks = {name: rank for rank, name in enumerate(self._lengths)}

        def get_sort_key(gene: Gene) -> tuple[int, int]:
            return ranks[gene.sequence], gene.start

        return heapq.merge(sorted(kept, key=get_sort_key), predicted, key=get_sort_key)

    def restore_genes(self, genes: Iterable[Gene], kept: Iterable[Gene]) -> Iterator[Gene]:
        """Undo the post-decoding steps' changes to the `kept` ones of `genes`, and drop incompatible new isoforms."""
        originals = {(gene.id, gene.sequence, gene.start): gene for gene in kept}
        for gene in genes:
            if original := originals.get((gene.id, gene.sequence, gene.start)):
                yield original
            elif transcripts := tuple(filter(self._is_compatible, gene.transcripts)):
                yield replace(gene, transcripts=transcripts)


def _iterate_members(features: Iterable[Gene | Feature]) -> Iterator[Gene | Transcript | Feature]:
    for feature in features:
        yield feature
        yield from feature.transcripts if isinstance(feature, Gene) else ()
        yield from _iterate_members(feature.children)
