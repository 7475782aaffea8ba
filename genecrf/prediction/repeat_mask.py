"""A view of a genome whose repeat mask comes from a file instead of its letter case."""

import numpy as np

from genecrf.formats.repeats import read_repeats
from genecrf.genome import Genome
from genecrf.util.atomic_files import FilePath


class RemaskedGenome(Genome):
    """`genome` in lower case inside the repeats of the file at `repeats_path`, and in upper case elsewhere."""

    def __init__(self, genome: Genome, repeats_path: FilePath) -> None:
        super().__init__((), genome.source)
        self.lengths, self.genetic_codes, self.is_soft_masked = genome.lengths, genome.genetic_codes, True
        self._genome = genome
        self._repeats = {name: rows.T.copy() for name, rows in read_repeats(repeats_path, genome).items()}

    def fetch(self, name: str, start: int, end: int) -> bytes:
        bases, start = bytearray(self._genome.fetch(name, start, end).upper()), max(start, 0)
        if name in self._repeats:
            starts, ends = self._repeats[name]
            overlapping = self._repeats[name][:, ends.searchsorted(start, "right") : starts.searchsorted(end)]
            for first, last in np.maximum(overlapping.T - start, 0).tolist():
                bases[first:last] = bases[first:last].lower()
        return bytes(bases)

    def has_repeat_mask(self, name: str) -> bool:
        return True
