"""Gene prediction: the library function behind `genecrf predict`."""

import logging
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import TYPE_CHECKING

from genecrf.crf.gaps import ASSEMBLY_GAPS, CONTIG_JOINS, MASKED_REPEATS
from genecrf.crf.grammar import Grammar
from genecrf.errors import InputError
from genecrf.formats.genomes import GenomeLike, as_genome
from genecrf.formats.genomes.regions import as_regions, exclude_sequences
from genecrf.genes import Feature, Gene, StrandChoice, get_strands
from genecrf.genome import Genome, Region, count_bases
from genecrf.models.model import Model, load_model
from genecrf.models.selection import SELF_TRAINED_MODELS
from genecrf.prediction.decoder import Decoder
from genecrf.prediction.gene_builder import MIN_SUPPORTED_ISOFORM_POSTERIOR, GeneBuilder
from genecrf.prediction.input_checks import (
    check_arguments,
    detect_hard_masking,
    warn_on_hard_masking,
    warn_on_unsupported_input,
)
from genecrf.prediction.model_selection import PosteriorStatistics, select_model, warn_on_model_mismatch
from genecrf.prediction.postprocess import PostprocessOptions, postprocess_genes
from genecrf.prediction.summary import PredictionSummary
from genecrf.util.atomic_files import FilePath
from genecrf.util.parallel import count_available_cores

if TYPE_CHECKING:
    from genecrf.evidence.reading import EvidenceLike
    from genecrf.prediction.kept_genes import KeptGenes

log = logging.getLogger(__name__)

_MIN_PARTIAL_INTRON = (
    4  # the INSDC databases reject a partial CDS that ends 1 to 3 bases from a sequence's end or a gap
)


def predict(
    genome: GenomeLike,
    model: Model | FilePath | None = None,
    *,
    evidence: "EvidenceLike" = None,  # noqa: UP037 (imported lazily)
    regions: Iterable[Region | str] | None = None,
    exclude: Iterable[str] = (),
    keep: FilePath | Iterable[Gene | Feature] | None = None,
    repeats: FilePath | None = None,
    strand: StrandChoice = "both",
    genetic_code: int | None = None,
    min_intron: int | None = None,
    max_intron: int | None = None,
    split_at_gaps: bool = False,
    min_probability: float = 0.0,
    keep_doubtful: bool = False,
    drop_transposons: bool = False,
    isoforms: int = 1,
    views: int | None = None,
    threads: int | None = None,
    check_fit: bool = True,
    summary: PredictionSummary | None = None,
) -> Iterator[Gene]:
    """Predict the protein-coding genes of a genome.

    Args:
        genome: A Genome, or the path of a FASTA, GenBank or EMBL file.
        model: A Model, the name of a bundled model, or the path of a model file. Default: the bundled model
            that matches a sample of the whole genome best. A clade's model or `general`, if selected or given
            by name, also learns the codon usage, site motifs and intron lengths of a sample.
        evidence: An Evidence, or the paths of evidence directories and raw evidence files.
        regions: Regions, or strings such as "chr1:1-20000" (1-based, inclusive). Each is decoded as a
            separate sequence. Default: every sequence.
        exclude: The names of sequences to predict no genes on.
        keep: An annotation file, or genes. Those that start in `regions` are yielded unchanged, and only
            genes that are compatible with them are predicted.
        repeats: A BED, GFF or RepeatMasker .out file, to use as the repeat mask instead of the letter case.
        strand: "+", "-" or "both".
        genetic_code: An NCBI table number. Default: the one that the genome file states for a sequence, or
            else the model's.
        min_intron: The minimum intron length. Default: the model's.
        max_intron: The maximum intron length. Default: no limit.
        split_at_gaps: End genes at assembly gaps, instead of letting an intron cross one.
        min_probability: Drop transcripts with a lower probability.
        keep_doubtful: Keep low-confidence genes and genes in repeats.
        drop_transposons: Drop genes whose best hit in the protein evidence is a transposon protein.
        isoforms: The maximum number of transcripts per gene.
        views: Average the network over this many input shifts, from 1 to 8. More are slower and more accurate.
            Default: the model's.
        threads: The number of threads. Default: the available cores.
        check_fit: Warn about a mismatch between model, genome and evidence, and log the closing summary.
        summary: Receives the model's name and the counts, which are then not logged.

    Returns:
        An iterator over the genes, in the order of the regions; with `keep`, in the order of the genome.

    Raises:
        InputError: If an input is unreadable or an argument is invalid.
    """
    check_arguments(strand, min_intron, max_intron, min_probability, isoforms, threads)
    threads, is_summary_logged = threads or count_available_cores(), check_fit and summary is None
    summary = summary or PredictionSummary()
    genome = masked_genome = as_genome(genome)
    selected_regions = genome.regions if regions is None else as_regions(genome, regions)
    kept_genes = None
    kept_output: list[Gene] = []
    if keep is not None:
        ranks = {name: rank for rank, name in enumerate(genome.lengths)}
        selected_regions = sorted(selected_regions, key=lambda region: (ranks[region.name], region.start))
        kept_genes, kept_output = _load_kept_genes(keep, genome, selected_regions)
    selected_regions = exclude_sequences(genome, selected_regions, exclude)
    if repeats is not None:
        from genecrf.prediction.repeat_mask import RemaskedGenome

        masked_genome = RemaskedGenome(genome, repeats)

    if model is None:
        model = select_model(genome, thread_count=threads)
        log.info("Selected the model %s. Use -m to choose another.", model)
    needs_self_training = model in SELF_TRAINED_MODELS
    summary.model_name = model.card.get("name", "") if isinstance(model, Model) else os.path.basename(model)
    model = load_model(model, with_evidence=bool(evidence))
    if views is not None:
        model = set_shift_count(model, views)
    default_code = genetic_code or model.genetic_code
    code_groups = _group_by_code(selected_regions, {} if genetic_code else genome.genetic_codes, default_code)
    summary.genetic_codes = _rank_genetic_codes(code_groups) or [default_code]
    # UTRs and a second region of a sequence can reorder genes.
    summary.is_sorted = not evidence and (
        regions is None or len({region.name for region in selected_regions}) == len(selected_regions)
    )
    hard_masked_fraction = detect_hard_masking(genome)
    gap_scores = CONTIG_JOINS if split_at_gaps else MASKED_REPEATS if hard_masked_fraction else ASSEMBLY_GAPS
    grammars = {
        code: Grammar(
            code,
            min_intron or model.min_intron,
            max_intron,
            min_partial_intron=_MIN_PARTIAL_INTRON,
            gap_scores=gap_scores,
        )
        for code in summary.genetic_codes
    }
    main_grammar = grammars[summary.genetic_codes[0]]
    if max_intron and max_intron < main_grammar.min_intron:
        raise InputError(
            f"The maximum intron length, {max_intron}, is below the minimum, {main_grammar.min_intron}."
        )

    opened_evidence = None
    if evidence:
        from genecrf.evidence.reading import open_evidence

        opened_evidence = summary.evidence = open_evidence(
            evidence, genome, genetic_code=summary.genetic_codes[0], threads=threads
        )
    elif drop_transposons:
        raise InputError(
            "Dropping transposons needs protein evidence whose descriptions name them. Add it with -e."
        )
    if needs_self_training:
        from genecrf.prediction.self_training import add_genome_statistics

        model = add_genome_statistics(model, masked_genome, main_grammar, threads)
    model = replace(
        model.bind_evidence(opened_evidence), min_confidence=0.0 if keep_doubtful else model.min_confidence
    )
    if check_fit:
        warn_on_unsupported_input(model, opened_evidence, summary.genetic_codes[0])
        warn_on_hard_masking(genome, hard_masked_fraction)

    decoder = Decoder(
        model,
        masked_genome,
        main_grammar,
        threads=threads,
        strands=get_strands(strand),
        min_alternative_probability=MIN_SUPPORTED_ISOFORM_POSTERIOR * (isoforms > 1),
        kept_genes=kept_genes,
    )
    builder = GeneBuilder(
        model, masked_genome, min_probability, isoforms, kept_genes.ids if kept_genes else (), summary.dropped
    )

    def decode_genes() -> Iterator[Gene]:
        statistics = PosteriorStatistics()
        for code, code_regions in code_groups:
            code_decoder = replace(decoder, grammar=grammars[code])
            groups = code_decoder.decode(code_regions)
            if opened_evidence and "transcripts" in opened_evidence.kinds:
                from genecrf.prediction.nested_genes import add_nested_calls

                groups = add_nested_calls(groups, code_decoder)
            yield from builder.build_genes(statistics.accumulate(groups), code)
        if check_fit and not kept_genes:
            warn_on_model_mismatch(statistics, model, masked_genome, selected_regions, main_grammar, threads)

    def generate_genes() -> Iterator[Gene]:
        genes = kept_genes.merge_genes(decode_genes(), kept_output) if kept_genes else decode_genes()
        options = PostprocessOptions(
            model=model,
            isoforms=isoforms,
            min_probability=min_probability,
            drop_transposons=drop_transposons,
            kept_ids=frozenset(gene.id for gene in kept_output),
        )
        genes = postprocess_genes(genes, genome, opened_evidence, options, summary)
        summary.counts["kept unchanged"] = len(kept_output)
        yield from summary.count_genes(kept_genes.restore_genes(genes, kept_output) if kept_genes else genes)
        if is_summary_logged:
            log.info("Found %s", summary.format_counts())

    return generate_genes()


