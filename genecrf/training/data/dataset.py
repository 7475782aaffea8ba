"""An annotated genome to train on."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import multimode

from genecrf.errors import InputError
from genecrf.evidence.reading import Evidence, EvidenceLike, open_evidence
from genecrf.formats.annotations import read_annotated_genome, read_intervals
from genecrf.formats.genomes import GenomeLike
from genecrf.formats.sequence_names import resolve_names
from genecrf.genes import Gene, Span, StrandChoice
from genecrf.genome import Genome
from genecrf.util.atomic_files import FilePath


@dataclass
class Dataset:
    """A genome with its reference genes.

    Attributes:
        genome: The sequences.
        genes: The reference genes.
        unknown: By sequence name, the spans that may contain unannotated genes on either strand.
        evidence: The evidence for `genome`.
        held_out: The validation data. If None, a part of this dataset is held out.
        strand: The strands that `genes` covers.
    """

    genome: Genome
    genes: Sequence[Gene]
    unknown: Mapping[str, Sequence[Span]] = field(default_factory=dict)
    evidence: Evidence | None = None
    held_out: Dataset | None = None
    strand: StrandChoice = "both"


# A Dataset, a GenBank or EMBL path, or the positional arguments of read_dataset.
DatasetLike = Dataset | FilePath | Sequence[FilePath]


def as_dataset(source: DatasetLike, strand: StrandChoice = "both") -> Dataset:
    """Return `source` if it is a Dataset, or else read its genes on `strand`."""
    if isinstance(source, Dataset):
        return source
    paths = source if isinstance(source, Sequence) and not isinstance(source, str) else [source]
    return read_dataset(*paths, strand=strand)


def find_stated_genetic_code(datasets: Iterable[Dataset]) -> int | None:
    """Return the table that most genes of `datasets` state, or None if that is the default, 1.

    Organelle genes are a minority, so they do not decide it. Raises InputError if the datasets disagree.
    """
    sources_by_table = {}
    for dataset in datasets:
        tables = (
            gene.transcripts[0].genetic_code
            if gene.transcripts[0].genetic_code != 1
            else dataset.genome.genetic_codes.get(gene.sequence, 1)
            for gene in dataset.genes
        )
        sources_by_table[max(multimode(tables), default=1)] = dataset.genome.source
    if len(sources_by_table) > 1:
        statements = ", ".join(f"{source} has table {table}" for table, source in sources_by_table.items())
        raise InputError(f"A model has one genetic code, but {statements}. Choose one with --genetic-code.")
    return next((table for table in sources_by_table if table != 1), None)


def read_dataset(
    genome: GenomeLike,
    annotation: FilePath | None = None,
    ignore: FilePath | None = None,
    *,
    evidence: EvidenceLike = None,
    held_out: DatasetLike | None = None,
    strand: StrandChoice = "both",
) -> Dataset:
    """Read an annotated genome for `train`.

    Args:
        genome: A Genome, or a FASTA, GenBank or EMBL path.
        annotation: The reference genes. If None, they are read from `genome`.
        ignore: A BED file of loci that may contain unannotated genes. They get no labels.
        evidence: Evidence directories or raw evidence files of `genome`.
        held_out: The validation data, as a Dataset or (genome, annotation). All of `genome` is then trained on.
        strand: The strands that `annotation` covers.
    """
    if evidence and held_out:
        raise InputError(
            "Evidence weights are fitted on validation genes of the same genome. Omit --held-out."
        )
    genome, genes, skipped_spans = read_annotated_genome(genome, annotation)
    unknown = {name: list(spans) for name, spans in skipped_spans.items()}
    if ignore and (ignored_spans := read_intervals(ignore)):
        for name, genome_name in resolve_names(
            ignored_spans, genome.lengths, str(ignore), genome.source
        ).items():
            unknown.setdefault(genome_name, []).extend(ignored_spans[name])
    return Dataset(
        genome=genome,
        genes=[gene for gene in genes if strand in (gene.strand, "both")],
        unknown=unknown,
        evidence=open_evidence(evidence, genome),
        held_out=as_dataset(held_out, strand) if held_out else None,
        strand=strand,
    )
