"""The accuracy tables of docs/benchmarks.md."""

import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from statistics import fmean
from typing import Any

import click
from common import SPECIES, WITH_PROTEINS, WITH_RNA, format_table, write_augustus_evidence
from perturb_evidence import (
    randomize_introns,
    read_hints,
    read_reference_transcripts,
    simulate_assembly,
    subsample_reads,
    write_gtf,
    write_intron_evidence,
)

from benchmarks.options import data_option, results_option
from benchmarks.predictions import Split, predict_cached
from genecrf import Gene, evaluate, read_genome
from genecrf.evaluation.bootstrap import paired_interval
from genecrf.evaluation.calibration import Calibration, calibration
from genecrf.models.model import list_bundled_models

UNSEEN_SPECIES = {
    "test": (
        "aphrocallistes",
        "bathycoccus",
        "botrytis",
        "hymenoptera",
        "knowlesi",
        "mouse",
        "pleurotus",
        "ziziphus",
    ),
    "dev": ("agaricus", "candidozyma", "hypsibius", "knowlesi", "mouse", "nepenthes", "solenopsis"),
}
OTHER_TRAINING_SPECIES = ("chicken", "zebrafish", "anopheles", "rice", "aspergillus", "chlamydomonas")
UNSEEN_WITH_PROTEINS = ("mouse", "knowlesi", "ziziphus")
WITH_TRANSCRIPTS = ("anopheles", "zebrafish", "rice")
WITH_PREDICTIONS = ("arabidopsis", "cryptococcus", "aspergillus", "anopheles")
_SPLIT_SUBSTITUTES = {("rice", "test"): "test2", ("knowlesi", "dev"): "train"}
_REQUIRED_OPTIONS = {"candidozyma": ["--genetic-code", "12"]}
_MIN_LONG_GENE_SPAN = 100_000
_CASE_TABLES = {"upper": bytes.maketrans(b"acgtn", b"ACGTN"), "hard": bytes.maketrans(b"acgtn", b"NNNNN")}


@dataclass(frozen=True, kw_only=True)
class Benchmark:
    data_directory: Path
    results_directory: Path
    split: str
    names: tuple[str, ...]
    species_model: str
    default_model: str | None
    options: str
    threads: int

    def list_splits(self, names: Sequence[str]) -> list[Split]:
        """Return the splits of the data sets `names` that exist and that --set selects."""
        splits = (
            Split(self.data_directory, name, _SPLIT_SUBSTITUTES.get((name, self.split), self.split))
            for name in names
            if not self.names or name in self.names
        )
        return [split for split in splits if split.get_path("fa.gz").exists()]

    def get_model(self, name: str) -> str | None:
        """Return the value of -m for data set `name`, or None for automatic selection."""
        model = self.species_model.format(name=name)
        is_training_species = name in SPECIES or name in OTHER_TRAINING_SPECIES
        if is_training_species and (model in list_bundled_models() or Path(model).is_file()):
            return model
        return self.default_model and self.default_model.format(name=name)

    def predict_genes(self, split: Split, *options: object, genome: Path | None = None) -> list[Gene]:
        model = self.get_model(split.name)
        options += (*(["-m", model] if model else []), *_REQUIRED_OPTIONS.get(split.name, []))
        cache_directory = self.results_directory / "predictions"
        genome = genome or split.get_path("fa.gz")
        return predict_cached(genome, [*options, *shlex.split(self.options)], cache_directory, self.threads)

    def get_evidence_path(self, split: Split, suffix: str) -> Path:
        return self.results_directory / "evidence" / f"{split.name}.{split.split}.{suffix}"

    def write_reference_gtf(self, split: Split) -> Path:
        """Write the reference transcripts of `split` as exon rows, and return the path."""
        path = self.get_evidence_path(split, "reference.gtf")
        path.parent.mkdir(parents=True, exist_ok=True)
        return write_gtf(chain(*read_reference_transcripts(split.get_path("gff3.gz"))), path)

    def write_recased_genome(self, split: Split, variant: str) -> Path:
        """Write the genome of `split`, translated by `_CASE_TABLES[variant]`, and return its path."""
        path = self.results_directory / "genomes" / split.name / f"{split.split}-{variant}.fa"
        path.parent.mkdir(parents=True, exist_ok=True)
        genome = read_genome(split.get_path("fa.gz"))
        with open(path, "wb") as stream:
            for name, length in genome.lengths.items():
                bases = genome.fetch(name, 0, length).translate(_CASE_TABLES[variant])
                stream.write(b">%s\n%s\n" % (name.encode(), bases))
        return path


