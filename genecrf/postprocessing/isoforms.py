"""Coding isoforms from assembled transcripts and long reads."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from genecrf.evidence.reading import Evidence
from genecrf.evidence.transcripts import Chain, Orf, StrandChains
from genecrf.genes import Gene, Span, Transcript
from genecrf.genetic_code import get_genetic_code
from genecrf.postprocessing.loci import Locus, map_loci
from genecrf.scorers.base import Scorer
from genecrf.validation import validate_transcript

_MIN_READ_FRACTION = 0.05  # of the reads of the gene's most abundant CDS
_MIN_LENGTH_RATIO = 0.7  # of an isoform's ORF to the transcript's longest


def add_transcript_isoforms(
    genes: Iterable[Gene],
    evidence: Evidence,
    scorers: Sequence[Scorer],
    max_count: int,
    fixed_ids: Collection[str] = (),
) -> Iterator[Gene]:
    """Replace the alternative isoforms of `genes` by the ORFs of the transcripts in `evidence`, where it has any.

    A gene gets at most `max_count` isoforms, and those of `fixed_ids` do not change. `scorers`
    record the support of each new isoform. It has a probability only if the lattice also proposed it.
    """

    def add_isoforms(chains: StrandChains, locus: Locus) -> Gene:
        gene, primary = locus.gene, locus.gene.transcripts[0]
        if not (read_counts := _count_isoform_reads(chains, locus)):
            return gene
        known = {locus.get_exons(transcript): transcript for transcript in gene.transcripts}
        isoforms = [primary]
        for exons, read_count in read_counts.most_common():
            if exons != locus.get_exons(primary) and read_count >= _MIN_READ_FRACTION * max(
                read_counts.values()
            ):
                new = Transcript(
                    gene.sequence, gene.strand, locus.orient_spans(exons), genetic_code=primary.genetic_code
                )
                for scorer in scorers:
                    new = scorer.annotate_support(new, exons)
                assert evidence.genome
                if not validate_transcript(new, evidence.genome, get_genetic_code(new.genetic_code)):
                    isoforms.append(known.get(exons, new))
        numbered = (
            replace(isoform, id=f"{gene.id}.t{number}")
            for number, isoform in enumerate(isoforms[:max_count], 1)
        )
        return replace(gene, transcripts=tuple(numbered))

    return map_loci(
        genes, evidence.lengths, lambda *key: partial(add_isoforms, StrandChains(evidence, *key)), fixed_ids
    )


def _count_isoform_reads(chains: StrandChains, locus: Locus) -> Counter[tuple[Span, ...]]:
    """Return the reads of each complete CDS that shares codons with the gene's primary transcript."""
    primary = locus.gene.transcripts[0]
    primary_exons = locus.get_exons(primary)
    matches: list[tuple[Chain, Orf]] = []
    for partial_chain in chains.find_overlapping(primary_exons[0][0], primary_exons[-1][1]):
        chain = _complete_chain(partial_chain, primary_exons, chains)
        orfs = chains.find_orfs(chain)
        for orf in orfs:
            if orf.effective_length < _MIN_LENGTH_RATIO * orfs[0].effective_length:
                break
            if (
                orf.start is not None
                and orf.has_stop
                and _shares_codons(chain.slice_exons(orf.start, orf.end), primary_exons, primary.phase)
            ):
                matches.append((chain, orf))
                break
    # If the primary transcript starts at the first ATG of no chain, the model has rejected the ATGs before it.
    offsets = [chain.find_offset(primary_exons[0][0]) for chain, _ in matches]
    skips_first_start = primary.has_start and not any(
        orf.start == offset for (_, orf), offset in zip(matches, offsets, strict=True)
    )
    read_counts: Counter[tuple[Span, ...]] = Counter()
    for (chain, orf), offset in zip(matches, offsets, strict=True):
        start = orf.start or 0
        if skips_first_start and offset is not None and offset in range(start, orf.end, 3):
            start = offset
        exons = chain.slice_exons(start, orf.end)
        if locus.bounds[0] <= exons[0][0] and exons[-1][1] <= locus.bounds[1]:
            read_counts[exons] += chain.reads
    return read_counts


def _complete_chain(chain: Chain, primary_exons: tuple[Span, ...], chains: StrandChains) -> Chain:
    """Extend each end of `chain` that lies inside `primary_exons` along them, since it is probably truncated."""
    primary, exons = Chain(primary_exons, 0), chain.exons
    if (offset := primary.find_offset(exons[0][0])) and not any(
        orf.start == 0 for orf in chains.find_orfs(chain)[:1]
    ):
        *head, (start, _) = primary.slice_exons(0, offset + 1)
        exons = (*head, (start, exons[0][1]), *exons[1:])
    if (offset := primary.find_offset(exons[-1][1] - 1)) is not None:
        (_, end), *tail = primary.slice_exons(offset, primary_exons[-1][1])
        exons = (*exons[:-1], (exons[-1][0], end), *tail)
    return Chain(exons, chain.reads)


def _shares_codons(exons: tuple[Span, ...], primary_exons: tuple[Span, ...], primary_phase: int) -> bool:
    def list_frames(spans: tuple[Span, ...], offset: int) -> Iterator[tuple[int, int, int]]:
        for start, end in spans:
            yield start, end, (start - offset) % 3
            offset += end - start

    primary_frames = list(list_frames(primary_exons, -primary_phase))
    return any(
        frame == other_frame and start < other_end and other_start < end
        for start, end, frame in list_frames(exons, 0)
        for other_start, other_end, other_frame in primary_frames
    )
