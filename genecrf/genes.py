"""Genes as immutable values. Coordinates are 0-based, half-open and on the plus strand.

Equality compares IDs, structure and scores. It ignores attributes and provenance.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import KW_ONLY, dataclass, field, replace
from itertools import pairwise
from operator import is_
from typing import Any, Literal, Protocol

from genecrf.attributes import NO_ATTRIBUTES, Attributes, AttributeValue
from genecrf.genetic_code import AMINO_ACID_LETTERS, get_genetic_code

Strand = Literal["+", "-"]
StrandChoice = Literal["+", "-", "both"]
Span = tuple[int, int]
STRANDS: tuple[Strand, Strand] = ("+", "-")
MAX_POSITION = 1 << 37
PARTIAL_KEYS = ("partial", "start_range", "end_range")  # NCBI's attributes for a partial feature

_TRANSLATION_EXCEPTION = re.compile(r"pos:([^:]{1,100}),\s*aa:([A-Za-z]+)")


class CdsSource(Protocol):
    """A `Genome`, as far as this module uses one."""

    def extract_cds(self, transcript: Transcript) -> bytes: ...


@dataclass(frozen=True, slots=True)
class Transcript:
    """A coding transcript.

    `exons` holds the CDS segments, stop codon included, and `start`, `end`, `length` and `introns` describe
    the CDS. `utrs`, `mrna_exons` and `span` include the untranslated parts.
    """

    sequence: str
    strand: Strand
    exons: tuple[Span, ...]  # in ascending order on either strand
    id: str = ""
    _: KW_ONLY
    phase: int = 0  # bases before the first complete codon
    has_start: bool = True
    has_stop: bool = True
    utrs: tuple[Span, ...] = ()  # the exonic spans on both sides of the CDS, in ascending order
    genetic_code: int = 1  # NCBI table number
    probability: float | None = None
    exon_probabilities: tuple[float, ...] = ()  # in the order of `exons`
    masked_share: float | None = None  # fraction of the CDS in the repeat mask
    supported_introns: int | None = None  # count of introns with RNA evidence
    protein_share: float | None = None  # fraction of the CDS covered by in-frame protein hits
    transcript_support: int | None = None  # count of RNA alignments that contain the CDS's intron chain
    has_full_length_homolog: bool | None = None  # set by protein evidence; not written
    spans_gap: bool = False  # an assembly gap lies inside the transcript
    attributes: Attributes = field(default=NO_ATTRIBUTES, compare=False)  # of the mRNA feature
    cds_attributes: Attributes = field(default=NO_ATTRIBUTES, compare=False)
    origin: Any = field(
        default=None, compare=False, repr=False
    )  # the GFF rows it was read from, for the writers

    @property
    def start(self) -> int:
        return self.exons[0][0]

    @property
    def end(self) -> int:
        return self.exons[-1][1]

    @property
    def length(self) -> int:
        """The number of coding bases."""
        return sum([end - start for start, end in self.exons])

    @property
    def introns(self) -> tuple[Span, ...]:
        return tuple((left[1], right[0]) for left, right in pairwise(self.exons))

    @property
    def partial(self) -> bool:
        return not (self.has_start and self.has_stop)

    @property
    def span(self) -> Span:
        """The extent with the UTRs."""
        start, end = self.exons[0][0], self.exons[-1][1]
        return (min(start, self.utrs[0][0]), max(end, self.utrs[-1][1])) if self.utrs else (start, end)

    @property
    def mrna_exons(self) -> tuple[Span, ...]:
        """The exons with their untranslated parts."""
        exons: list[Span] = []
        for start, end in sorted(self.exons + self.utrs):
            exons.append((exons.pop()[0], end) if exons and exons[-1][1] == start else (start, end))
        return tuple(exons)

    @property
    def key(self) -> tuple[str, Strand, tuple[Span, ...]]:
        """Equal for transcripts with the same CDS."""
        return self.sequence, self.strand, self.exons

    @property
    def supported_intron_fraction(self) -> float:
        return (self.supported_introns or 0) / max(len(self.exons) - 1, 1)

    @property
    def product(self) -> str | None:
        """The name of the protein."""
        return self.cds_attributes.get("product") or self.attributes.get("product")

    @property
    def has_exception(self) -> bool:
        """The annotation states that the protein differs from the translated CDS, as after RNA editing."""
        return "exception" in self.cds_attributes

    @property
    def translation_exceptions(self) -> dict[int, str]:
        """The amino acid that `transl_except` states for each affected codon, by the codon's index."""
        exceptions = {}
        text = self.cds_attributes.get("transl_except") or self.attributes.get("transl_except", "")
        for location, amino_acid in _TRANSLATION_EXCEPTION.findall(text):
            if positions := [int(digits) - 1 for digits in re.findall("[0-9]+", location)]:
                offset = self._find_cds_offset(min(positions) if self.strand == "+" else max(positions))
                if offset is not None and offset % 3 == self.phase:
                    exceptions[offset // 3] = AMINO_ACID_LETTERS.get(amino_acid.capitalize(), "X")
        return exceptions

    def _find_cds_offset(self, position: int) -> int | None:
        offset = 0
        for start, end in self.exons:
            if start <= position < end:
                offset += position - start
                return offset if self.strand == "+" else self.length - 1 - offset
            offset += end - start
        return None

    def with_attributes(self, **values: AttributeValue) -> Transcript:
        """Return a copy with the attributes `values`, each an unescaped string or a list of them."""
        return replace(self, attributes=self.attributes.with_values(values))

    def with_mrna_exons(self, mrna_exons: Iterable[Span]) -> Transcript:
        """Return a copy whose UTRs are the parts of `mrna_exons` on either side of the CDS."""
        spans, cds_start, cds_end = sorted(mrna_exons), self.start, self.end
        left = [(start, min(end, cds_start)) for start, end in spans if start < cds_start]
        right = [(max(start, cds_end), end) for start, end in spans if end > cds_end]
        return replace(self, utrs=(*left, *right))

    def extract_cds(self, genome: CdsSource) -> str:
        """Return the coding sequence in `genome`, in upper case, from the first complete codon on."""
        return genome.extract_cds(self)[self.phase :].upper().decode()

    def translate(self, genome: CdsSource) -> str:
        """Return the protein in `genome` under `genetic_code` and `transl_except`, without the final stop."""
        if self.has_exception and "translation" in self.cds_attributes:
            return self.cds_attributes["translation"]
        cds = genome.extract_cds(self)[self.phase :]
        return get_genetic_code(self.genetic_code).translate_cds(
            cds, self.has_start, self.has_stop, self.translation_exceptions
        )


@dataclass(frozen=True, slots=True)
class Feature:
    """Any annotation other than a coding gene: a non-coding gene, a pseudogene, a repeat, or a part of one.

    A discontinuous feature is several of these with one `id`, as in GFF3.
    """

    type: str  # a Sequence Ontology term
    sequence: str
    strand: str  # may also be "." or "?"
    start: int
    end: int
    id: str = ""
    _: KW_ONLY
    children: tuple[Feature, ...] = ()
    attributes: Attributes = field(default=NO_ATTRIBUTES, compare=False)
    source: str = field(default="", compare=False)
    score: str = "."
    phase: str = "."
    is_shared: bool = field(default=False, compare=False)  # the same row belongs to another parent too

    @property
    def span(self) -> Span:
        """The extent with all descendants."""
        return compute_extent([(self.start, self.end), *(child.span for child in self.children)])

    @property
    def is_gene(self) -> bool:
        return self.type.lower().endswith("gene")

    @property
    def is_transcript(self) -> bool:
        return self.type.lower().endswith(("rna", "transcript", "gene_segment"))

    def iter_tree(self) -> Iterator[Feature]:
        """Yield this feature and its descendants, parents first."""
        yield self
        for child in self.children:
            yield from child.iter_tree()


@dataclass(frozen=True, slots=True)
class Gene:
    """One or more coding isoforms on one strand of one sequence. `start` and `end` bound their CDS."""

    id: str
    transcripts: tuple[Transcript, ...]
    _: KW_ONLY
    attributes: Attributes = field(default=NO_ATTRIBUTES, compare=False)
    children: tuple[Feature, ...] = ()  # the other children, such as non-coding isoforms
    origin: Any = field(
        default=None, compare=False, repr=False
    )  # the GFF row it was read from, for the writers

    @property
    def sequence(self) -> str:
        return self.transcripts[0].sequence

    @property
    def strand(self) -> Strand:
        return self.transcripts[0].strand

    @property
    def start(self) -> int:
        return min([transcript.exons[0][0] for transcript in self.transcripts])

    @property
    def end(self) -> int:
        return max([transcript.exons[-1][1] for transcript in self.transcripts])

    @property
    def span(self) -> Span:
        """The extent with the UTRs and `children`."""
        return compute_extent([member.span for member in self.transcripts + self.children])

    @property
    def primary_transcript(self) -> Transcript:
        """The most probable transcript; without probabilities, the longest complete one."""
        return max(
            self.transcripts,
            key=lambda isoform: (isoform.probability or 0, not isoform.partial, isoform.length),
        )

    def with_transcripts(self, transcripts: Iterable[Transcript]) -> Gene:
        """Return the gene with `transcripts`. With fewer than before, its input row's extent no longer applies."""
        transcripts = tuple(transcripts)
        if len(transcripts) < len(self.transcripts):
            return replace(
                self,
                transcripts=transcripts,
                attributes=self.attributes.without_keys(PARTIAL_KEYS),
                origin=None,
            )
        is_same = len(transcripts) == len(self.transcripts) and all(
            map(is_, transcripts, self.transcripts, strict=True)
        )
        return self if is_same else replace(self, transcripts=transcripts)


def compute_extent(spans: Iterable[Span]) -> Span:
    """Return the smallest span that contains all of `spans`."""
    starts, ends = zip(*spans, strict=True)
    return min(starts), max(ends)


def get_strands(choice: StrandChoice) -> tuple[Strand, ...]:
    """Return the strands that `choice` selects."""
    return STRANDS if choice == "both" else (choice,)


def orient_spans(spans: tuple[Span, ...], strand: Strand, sequence_length: int) -> tuple[Span, ...]:
    """Convert ascending `spans` to coordinates from the 5' end of `strand`, or back."""
    if strand == "+":
        return spans
    return tuple([(sequence_length - end, sequence_length - start) for start, end in reversed(spans)])
