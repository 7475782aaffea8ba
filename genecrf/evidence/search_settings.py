"""The settings of a protein search. The command line reads its defaults here, so this module imports little."""

from dataclasses import dataclass

from genecrf.errors import InputError
from genecrf.util.atomic_files import FilePath


@dataclass(frozen=True)
class Search:
    """The settings of a protein search.

    Attributes:
        database: A protein FASTA, a .dmnd file or a BLAST+ database.
        shard: (I, N), to search the I-th of N parts of the genome.
        max_hits: Keep a hit that is among this many best of its frame in at least one base.
        genetic_code: The NCBI translation table.
        tool: "diamond" or "blast". The default is DIAMOND if it is installed.
        threads: The number of threads, for the tool and for realignment.
        exhaustive: Search all ORFs, not only those with coding potential, and with all of DIAMOND's seed shapes.
    """

    database: FilePath
    shard: tuple[int, int] = (1, 1)
    max_hits: int = 50
    genetic_code: int = 1
    tool: str | None = None
    threads: int = 1
    exhaustive: bool = False

    def __post_init__(self) -> None:
        if not 1 <= self.shard[0] <= self.shard[1]:
            raise InputError(f"shard must be (I, N) with I from 1 to N, not {self.shard}.")