def format_accuracy(benchmark: Benchmark, names: Sequence[str]) -> str:
    """Return a row for each data set in `names`, and one with the mean F1 and the pooled calibration error."""
    rows: list[tuple[object, ...]] = []
    scores, pooled = [], Calibration()
    for split in benchmark.list_splits(names):
        reference, genes = split.read_reference(), benchmark.predict_genes(split)
        accuracy, bins = evaluate(reference, genes), calibration(reference, genes)
        scores.append(
            (accuracy.base.f1, accuracy.exon.f1, accuracy.gene.sn, accuracy.gene.sp, accuracy.gene.f1)
        )
        pooled += bins
        rows.append((split.name, benchmark.get_model(split.name) or "none", *scores[-1], _format_error(bins)))
    if scores:
        rows.append(
            ("**Mean; pooled error**", "", *map(fmean, zip(*scores, strict=True)), _format_error(pooled))
        )
    header = (
        "Set",
        "`-m`",
        "Base F1",
        "Exon F1",
        "Gene sensitivity",
        "Gene precision",
        "Gene F1",
        "Calibration error",
    )
    return format_table(header, rows)


def _format_error(bins: Calibration) -> str:
    return "" if bins.error is None else f"{bins.error:.3f}"


def format_unseen_table(benchmark: Benchmark) -> str:
    return format_accuracy(benchmark, UNSEEN_SPECIES[benchmark.split])


def format_species_tables(benchmark: Benchmark) -> str:
    return "\n".join(format_accuracy(benchmark, names) for names in (SPECIES, OTHER_TRAINING_SPECIES))


def format_long_gene_table(benchmark: Benchmark) -> str:
    rows = []
    for split in benchmark.list_splits(["human"]):
        long_genes = [gene for gene in split.read_reference() if gene.end - gene.start > _MIN_LONG_GENE_SPAN]
        sensitivity = evaluate(long_genes, benchmark.predict_genes(split)).gene.sn
        rows.append((split.name, len(long_genes), round(sensitivity * len(long_genes) / 100)))
    return format_table(("Set", "Genes over 100 kb", "Exact"), rows)


def format_masking_table(benchmark: Benchmark, splits: Sequence[Split], variants: Sequence[str]) -> str:
    rows = []
    for split in splits:
        if read_genome(split.get_path("fa.gz")).is_soft_masked:
            genomes = [None, *(benchmark.write_recased_genome(split, variant) for variant in variants)]
            predictions = (benchmark.predict_genes(split, genome=genome) for genome in genomes)
            scores = (evaluate(split.read_reference(), genes).gene.f1 for genes in predictions)
            rows.append((f"{split.name} `{split.split}`", *scores))
    return format_table(("Gene F1", "Soft-masked", "Upper-cased", "Hard-masked")[: 2 + len(variants)], rows)


def format_pericentromere_table(benchmark: Benchmark) -> str:
    splits = (
        [Split(benchmark.data_directory, "arabidopsis", "pericentromere")]
        if benchmark.split == "test"
        else []
    )
    return format_masking_table(benchmark, splits, ["upper"])


def list_evidence_cases(benchmark: Benchmark) -> Iterator[tuple[Split, str, Path]]:
    """Yield (split, label, evidence path). `make evidence` builds the unperturbed directories."""
    for split in benchmark.list_splits(WITH_RNA):
        introns, genome = read_hints(split.get_path("introns.gff.gz")), read_genome(split.get_path("fa.gz"))
        yield split, "RNA", benchmark.get_evidence_path(split, "rna")
        subsampled, randomized = subsample_reads(introns, 0.1), randomize_introns(introns, genome)
        yield (
            split,
            "a tenth of the reads",
            write_intron_evidence(subsampled, genome, benchmark.get_evidence_path(split, "tenth")),
        )
        yield (
            split,
            "random introns",
            write_intron_evidence(randomized, genome, benchmark.get_evidence_path(split, "random")),
        )
    for split in benchmark.list_splits([*WITH_PROTEINS, *UNSEEN_WITH_PROTEINS]):
        yield split, "proteins", benchmark.get_evidence_path(split, "protein")
        if (alignments := split.get_path("miniprot.gff.gz")).exists():
            yield split, "miniprot", alignments
        if (unrelated := benchmark.get_evidence_path(split, "unrelated")).exists():
            yield split, "unrelated proteins", unrelated
    for split in benchmark.list_splits(WITH_TRANSCRIPTS):
        genes = read_reference_transcripts(split.get_path("gff3.gz"))
        yield split, "reference transcripts", benchmark.write_reference_gtf(split)
        simulated = simulate_assembly(genes, read_genome(split.get_path("fa.gz")))
        yield (
            split,
            "simulated assembly",
            write_gtf(simulated, benchmark.get_evidence_path(split, "simulated.gtf")),
        )
    for split in benchmark.list_splits(WITH_PREDICTIONS):
        path = benchmark.get_evidence_path(split, "augustus.gff3")
        yield split, "AUGUSTUS", write_augustus_evidence(split.name, split.get_path("fa.gz"), path)


