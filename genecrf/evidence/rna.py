"""Builds an evidence directory from spliced alignments, junction tables and coverage."""

import logging
import os
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from genecrf.errors import InputError
from genecrf.evidence.chains import ChainConverter
from genecrf.evidence.consistency import check_distinct_paths
from genecrf.evidence.hints import HintConverter
from genecrf.evidence.schema import TRACK, TRACK_PREFIX, compute_sequence_offsets, get_schema
from genecrf.evidence.store import DirectoryWriter, write_directory
from genecrf.formats.evidence.detection import Format, detect_format
from genecrf.formats.evidence.reader import read_batches
from genecrf.formats.evidence.tabular import SequenceIndex
from genecrf.formats.genomes import GenomeLike, as_genome
from genecrf.formats.streams import get_display_name, open_binary
from genecrf.genome import Genome
from genecrf.util.atomic_files import FilePath
from genecrf.util.external_sort import RowSpool, sort_by_start
from genecrf.util.progress import create_progress_bar

log = logging.getLogger(__name__)

_INVALID_NAME_CHARACTER = re.compile(r"[^A-Za-z0-9_.+-]")
_MAX_NAME_LENGTH = 80
_COMPRESSION_SUFFIX = re.compile(r"\.(gz|bgz|bz2|xz|zst)$")
_COVERAGE_RESOLUTION = 10  # in bases; per-base depths would be ten times as many rows


def rna_features(
    genome: GenomeLike,
    output: FilePath,
    files: FilePath | Sequence[FilePath] = (),
    tracks: Mapping[str, FilePath] | Sequence[tuple[str, FilePath]] = (),
) -> dict[str, int]:
    """Create the evidence directory `output` for `genome`, and return the row count of each of its tables.

    A bedGraph or wiggle file among `files` becomes a track named after the file. `tracks` pairs names
    with such files.
    """
    genome = as_genome(genome)
    files = [files] if isinstance(files, str | os.PathLike) else files
    tracks = list(tracks.items() if isinstance(tracks, Mapping) else tracks)
    for name, _ in tracks:
        if not 0 < len(name) <= _MAX_NAME_LENGTH or _INVALID_NAME_CHARACTER.search(name):
            raise InputError(f"Invalid track name {name!r}. Use up to 80 letters, digits and _ . + -")
    inputs = [*((None, path) for path in files), *tracks]
    check_distinct_paths(path for _, path in inputs)
    provenance = {"command": "rna-features", "files": [get_display_name(path) for _, path in inputs]}
    with write_directory(output, genome, provenance) as directory:
        _write_tables((rows for name, path in inputs for rows in _read_file(path, name, genome)), directory)
    return {name: table.row_count for name, table in directory.tables.items()}


def _read_file(path: FilePath, track_name: str | None, genome: Genome) -> Iterator[tuple[str, np.ndarray]]:
    """Yield table names, each with a batch of rows on the directory's axis."""
    index = SequenceIndex(get_display_name(path), genome)
    hint_converter, chain_converter = HintConverter(genome, index.source), ChainConverter(genome)
    offsets = compute_sequence_offsets(genome.lengths.values())
    with open_binary(path) as stream, create_progress_bar(index.source, unit=" rows", unit_scale=True) as bar:
        file_format = detect_format(stream.peek(), index.source)
        is_track = file_format in (Format.BEDGRAPH, Format.WIGGLE)
        if track_name and not is_track:
            raise InputError(f"{index.source} is neither bedGraph nor wiggle, so it cannot be a track.")
        run_table = TRACK_PREFIX + (track_name or _derive_track_name(path)) if is_track else "rna_coverage"
        is_empty = True
        for hints, alignments, runs in read_batches(stream, file_format, index):
            yield from hint_converter.convert_hints(hints)
            if len(rows := chain_converter.convert_transcripts(alignments)):
                yield "transcripts", rows
            if len(rows := chain_converter.convert_proteins(alignments)):
                yield "protein_alignments", rows
            if len(runs) or is_track:
                spans = np.array([runs["start"], runs["end"]])
                if not is_track:
                    rounded = (
                        (spans + _COVERAGE_RESOLUTION // 2) // _COVERAGE_RESOLUTION * _COVERAGE_RESOLUTION
                    )
                    spans = np.minimum(rounded, index.get_lengths(runs["sequence"]))
                start, end = spans + offsets[runs["sequence"]]
                rows = TRACK.make_rows(start=start, end=end, value=runs["value"]).compress(start < end)
                yield run_table, rows if is_track or not len(rows) else TRACK.sum_rows(rows)
            bar.update(row_count := len(hints) + len(alignments) + len(runs))
            is_empty &= not row_count
    index.report_unknown()
    hint_converter.report_introns()
    if is_empty:
        log.warning("%s contains no introns, alignments or values.", index.source)


def _write_tables(batches: Iterable[tuple[str, np.ndarray]], directory: DirectoryWriter) -> None:
    """Spool the unsorted `batches` to one temporary file for each table, and then sort each into `directory`."""
    with ExitStack() as stack:
        spools: dict[str, RowSpool] = {}
        row_ranges = defaultdict(list)
        for name, rows in batches:
            if name not in spools:
                spools[name] = RowSpool(stack.enter_context(tempfile.TemporaryFile()), get_schema(name).dtype)
            row_ranges[name].append(spools[name].append(rows))
        for name, spool in spools.items():
            table = directory.get_table(name)
            for rows in sort_by_start(map(spool.read, row_ranges[name]), get_schema(name).dtype):
                table.add_rows(rows, rows["start"][-1])


def _derive_track_name(path: FilePath) -> str:
    if path == "-" or not Path(path).is_file():
        return "coverage"
    stem = Path(_COMPRESSION_SUFFIX.sub("", Path(path).name)).stem
    return _INVALID_NAME_CHARACTER.sub("_", stem)[:_MAX_NAME_LENGTH]
