"""Untranslated regions from assembled transcripts, long reads, or the coverage and introns of short reads."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from genecrf.evidence.reading import Evidence
from genecrf.evidence.transcripts import Chain, StrandChains
from genecrf.genes import Gene, Span, Strand, Transcript
from genecrf.postprocessing.coverage import CoverageWalker
from genecrf.postprocessing.loci import Locus, map_loci

type _Utr = tuple[Span, ...]


def add_utrs(genes: Iterable[Gene], evidence: Evidence, fixed_ids: Collection[str] = ()) -> Iterator[Gene]:
    """Yield `genes` with the UTRs that `evidence` supports. The genes of `fixed_ids` do not change."""
    return map_loci(genes, evidence.lengths, lambda *key: _UtrFinder(evidence, *key).extend_gene, fixed_ids)


class _UtrFinder:
    def __init__(self, evidence: Evidence, sequence: str, strand: Strand) -> None:
        self._chains = StrandChains(evidence, sequence, strand)
        self._walker = CoverageWalker(evidence, sequence, strand) if evidence.has_rna_coverage() else None

    def extend_gene(self, locus: Locus) -> Gene:
        transcripts = (self._extend_transcript(transcript, locus) for transcript in locus.gene.transcripts)
        return replace(locus.gene, transcripts=tuple(transcripts))

    def _extend_transcript(self, transcript: Transcript, locus: Locus) -> Transcript:
        cds = locus.get_exons(transcript)
        start, end = cds[0][0], cds[-1][1]
        chains = [chain for chain in self._chains.find_overlapping(start, end) if _is_compatible(chain, cds)]
        chains.sort(key=lambda chain: self._rank_chain(chain, cds, locus.bounds), reverse=True)
        # One chain gives both ends if it contains the entire CDS. Fragments, such as ESTs, give one end each.
        chains = [chain for chain in chains if chain.contains_exons(cds)][:1] or chains
        leader = next(
            (_clip_spans(chain.exons, 0, start) for chain in chains if chain.exons[0][0] < start), ()
        )
        trailer = next(
            (
                _clip_spans(chain.exons, end, locus.sequence_length)
                for chain in chains
                if chain.exons[-1][1] > end
            ),
            (),
        )
        # A transcript that continues into a neighbour is a fusion, which is divided in the middle.
        if leader and leader[0][0] < locus.bounds[0]:
            leader = _clip_spans(leader, (locus.bounds[0] + start + 1) // 2, start)
        if trailer and trailer[-1][1] > locus.bounds[1]:
            trailer = _clip_spans(trailer, end, (end + locus.bounds[1]) // 2)
        if self._walker:
            leader = leader or self._walker.find_leader(cds, locus)
            trailer = trailer or self._walker.find_trailer(cds, locus)
        return replace(
            transcript, utrs=locus.orient_spans(leader * transcript.has_start + trailer * transcript.has_stop)
        )

    def _rank_chain(self, chain: Chain, cds: tuple[Span, ...], bounds: Span) -> tuple[bool, bool, int, int]:
        is_within_bounds = bounds[0] <= chain.exons[0][0] and chain.exons[-1][1] <= bounds[1]
        offset = chain.find_offset(cds[0][0])
        is_first_start = offset is not None and any(
            orf.start == offset for orf in self._chains.find_orfs(chain)
        )
        return is_within_bounds, is_first_start, chain.reads, sum(end - start for start, end in chain.exons)


def _is_compatible(chain: Chain, cds: tuple[Span, ...]) -> bool:
    """Return whether `chain` and `cds` have the same exonic bases where their extents overlap."""
    start, end = max(chain.exons[0][0], cds[0][0]), min(chain.exons[-1][1], cds[-1][1])
    common = _clip_spans(cds, start, end)
    return bool(common) and common == _clip_spans(chain.exons, start, end)


def _clip_spans(spans: tuple[Span, ...], start: int, end: int) -> _Utr:
    clipped = ((max(left, start), min(right, end)) for left, right in spans)
    return tuple((left, right) for left, right in clipped if left < right)
