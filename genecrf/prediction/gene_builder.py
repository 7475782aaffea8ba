"""Builds genes from the lattice's calls: calibration, filters, isoforms, order and IDs."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from genecrf.crf.batching import StrandRegion
from genecrf.crf.gaps import contains_gap
from genecrf.crf.lattice import Call
from genecrf.genes import Gene, Transcript, orient_spans
from genecrf.genome import Genome
from genecrf.models.model import Model
from genecrf.prediction.decoder import DecodedGroup

MIN_SUPPORTED_ISOFORM_POSTERIOR = 0.01  # the posterior that an isoform with new RNA support needs
_MIN_ISOFORM_POSTERIOR = 0.15  # the posterior that any alternative needs
_MIN_CDS_LENGTH = 30  # the INSDC databases reject a shorter CDS
_MIN_SUPPORTED_FRACTION = 0.5  # of the introns or the CDS, for evidence to override the repeat mask
_MASK_EXPONENT = 3  # lowers the confidence of an uncertain gene in a repeat, but hardly that of a certain one
_UPPER_CASE = bytes(range(ord("A"), ord("Z") + 1))


def compute_log_odds(probability: float) -> float:
    """Return the logit of `probability`, clipped to be finite."""
    bounded = min(max(probability, 1e-6), 1 - 1e-6)
    return math.log(bounded / (1 - bounded))


def compute_lower_case_fraction(bases: bytes) -> float:
    return len(bases.translate(None, _UPPER_CASE)) / len(bases)


def compute_confidence(transcript: Transcript) -> float:
    """Return the mean exon posterior of `transcript`, reduced for masked bases unless evidence supports it.

    The transcript's probability is unsuitable as a filter, since it is low for every long gene.
    """
    is_supported = (
        max(transcript.supported_intron_fraction, transcript.protein_share or 0) >= _MIN_SUPPORTED_FRACTION
    )
    masked_fraction = 0 if is_supported or transcript.transcript_support else transcript.masked_share or 0
    return _compute_mean_posterior(transcript) ** (1 + _MASK_EXPONENT * masked_fraction**2)


def _compute_mean_posterior(transcript: Transcript) -> float:
    return sum(transcript.exon_probabilities) / len(transcript.exon_probabilities)


@dataclass
class GeneBuilder:
    """Converts calls on `genome` to genes, and counts the genes that each filter drops in `dropped`."""

    model: Model
    genome: Genome
    min_probability: float = 0.0
    isoforms: int = 1
    reserved_ids: Collection[str] = ()
    dropped: Counter[str] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        self._gene_counts: Counter[str] = Counter()
        self._reserved_stems = {identifier.rpartition(".t")[0] for identifier in self.reserved_ids}

    def build_genes(self, groups: Iterable[DecodedGroup], genetic_code: int) -> Iterator[Gene]:
        """Yield the genes of `groups`, which were decoded under `genetic_code`, by region and position."""
        for group in groups:
            for region, isoforms in self._build_loci(group, genetic_code):
                gene_id = self._make_gene_id(region)  # before the filter, so that it renumbers no gene
                isoforms = [
                    isoform for isoform in isoforms if (isoform.probability or 0) >= self.min_probability
                ]
                if isoforms:
                    yield Gene(
                        gene_id,
                        tuple(
                            replace(isoform, id=f"{gene_id}.t{number}")
                            for number, isoform in enumerate(isoforms, 1)
                        ),
                    )
                else:
                    self.dropped["below --min-probability"] += 1

    def _make_gene_id(self, region: StrandRegion) -> str:
        """Number the genes of a sequence. A part of one has its span in the ID, so that runs do not collide."""
        prefix, length = region.name, self.genome.lengths[region.name]
        if region.end - region.start < length:
            ((start, end),) = orient_spans(((region.start, region.end),), region.strand, length)
            prefix += f":{start + 1}-{end}"
        while True:
            self._gene_counts[prefix] += 1
            gene_id = f"{prefix}.g{self._gene_counts[prefix]}"
            if gene_id not in self.reserved_ids and gene_id not in self._reserved_stems:
                return gene_id

    def _build_loci(
        self, group: DecodedGroup, genetic_code: int
    ) -> list[tuple[StrandRegion, list[Transcript]]]:
        calls = sorted(group.calls)
        alternatives = _assign_alternatives(calls, group.alternatives)
        loci = {}
        for index, call in enumerate(calls):
            region = group.strand_regions[call.sequence_index]
            best = self._build_transcript(call, region, genetic_code)
            if reason := self._find_drop_reason(best):
                self.dropped[reason] += 1
                continue
            isoforms = [best]
            if index in alternatives:
                isoforms += self._select_isoforms(best, alternatives[index], region)
            start = min(isoform.start for isoform in isoforms)
            loci[region.region_index, start, best.end, best.strand] = region, isoforms
        return [loci[key] for key in sorted(loci)]

    def _find_drop_reason(self, transcript: Transcript) -> str | None:
        if transcript.length < _MIN_CDS_LENGTH:
            return f"shorter than {_MIN_CDS_LENGTH} bases"
        if _compute_mean_posterior(transcript) < self.model.min_confidence:
            return "with low confidence"
        return "in repeats" if compute_confidence(transcript) < self.model.min_confidence else None

    def _select_isoforms(
        self, best: Transcript, calls: Sequence[Call], region: StrandRegion
    ) -> list[Transcript]:
        selected: list[Transcript] = []
        known_introns = set(best.introns)
        for call in calls:
            alternative = self._build_transcript(call, region, best.genetic_code)
            new_introns = set(alternative.introns) - known_introns
            has_rna = bool(new_introns) and alternative.supported_introns == len(alternative.introns)
            if alternative.length >= _MIN_CDS_LENGTH and (
                has_rna or call.probability >= _MIN_ISOFORM_POSTERIOR
            ):
                selected.append(alternative)
                known_introns |= new_introns
        return selected[: self.isoforms - 1]

    def _build_transcript(self, call: Call, region: StrandRegion, genetic_code: int) -> Transcript:
        slope, intercept = self.model.calibration
        probability = 1 / (1 + math.exp(-slope * compute_log_odds(call.probability) - intercept))
        # An exon is at least as probable as a transcript that contains it.
        exon_probabilities = tuple(
            [min(max(posterior, probability), 1.0) for posterior in call.exon_probabilities]
        )
        exons = orient_spans(call.exons, region.strand, self.genome.lengths[region.name])
        offset = exons[0][0]
        bases = self.genome.fetch(region.name, offset, exons[-1][1])
        masked_share = None
        if self.genome.has_repeat_mask(region.name):
            cds = b"".join([bases[start - offset : end - offset] for start, end in exons])
            masked_share = compute_lower_case_fraction(cds)
        transcript = Transcript(
            sequence=region.name,
            strand=region.strand,
            exons=exons,
            phase=call.phase,
            has_start=call.has_start,
            has_stop=call.has_stop,
            genetic_code=genetic_code,
            probability=probability,
            exon_probabilities=exon_probabilities[:: 1 if region.strand == "+" else -1],
            masked_share=masked_share,
            spans_gap=contains_gap(bases),
        )
        for scorer in self.model.scorers:
            transcript = scorer.annotate_support(transcript, call.exons)
        return transcript


def _assign_alternatives(calls: Sequence[Call], alternatives: Iterable[Call]) -> dict[int, list[Call]]:
    """Assign each alternative to the call with a common exon boundary, if it overlaps no second call."""
    call_indices: dict[tuple[int, int], int] = {}
    assigned: dict[int, list[Call]] = defaultdict(list)
    ordered = sorted(
        {alternative.key: alternative for alternative in alternatives}.values(),
        key=lambda alternative: -alternative.probability,
    )
    for index, call in enumerate(calls if ordered else ()):
        call_indices |= {(call.sequence_index, boundary): index for exon in call.exons for boundary in exon}
    for alternative in ordered:
        call_index = next(
            (
                call_indices[key]
                for exon in alternative.exons
                for boundary in exon
                if (key := (alternative.sequence_index, boundary)) in call_indices
            ),
            None,
        )
        if call_index is None or alternative.exons == calls[call_index].exons:
            continue
        neighbours = [*calls[max(call_index - 1, 0) : call_index], *calls[call_index + 1 : call_index + 2]]
        if not any(_is_overlapping(alternative, neighbour) for neighbour in neighbours):
            assigned[call_index].append(alternative)
    return assigned


def _is_overlapping(call: Call, alternative: Call) -> bool:
    return (
        call.sequence_index == alternative.sequence_index
        and call.exons[0][0] < alternative.exons[-1][1]
        and alternative.exons[0][0] < call.exons[-1][1]
    )
