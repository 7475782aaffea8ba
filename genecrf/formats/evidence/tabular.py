"""Long tables of positions on a genome, read one block at a time."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TextIO

import numpy as np

from genecrf.errors import InputError, format_name_list
from genecrf.formats.sequence_names import match_names, resolve_names
from genecrf.genes import MAX_POSITION
from genecrf.genome import Genome
from genecrf.kernels.table_parser import split_columns

log = logging.getLogger(__name__)

_BLOCK_SIZE = 1 << 21


def read_text_blocks(stream: TextIO) -> Iterator[str]:
    """Yield complete lines of `stream`, a few megabytes at a time."""
    while block := stream.read(_BLOCK_SIZE):
        yield block + stream.readline()


@dataclass(frozen=True)
class Rows:
    """A batch of table rows, with their line numbers for error messages."""

    source: str
    values: np.ndarray  # [column, row]
    line_numbers: np.ndarray
    column_counts: np.ndarray

    def require(self, is_valid: np.ndarray, message: str, values: np.ndarray | None = None) -> None:
        """Raise `message` for the first row where `is_valid` is false. Its entry of `values` replaces `{}`."""
        if not is_valid.all():
            row = is_valid.argmin()
            if values is not None:
                message = message.replace("{}", "text" if np.isnan(values[row]) else f"{values[row]:.15g}")
            raise InputError(f"{self.source}, line {self.line_numbers[row]}: {message}")

    def get_integers(self, column: int, name: str, minimum: int) -> np.ndarray:
        """Return `column`, called `name` in messages, after checking that it has integers >= `minimum`."""
        values = self.values[column]
        is_valid = (values >= minimum) & (values < MAX_POSITION) & (values == np.floor(values))
        expected = f"an integer from {minimum} to {MAX_POSITION - 1}"
        self.require(is_valid, f"column {column + 1} ({name}) is {{}}, not {expected}.", values)
        return values.astype(np.int64)


def read_rows(
    blocks: Iterable[str],
    source: str,
    column_types: str,
    is_tab_separated: bool,
    name_indices: Sequence[dict[bytes, int] | None],
) -> Iterator[Rows]:
    """Split the lines of `blocks`, from the file `source`. `split_columns` describes the other parameters."""
    first_line_number = 1
    for block in blocks:
        values, line_indices, column_counts, line_count = split_columns(
            block.encode(errors="replace"), column_types.encode(), is_tab_separated, list(name_indices)
        )
        if len(line_indices):
            yield Rows(source, values, line_indices + first_line_number, column_counts)
        first_line_number += line_count


class SequenceIndex:
    """Indexes the sequence names of the file `source` in the order of `genome`, and unknown names after those."""

    def __init__(self, source: str, genome: Genome) -> None:
        self.source, self.genome = source, genome
        self.indices = {name.encode(): index for index, name in enumerate(genome.lengths)}
        self._lengths = np.array([*genome.lengths.values(), np.iinfo(np.int64).max])
        self.names = list(genome.lengths)
        self._is_used = np.zeros(len(genome.lengths), bool)
        self._targets = np.arange(
            len(genome.lengths)
        )  # for each name, the index of the sequence that it stands for

    def get_index(self, name: str) -> int:
        return self.indices.setdefault(name.encode(errors="replace"), len(self.indices))

    def get_lengths(self, indices: np.ndarray) -> np.ndarray:
        """Return the lengths of the sequences `indices`. An unknown sequence has no limit."""
        self._match_new_names(indices)
        return self._lengths[self._targets[indices]]

    def check_length(self, name: str, length: int) -> None:
        """Compare the `length` that the file's header states for `name` with the genome's."""
        if self.genome.lengths.get(name, length) != length:
            raise InputError(
                f"{self.source} was made for another genome: {name} has {length} bases there and "
                f"{self.genome.lengths[name]} in {self.genome.source}."
            )

    def select_known(
        self, indices: np.ndarray, ends: np.ndarray, line_numbers: np.ndarray | Sequence[int] | None
    ) -> np.ndarray:
        """Return which sequence `indices` are the genome's. Raise if one of `ends` is past its sequence.

        The index of a variant of a genome's name, such as 1 for chr1, is replaced in place.
        """
        self._match_new_names(indices)
        indices[:] = self._targets[indices]
        is_past_end = ends > self._lengths[indices]
        if is_past_end.any():
            row = int(is_past_end.argmax())
            name, length = self.names[indices[row]], self._lengths[indices[row]]
            location = self.source if line_numbers is None else f"{self.source}, line {line_numbers[row]}"
            raise InputError(
                f"{location}: position {ends[row]} is past the end of {name}, which has {length} bases "
                f"in {self.genome.source}. Was this file made for another assembly?"
            )
        is_known = indices < len(self.genome.lengths)
        self._is_used[indices[is_known]] = True
        return is_known

    def report_unknown(self) -> None:
        """Warn of renamed sequences, and of those that the genome lacks. Raise if the file has no others."""
        foreign_names = self._list_names(len(self.names))
        targets = self._targets[len(self.names) :].tolist()
        renamed = [
            name for name, target in zip(foreign_names, targets, strict=False) if target < len(self.names)
        ]
        if renamed or (foreign_names and not self._is_used.any()):
            resolve_names(renamed or foreign_names, self.genome.lengths, self.source, self.genome.source)
        if unknown := sorted(set(foreign_names) - set(renamed)):
            log.warning(
                "%s lacks %s, so those rows of %s are skipped.",
                self.genome.source,
                format_name_list(unknown),
                self.source,
            )

    def _list_names(self, first_index: int) -> list[str]:
        return [name.decode(errors="replace") for name in islice(self.indices, first_index, None)]

    def _match_new_names(self, indices: np.ndarray) -> None:
        if len(self._targets) == len(self.indices):
            return
        # A sequence that the file has already named is not the target of another name.
        is_taken = self._is_used.copy()
        is_taken[indices[indices < len(self.names)]] = True
        new_names = self._list_names(len(self._targets))
        matches = match_names(new_names, {self.names[index] for index in np.flatnonzero(~is_taken)})
        targets = [
            self.get_index(matches[name]) if name in matches else len(self.names) for name in new_names
        ]
        self._targets = np.concatenate([self._targets, targets])
