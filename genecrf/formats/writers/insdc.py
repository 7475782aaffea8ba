"""Writing GenBank, EMBL and NCBI's feature table.

Bio.SeqIO.write needs each sequence in memory, and took 1.7 times as long to lay out a 4.4 Mb record with 1,223
genes (0.27 s against 0.16 s), before building its objects. It also cannot write a feature table.
"""

import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from genecrf.errors import InputError
from genecrf.formats.insdc_terms import FLAG_QUALIFIERS, UNQUOTED_QUALIFIERS
from genecrf.formats.writers.context import Context, Entry
from genecrf.formats.writers.insdc_features import FeatureConverter, OutputFeature
from genecrf.genes import Feature
from genecrf.genome import Genome, Region

_TEXT_WIDTH = 58
_LINE_BASE_COUNT = 60
_CHUNK_SIZE = _LINE_BASE_COUNT << 14
_BASE_GROUP = re.compile(".{1,10}")
_SOURCE_TYPES = ("region", "chromosome", "contig", "scaffold", "supercontig")


class _Record(NamedTuple):
    genome: Genome
    region: Region
    topology: str
    features: list[OutputFeature]  # the source feature first

    @property
    def title(self) -> str:
        """A record counts from its own first base, so the name of a region's record states its position."""
        name, start, end = self.region
        return name if end - start == self.genome.lengths[name] else f"{name}:{start + 1}-{end}"

    @property
    def organism(self) -> str:
        return dict(self.features[0].qualifiers)["organism"]

    def iter_chunks(self) -> Iterator[str]:
        name, start, end = self.region
        for position in range(start, end, _CHUNK_SIZE):
            yield self.genome.fetch(name, position, min(position + _CHUNK_SIZE, end)).lower().decode()


def format_feature_table(entries: Iterable[Entry], context: Context) -> Iterator[str]:
    """Yield NCBI's five-column table of `entries`."""
    converter = FeatureConverter(context, is_flat_file=False)
    swap_marks = str.maketrans("<>", "><")
    for sequence, group in groupby(entries, lambda entry: entry.item.sequence):
        yield f">Feature {sequence}\n"
        for feature in converter.convert_entries(group):
            # The table runs 5' to 3', and `<` always marks the 5' end.
            rows = [
                f"{right}\t{left}".translate(swap_marks) if strand == "-" else f"{left}\t{right}"
                for left, right, strand in _format_positions(feature, 0)
            ]
            rows[0] += f"\t{feature.key}"
            rows += [f"\t\t\t{name}\t{value}".rstrip() for name, value in feature.qualifiers]
            yield "\n".join(rows) + "\n"


def format_genbank(entries: Iterable[Entry], context: Context) -> Iterator[str]:
    """Yield a GenBank record for each sequence of the genome, with `entries`."""
    for record in _build_records(entries, context):
        title, organism = record.title, record.organism
        yield f"LOCUS       {title:<16} {record.region.length:>11} bp    DNA     {record.topology:<8} UNA 01-JAN-1980\n"
        yield f"DEFINITION  {title}.\nACCESSION   {title}\nVERSION     {title}\nKEYWORDS    .\n"
        yield f"SOURCE      {organism}\n  ORGANISM  {organism}\n            unclassified sequences.\n"
        yield "COMMENT     " + "\n            ".join(_wrap_comments(context)) + "\n"
        yield "FEATURES             Location/Qualifiers\n"
        yield from (_format_flat_feature(feature, "  ", record.region.start) for feature in record.features)
        yield "ORIGIN\n"
        yield from (f"{start + 1:>9} {line}\n" for start, line in _iter_sequence_lines(record))
        yield "//\n"


def format_embl(entries: Iterable[Entry], context: Context) -> Iterator[str]:
    """Yield an EMBL record for each sequence of the genome, with `entries`."""
    for record in _build_records(entries, context):
        title, length = record.title, record.region.length
        # A semicolon would end the field. ENA's form for a sequence without an accession takes any name.
        accession = "XXX" if ";" in title else title
        yield f"ID   {accession}; SV XXX; {record.topology}; genomic DNA; STD; UNC; {length} BP.\nXX\n"
        yield f"AC   {accession};\nXX\n" + f"AC * _{title}\nXX\n" * (accession != title)
        yield f"DE   {title}\nXX\nOS   {record.organism}\nOC   unclassified sequences.\nXX\n"
        yield "".join(f"CC   {line}\n" for line in _wrap_comments(context))
        yield "XX\nFH   Key             Location/Qualifiers\nFH\n"
        yield from (_format_flat_feature(feature, "FT", record.region.start) for feature in record.features)
        counts: Counter[str] = Counter()
        for chunk in record.iter_chunks():
            counts.update({base: chunk.count(base) for base in "acgt"})
        composition = " ".join(f"{counts[base]} {base.upper()};" for base in "acgt")
        yield f"XX\nSQ   Sequence {length} BP; {composition} {length - counts.total()} other;\n"
        for start, line in _iter_sequence_lines(record):
            yield f"     {line:<65} {min(start + _LINE_BASE_COUNT, length):>9}\n"
        yield "//\n"


