"""The table of annotated genomes that `train --table` reads."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from genecrf.errors import InputError
from genecrf.formats.streams import open_text
from genecrf.genes import StrandChoice
from genecrf.training.data.dataset import Dataset, read_dataset
from genecrf.util.atomic_files import FilePath

log = logging.getLogger(__name__)

_EMPTY_FIELDS = ("", "-", ".")


class TableRow(NamedTuple):
    """The files of one dataset. The field names are the column names, in their default order."""

    genome: FilePath
    annotation: FilePath | None = None
    ignore: FilePath | None = None
    held_out_genome: FilePath | None = None
    held_out_annotation: FilePath | None = None
    held_out_ignore: FilePath | None = None

    def read_dataset(self, strand: StrandChoice = "both", evidence: Sequence[FilePath] = ()) -> Dataset:
        """Read the row's files, keeping the genes on `strand`, and open the `evidence` directories."""
        held_out = None
        if self.held_out_genome:
            held_out = read_dataset(
                self.held_out_genome, self.held_out_annotation, self.held_out_ignore, strand=strand
            )
        return read_dataset(
            self.genome, self.annotation, self.ignore, evidence=evidence, held_out=held_out, strand=strand
        )


def read_training_table(path: FilePath) -> list[TableRow]:
    """Return the rows of the TSV file at `path`. Relative paths start from its directory."""
    rows = []
    header: Sequence[str] = TableRow._fields
    with open_text(path) as lines:
        for line_number, line in enumerate(lines, 1):
            fields = [field.strip().strip('"') for field in line.rstrip().split("\t")]
            if not any(fields) or fields[0].startswith("#"):
                continue
            if "genome" not in map(str.lower, fields):
                rows.append(_parse_row(fields, header, Path(path).parent, f"{path}, line {line_number}"))
                continue
            header = [field.lower() for field in fields]
            if unknown_columns := [name for name in header if name and name not in TableRow._fields]:
                log.warning("%s: ignoring the unknown columns %s.", path, ", ".join(unknown_columns))
    if not rows:
        raise InputError(f"{path} lists no genomes.")
    return rows


def _parse_row(fields: Sequence[str], header: Sequence[str], directory: Path, location: str) -> TableRow:
    if len(fields) > len(header):
        raise InputError(f"{location}: {len(fields)} fields, but the columns are {', '.join(header)}.")
    paths = {
        name: directory / field
        for name, field in zip(header, fields, strict=False)
        if name in TableRow._fields and field not in _EMPTY_FIELDS
    }
    if "genome" not in paths:
        raise InputError(f"{location}: the genome field is empty. The columns are {', '.join(header)}.")
    for path in paths.values():
        if not path.exists():
            raise InputError(f"{location}: {path} does not exist. Columns are separated by tabs.")
    return TableRow(**paths)
