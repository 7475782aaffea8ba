"""Converts annotated genes to a mask of the labels allowed at each base."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from genecrf.crf.constants import INTERGENIC, INTRON, KEEP_SITE, make_label_mask
from genecrf.crf.grammar import MIN_INTERNAL_EXON, Grammar
from genecrf.genes import Gene, Span, Transcript, orient_spans
from genecrf.genome import Genome
from genecrf.validation import Rules, Violation, validate_transcript

# The bases next to a gene of unknown structure are not known to be intergenic either.
_UNKNOWN_FLANK_LENGTH = 50
_CODON_MASKS = np.array([make_label_mask(position) for position in range(3)], np.uint8)
# The label that a mask byte allows, or -1 if it allows several.
LABEL_OF_MASK = np.full(256, -1, np.int64)
for _label in range(INTERGENIC + 1):
    LABEL_OF_MASK[[make_label_mask(_label), make_label_mask(_label) | KEEP_SITE]] = _label


class IsoformSelection(NamedTuple):
    usable: list[Gene]  # with their valid isoforms only, longest first
    invalid: list[Gene]  # without a valid isoform
    overlapping: list[Gene]  # valid, but overlapping a usable gene on the same strand
    violation_counts: Counter[Violation]  # of the longest isoform of each invalid gene


def find_grammar_violation(transcript: Transcript, genome: Genome, grammar: Grammar) -> Violation | None:
    """Return why `grammar` cannot express `transcript` of `genome` as a complete gene, or None if it can."""
    rules = Rules(
        min_intron_length=grammar.min_intron, min_internal_exon_length=MIN_INTERNAL_EXON, canonical=True
    )
    return validate_transcript(transcript, genome, grammar.code, rules)


def select_isoforms(genes: Iterable[Gene], genome: Genome, grammar: Grammar) -> IsoformSelection:
    """Partition `genes` of `genome` by whether `grammar` can use them as labels."""
    selection, valid_genes = IsoformSelection([], [], [], Counter()), []
    for gene in genes:
        isoforms = sorted(
            gene.transcripts, key=lambda isoform: (-isoform.length, isoform.end - isoform.start)
        )
        violations = [find_grammar_violation(isoform, genome, grammar) for isoform in isoforms]
        valid_isoforms = {
            isoform.exons: isoform
            for isoform, violation in zip(isoforms, violations, strict=True)
            if violation is None
        }
        if valid_isoforms:
            valid_genes.append(Gene(gene.id, tuple(valid_isoforms.values())))
        elif violations[0]:
            selection.invalid.append(gene)
            selection.violation_counts[violations[0]] += 1
    previous_end = ("", "", 0)
    for gene in sorted(valid_genes, key=_get_sort_key):
        if (gene.sequence, gene.strand, gene.transcripts[0].start) < previous_end:
            selection.overlapping.append(gene)
        else:
            selection.usable.append(gene)
            previous_end = (gene.sequence, gene.strand, gene.transcripts[0].end)
    return selection


def _get_sort_key(gene: Gene) -> tuple[str, str, int, int]:
    return gene.sequence, gene.strand, gene.transcripts[0].start, -gene.transcripts[0].end


def write_label_mask(
    label_mask: np.ndarray, transcripts: Iterable[Transcript], unknown_spans: Iterable[Span]
) -> None:
    """Fill `label_mask`, one strand of a sequence, from `transcripts`. `unknown_spans` are strand-oriented."""
    label_mask[:] = make_label_mask(INTERGENIC)
    for start, end in unknown_spans:
        label_mask[max(start - _UNKNOWN_FLANK_LENGTH, 0) : max(end + _UNKNOWN_FLANK_LENGTH, 0)] = 0
    for transcript in transcripts:
        exons = orient_spans(transcript.exons, transcript.strand, len(label_mask))
        gene_mask = label_mask[exons[0][0] : exons[-1][1]]
        gene_mask[gene_mask != 0] = make_label_mask(INTRON)  # an unknown span inside an intron stays unknown
        cds_offset = 0
        for start, end in exons:
            label_mask[start:end] = _CODON_MASKS[np.arange(cds_offset, cds_offset + end - start) % 3]
            cds_offset += end - start
        donors, acceptors = [end for _, end in exons[:-1]], [start - 1 for start, _ in exons[1:]]
        label_mask[[exons[0][0], exons[-1][1] - 1, *donors, *acceptors]] |= KEEP_SITE


def allow_other_isoforms(label_mask: np.ndarray, gene: Gene) -> None:
    """Widen `label_mask` to allow every isoform of `gene`. The longest isoform is often a rare one."""
    ((start, end),) = orient_spans(((gene.start, gene.end),), gene.strand, len(label_mask))
    gene_mask, isoform_mask = label_mask[start:end], np.empty(end - start, np.uint8)
    for isoform in gene.transcripts[1:]:
        exons = tuple(
            (exon_start - gene.start, exon_end - gene.start) for exon_start, exon_end in isoform.exons
        )
        write_label_mask(isoform_mask, [replace(isoform, exons=exons)], [])
        gene_mask[:] = gene_mask & isoform_mask | (gene_mask | isoform_mask) & KEEP_SITE
