"""Reading GFF3, GTF and GFF2, which differ only in how a row names its transcript and gene.

`indexing` assigns rows to names, `splitting` separates transcripts that share a name, `transcripts` interprets
the rows of one, and `hierarchy` groups them into genes and collects the other features.
"""

from typing import TextIO

from genecrf.formats.annotation_builder import Annotation
from genecrf.formats.annotations.gff.hierarchy import GeneCollector
from genecrf.formats.annotations.gff.indexing import build_index
from genecrf.formats.annotations.gff.transcripts import Dialect


def read_gff(stream: TextIO, annotation: Annotation) -> None:
    """Read the rows of `stream` into `annotation`."""
    sequences = build_index(stream, annotation)
    dialect = Dialect((node for nodes in sequences.values() for node in nodes.values()), annotation)
    for sequence in list(sequences):
        GeneCollector(sequence, sequences.pop(sequence), dialect, annotation).collect_genes()
    dialect.correct_phases()