def _build_records(entries: Iterable[Entry], context: Context) -> Iterator[_Record]:
    genome = context.genome
    assert genome
    converter = FeatureConverter(context, is_flat_file=True)
    groups = groupby(entries, lambda entry: entry.item.sequence)
    sequence, group = next(groups, (None, ()))
    for region in [context.region] if context.region else genome.regions:
        source, contained_entries = None, []
        if region.name == sequence:
            for entry in group:
                item = entry.item
                if not source and isinstance(item, Feature) and _is_source(item, genome):
                    source = item
                elif region.start <= entry.span[0] and entry.span[1] <= region.end:
                    contained_entries.append(entry)
                else:
                    context.omitted_counts["features that extend beyond the record"] += 1
            sequence, group = next(groups, (None, ()))
        if region.length:
            is_circular = source and source.attributes.get("Is_circular") == "true" and not context.region
            features = [converter.convert_source(source, (region.start, region.end))]
            features += converter.convert_entries(contained_entries)
            yield _Record(genome, region, "circular" if is_circular else "linear", features)
    if sequence is not None:
        raise InputError(f"The genes of {sequence} are not in the order of the sequences of {genome.source}.")


def _is_source(feature: Feature, genome: Genome) -> bool:
    is_complete = (feature.start, feature.end) == (0, genome.lengths[feature.sequence])
    return is_complete and feature.type in _SOURCE_TYPES and not feature.children


def _wrap_comments(context: Context) -> list[str]:
    return [line for comment in context.header_comments for line in textwrap.wrap(comment, 67)]


def _format_positions(feature: OutputFeature, offset: int) -> list[tuple[str, str, str]]:
    """Return the 1-based ends and the strand of each part, with `<` and `>` on partial ends."""
    is_minus = feature.parts[0][1] == "-"
    left_index, right_index = (len(feature.parts) - 1, 0) if is_minus else (0, len(feature.parts) - 1)
    return [
        (
            "<" * (feature.partial_ends[0] and index == left_index) + str(start + 1 - offset),
            ">" * (feature.partial_ends[1] and index == right_index) + str(end - offset),
            strand,
        )
        for index, ((start, end), strand) in enumerate(feature.parts)
    ]


def _format_flat_feature(feature: OutputFeature, margin: str, offset: int) -> str:
    positions = _format_positions(feature, offset)
    is_complement = all(strand == "-" for _, _, strand in positions)
    parts = [
        f"complement({left}..{right})" if strand == "-" and not is_complement else f"{left}..{right}"
        for left, right, strand in (reversed(positions) if is_complement else positions)
    ]
    location = f"join({', '.join(parts)})" if len(parts) > 1 else parts[0]
    lines = [
        line.replace(" ", "") for line in _wrap_text(f"complement({location})" if is_complement else location)
    ]
    for name, value in feature.qualifiers:
        if name in FLAG_QUALIFIERS:
            lines.append(f"/{name}")
        elif name in UNQUOTED_QUALIFIERS and '"' not in value:
            lines += _wrap_text(f"/{name}={value}")
        else:
            lines += _wrap_text(f'/{name}="{value.replace('"', '""')}"', breaks_words=name == "translation")
    return f"{margin}   {feature.key:<16}" + f"\n{margin:<21}".join(lines) + "\n"


def _wrap_text(text: str, *, breaks_words: bool = False) -> list[str]:
    """Break `text` at spaces. Readers join lines with a space, so a long word stays whole unless `breaks_words`."""
    lines = []
    start = 0
    while len(text) - start > _TEXT_WIDTH:
        end = start + _TEXT_WIDTH
        if not breaks_words:
            end = text.rfind(" ", start + 1, end + 1)
            end = end if end > 0 else text.find(" ", start + _TEXT_WIDTH)
            # Biopython takes a line that ends with a quote for the last one.
            while end > 0 and text[end - 1] == '"':
                end = text.find(" ", end + 1)
        if end < 0:
            break
        lines.append(text[start:end])
        start = end + (not breaks_words)
    return [*lines, text[start:]]


def _iter_sequence_lines(record: _Record) -> Iterator[tuple[int, str]]:
    for chunk_index, chunk in enumerate(record.iter_chunks()):
        groups = _BASE_GROUP.findall(chunk)
        for index in range(0, len(groups), 6):
            yield chunk_index * _CHUNK_SIZE + 10 * index, " ".join(groups[index : index + 6])
