"""Validates and filters an annotation, and writes it in another format."""

import logging
from collections import defaultdict
from dataclasses import dataclass, fields, replace

from genecrf import __version__
from genecrf.errors import InputError, format_name_list
from genecrf.formats.annotation_builder import Annotation
from genecrf.formats.annotations import disable_gc, load_annotation
from genecrf.formats.destination import Destination, as_destination
from genecrf.formats.genomes import GenomeLike
from genecrf.formats.products import read_products
from genecrf.formats.streams import get_display_name
from genecrf.formats.writers.context import get_item_span
from genecrf.formats.writers.identifiers import REFERENCE_KEYS
from genecrf.formats.writers.output import write_genes
from genecrf.genes import Feature, Gene, Transcript
from genecrf.genetic_code import get_genetic_code
from genecrf.genome import Genome
from genecrf.util.atomic_files import FilePath, check_output_paths, check_writable
from genecrf.validation import Violation, infer_partial_ends, validate_transcript

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Filter:
    """Which coding transcripts to keep. Each field is the option of `convert`. The default keeps all."""

    min_probability: float | None = None
    min_support: float | None = None
    max_masked_share: float | None = None
    min_protein_length: int | None = None
    complete: bool = False
    one_isoform: bool = False
    drop_transposons: bool = False

    def accepts(self, transcript: Transcript) -> bool:
        """Return whether `transcript` passes the filters that apply to single transcripts."""
        protein_length = (transcript.length - transcript.phase) // 3 - transcript.has_stop
        return (
            (transcript.probability or 0) >= (self.min_probability or 0)
            and (not self.min_support or compute_support(transcript) >= self.min_support)
            and (self.max_masked_share is None or (transcript.masked_share or 0) <= self.max_masked_share)
            and (not self.min_protein_length or protein_length >= self.min_protein_length)
            and not (self.complete and transcript.partial)
            and not (self.drop_transposons and transcript.attributes.get("transposon") == "true")
        )

    def apply(self, gene: Gene) -> Gene:
        """Return `gene` with the transcripts that pass, which may be none."""
        gene = gene.with_transcripts(filter(self.accepts, gene.transcripts))
        return (
            gene.with_transcripts([gene.primary_transcript])
            if self.one_isoform and gene.transcripts
            else gene
        )

    def format_options(self) -> list[str]:
        """Return the filter as command-line options."""
        values = {field.name.replace("_", "-"): getattr(self, field.name) for field in fields(self)}
        set_values = {
            name: value for name, value in values.items() if value is not None and value is not False
        }
        return [f"--{name}" if value is True else f"--{name} {value}" for name, value in set_values.items()]


def compute_support(transcript: Transcript) -> float:
    """Return the larger of the RNA-supported fraction of introns and the protein coverage of `transcript`."""
    return max(transcript.supported_intron_fraction, transcript.protein_share or 0)