def set_shift_count(model: Model, shift_count: int) -> Model:
    """Return `model` with its network averaged over `shift_count` input shifts."""
    from genecrf.scorers.network import MAX_SHIFT_COUNT, NetworkScorer

    if not 1 <= shift_count <= MAX_SHIFT_COUNT:
        raise InputError(f"views must be from 1 to {MAX_SHIFT_COUNT}, not {shift_count}.")
    if not any(isinstance(scorer, NetworkScorer) for scorer in model.scorers):
        raise InputError(f"views is {shift_count}, but the model has no network to shift.")
    scorers = [
        replace(scorer, shift_count=shift_count) if isinstance(scorer, NetworkScorer) else scorer
        for scorer in model.scorers
    ]
    return replace(model, scorers=scorers)


def _load_kept_genes(
    keep: FilePath | Iterable[Gene | Feature], genome: Genome, regions: Sequence[Region]
) -> tuple[KeptGenes, list[Gene]]:
    from genecrf.prediction.kept_genes import KeptGenes, read_kept_features, select_in_regions

    features = read_kept_features(keep, genome)
    return KeptGenes(features, genome), [
        gene for gene in select_in_regions(features, regions) if isinstance(gene, Gene)
    ]


def _group_by_code(
    regions: list[Region], stated_codes: dict[str, int], default_code: int
) -> list[tuple[int, list[Region]]]:
    """Return each run of `regions` that has one genetic code, with that code."""
    groups = groupby(regions, lambda region: stated_codes.get(region.name, default_code))
    return [(code, list(members)) for code, members in groups]


def _rank_genetic_codes(groups: Iterable[tuple[int, list[Region]]]) -> list[int]:
    """Return the distinct codes of `groups`, the one with the most bases first."""
    base_counts: Counter[int] = Counter()
    for code, regions in groups:
        base_counts[code] += count_bases(regions)
    return [code for code, _ in base_counts.most_common()]
