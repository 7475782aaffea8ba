"""Compares predicted genes with the aligned proteins: products, transposons and completeness."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import numpy as np

from genecrf.evidence.alignments import (
    PROTEIN_CATALOG,
    count_in_frame_bases,
    find_group_starts,
    get_accession,
    summarize_alignments,
)
from genecrf.evidence.reading import Evidence
from genecrf.genes import STRANDS, Gene, Span, Strand, Transcript, orient_spans
from genecrf.postprocessing.products import format_product, is_transposon_title

MIN_FULL_COVERAGE = 0.8  # of both the CDS and the protein
_MIN_PRODUCT_IDENTITY, _MIN_CERTAIN_IDENTITY = 35, 60  # percent; between them, a product is putative
_MIN_TRANSPOSON_COVERAGE = 0.4  # of the CDS
_MIN_RECOVERED_SCORE = 130  # 50 bits


class ProteinRecovery(NamedTuple):
    """Counts of database proteins, by how much of each one's best match lies within a single gene."""

    complete: int
    partial: int
    missing: int


class _Homolog(NamedTuple):
    score: float
    identity: float
    cds_coverage: float
    is_full_length: bool
    title: str


class _StrandAlignments:
    """The alignments on one strand of one sequence."""

    def __init__(self, evidence: Evidence, name: str, strand: Strand, titles: dict[str, str]) -> None:
        exons = evidence.get_strand_rows("protein_alignments", name, strand)
        exons = exons.take(np.lexsort([exons["start"], exons["alignment"]]))
        self._spans = np.column_stack([exons["start"], exons["end"], (exons["start"] + exons["phase"]) % 3])
        self._bounds = np.append(find_group_starts(exons["alignment"]), len(exons))
        self._alignments = summarize_alignments(exons)
        self._starts, self._ends = self._alignments["start"].copy(), self._alignments["end"].copy()
        self._length, self._titles = evidence.lengths[name], titles

    def find_homologs(self, transcript: Transcript) -> list[_Homolog]:
        """Return the proteins that align to `transcript` in its frame, the best first."""
        exons = orient_spans(transcript.exons, transcript.strand, self._length)
        homologs = []
        for index in np.flatnonzero((self._starts < exons[-1][1]) & (self._ends > exons[0][0])):
            alignment, spans = self._alignments[index], self._spans[slice(*self._bounds[index : index + 2])]
            if base_count := count_in_frame_bases(exons, transcript.phase, spans):
                full_length = max(3 * int(alignment["protein_length"]), transcript.length)
                homolog = _Homolog(
                    score=alignment["score"] * base_count / np.diff(spans[:, :2]).sum(),
                    identity=alignment["identity"],
                    cds_coverage=base_count / transcript.length,
                    is_full_length=bool(alignment["protein_length"])
                    and base_count >= MIN_FULL_COVERAGE * full_length,
                    title=self._titles.get(str(alignment["protein"]), ""),
                )
                homologs.append(homolog)
        return sorted(homologs, reverse=True)


def annotate_homologs(genes: Iterable[Gene], evidence: Evidence) -> Iterator[Gene]:
    """Yield `genes` with the attributes `homolog`, `product` and `transposon` from the alignments of `evidence`."""
    if "protein_alignments" not in evidence.kinds:
        yield from genes
        return
    catalogs = evidence.read_attachments(PROTEIN_CATALOG)
    titles = {key: title for catalog in catalogs for key, title in catalog["titles"].items()}
    for name, group in groupby(genes, lambda gene: gene.sequence):
        strands = {strand: _StrandAlignments(evidence, name, strand, titles) for strand in STRANDS}
        for gene in group:
            find_homologs = strands[gene.strand].find_homologs
            transcripts = [_annotate_transcript(t, find_homologs(t)) for t in gene.transcripts]
            yield replace(gene, transcripts=tuple(transcripts))


def _annotate_transcript(transcript: Transcript, homologs: list[_Homolog]) -> Transcript:
    full_length = [homolog for homolog in homologs if homolog.is_full_length]
    transcript = replace(transcript, has_full_length_homolog=bool(full_length))
    if (
        homologs
        and homologs[0].cds_coverage >= _MIN_TRANSPOSON_COVERAGE
        and is_transposon_title(homologs[0].title)
    ):
        transcript = transcript.with_attributes(transposon="true")
    candidates = [
        homolog for homolog in full_length if homolog.title and homolog.identity >= _MIN_PRODUCT_IDENTITY
    ]
    if transcript.product or not candidates:
        return transcript
    for homolog in candidates:
        if product := format_product(homolog.title):
            if homolog.identity < _MIN_CERTAIN_IDENTITY and not ("putative" in product or "-like" in product):
                product = f"putative {product}"
            return transcript.with_attributes(product=product, homolog=get_accession(homolog.title))
    return transcript.with_attributes(homolog=get_accession(candidates[0].title))


def is_transposon(gene: Gene) -> bool:
    """Return whether the best protein alignment of the primary transcript of `gene` is to a transposon protein."""
    return gene.primary_transcript.attributes.get("transposon") == "true"


def count_recovered_proteins(genes: Iterable[Gene], evidence: Evidence) -> ProteinRecovery | None:
    """Count the searched proteins of `evidence` that `genes` match. Return None if no database was searched."""
    sizes = {
        catalog["database"]: catalog["database_size"]
        for catalog in evidence.read_attachments(PROTEIN_CATALOG)
    }
    if not sizes or None in sizes:
        return None
    gene_spans: dict[tuple[str, Strand], list[Span]] = defaultdict(list)
    for gene in genes:
        gene_spans[gene.sequence, gene.strand] += orient_spans(
            ((gene.start, gene.end),), gene.strand, evidence.lengths[gene.sequence]
        )
    complete, matched = set(), set()
    for (name, strand), spans in gene_spans.items():
        matches = evidence.get_strand_rows("protein_matches", name, strand)
        matches = matches[matches["score"] >= _MIN_RECOVERED_SCORE]
        starts, ends = np.array(sorted(spans)).T
        # The last gene that starts before the middle of each match, and the next one.
        before = starts.searchsorted((matches["start"] + matches["end"]) // 2) - 1
        indices = np.clip([before, before + 1], 0, len(starts) - 1)
        overlaps = np.minimum(ends[indices], matches["end"]) - np.maximum(starts[indices], matches["start"])
        residue_counts = (
            (matches["protein_end"] - matches["protein_start"])
            * overlaps.max(axis=0)
            / (matches["end"] - matches["start"])
        )
        matched.update(matches["protein"][residue_counts > 0].tolist())
        complete.update(
            matches["protein"][residue_counts >= MIN_FULL_COVERAGE * matches["protein_length"]].tolist()
        )
    return ProteinRecovery(len(complete), len(matched - complete), max(sum(sizes.values()) - len(matched), 0))
