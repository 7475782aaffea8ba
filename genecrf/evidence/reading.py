"""Queries of evidence directories, by window of one strand.

Positions are 0-based, half-open, and counted along the strand from its own 5' end, as by
`genecrf.genes.orient_spans`. A window may extend past either end of its sequence. Nothing here changes after
`Evidence.open`, so threads may share it.
"""

import copy
import json
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import chain, compress
from typing import Any, NamedTuple

import numpy as np

from genecrf.evidence.consistency import check_duplicates, check_genome, check_shards
from genecrf.evidence.schema import (
    PARTITION_SIZE,
    TRACK_PREFIX,
    compute_sequence_offsets,
    get_column_names,
    get_schema,
    pile_up_rows,
)
from genecrf.evidence.sources import open_sources
from genecrf.evidence.store import EvidenceDirectory
from genecrf.formats.genomes import GenomeLike, as_genome
from genecrf.genes import Strand
from genecrf.genome import Genome
from genecrf.util.atomic_files import FilePath
from genecrf.util.external_sort import concatenate_rows

EVIDENCE_TYPES = (
    "protein",
    "rna_introns",
    "protein_introns",
    "protein_alignments",
    "transcripts",
    "predicted_exons",
)
_FRAME_PARTITIONS = {"+": (0, 1, 2), "-": (3, 4, 5)}
_STRAND_PARTITIONS = {"+": (0,), "-": (1,)}


class Segments(NamedTuple):
    """Runs of bases under one set of protein hits. Sorted by frame, then start; disjoint within a frame."""

    start: np.ndarray
    end: np.ndarray
    frame: np.ndarray  # where the codons start, modulo 3
    hits: np.ndarray
    best_score: np.ndarray  # bits
    total_score: np.ndarray
    identity: np.ndarray  # the highest, in percent


class Points(NamedTuple):
    """Where alignments begin or end. Sorted by frame, which is the position modulo 3, then by position."""

    position: np.ndarray
    hits: np.ndarray
    best_score: np.ndarray
    terminal_score: np.ndarray  # of the best one that reaches this end of its protein, or 0
    identity: np.ndarray


class Introns(NamedTuple):
    """Distinct introns, sorted."""

    donor: np.ndarray  # the intron's first base
    acceptor: np.ndarray  # the next exon's first base
    reads: np.ndarray


class Runs(NamedTuple):
    """A track's sorted, disjoint runs. Between them it is 0."""

    start: np.ndarray
    end: np.ndarray
    value: np.ndarray


class _Table(NamedTuple):
    rows: np.ndarray
    starts: np.ndarray
    ends: np.ndarray | None  # where rows are found by overlap, and not by their start
    offsets: Mapping[str, int]


