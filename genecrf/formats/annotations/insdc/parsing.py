"""The syntax of INSDC features: keys, locations and qualifiers."""

import re
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from genecrf.formats.annotation_builder import Annotation
from genecrf.formats.genomes.insdc import RecordHeader
from genecrf.genes import MAX_POSITION, Span, Strand

_TABLE_ROW = re.compile(r"([<>]?)([0-9]{1,15})\^?\s+([<>]?)([0-9]{1,15})\^?(?:\s+(\S+))?\s*$")
_GENE_KEYS = ("CDS", "gene", "mRNA")


class LocationPart(NamedTuple):
    span: Span
    strand: Strand
    is_left_partial: bool
    is_right_partial: bool
    is_remote: bool = False  # on another record


@dataclass(slots=True, eq=False)
class InsdcFeature:
    key: str
    line_number: int
    parts: list[LocationPart] = field(default_factory=list)  # 5' to 3'
    qualifiers: dict[str, list[str]] = field(default_factory=dict)

    def get_qualifier(self, *names: str) -> str:
        """Return the first value of the first of `names` that is present, or an empty string."""
        return next((self.qualifiers[name][0] for name in names if name in self.qualifiers), "")


def parse_flat_features(header: RecordHeader, annotation: Annotation) -> Iterator[InsdcFeature]:
    """Yield the features of the record with `header` that `annotation` needs."""
    lines = [(line_number, line) for line_number, line in header.feature_lines if line]
    key_indices = [index for index, (_, line) in enumerate(lines) if line[:8].strip()]
    for start, end in pairwise([*key_indices, len(lines)]):
        line_number, line = lines[start]
        key, *location_words = line.split()
        if key not in _GENE_KEYS and not annotation.keeps_features:
            continue
        location_lines, *entries = _group_qualifier_lines(line for _, line in lines[start + 1 : end])
        feature = InsdcFeature(key, line_number)
        for entry in entries:
            name, _, value = " ".join(entry)[1:].partition("=")
            value = value.removeprefix('"').removesuffix('"').replace('""', '"')
            is_unbroken = name in ("translation", "transl_except", "anticodon")
            feature.qualifiers.setdefault(name, []).append(value.replace(" ", "") if is_unbroken else value)
        if key == "source" and header.is_circular:
            feature.qualifiers["Is_circular"] = ["true"]
        location = "".join(location_words + location_lines).replace(" ", "")
        if parts := _parse_location(location):
            feature.parts = parts
            yield feature
        elif key == "CDS":
            raise annotation.make_error(line_number, f"cannot read the location {location[:60]!r}.")
        else:
            annotation.notices["skipped features whose location is not a span"].append(f"line {line_number}")


def _group_qualifier_lines(lines: Iterable[str]) -> list[list[str]]:
    """Return the continuation lines of the location, and then the lines of each qualifier."""
    groups: list[list[str]] = [[]]
    quote_count = 0
    for line in map(str.strip, lines):
        if line.startswith("/") and quote_count % 2 == 0:
            groups.append([])
        groups[-1].append(line)
        quote_count += line.count('"')
    return groups


def _parse_location(text: str) -> list[LocationPart] | None:
    from Bio.SeqFeature import AfterPosition, BeforePosition, Location

    # Biopython does not check that the operators are closed, and its errors have several types.
    if text.count("(") != text.count(")"):
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            locations = Location.fromstring(text).parts
        parts = [
            LocationPart(
                (int(location.start), int(location.end)),
                "-" if location.strand == -1 else "+",
                isinstance(location.start, BeforePosition),
                isinstance(location.end, AfterPosition),
                bool(location.ref),
            )
            for location in locations
        ]
    except ValueError, TypeError, AssertionError, AttributeError, IndexError:
        return None
    return parts if all(0 <= part.span[0] < part.span[1] <= MAX_POSITION for part in parts) else None


def parse_feature_table(
    lines: Iterable[str], annotation: Annotation
) -> Iterator[tuple[str, list[InsdcFeature]]]:
    """Yield the name and the features of each sequence in `lines`. `annotation` names the file in errors."""
    sequence = ""
    features: list[InsdcFeature] = []
    for line_number, line in enumerate(lines, 1):
        words = line.split(None, 1)
        if not words:
            continue
        if line.startswith(">Feature") and len(words) > 1:
            yield sequence, features
            sequence, features = words[1].split()[0], []
        elif (row := _TABLE_ROW.match(line)) and sequence and (features or row[5]):
            first, last = int(row[2]), int(row[4])
            if not (0 < first <= MAX_POSITION and 0 < last <= MAX_POSITION):
                raise annotation.make_error(
                    line_number, f"{first} and {last} must be from 1 to {MAX_POSITION}."
                )
            if row[5]:
                features.append(InsdcFeature(row[5], line_number))
            if first <= last:
                features[-1].parts.append(LocationPart((first - 1, last), "+", bool(row[1]), bool(row[3])))
            else:
                features[-1].parts.append(LocationPart((last - 1, first), "-", bool(row[3]), bool(row[1])))
        elif line[0].isspace() and features:
            features[-1].qualifiers.setdefault(words[0], []).append("".join(words[1:]).strip())
        else:
            raise annotation.make_error(
                line_number, "expected `>Feature NAME`, two positions or a qualifier."
            )
    yield sequence, features
