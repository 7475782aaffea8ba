"""Opens what `-e` names: evidence directories, and raw files that it builds temporary directories from."""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from genecrf.errors import InputError
from genecrf.evidence.consistency import check_distinct_paths
from genecrf.evidence.store import EvidenceDirectory, read_directory
from genecrf.formats.streams import open_binary
from genecrf.genome import Genome
from genecrf.util.atomic_files import FilePath
from genecrf.util.parallel import count_available_cores

_BLAST_DATABASE_SUFFIXES = (".pin", ".pal")


def open_sources(
    paths: Sequence[FilePath], genome: Genome | Mapping[str, int], genetic_code: int, threads: int | None
) -> list[EvidenceDirectory]:
    """Return the evidence of `paths` for `genome`. A protein search uses `genetic_code` and `threads`."""
    check_distinct_paths(paths)
    directories = [read_directory(path) for path in paths if Path(path).is_dir()]
    if not (files := [path for path in paths if not Path(path).is_dir()]):
        return directories
    if not isinstance(genome, Genome):
        raise InputError(
            f"{files[0]} is not an evidence directory, and building one needs the genome's bases."
        )
    return directories + _build_directories(files, genome, genetic_code, threads or count_available_cores())


def _build_directories(
    files: Sequence[FilePath], genome: Genome, genetic_code: int, threads: int
) -> list[EvidenceDirectory]:
    # Imported here, since opening a directory needs none of the readers.
    from genecrf.evidence.proteins import blastx_features
    from genecrf.evidence.rna import rna_features
    from genecrf.evidence.search import Search
    from genecrf.formats.evidence.detection import PROTEIN_FORMATS, Format, detect_format

    formats: dict[FilePath, Format | None] = {}
    for path in files:
        if Path(path).is_file():
            with open_binary(path) as stream:
                formats[path] = detect_format(stream.peek(), str(path))
        elif any(Path(f"{path}{suffix}").is_file() for suffix in _BLAST_DATABASE_SUFFIXES):
            formats[path] = Format.BLAST_DATABASE
        elif path == "-" or Path(path).exists():
            formats[path] = None  # a pipe can be read only once, so rna_features detects its format
        else:
            raise InputError(f"The evidence {path} does not exist.")

    directories: list[EvidenceDirectory] = []
    # The tables stay readable through their memory maps after the files are deleted.
    with tempfile.TemporaryDirectory(prefix="genecrf-") as temporary_directory:
        # Proteins come last, so that an invalid file is reported before a long search.
        for path in sorted(files, key=lambda path: formats[path] in PROTEIN_FORMATS):
            output = Path(temporary_directory, str(len(directories)))
            if formats[path] is Format.HIT_TABLE:
                blastx_features(genome, output, [path])
            elif formats[path] in PROTEIN_FORMATS:
                blastx_features(genome, output, Search(path, genetic_code=genetic_code, threads=threads))
            else:
                rna_features(genome, output, [path])
            directories.append(replace(read_directory(output), path=path))
    return directories
