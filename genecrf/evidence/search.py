"""Searches a genome, or a shard of it, against proteins."""

import logging
from array import array
from collections.abc import Generator, Iterator
from functools import partial
from itertools import accumulate, groupby
from pathlib import Path

import numpy as np

from genecrf.evidence.aligners import COLUMNS, Aligner
from genecrf.evidence.hit_filters import LOCUS_RADIUS, apply_identity_cap, select_best_hits
from genecrf.evidence.orfs import OVERLAP, Chunk, build_codon_tables, find_orfs, list_chunks
from genecrf.evidence.search_settings import Search
from genecrf.formats.evidence.blast_tabular import HIT, ProteinIndices, convert_rows
from genecrf.formats.evidence.tabular import read_rows, read_text_blocks
from genecrf.genetic_code import get_genetic_code
from genecrf.genome import Genome
from genecrf.util.external_sort import concatenate_rows
from genecrf.util.progress import create_progress_bar

log = logging.getLogger(__name__)

MIN_SCORE = 25  # bits: against a few proteins, chance hits would pass the E-value
# In nats. It passes a sixth of a mammal's residues, and at least one ORF of nearly every gene.
_MIN_CODING_SCORE = 3.5
# DIAMOND indexes the whole database for each run, so its runs are long.
BASES_PER_RUN = {"diamond": 100_000_000, "blast": 300_000}
# A gene that starts in a shard may end outside it, and a protein may trigger the identity cap there.
_CONTEXT_RADIUS = LOCUS_RADIUS + 2 * OVERLAP


def search_hits(
    genome: Genome, search: Search, aligner: Aligner, max_identity: float | None, proteins: ProteinIndices
) -> Generator[np.ndarray]:
    """Yield the hits of the shard and of its context. The identity cap applies before the limit on hits."""
    batches = _search_chunks(
        genome, _select_chunks(list_chunks(genome), *search.shard), search, aligner, proteins
    )
    for hits in apply_identity_cap(batches, max_identity):
        yield select_best_hits(hits.compress(hits["score"] >= MIN_SCORE), search.max_hits)


def _select_chunks(chunks: list[Chunk], shard_number: int, shard_count: int) -> list[tuple[Chunk, bool]]:
    """Return the chunks to search, each with a flag that is set if it is only context for the shard."""
    starts = np.cumsum([0, *(chunk.end - chunk.start for chunk in chunks)])
    bounds = [int(starts[-1]) * number // shard_count for number in (shard_number - 1, shard_number)]
    start, stop = starts.searchsorted(bounds)
    if start == stop:
        return []
    first, last = chunks[start], chunks[stop - 1]
    return [
        (chunk, not start <= index < stop)
        for index, chunk in enumerate(chunks)
        if (chunk.sequence_index, chunk.end) > (first.sequence_index, first.start - _CONTEXT_RADIUS)
        and (chunk.sequence_index, chunk.start) < (last.sequence_index, last.end + _CONTEXT_RADIUS)
    ]


def _search_chunks(
    genome: Genome,
    chunks: list[tuple[Chunk, bool]],
    search: Search,
    aligner: Aligner,
    proteins: ProteinIndices,
) -> Iterator[np.ndarray]:
    queries, table = aligner.temporary_directory / "queries.faa", aligner.temporary_directory / "hits.tsv"
    offsets = list(accumulate((chunk.end - chunk.start for chunk, _ in chunks), initial=0))
    log.info("Searching %.1f Mb with %s.", offsets[-1] / 1e6, aligner.tool)
    with create_progress_bar("Searching", total=offsets[-1], unit="b", unit_scale=True) as bar:

        def report_progress(start: int, end: int, fraction: float) -> None:
            bar.update(int(start + fraction * (end - start)) - bar.n)

        run_size = BASES_PER_RUN[aligner.tool]
        for _, group in groupby(range(len(chunks)), lambda index: offsets[index] // run_size):
            start, stop = (indices := list(group))[0], indices[-1] + 1
            locations = _write_queries(queries, genome, chunks[start:stop], search)
            if len(locations):
                aligner.search(queries, table, partial(report_progress, offsets[start], offsets[stop]))
                yield from (_map_to_genome(hits, locations) for hits in _read_query_batches(table, proteins))
            report_progress(offsets[start], offsets[stop], 1)


def _write_queries(
    path: Path, genome: Genome, chunks: list[tuple[Chunk, bool]], search: Search
) -> np.ndarray:
    """Write numbered queries. Return each one's sequence index, origin, strand and context flag."""
    tables = build_codon_tables(get_genetic_code(search.genetic_code))
    locations = array("q")
    with open(path, "wb") as file:
        for chunk, is_context in chunks:
            for orf in find_orfs(genome, chunk, tables, 0 if search.exhaustive else _MIN_CODING_SCORE):
                file.write(b">%d\n%b\n" % (len(locations) // 4, orf.residues))
                locations.extend((chunk.sequence_index, orf.origin, orf.is_minus, is_context))
    return np.frombuffer(locations, np.int64).reshape(-1, 4)


def _read_query_batches(table: Path, proteins: ProteinIndices) -> Iterator[np.ndarray]:
    """Read a tool's table in batches that keep each query's hits together."""
    column_types = "nl".ljust(len(COLUMNS), "n")
    pending = np.empty(0, HIT)
    with open(table, encoding="utf-8", errors="replace") as stream:
        for rows in read_rows(read_text_blocks(stream), str(table), column_types, True, [None, proteins]):
            hits = concatenate_rows([pending, convert_rows(rows, COLUMNS)], HIT)
            is_last_query = hits["sequence_index"] == hits["sequence_index"][-1]
            yield hits.compress(~is_last_query)
            pending = hits.compress(is_last_query)
    yield pending


def _map_to_genome(hits: np.ndarray, locations: np.ndarray) -> np.ndarray:
    """Move hits from the residues of numbered queries to the bases of the genome."""
    sequence_index, origin, is_minus, is_context = locations[hits["sequence_index"]].T
    start, end = 3 * hits["start"], 3 * hits["end"]
    hits["start"], hits["end"] = origin + np.where(is_minus, [-end, -start], [start, end])
    hits["sequence_index"], hits["is_minus"], hits["is_context"] = sequence_index, is_minus, is_context
    return hits
