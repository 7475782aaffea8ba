"""Genes within an intron of another gene on the same strand, which one path through the lattice cannot contain.

Where transcripts show such a gene, the intron is decoded again as a sequence of its own.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise

from genecrf.crf.lattice import Call
from genecrf.genes import Strand, Transcript, orient_spans
from genecrf.genome import Genome, Region
from genecrf.prediction.decoder import DecodedGroup, Decoder
from genecrf.prediction.gene_builder import compute_lower_case_fraction
from genecrf.prediction.strand_conflicts import ConflictResolver
from genecrf.scorers.base import is_dna_scorer
from genecrf.scorers.transcripts import TranscriptScorer

_MAX_MASKED_FRACTION = 0.3


def add_nested_calls(groups: Iterable[DecodedGroup], decoder: Decoder) -> Iterator[DecodedGroup]:
    """Yield the `groups` of `decoder`, with the nested genes that its model's transcript evidence contains."""
    scorers = decoder.model.scorers
    scorer = next((scorer for scorer in scorers if isinstance(scorer, TranscriptScorer)), None)
    if scorer is None:
        yield from groups
        return
    # The other evidence would score the intron as part of the outer gene.
    nested_scorer = scorer.bind_nested_orfs()
    model = replace(decoder.model, scorers=[*filter(is_dna_scorer, scorers), nested_scorer])

    def decode_introns(group: DecodedGroup, host: Call) -> Iterator[Call]:
        _, name, strand, _, _ = group.strand_regions[host.sequence_index]
        for (_, start), (end, _) in pairwise(host.exons):
            if stops := nested_scorer.find_primary_stops(name, strand, start, end):
                (span,) = orient_spans(((start, end),), strand, decoder.genome.lengths[name])
                intron_decoder = replace(decoder, model=model, strands=[strand], threads=1)
                for intron_group in intron_decoder.decode([Region(name, *span)]):
                    for call in intron_group.calls:
                        is_observed = call.has_start and call.has_stop and call.exons[-1][1] - 1 in stops
                        if is_observed and not _is_in_repeat(call, name, strand, decoder.genome):
                            yield call._replace(sequence_index=host.sequence_index)

    for group in groups:
        nested_calls = [call for host in group.calls for call in decode_introns(group, host)]
        resolver = ConflictResolver(group.strand_regions, decoder.genome)
        yield group._replace(calls=resolver.add_compatible_calls(group.calls, nested_calls))


def _is_in_repeat(call: Call, name: str, strand: Strand, genome: Genome) -> bool:
    """Unspliced RNA covers the transposons of an intron, so there a transcript does not outweigh the mask."""
    cds = genome.extract_cds(Transcript(name, strand, orient_spans(call.exons, strand, genome.lengths[name])))
    return genome.has_repeat_mask(name) and compute_lower_case_fraction(cds) > _MAX_MASKED_FRACTION
