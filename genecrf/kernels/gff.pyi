from collections.abc import Iterable
from typing import IO, Protocol

from genecrf.genes import Span, Strand, Transcript

CDS: int
START_CODON: int
STOP_CODON: int
EXON: int
UTR: int
CODING_EXON: int
SELENOCYSTEINE: int
TRANSCRIPT: int
GENE: int
OTHER: int

class Row:
    source: str
    type: str
    role: int
    start: int
    end: int
    score: str
    strand: str
    phase: int
    id: str
    parents: list[str]
    gene_id: str
    protein_id: str
    exon_number: int
    extra_field_count: int
    attributes: str
    offset: int
    is_gff3: bool
    is_marked: bool
    is_reversed: bool
    has_span: bool
    def get_field(self, index: int) -> str: ...

class Node:
    name: str
    parent: str
    link: str
    source: str
    type: str
    role: int
    start: int
    end: int
    score: str
    strand: str
    attributes: str
    offset: int
    is_gff3: bool
    is_marked: bool
    child_roles: int
    cds_roles: int
    repeats: list[Node] | None
    def add_definition(self, row: Row, parent: str) -> int: ...
    def add_child(self, row: Row) -> int: ...
    def read_rows(self) -> list[Row]: ...
    def derive(self, name: str, rows: Iterable[Row], definition: Node | None = None) -> Node: ...

class _Handler(Protocol):
    def handle_line(self, line: str, line_number: int) -> None: ...
    def check_row(self, row: Row, line_number: int) -> bool: ...
    def find_link(self, row: Row, line_number: int) -> tuple[str, str] | None: ...

class Index:
    sequences: dict[str, dict[str | int, Node]]
    line_count: int
    row_count: int
    def __init__(self, file: IO[bytes], handler: _Handler, keeps_other_rows: bool) -> None: ...
    def add_lines(self, block: bytes) -> None: ...

class Structure:
    exons: tuple[Span, ...]
    utrs: tuple[Span, ...]
    strand: Strand
    gene_id: str
    cds_attributes: str
    marked_attributes: list[str]
    phase: int
    length: int
    max_intron_length: int
    has_start_row: bool
    has_stop_row: bool
    has_consistent_phases: bool
    is_disordered: bool
    is_ambiguous: bool
    def __init__(self, node: Node) -> None: ...
    def read_exon_probabilities(self) -> tuple[float, ...]: ...

class TranscriptFormatter:
    def __init__(
        self, transcript: Transcript, sequence: str, source: str, keeps_source: bool, cds_attributes: str
    ) -> None: ...
    def format_gff3(self, id_prefix: str) -> list[tuple[int, str] | tuple[int, str, str, str]]: ...
    def format_gtf(self, links: str) -> list[str]: ...

def parse_attributes(text: str) -> dict[str, str]: ...
def merge_attributes(text: str, overrides: str) -> str: ...
def format_gtf_attributes(text: str) -> str: ...
def format_partial_attributes(start: int, end: int, is_left_partial: bool, is_right_partial: bool) -> str: ...
def format_score(value: float | None) -> str: ...
