"""Reconciles an annotation with a genome: sequence names, bounds, phases and stop codons outside the CDS."""

import logging
import re
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from genecrf.errors import InputError
from genecrf.formats.annotation_builder import Annotation
from genecrf.formats.annotations.gff.transcripts import CORRECTED_PHASES
from genecrf.formats.sequence_names import match_names, resolve_names
from genecrf.formats.transcript_attributes import shift_positions
from genecrf.genes import Feature, Gene, Span, Transcript
from genecrf.genetic_code import GeneticCode, get_genetic_code
from genecrf.genome import Genome

log = logging.getLogger(__name__)

_EXCERPT_NAME = re.compile(r"(.+)[_:]([0-9]{1,15})-([0-9]{1,15})")
_SAMPLE_SIZE = 200


def map_to_genome(annotation: Annotation, genome: Genome) -> None:
    """Move `annotation` to the sequences of `genome`, and skip what does not lie on them."""
    locations = _locate_sequences(annotation, genome)
    skipped, annotation.skipped = annotation.skipped, []
    for locus in skipped:
        sequence, offset = locations.get(locus.sequence, (locus.sequence, 0))
        annotation.skipped.append(
            locus._replace(sequence=sequence, span=_shift_spans([locus.span], offset)[0])
        )

    def move_transcript(transcript: Transcript, sequence: str, offset: int) -> Transcript | None:
        length = genome.lengths.get(sequence, 0)
        if not sequence:
            reason = f"transcripts on sequences that {genome.source} lacks"
            annotation.skip(reason, f"{transcript.id} on {transcript.sequence}", "", transcript.exons)
            return None
        if sequence != transcript.sequence:
            transcript = _shift_transcript(transcript, sequence, offset)
        if transcript.end > length:
            name = f"{transcript.id} ends at {transcript.end} but {sequence} has {length} bases"
            annotation.skip("transcripts that run past their sequence", name, sequence, transcript.exons)
            return None
        if max(transcript.span[1], transcript.origin.end if transcript.origin else 0) <= length:
            return transcript
        utrs = tuple((start, min(end, length)) for start, end in transcript.utrs if start < length)
        return replace(transcript, utrs=utrs, origin=None)

    def move_features(features: Iterable[Feature]) -> list[Feature]:
        moved = []
        for feature in features:
            sequence, offset = locations.get(feature.sequence, ("", 0))
            if feature.span[1] + offset <= genome.lengths.get(sequence, 0):
                moved.append(
                    feature if sequence == feature.sequence else _shift_feature(feature, sequence, offset)
                )
            else:
                message = f"skipped non-coding features that lie outside the sequences of {genome.source}"
                annotation.notices[message].append(feature.id or feature.type)
        return moved

    def move_gene(gene: Gene) -> Gene:
        sequence, offset = locations.get(gene.sequence, ("", 0))
        if gene.origin and (offset or gene.origin.end > genome.lengths.get(sequence, 0)):
            gene = replace(gene, origin=None, attributes=shift_positions(gene.attributes, offset))
        if gene.children:
            gene = replace(gene, children=tuple(move_features(gene.children)))
        move = partial(move_transcript, sequence=sequence, offset=offset)
        return gene.with_transcripts(filter(None, map(move, gene.transcripts)))

    annotation.genes = [gene for gene in map(move_gene, annotation.genes) if gene.transcripts]
    annotation.features = move_features(annotation.features)
    codes = annotation.genetic_codes
    annotation.genetic_codes = {
        locations[name][0]: table for name, table in codes.items() if name in locations
    }
    annotation.lengths = genome.lengths


