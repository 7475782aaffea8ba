"""Detection of an evidence file's format from its first bytes."""

import re
from enum import Enum
from itertools import islice

from genecrf.errors import InputError
from genecrf.formats.evidence.bedgraph import WIGGLE_DECLARATIONS
from genecrf.formats.evidence.lines import split_lines
from genecrf.formats.evidence.records import STRAND_SIGNS
from genecrf.formats.streams import check_text_input

_CIGAR_START = re.compile(r"\*$|[0-9]+[MIDNSHP=X]")
_DIAMOND_MAGIC = (0x24AF8A415EE186D).to_bytes(8, "little")
_BIGWIG_MAGIC = (0x888FFC26).to_bytes(4, "little")
_HIT_TABLE_HEADER = re.compile(r"^(# Fields:|# BLASTX|# DIAMOND|.*\bqstart\b.*\bqend\b)", re.MULTILINE)


class Format(Enum):
    BAM = "BAM"
    CRAM = "CRAM"
    SAM = "SAM"
    BEDGRAPH = "bedGraph"
    WIGGLE = "wiggle"
    PSL = "untranslated PSL"
    GFF = "GFF"
    STAR = "STAR's junction table"
    INTRON_TABLE = "a table of introns"
    BED = "BED"
    PROTEIN_FASTA = "a protein FASTA"
    DIAMOND_DATABASE = "a DIAMOND database"
    BLAST_DATABASE = "a BLAST+ database"
    HIT_TABLE = "a table of protein hits"


PROTEIN_FORMATS = (Format.PROTEIN_FASTA, Format.DIAMOND_DATABASE, Format.BLAST_DATABASE, Format.HIT_TABLE)


def detect_format(head: bytes, source: str) -> Format:
    """Return the format of the file `source`, whose decompressed content starts with `head`."""
    if head.startswith((b"BAM\1", b"CRAM")):
        return Format.BAM if head.startswith(b"BAM") else Format.CRAM
    if not head:
        raise InputError(f"{source} is empty.")
    if head.startswith(_DIAMOND_MAGIC):
        return Format.DIAMOND_DATABASE
    if head.startswith(_BIGWIG_MAGIC):
        raise InputError(f"{source} is a bigWig file. Convert it with bigWigToBedGraph.")
    check_text_input(head, source)
    text = head.decode(errors="replace")
    if text.lstrip().startswith(">"):
        _check_protein_fasta(text, source)
        return Format.PROTEIN_FASTA
    if _HIT_TABLE_HEADER.search(text[:2000]):
        return Format.HIT_TABLE
    rows = list(islice(split_lines(text.splitlines()), 1))
    if not rows:
        return Format.GFF  # only comments so far
    line_number, fields = rows[0]
    if detected := _detect_row_format(fields):
        return detected
    raise InputError(
        f"{source}, line {line_number}: unknown format of the row {' '.join(fields)[:80]!r}. A table of introns has "
        "exactly the columns sequence, start, end, strand and count, with plain integers. "
        "genecrf rna-features --help lists the other formats."
    )


def _check_protein_fasta(text: str, source: str) -> None:
    residues = "".join(line.strip() for line in text.upper().splitlines() if not line.startswith(">"))
    if residues and sum(map(residues.count, "ACGTUN")) > 0.9 * len(residues):
        raise InputError(
            f"{source} contains nucleotide sequences. Align them to the genome first, "
            "for example with minimap2 -ax splice, and give the SAM or BAM file."
        )


def _detect_row_format(fields: list[str]) -> Format | None:
    if fields[0] in ("@HD", "@SQ", "@RG", "@PG", "@CO") or (
        len(fields) > 5 and _CIGAR_START.match(fields[5])
    ):
        return Format.SAM
    if fields[0] in WIGGLE_DECLARATIONS:
        return Format.WIGGLE
    shape = "".join("9" if field.isdecimal() else "+" if field in STRAND_SIGNS else "a" for field in fields)
    if len(fields) == 4 and shape[1] == "9":
        return Format.BEDGRAPH
    if len(fields) in (21, 22) and fields[-1].endswith(","):
        return Format.PSL
    if len(fields) >= 8 and shape[2:5] == "a99" and shape[6] == "+":
        return Format.GFF
    if shape[1:] == "9" * 8:
        return Format.STAR
    if shape[1:] == "99+9":
        return Format.INTRON_TABLE
    if len(fields) >= 6 and shape[1:3] == "99" and shape[5] == "+":
        return Format.BED
    if len(fields) >= 12 and shape[3:10] == "9" * 7:
        return Format.HIT_TABLE
    return None
