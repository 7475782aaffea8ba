"""Checks that evidence directories match the genome and each other."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from genecrf.errors import InputError, format_name_list
from genecrf.evidence.store import EvidenceDirectory
from genecrf.genome import Genome
from genecrf.util.atomic_files import FilePath

_ADVICE = "Create the evidence again for this genome."


def check_genome(directories: Sequence[EvidenceDirectory], genome: Genome | Mapping[str, int]) -> None:
    """Raise InputError unless `directories` were created for `genome`, or for its sequence lengths.

    A directory may have more sequences than the genome, or fewer if other directories have the rest.
    """
    lengths, source = (
        (genome.lengths, genome.source) if isinstance(genome, Genome) else (genome, "the genome")
    )
    checksums: dict[str, int] = {}
    for directory in directories:
        common_names = [name for name in lengths if name in directory.lengths]
        if not common_names:
            raise InputError(
                f"{directory.path} was made for sequences {format_name_list(directory.lengths)}, "
                f"but {source} has {format_name_list(lengths)}. {_ADVICE}"
            )
        for name in common_names:
            if name not in checksums:
                checksums[name] = (
                    genome.compute_checksum(name) if isinstance(genome, Genome) else directory.checksums[name]
                )
            if directory.lengths[name] != lengths[name]:
                difference = f"{directory.lengths[name]} bases there and {lengths[name]} in {source}"
            elif directory.checksums[name] != checksums[name]:
                difference = f"different bases there than in {source}"
            else:
                continue
            raise InputError(
                f"{directory.path} was made for another genome: {name} has {difference}. {_ADVICE}"
            )
    if directories and len(checksums) < len(lengths):
        raise InputError(
            f"{directories[0].path} was made for sequences {format_name_list(directories[0].lengths)}, but "
            f"{source} also has {format_name_list(name for name in lengths if name not in checksums)}. {_ADVICE}"
        )


def check_distinct_paths(paths: Iterable[FilePath]) -> None:
    """Raise InputError if two of `paths` are the same file or directory."""
    resolved_paths = set()
    for path in paths:
        if Path(path).resolve() in resolved_paths:
            raise InputError(f"{path} is given twice, so its evidence would count twice. Give it once.")
        resolved_paths.add(Path(path).resolve())


def check_duplicates(directories: Iterable[EvidenceDirectory]) -> None:
    """Raise InputError if one of `directories` is a copy of another."""
    paths_by_fingerprint: dict[str, FilePath] = {}
    for directory in directories:
        if any(map(len, directory.tables.values())):
            if (original := paths_by_fingerprint.get(directory.fingerprint)) is not None:
                raise InputError(
                    f"{directory.path} has the same content as {original}, so its evidence would count twice."
                )
            paths_by_fingerprint[directory.fingerprint] = directory.path


def check_shards(directories: Iterable[EvidenceDirectory]) -> None:
    """Raise InputError if `directories` contain only some shards of a search."""
    shard_numbers = defaultdict(set)
    for directory in directories:
        match directory.provenance:
            case {"database": str(database), "shard": [int(number), int(shard_count)]}:
                shard_numbers[Path(database).name, shard_count].add(number)
    for (database, shard_count), numbers in shard_numbers.items():
        if len(numbers) < shard_count:
            missing = (f"{n}/{shard_count}" for n in range(1, shard_count + 1) if n not in numbers)
            raise InputError(
                f"The evidence from {database} lacks the shards {format_name_list(missing)}. "
                "Give all of them to -e."
            )
