"""Reading genomes from FASTA, GenBank or EMBL."""

import io
import re
from collections.abc import Callable

from genecrf.errors import InputError, format_name_list
from genecrf.formats.genomes.fasta import read_fasta
from genecrf.formats.genomes.insdc import RecordHeader, read_records
from genecrf.formats.streams import check_text_input, decode_text, get_display_name, open_binary
from genecrf.genome import Genome
from genecrf.util.atomic_files import FilePath

GenomeLike = Genome | FilePath

_RECORD_START = re.compile(rb"(?:\A|[\r\n])(?:LOCUS[ \t]|ID   )")


def read_genome(path: FilePath) -> Genome:
    """Read every sequence of a genome.

    Args:
        path: A FASTA, GenBank or EMBL file, plain or compressed, or `-` for standard input.
            The format and the compression are detected from the content.

    Raises:
        InputError: If the file is not DNA in one of these formats, or is truncated.
    """
    with open_binary(path) as stream:
        return read_sequences(stream, get_display_name(path))


def as_genome(genome: GenomeLike) -> Genome:
    """Return `genome` if it is a Genome, and otherwise read it from that path."""
    return genome if isinstance(genome, Genome) else read_genome(genome)


def is_insdc(head: bytes) -> bool:
    """Return whether `head`, a file's first bytes, is GenBank or EMBL. A banner may precede the first record."""
    return not head.lstrip().startswith((b">", b"#")) and bool(_RECORD_START.search(head))


def read_sequences(
    stream: io.BufferedReader, source: str, on_header: Callable[[RecordHeader], None] | None = None
) -> Genome:
    """Read a genome from `stream`, named `source`. Call `on_header` for each GenBank or EMBL record."""
    head = stream.peek()
    check_text_input(head, source)
    genetic_codes: dict[str, int] = {}
    record_names = []

    def handle_header(header: RecordHeader) -> None:
        record_names.append(header.name)
        if table := header.find_genetic_code():
            genetic_codes[header.name] = table
        if on_header:
            on_header(header)

    if is_insdc(head):
        blocks = read_records(decode_text(stream, source), source, handle_header)
    elif head.lstrip()[:1] in (b">", b""):
        blocks = read_fasta(stream, source, genetic_codes)
    else:
        first_line = head.strip().splitlines()[0][:30].decode(errors="replace")
        raise InputError(f"{source} is not FASTA, GenBank or EMBL: it starts with {first_line!r}.")
    genome = Genome(blocks, source)
    genome.genetic_codes.update(genetic_codes)
    if missing_names := [name for name in record_names if name not in genome.lengths]:
        raise InputError(
            f"{source} has no sequence for {format_name_list(missing_names)}. Download the full record or FASTA."
        )
    if not any(genome.lengths.values()):
        raise InputError(f"{source} contains no sequences.")
    return genome