def _locate_sequences(annotation: Annotation, genome: Genome) -> dict[str, tuple[str, int]]:
    """Return the name and offset in `genome` of each sequence of `annotation` that it has."""
    items: list[Gene | Feature] = [*annotation.genes, *annotation.features]
    names = dict.fromkeys(item.sequence for item in items)
    matches = match_names(names, genome.lengths)
    locations = {}
    for name in names:
        if name in matches:
            continue
        if annotation.aliases.get(name) in genome.lengths:
            locations[name] = annotation.aliases[name], 0
        elif (excerpt := _EXCERPT_NAME.fullmatch(name)) and excerpt[1] in genome.lengths:
            offset = int(excerpt[2]) - 1
            if offset >= 0 and annotation.lengths.get(name) == int(excerpt[3]) - offset:
                locations[name] = excerpt[1], offset
    for name, (sequence, _) in locations.items():
        annotation.notices[f"to match {genome.source}, moved records"].append(f"{name} to {sequence}")
    matches = resolve_names(matches if locations else names, genome.lengths, annotation.source, genome.source)
    return locations | {name: (match, 0) for name, match in matches.items()}


def _shift_spans(spans: Iterable[Span], offset: int) -> tuple[Span, ...]:
    return tuple((start + offset, end + offset) for start, end in spans)


def _shift_transcript(transcript: Transcript, sequence: str, offset: int) -> Transcript:
    return replace(
        transcript,
        sequence=sequence,
        exons=_shift_spans(transcript.exons, offset),
        utrs=_shift_spans(transcript.utrs, offset),
        attributes=shift_positions(transcript.attributes, offset),
        cds_attributes=shift_positions(transcript.cds_attributes, offset),
        origin=None if offset else transcript.origin,
    )


def _shift_feature(feature: Feature, sequence: str, offset: int) -> Feature:
    return replace(
        feature,
        sequence=sequence,
        start=feature.start + offset,
        end=feature.end + offset,
        attributes=shift_positions(feature.attributes, offset),
        children=tuple(_shift_feature(child, sequence, offset) for child in feature.children),
    )


def correct_reading_frames(annotation: Annotation, genome: Genome) -> None:
    """Correct the phases and the missing stop codons of `annotation` that the bases of `genome` reveal."""

    def correct_phase(transcript: Transcript) -> Transcript:
        if not transcript.phase or transcript.length % 3:
            return transcript
        code, cds = _get_code(transcript), genome.extract_cds(transcript)
        is_intact = code.is_start(cds[:3]) and code.translate(cds).find("*") == len(cds) // 3 - 1
        if not (is_intact and (transcript.has_stop or "*" in code.translate(cds[transcript.phase :]))):
            return transcript
        annotation.notices[CORRECTED_PHASES].append(transcript.id)
        return replace(transcript, phase=0, has_start=True, has_stop=True)

    annotation.map_transcripts(correct_phase)
    # Some files end each CDS before its stop codon, and have no row for that.
    sample = annotation.genes[:: len(annotation.genes) // _SAMPLE_SIZE + 1]
    if sum(_append_stop_codon(gene.transcripts[0], genome) is not None for gene in sample) > len(sample) / 2:
        log.info("%s ends each CDS before its stop codon, which was added.", annotation.source)
        annotation.map_transcripts(lambda transcript: _append_stop_codon(transcript, genome) or transcript)


def _append_stop_codon(transcript: Transcript, genome: Genome) -> Transcript | None:
    """Return `transcript` extended by the next codon if that is its missing stop codon, or else None."""
    exons = list(transcript.exons)
    if transcript.strand == "+":
        exons[-1] = exons[-1][0], transcript.end + 3
    else:
        exons[0] = transcript.start - 3, exons[0][1]
    extended = replace(transcript, exons=tuple(exons))
    code, cds = _get_code(transcript), genome.extract_cds(extended)
    is_in_frame = len(cds) == extended.length and (len(cds) - extended.phase) % 3 == 0
    if transcript.has_stop and is_in_frame and code.is_stop(cds[-3:]) and not code.is_stop(cds[-6:-3]):
        return extended.with_mrna_exons(transcript.mrna_exons)
    return None


def _get_code(transcript: Transcript) -> GeneticCode:
    try:
        return get_genetic_code(transcript.genetic_code)
    except InputError:  # only commands that translate need to reject it
        return get_genetic_code(1)
