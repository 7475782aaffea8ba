"""One reader for every format of spliced alignments, junctions and coverage."""

import io
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice

from genecrf.errors import InputError
from genecrf.formats.evidence.bedgraph import read_bedgraph, read_wiggle
from genecrf.formats.evidence.detection import PROTEIN_FORMATS, Format
from genecrf.formats.evidence.gff import parse_gff
from genecrf.formats.evidence.junction_tables import (
    parse_bed_row,
    parse_intron_row,
    parse_psl_row,
    parse_star_row,
)
from genecrf.formats.evidence.lines import parse_rows, split_lines
from genecrf.formats.evidence.records import Batch, batch_records
from genecrf.formats.evidence.sam import read_alignments
from genecrf.formats.evidence.tabular import SequenceIndex
from genecrf.formats.streams import decode_text

_ROW_PARSERS = {Format.PSL: parse_psl_row, Format.STAR: parse_star_row, Format.INTRON_TABLE: parse_intron_row}
_SAMPLE_ROW_COUNT = 1000


def read_batches(stream: io.BufferedReader, file_format: Format, index: SequenceIndex) -> Iterator[Batch]:
    """Yield the records of `stream`, which is in `file_format`, for the sequences of `index`."""
    if file_format in PROTEIN_FORMATS:
        raise InputError(f"{index.source} is {file_format.value}. Give it to genecrf blastx-features.")
    if file_format in (Format.BAM, Format.CRAM, Format.SAM):
        return read_alignments(stream, index)
    text = decode_text(stream, index.source)
    if file_format in (Format.BEDGRAPH, Format.WIGGLE):
        read_runs = read_bedgraph if file_format is Format.BEDGRAPH else read_wiggle
        return (Batch(runs=runs) for runs in read_runs(text, index))
    rows = split_lines(text)
    if file_format is Format.GFF:
        return batch_records(parse_gff(rows, index.source), index)
    head = list(islice(rows, _SAMPLE_ROW_COUNT))
    is_junction_file = all(fields[9] == "2" for _, fields in head if len(fields) >= 12)
    parse_row = _ROW_PARSERS.get(file_format, partial(parse_bed_row, is_junction_file=is_junction_file))
    return batch_records(parse_rows(chain(head, rows), parse_row, index.source, file_format.value), index)
