"""Region strings, and the part of a genome that `--region` and `--exclude` select."""

import re
from collections.abc import Iterable

from genecrf.errors import InputError, format_name_list
from genecrf.formats.genomes import read_genome
from genecrf.formats.genomes.indexed_fasta import open_indexed_fasta
from genecrf.genome import Genome, Region
from genecrf.util.atomic_files import FilePath

_REGION = re.compile(r"(.+):([0-9][0-9,]{0,20})(?:-|\.\.)([0-9][0-9,]{0,20})")


def parse_region(genome: Genome, text: str) -> Region:
    """Convert `text`, `SEQ` or the 1-based and inclusive `SEQ:START-END`, to a region clipped to `genome`."""
    text = text.strip()
    match = _REGION.fullmatch(text)
    if text in genome.lengths and not (match and match[1] in genome.lengths):
        return Region(text, 0, genome.lengths[text])
    if not match:
        return _clip_region(genome, Region(text, 0, 0))
    first, last = (int(number.replace(",", "")) for number in match.group(2, 3))
    if not 1 <= first <= last:
        raise InputError(f"The region {text} must start at 1 or later, and not after its end.")
    return _clip_region(genome, Region(match[1], first - 1, last))


def as_regions(genome: Genome, regions: Iterable[Region | str]) -> list[Region]:
    """Return `regions`, each a Region or a string for `parse_region`, checked against and clipped to `genome`."""
    return [
        parse_region(genome, region) if isinstance(region, str) else _clip_region(genome, Region(*region))
        for region in ([regions] if isinstance(regions, str | Region) else regions)
    ]


def _clip_region(genome: Genome, region: Region) -> Region:
    name, start, end = region
    if name not in genome.lengths:
        raise InputError(
            f"{genome.source} has no sequence {name}. It has {format_name_list(genome.lengths)}."
        )
    length = genome.lengths[name]
    if start >= max(length, 1):
        raise InputError(
            f"The region starts at {start + 1:,}, but {name} in {genome.source} has {length:,} bases."
        )
    if not 0 <= start <= end:
        raise InputError(f"The region of {name} has start {start} and end {end}; expected 0 <= start <= end.")
    return Region(name, start, min(end, length))


def read_selection(
    path: FilePath, region: str | None = None, exclude: Iterable[str] = ()
) -> tuple[Genome, list[Region]]:
    """Return the whole genome at `path`, and the regions to predict in.

    These are `region`, or else every sequence, less the sequences in `exclude`, whose entries are names or
    comma-separated lists of names. With `region`, an indexed FASTA file is read on demand.
    """
    if region:
        genome = open_indexed_fasta(path) or read_genome(path)
        regions = [parse_region(genome, region)]
    else:
        genome = read_genome(path)
        regions = list(genome.regions)
    remaining = exclude_sequences(genome, regions, exclude)
    if region and not remaining:
        raise InputError(f"The region {region} lies in an excluded sequence.")
    return genome, remaining


def exclude_sequences(genome: Genome, regions: Iterable[Region], exclude: Iterable[str]) -> list[Region]:
    """Return the `regions` of `genome` outside the sequences in `exclude`: names, or comma-separated lists."""
    entries = [exclude] if isinstance(exclude, str) else exclude
    excluded = {
        name for entry in entries for name in ([entry] if entry in genome.lengths else entry.split(","))
    }
    if missing_names := sorted(excluded - genome.lengths.keys()):
        raise InputError(
            f"{genome.source} has no sequence {format_name_list(missing_names)} to exclude. "
            f"It has {format_name_list(genome.lengths)}."
        )
    return [region for region in regions if region.name not in excluded] if excluded else list(regions)