def find_exact_genes(reference: Sequence[Gene], genes: Sequence[Gene]) -> set[int]:
    """Return the indices of the `reference` genes of which `genes` has an isoform."""
    keys = {transcript.key for gene in genes for transcript in gene.transcripts}
    return {
        index
        for index, gene in enumerate(reference)
        if any(isoform.key in keys for isoform in gene.transcripts)
    }


def format_evidence_table(benchmark: Benchmark) -> str:
    rows = []
    for split, label, path in list_evidence_cases(benchmark):
        reference = split.read_reference()
        predictions = benchmark.predict_genes(split), benchmark.predict_genes(split, "-e", path)
        before, after = (evaluate(reference, genes).gene.f1 for genes in predictions)
        _, low, high = paired_interval(reference, *predictions)
        error_reduction = f"{(after - before) / (100 - before):.0%}"
        exact_before, exact_after = (find_exact_genes(reference, genes) for genes in predictions)
        sensitivity = 100 * len(exact_after) / len(reference)
        lost = f"{len(exact_before - exact_after)} of {len(exact_before)}"
        interval = f"{low:+.1f} to {high:+.1f}"
        rows.append((split.name, label, before, after, interval, error_reduction, sensitivity, lost))
    header = (
        *("Set", "Evidence", "Gene F1 without", "With", "95% interval of the gain", "Error reduction"),
        *("Sensitivity", "Lost"),
    )
    return format_table(header, rows)


def format_isoform_table(benchmark: Benchmark) -> str:
    rows = []
    for split in benchmark.list_splits(WITH_TRANSCRIPTS):
        reference = split.read_reference()
        genes = benchmark.predict_genes(split, "-e", benchmark.write_reference_gtf(split), "--isoforms", 10)
        expected = {(isoform.key, isoform.mrna_exons) for gene in reference for isoform in gene.transcripts}
        keys = {key for key, _ in expected}
        exact = [gene.transcripts[0] for gene in genes if gene.transcripts[0].key in keys]
        utr_percent = 100 * fmean((isoform.key, isoform.mrna_exons) in expected for isoform in exact)
        rates = evaluate(reference, genes).transcript
        rows.append((split.name, utr_percent, rates.sn, rates.sp))
    return format_table(("Set", "Exact CDS that have a reference's UTRs", "CDS found", "Precision"), rows)


TABLES: dict[str, Callable[[Benchmark], str]] = {
    "unseen": format_unseen_table,
    "species": format_species_tables,
    "long-genes": format_long_gene_table,
    "pericentromere": format_pericentromere_table,
    "masking": lambda benchmark: format_masking_table(
        benchmark, benchmark.list_splits(SPECIES), ["upper", "hard"]
    ),
    "evidence": format_evidence_table,
    "isoforms": format_isoform_table,
}
_DEFAULT_TABLES = ("unseen", "species", "long-genes", "pericentromere")


@click.command(context_settings={"show_default": True})
@click.argument("tables", type=click.Choice(TABLES), nargs=-1)
@click.option("--split", type=click.Choice(["dev", "test"]), default="dev", help="Tune on dev; report test.")
@click.option("--set", "names", multiple=True, metavar="NAME", help="Only this data set. Repeatable.")
@click.option("--species-model", default="{name}", help="-m for a training species, if that model exists.")
@click.option("--default-model", help="-m for the other data sets, instead of none. May contain {name}.")
@click.option("--options", default="", help="Further options of `genecrf predict`, as one string.")
@click.option("-t", "--threads", default=2)
@data_option
@results_option
def main(tables: tuple[str, ...], **settings: Any) -> None:
    """Print TABLES as Markdown (default: unseen, species, long-genes, pericentromere). Predictions are cached."""
    benchmark = Benchmark(**settings)
    for table in tables or _DEFAULT_TABLES:
        click.echo(f"### {table} ({benchmark.split})\n\n{TABLES[table](benchmark)}")


if __name__ == "__main__":
    main()
