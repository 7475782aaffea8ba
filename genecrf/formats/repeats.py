"""Repeat intervals from BED, GFF and RepeatMasker's `.out` table."""

import logging
from array import array
from collections import defaultdict
from urllib.parse import unquote

import numpy as np

from genecrf.errors import InputError, format_name_list
from genecrf.formats.sequence_names import resolve_names
from genecrf.formats.streams import get_display_name, open_text
from genecrf.genes import MAX_POSITION
from genecrf.genome import Genome
from genecrf.util.atomic_files import FilePath
from genecrf.util.intervals import merge_intervals

log = logging.getLogger(__name__)

# GFF rows for whole sequences and for genes, which some pipelines write into the same file as the repeats.
_IGNORED_GFF_TYPES = frozenset(
    {"region", "chromosome", "scaffold", "supercontig", "contig", "gene", "mRNA", "transcript", "exon", "CDS"}
    | {"five_prime_UTR", "three_prime_UTR", "intron", "start_codon", "stop_codon"}
)
_HEADER_WORDS = frozenset({"track", "browser", "SW", "bit", "score", "There", "chrom"})


def read_repeats(path: FilePath, genome: Genome) -> dict[str, np.ndarray]:
    """Return the repeats in the file at `path` as merged (start, end) rows, by sequence of `genome`."""
    source = get_display_name(path)
    bounds: dict[str, array[int]] = defaultdict(lambda: array("q"))
    with open_text(path) as lines:
        for line_number, line in enumerate(lines, 1):
            if line.startswith(("##FASTA", ">")):
                break
            if row := _parse_row(line, f"{source}, line {line_number}"):
                bounds[row[0]].extend(row[1:])
    names = resolve_names(bounds, genome.lengths, source, genome.source)
    if unknown_names := [name for name in bounds if name not in names]:
        log.warning(
            "%s: skipped the repeats on %s, not in %s.",
            source,
            format_name_list(unknown_names),
            genome.source,
        )
    if not bounds:
        log.warning("%s has no repeats, so nothing is masked.", source)
    repeats = {match: merge_intervals(np.array(bounds[name]).reshape(-1, 2)) for name, match in names.items()}
    for name, intervals in repeats.items():
        if intervals[-1, 1] > genome.lengths[name]:
            raise InputError(
                f"{source} has a repeat that ends at {intervals[-1, 1]:,}, but {name} in {genome.source} has "
                f"{genome.lengths[name]:,} bases. Use the repeats of this assembly."
            )
    return repeats


def _parse_row(line: str, location: str) -> tuple[str, int, int] | None:
    """Return the sequence and 0-based span of the repeat in `line`, or None if it has none."""
    words, fields = line.split(), line.split("\t")
    if not words or words[0].startswith("#"):
        return None
    if len(words) >= 8 and words[7].startswith("(") and _are_integers(words[0], words[5], words[6]):
        name, start, end = words[4], int(words[5]) - 1, int(words[6])
    elif len(words) >= 3 and _are_integers(words[1], words[2]):
        name, start, end = words[0], int(words[1]), int(words[2])
    elif len(fields) >= 7 and _are_integers(fields[3], fields[4]):
        if fields[2] in _IGNORED_GFF_TYPES:
            return None
        name, start, end = unquote(fields[0]), int(fields[3]) - 1, int(fields[4])
    elif words[0] in _HEADER_WORDS:
        return None
    else:
        raise InputError(f"{location}: {line.strip()[:60]!r} is not a row of BED, GFF or RepeatMasker .out.")
    if not 0 <= start <= end <= MAX_POSITION:
        raise InputError(f"{location}: {start + 1} to {end} is not a valid span.")
    return name, start, end


def _are_integers(*fields: str) -> bool:
    return all(field.isdecimal() and len(field) < 20 for field in fields)
