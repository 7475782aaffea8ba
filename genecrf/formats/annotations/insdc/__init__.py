"""Reading the features of GenBank, EMBL and NCBI's feature table, which share one model of a feature."""

from collections.abc import Iterable

from genecrf.formats.annotation_builder import Annotation
from genecrf.formats.annotations.insdc.loci import add_features
from genecrf.formats.annotations.insdc.parsing import parse_feature_table, parse_flat_features
from genecrf.formats.genomes.insdc import RecordHeader


def add_record(annotation: Annotation, header: RecordHeader) -> None:
    """Add the GenBank or EMBL record with `header` to `annotation`."""
    annotation.aliases[header.name] = header.alias
    if header.length:
        annotation.lengths[header.name] = header.length
    add_features(annotation, header.name, parse_flat_features(header, annotation))


def read_feature_table(lines: Iterable[str], annotation: Annotation) -> None:
    """Read the `lines` of NCBI's five-column table into `annotation`."""
    for sequence, features in parse_feature_table(lines, annotation):
        add_features(annotation, sequence, features)
