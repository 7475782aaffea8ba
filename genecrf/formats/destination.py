"""The output paths and options for genes."""

import os
import re
from dataclasses import dataclass
from functools import cached_property

from genecrf.errors import InputError
from genecrf.util.atomic_files import FilePath, is_standard_output

EXTENSIONS = {
    "gff3": ("gff3", "gff"),
    "gtf": ("gtf",),
    "bed": ("bed", "bed12"),
    "genbank": ("gb", "gbk", "gbff", "genbank"),
    "embl": ("embl",),
    "tbl": ("tbl",),
}
_COMPRESSIONS = {".gz": "bgzip", ".bgz": "bgzip", ".bz2": "bz2", ".xz": "xz", ".zst": "zst"}


@dataclass(frozen=True)
class Destination:
    """Where and how to write genes. The fields are the output options of `predict` and `convert`.

    Attributes:
        path: The annotation. None and `-` are standard output.
        format: A key of EXTENSIONS. By default the extension of `path` determines it, or else it is GFF3.
        source: Column 2 of GFF3 and GTF. By default that of the input, or else `genecrf`.
        id_prefix: Put before every ID.
        locus_tag: The prefix of new locus tags. With it, the output has what a submission requires.
        proteins: A FASTA file for the proteins.
        cds: A FASTA file for the coding sequences.
    """

    path: FilePath | None = None
    format: str | None = None
    source: str | None = None
    id_prefix: str = ""
    locus_tag: str | None = None
    proteins: FilePath | None = None
    cds: FilePath | None = None

    def __post_init__(self) -> None:
        if self.format is not None and self.format not in EXTENSIONS:
            raise InputError(f"There is no format {self.format}. Choose from {', '.join(EXTENSIONS)}.")
        if self.source is not None and not re.fullmatch(r"[\w.:+-]+", self.source):
            raise InputError(
                f"--source must be one word of letters, digits and . : + - _, not {self.source!r}."
            )
        if not re.fullmatch(r"[\w.:|+-]*", self.id_prefix):
            raise InputError(
                f"--id-prefix takes only letters, digits and . : | + - _, not {self.id_prefix!r}."
            )
        if self.locus_tag is not None and not re.fullmatch("[A-Za-z][A-Za-z0-9]{2,11}", self.locus_tag):
            raise InputError(
                f"--locus-tag must be 3 to 12 letters and digits, a letter first, not {self.locus_tag!r}."
            )
        if sum(map(is_standard_output, [self.path or "-", self.proteins, self.cds])) > 1:
            raise InputError("Only one output can go to standard output. Name a file for the genes with -o.")

    @cached_property
    def output_format(self) -> str:
        name = os.fspath(self.path or "").lower()
        extension = os.path.splitext(os.path.splitext(name)[0] if get_compression(name) else name)[1][1:]
        return self.format or next(
            (key for key, extensions in EXTENSIONS.items() if extension in extensions), "gff3"
        )

    @property
    def index_paths(self) -> list[str]:
        """The two paths that a tabix index of the output can have, if it gets one."""
        name = os.fspath(self.path or "")
        is_indexed = get_compression(name) == "bgzip" and self.output_format in ("gff3", "gtf", "bed")
        return [f"{name}.tbi", f"{name}.csi"] if is_indexed else []

    @property
    def output_paths(self) -> list[FilePath | None]:
        """Every path that is written, for `check_output_paths`."""
        return [self.path or "-", self.proteins, self.cds, *self.index_paths]


def as_destination(destination: Destination | FilePath) -> Destination:
    """Return `destination`, or a Destination with default options if it is a path."""
    return destination if isinstance(destination, Destination) else Destination(destination)


def get_compression(path: FilePath) -> str | None:
    """Return the compression that the extension of `path` selects, in either case."""
    return _COMPRESSIONS.get(os.path.splitext(path)[1].lower())
