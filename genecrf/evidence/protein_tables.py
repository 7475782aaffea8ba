"""Writes the tables of an evidence directory from protein hits."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from genecrf.evidence.aligners import Aligner
from genecrf.evidence.alignments import (
    PROTEIN_CATALOG,
    RAW_SCORE_PER_BIT,
    Source,
    find_group_starts,
    get_accession,
    summarize_alignments,
)
from genecrf.evidence.chaining import Chains
from genecrf.evidence.orfs import build_codon_tables
from genecrf.evidence.realignment import realign_chain
from genecrf.evidence.schema import ALIGNED_EXONS, PARTITION_SIZE, POINTS, SEGMENTS, compute_sequence_offsets
from genecrf.evidence.search import MIN_SCORE, Search
from genecrf.evidence.store import DirectoryWriter
from genecrf.formats.evidence.blast_tabular import HIT
from genecrf.genes import STRANDS
from genecrf.genetic_code import get_genetic_code
from genecrf.genome import Genome
from genecrf.util.external_sort import concatenate_rows, sort_by_start
from genecrf.util.parallel import map_in_order
from genecrf.util.progress import create_progress_bar


class Proteins(NamedTuple):
    """The proteins of a database that have hits, by the index of their name."""

    titles: dict[int, str]
    sequences: dict[int, bytes]
    database_size: int | None


def write_hit_tables(batches: Iterable[np.ndarray], genome: Genome, writer: DirectoryWriter) -> int:
    """Write the pile-up and the end points of the hits in `batches`, whose positions are on the strand axis."""
    offsets = compute_sequence_offsets(genome.lengths.values())

    def partition_by_frame(hits: np.ndarray) -> np.ndarray:
        hits = hits.compress(~hits["is_context"])
        frames = (hits["start"] % PARTITION_SIZE - offsets[hits["sequence_index"]]) % 3
        for name in ("start", "end"):
            hits[name] += (2 * hits["is_minus"] + frames) * PARTITION_SIZE
        return hits

    segments, begins, ends = map(writer.get_table, ("protein", "protein_begins", "protein_ends"))
    hit_count = 0
    for hits in sort_by_start(map(partition_by_frame, batches), HIT):
        start, end, score = hits["start"], hits["end"], hits["score"]
        common = {"hits": 1, "best_score": score, "identity": hits["identity"]}
        has_c_terminus = (hits["last_residue"] == hits["protein_length"]) & (hits["protein_length"] > 0)
        segments.add_rows(SEGMENTS.make_rows(start=start, end=end, total_score=score, **common), start[-1])
        for table, position, is_terminal in (
            (begins, start, hits["first_residue"] == 1),
            (ends, end, has_c_terminus),
        ):
            table.add_rows(
                POINTS.make_rows(start=position, terminal_score=score * is_terminal, **common), start[-1]
            )
        hit_count += len(hits)
    return hit_count


def write_alignment_tables(
    chains: Sequence[Chains],
    names: Sequence[str],
    genome: Genome,
    writer: DirectoryWriter,
    search: tuple[Search, Aligner] | None,
) -> np.ndarray:
    """Write `chains` and the titles of their proteins, of `names`. With a `search`, realign the best chains.

    Return the exons that only realignment found, as HIT rows.
    """
    others = concatenate_rows([batch.others for batch in chains], ALIGNED_EXONS.dtype)
    best = [
        chain
        for batch in chains
        for chain in np.split(batch.best, find_group_starts(batch.best["alignment"]))[1:]
    ]
    best_proteins = {int(chain["protein"][0]) for chain in best}
    proteins = Proteins({index: names[index] for index in best_proteins}, {}, None)
    new_exons = []
    if search:
        proteins = _read_proteins(search[1], proteins.titles)
        for index, exons in enumerate(_realign_chains(best.copy(), proteins.sequences, genome, search[0])):
            has_hit = (exons["start"][:, None] < best[index]["end"]) & (
                exons["end"][:, None] > best[index]["start"]
            )
            new_exons.append(exons[~has_hit.any(axis=1)])
            best[index] = exons
    hashes = np.array([_hash_text(name) for name in names], np.int64)
    for chain in best:
        name = names[chain["protein"][0]]
        chain["alignment"] = _hash_text(f"{name} {chain[['start', 'end', 'protein_start']].tolist()}")
    exons = concatenate_rows(best, ALIGNED_EXONS.dtype)
    others["alignment"] = hashes[others["protein"]] ^ others["end"]
    matches = concatenate_rows([summarize_alignments(exons), others], ALIGNED_EXONS.dtype)
    for table_name, rows in (("protein_alignments", exons), ("protein_matches", matches)):
        rows["protein"] = hashes[rows["protein"]]
        writer.get_table(table_name).add_rows(rows, 2 * PARTITION_SIZE)
    catalog = {
        "database": Path(search[0].database).name if search else None,
        "database_size": proteins.database_size,
        "titles": {str(hashes[index]): title for index, title in sorted(proteins.titles.items())},
    }
    writer.add_attachment(PROTEIN_CATALOG, catalog)
    return _convert_to_hits(concatenate_rows(new_exons, ALIGNED_EXONS.dtype), genome)


def _convert_to_hits(exons: np.ndarray, genome: Genome) -> np.ndarray:
    """Return the complete codons of the `exons` that a search could have reported."""
    exons = exons[(exons["score"] >= RAW_SCORE_PER_BIT * MIN_SCORE) & (exons["disruption_count"] == 0)]
    hits = np.zeros(len(exons), HIT)
    hits["start"] = exons["start"] + exons["phase"]
    hits["end"] = exons["end"] - (exons["end"] - hits["start"]) % 3
    hits["is_minus"], positions = np.divmod(exons["start"], PARTITION_SIZE)
    hits["sequence_index"] = (
        compute_sequence_offsets(genome.lengths.values()).searchsorted(positions, "right") - 1
    )
    hits["score"], hits["identity"] = exons["score"] / RAW_SCORE_PER_BIT, exons["identity"]
    hits["first_residue"], hits["last_residue"] = exons["protein_start"] + 1, exons["protein_end"]
    hits["protein_length"] = exons["protein_length"]
    return hits


def _hash_text(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest()) >> 1


def _read_proteins(aligner: Aligner, names: dict[int, str]) -> Proteins:
    """Look up `names` by accession, because BLAST+ rewrites identifiers that it has parsed."""
    indices = {get_accession(name): index for index, name in names.items()}
    sequences: dict[int, bytes] = {}
    titles, database_size = dict(names), 0
    for title, sequence in aligner.read_proteins():
        database_size += 1
        index = indices.get(get_accession(title))
        if index in sequences:  # a repeated name could refer to either sequence
            titles[index], sequences[index] = names[index], b""
        elif index is not None:
            titles[index], sequences[index] = title, sequence.upper().encode()
    return Proteins(titles, sequences, database_size)


def _realign_chains(
    chains: Sequence[np.ndarray], sequences: dict[int, bytes], genome: Genome, search: Search
) -> Iterator[np.ndarray]:
    names, offsets = list(genome.lengths), compute_sequence_offsets(genome.lengths.values())
    codon_table, _ = build_codon_tables(get_genetic_code(search.genetic_code))

    def realign(chain: np.ndarray) -> np.ndarray:
        protein = sequences.get(int(chain["protein"][0]), b"")
        if len(protein) != chain["protein_length"][0]:
            return chain
        partition, position = divmod(int(chain["start"][0]), PARTITION_SIZE)
        sequence_index = offsets.searchsorted(position, "right") - 1
        origin = partition * PARTITION_SIZE + offsets[sequence_index]
        hits = chain.copy()
        hits["start"], hits["end"] = chain["start"] - origin, chain["end"] - origin
        exons = realign_chain(genome, names[sequence_index], STRANDS[partition], hits, protein, codon_table)
        exons["start"], exons["end"] = exons["start"] + origin, exons["end"] + origin
        exons["protein"], exons["protein_length"] = chain["protein"][0], len(protein)
        exons["source"] = Source.REALIGNED
        return exons if len(exons) else chain

    with create_progress_bar("Aligning", total=len(chains), unit=" proteins") as bar:
        for exons in map_in_order(realign, chains, search.threads):
            bar.update()
            yield exons