class Evidence:
    """The sum of any number of evidence directories.

    Every query takes a `sequence` name, a `strand`, and the `start` and `end` of a window on that strand.
    """

    def __init__(
        self,
        directories: Iterable[EvidenceDirectory],
        genome: Genome | Mapping[str, int],
        genetic_code: int = 1,
    ) -> None:
        self.genome = genome if isinstance(genome, Genome) else None
        self.lengths = genome.lengths if isinstance(genome, Genome) else genome
        self.genetic_code = genetic_code
        self._directories = directories = list(directories)
        tables = defaultdict(list)
        for directory in directories:
            offsets = compute_sequence_offsets(directory.lengths.values()).tolist()
            offset_by_name = dict(zip(directory.lengths, offsets, strict=True))
            for name, rows in directory.tables.items():
                ends = rows["end"] if get_schema(name).sum_rows is pile_up_rows else None
                tables[name].append(_Table(rows, rows["start"], ends, offset_by_name))
        self._tables = dict(tables)
        self.kinds = frozenset(name for name in EVIDENCE_TYPES if name in tables)
        self.track_names = tuple(
            sorted(name.removeprefix(TRACK_PREFIX) for name in tables if name.startswith(TRACK_PREFIX))
        )

    @classmethod
    def open(
        cls,
        sources: FilePath | Iterable[FilePath],
        genome: GenomeLike | Mapping[str, int],
        *,
        genetic_code: int = 1,
        threads: int | None = None,
    ) -> Evidence:
        """Open `sources`: evidence directories, or files of proteins, alignments or junctions to build them from.

        `genome` is a Genome or its path. For directories, the lengths of its sequences by name also serve.
        `genetic_code` translates the genome and transcripts, and a protein search uses `threads`.
        Raises InputError if a source is corrupt, is given twice or was made for another genome.
        """
        genome = genome if isinstance(genome, Mapping) else as_genome(genome)
        paths = [sources] if isinstance(sources, str | os.PathLike) else list(sources)
        directories = open_sources(paths, genome, genetic_code, threads)
        check_genome(directories, genome)
        check_duplicates(directories)
        check_shards(directories)
        return cls(directories, genome, genetic_code)

    def has_table(self, name: str) -> bool:
        return name in self._tables

    def read_attachments(self, name: str) -> list[Any]:
        """Return the attachment `name` of each directory that has one."""
        return [
            json.loads(directory.attachments[name])
            for directory in self._directories
            if name in directory.attachments
        ]

    def get_strand_rows(self, table_name: str, sequence: str, strand: Strand) -> np.ndarray:
        """Return all rows of a table that is partitioned by strand, with positions along `strand` of `sequence`."""
        return self.get_window_rows(table_name, sequence, strand, 0, self.lengths[sequence] + 1)

    def get_window_rows(
        self, table_name: str, sequence: str, strand: Strand, start: int, end: int
    ) -> np.ndarray:
        """Like `get_strand_rows`, for the rows that start in the window."""
        rows = self._select_rows(table_name, _STRAND_PARTITIONS[strand], sequence, start, end)
        rows["start"] %= PARTITION_SIZE
        rows["end"] %= PARTITION_SIZE
        return rows

    @cached_property
    def sequences(self) -> frozenset[str]:
        """The sequences that have any evidence, so that the others of a fragmented assembly cost nothing."""
        names: set[str] = set()
        for table in chain.from_iterable(self._tables.values()):
            bounds = (
                np.array([*table.offsets.values(), PARTITION_SIZE]) + PARTITION_SIZE * np.arange(6)[:, None]
            )
            row_counts = np.diff([table.starts.searchsorted(partition) for partition in bounds])
            names.update(compress(table.offsets, row_counts.sum(axis=0).tolist()))
        return frozenset(names)

    def protein_segments(self, sequence: str, strand: Strand, start: int, end: int) -> Segments:
        """Return the segments that overlap the window, clipped to it."""
        rows = self._select_rows("protein", _FRAME_PARTITIONS[strand], sequence, start, end)
        values = (rows[name].copy() for name in Segments._fields[3:])
        return Segments(*_clip_spans(rows, start, end), rows["start"] // PARTITION_SIZE % 3, *values)

    def protein_begins(self, sequence: str, strand: Strand, start: int, end: int) -> Points:
        """Return the first aligned bases in the window. A terminal one is where a start codon would be."""
        return _make_points(
            self._select_rows("protein_begins", _FRAME_PARTITIONS[strand], sequence, start, end)
        )

    def protein_ends(self, sequence: str, strand: Strand, start: int, end: int) -> Points:
        """Return the bases just past alignments. A terminal one is where a stop codon would begin."""
        return _make_points(
            self._select_rows("protein_ends", _FRAME_PARTITIONS[strand], sequence, start, end)
        )

    def rna_introns(self, sequence: str, strand: Strand, start: int, end: int) -> Introns:
        """Return the introns whose donor lies in the window. The acceptor may lie past it."""
        return _make_introns(
            self._select_rows("rna_introns", _STRAND_PARTITIONS[strand], sequence, start, end)
        )

    def protein_introns(self, sequence: str, strand: Strand, start: int, end: int) -> Introns:
        """Like `rna_introns`, from spliced protein alignments."""
        return _make_introns(
            self._select_rows("protein_introns", _STRAND_PARTITIONS[strand], sequence, start, end)
        )

    def track(self, name: str, sequence: str, strand: Strand, start: int, end: int) -> Runs:
        """Return the runs that overlap the window, clipped to it. Both strands see the same track."""
        return self._select_runs(TRACK_PREFIX + name, sequence, strand, start, end)

    def has_rna_coverage(self) -> bool:
        return self.has_table("rna_coverage") or "coverage" in self.track_names

    def get_rna_coverage(self, sequence: str, strand: Strand, start: int, end: int) -> Runs:
        """Like `track`, for the read depth of BAM, SAM and CRAM files, or else the track named coverage."""
        table_name = "rna_coverage" if self.has_table("rna_coverage") else f"{TRACK_PREFIX}coverage"
        return self._select_runs(table_name, sequence, strand, start, end)

    def _select_runs(self, table_name: str, sequence: str, strand: Strand, start: int, end: int) -> Runs:
        length = self.lengths[sequence]
        if strand == "-":
            left, right, value = self._select_runs(table_name, sequence, "+", length - end, length - start)
            return Runs(length - right[::-1], length - left[::-1], value[::-1].copy())
        rows = self._select_rows(table_name, (0,), sequence, start, end)
        return Runs(*_clip_spans(rows, start, end), rows["value"].astype(np.float32))

    def _select_rows(
        self, name: str, partitions: tuple[int, ...], sequence: str, start: int, end: int
    ) -> np.ndarray:
        """Return the sum of the directories' rows, with the offset of `sequence` subtracted from positions."""
        schema = get_schema(name)
        start, end = max(start, 0), min(end, self.lengths[sequence] + 1)
        selections = []
        for table in self._tables.get(name, ()):
            if start < end and (offset := table.offsets.get(sequence)) is not None:
                window_starts = [partition * PARTITION_SIZE + offset + start for partition in partitions]
                if len(rows := _slice_table(table, window_starts, end - start)):
                    rows["start"] -= offset
                    if "end" in get_column_names(rows):
                        rows["end"] -= offset
                    selections.append(rows)
        if len(selections) > 1:
            return schema.sum_rows(concatenate_rows(selections, schema.dtype))
        return selections[0] if selections else np.empty(0, schema.dtype)


type EvidenceLike = Evidence | FilePath | Iterable[FilePath] | None


def open_evidence(
    evidence: EvidenceLike, genome: GenomeLike, *, genetic_code: int = 1, threads: int | None = None
) -> Evidence | None:
    """Return `evidence`, opened if it is paths, or None if it is empty. See `Evidence.open` for the parameters."""
    if not isinstance(evidence, Evidence):
        return (
            Evidence.open(evidence, genome, genetic_code=genetic_code, threads=threads) if evidence else None
        )
    if evidence.genome is None or evidence.genetic_code != genetic_code:
        evidence = copy.copy(evidence)
        evidence.genome, evidence.genetic_code = as_genome(genome), genetic_code
    return evidence


def _slice_table(table: _Table, window_starts: list[int], width: int) -> np.ndarray:
    if table.ends is None:
        first_rows = table.starts.searchsorted(window_starts)
    else:
        first_rows = table.ends.searchsorted(window_starts, "right")
    end_rows = table.starts.searchsorted([start + width for start in window_starts])
    spans = zip(first_rows.tolist(), end_rows.tolist(), strict=True)
    return concatenate_rows([table.rows[first:end] for first, end in spans if first < end], table.rows.dtype)


def _clip_spans(rows: np.ndarray, start: int, end: int) -> tuple[np.ndarray, np.ndarray]:
    return np.maximum(rows["start"] % PARTITION_SIZE, start), np.minimum(rows["end"] % PARTITION_SIZE, end)


def _make_points(rows: np.ndarray) -> Points:
    return Points(rows["start"] % PARTITION_SIZE, *(rows[name].copy() for name in Points._fields[1:]))


def _make_introns(rows: np.ndarray) -> Introns:
    return Introns(rows["start"] % PARTITION_SIZE, rows["end"] % PARTITION_SIZE, rows["reads"].copy())