def convert(
    annotation: FilePath,
    destination: Destination | FilePath,
    genome: GenomeLike | None = None,
    *,
    keep: Filter | None = None,
    genetic_code: int | None = None,
    keep_flawed: bool = False,
    products: FilePath | None = None,
) -> int:
    """Validate, filter and rewrite an annotation, with everything that the output format can represent.

    Args:
        annotation: The input, in any annotation format.
        destination: The output path, or a Destination with options.
        genome: A Genome or its path, to validate the transcripts against. GenBank and EMBL supply their own.
        keep: The filters for coding transcripts.
        genetic_code: The NCBI table for all transcripts. By default each has the one that the file states, or 1.
        keep_flawed: Keep the transcripts that fail validation.
        products: A table of IDs and product names.

    Returns:
        The number of coding genes written.

    Raises:
        InputError: If an input is malformed, or the annotation does not match the genome.
    """
    destination = as_destination(destination)
    genome = None if genome == annotation else genome  # a pipe can be read only once
    check_output_paths(
        [annotation, None if isinstance(genome, Genome) else genome, products], destination.output_paths
    )
    check_writable(*destination.output_paths)
    if genetic_code is not None:
        get_genetic_code(genetic_code)
    filter_options = keep.format_options() if keep else []
    with disable_gc():
        contents, genome = load_annotation(
            annotation,
            genome,
            keeps_features=True,
            reads_sequences=True,
            allow_empty=True,
            genetic_code=genetic_code,
        )
        if not (
            contents.genes or contents.features or contents.header_comments
        ):  # a prediction of no genes is a valid result
            raise InputError(f"{contents.source} has no genes.")
        summary = _Summary(contents)
        if keep:
            _require_scores(contents, keep)
        if products:
            _set_products(contents, products)
        if genome:
            _validate_transcripts(contents, genome, keep_flawed)
            summary.count_removed("invalid")
        if keep and filter_options:
            contents.genes = [gene for gene in map(keep.apply, contents.genes) if gene.transcripts]
            summary.count_removed("filtered")
        _remove_orphans(contents, summary.initial_genes)
        items: list[Gene | Feature] = [*contents.genes, *contents.features]
        options = (
            filter_options
            + [f"--genetic-code {genetic_code}"] * bool(genetic_code)
            + ["--keep-flawed"] * keep_flawed
        )
        gene_count = write_genes(
            items,
            destination,
            genome,
            header_comments=[
                *contents.header_comments,
                " ".join([f"genecrf {__version__} convert", *options]),
            ],
            lengths=genome.lengths if genome else _infer_lengths(contents, items, destination),
        )
        summary.log_counts()
    return gene_count


def _infer_lengths(
    annotation: Annotation, items: list[Gene | Feature], destination: Destination
) -> dict[str, int]:
    """Only GFF3 states the lengths, which must cover its rows."""
    lengths = dict(annotation.lengths)
    for item in items if destination.output_format == "gff3" else ():
        lengths[item.sequence] = max(lengths.get(item.sequence, 0), get_item_span(item)[1])
    return lengths


class _Summary:
    """Counts from what `annotation` had when it was read, so that every loss shows."""

    def __init__(self, annotation: Annotation) -> None:
        self.annotation = annotation
        self.initial_genes = annotation.genes
        self.skipped_count = len(
            {(locus.name, locus.span) for locus in annotation.skipped if not locus.is_feature}
        )
        self.transcript_count = self._count_transcripts()
        self.removed_counts = {"skipped": self.skipped_count}

    def _count_transcripts(self) -> int:
        return sum([len(gene.transcripts) for gene in self.annotation.genes])

    def count_removed(self, reason: str) -> None:
        previous_count, self.transcript_count = self.transcript_count, self._count_transcripts()
        self.removed_counts[reason] = previous_count - self.transcript_count

    def log_counts(self) -> None:
        gene_count, read_gene_count = len(self.annotation.genes), len(self.initial_genes) + self.skipped_count
        read_count = self.transcript_count + sum(self.removed_counts.values())
        removals = ", ".join(f"{count} {reason}" for reason, count in self.removed_counts.items() if count)
        message = f"Wrote {gene_count} of {read_gene_count} genes. "
        message += f"Coding transcripts: {self.transcript_count} of {read_count}"
        message += f" ({removals})." if removals else "."
        if features := self.annotation.features:
            noncoding_count = sum(feature.is_gene for feature in features)
            message += f" Also read: non-coding genes and pseudogenes ({noncoding_count}), "
            message += f"other features ({len(features) - noncoding_count})."
        log.info("%s", message)


def _remove_orphans(annotation: Annotation, initial_genes: list[Gene]) -> None:
    """Remove the features, such as proteins, that refer to a transcript or gene that was removed."""

    def collect_ids(genes: list[Gene]) -> set[str]:
        return {gene.id for gene in genes} | {isoform.id for gene in genes for isoform in gene.transcripts}

    if annotation.features and annotation.genes is not initial_genes:
        removed_ids = collect_ids(initial_genes) - collect_ids(annotation.genes)
        annotation.features = [
            feature
            for feature in annotation.features
            if all(removed_ids.isdisjoint(feature.attributes.get_values(key)) for key in REFERENCE_KEYS)
        ]


def _require_scores(annotation: Annotation, keep: Filter) -> None:
    """Reject a filter on a score that the file lacks, which would silently keep all transcripts or none."""
    requirements = [
        (keep.min_probability, "--min-probability", ["probability"], ""),
        (keep.min_support, "--min-support", ["supported_introns", "protein_share"], " with evidence"),
        (keep.max_masked_share, "--max-masked-share", ["masked_share"], " for a soft-masked genome"),
    ]
    for limit, option, keys, condition in requirements:
        scores = (
            getattr(isoform, key) for gene in annotation.genes for isoform in gene.transcripts for key in keys
        )
        if limit is not None and annotation.genes and all(score is None for score in scores):
            raise InputError(
                f"{annotation.source} has no {' or '.join(keys)} for {option}, "
                f"which `genecrf predict` writes{condition}."
            )


def _set_products(annotation: Annotation, path: FilePath) -> None:
    """Name each transcript after the first of its ID, protein_id, gene ID and locus tag that the table has."""
    products = read_products(path)
    unused_ids = dict.fromkeys(products)

    def set_product(transcript: Transcript, gene: Gene) -> Transcript:
        names = (
            transcript.id,
            transcript.cds_attributes.get("protein_id"),
            gene.id,
            gene.attributes.get("locus_tag"),
        )
        if not (matches := [name for name in names if name and name in products]):
            return transcript
        for name in matches:
            unused_ids.pop(name, None)
        values = {"product": products[matches[0]]}
        return replace(
            transcript.with_attributes(**values), cds_attributes=transcript.cds_attributes.with_values(values)
        )

    annotation.genes = [
        gene.with_transcripts(set_product(transcript, gene) for transcript in gene.transcripts)
        for gene in annotation.genes
    ]
    source = get_display_name(path)
    if annotation.genes and len(unused_ids) == len(products):
        transcript_ids = format_name_list(gene.transcripts[0].id for gene in annotation.genes)
        raise InputError(
            f"{source} has the IDs {format_name_list(products)}, but {annotation.source} has {transcript_ids}."
        )
    if unused_ids:
        log.warning(
            "%s: IDs that match no coding gene (%d): %s.",
            source,
            len(unused_ids),
            format_name_list(unused_ids),
        )


def _validate_transcripts(annotation: Annotation, genome: Genome, keep_flawed: bool) -> None:
    """Correct the partial ends, and remove or report the invalid transcripts."""
    invalid_ids: dict[Violation, list[str]] = defaultdict(list)
    partial_ids, exempt_ids = [], []

    def check_transcript(stated: Transcript) -> Transcript | None:
        if stated.has_exception:
            exempt_ids.append(stated.id)
            return stated
        code = get_genetic_code(stated.genetic_code)
        transcript = infer_partial_ends(stated, genome, code)
        if violation := validate_transcript(transcript, genome, code):
            invalid_ids[violation].append(transcript.id)
        elif transcript.partial and not stated.partial:
            partial_ids.append(transcript.id)
        return transcript if keep_flawed or not violation else None

    transcript_count = sum(len(gene.transcripts) for gene in annotation.genes)
    annotation.map_transcripts(check_transcript)
    stop_count = len(invalid_ids.get(Violation.INTERNAL_STOP_CODON, ()))
    if stop_count > transcript_count / 2 and not keep_flawed:
        raise InputError(
            f"The genes of {annotation.source} do not fit {genome.source}: {stop_count} of {transcript_count} "
            "transcripts have an internal stop codon. Check the assembly version and --genetic-code."
        )
    action = "kept" if keep_flawed else "skipped"
    warnings = {f"{action} transcripts with {violation.value}": ids for violation, ids in invalid_ids.items()}
    warnings["marked as partial the transcripts with no start or stop codon"] = partial_ids
    warnings["kept without checks the transcripts that state an exception"] = exempt_ids
    for message, ids in warnings.items():
        if ids:
            log.warning("%s: %s (%d): %s.", annotation.source, message, len(ids), format_name_list(ids))
