"""The closing summary of a prediction run."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from genecrf.genes import Gene

if TYPE_CHECKING:
    from genecrf.evidence.reading import Evidence


@dataclass
class PredictionSummary:
    """What `predict` used, yielded and dropped. The counts are complete when its iterator is exhausted."""

    model_name: str = ""
    genetic_codes: list[int] = field(default_factory=list)  # of the regions, without duplicates
    evidence: Evidence | None = None  # as opened for the run
    is_sorted: bool = False  # each sequence's genes are yielded in the order of their starts
    gene_count: int = 0
    transcript_count: int = 0
    counts: Counter[str] = field(
        default_factory=Counter
    )  # of the yielded genes, by a phrase such as "partial"
    dropped: Counter[str] = field(default_factory=Counter)  # genes, by a phrase such as "in repeats"

    def count_genes(self, genes: Iterable[Gene]) -> Iterator[Gene]:
        """Yield `genes`, and add them to the counts."""
        for gene in genes:
            self.gene_count += 1
            self.transcript_count += len(gene.transcripts)
            self.counts["partial"] += gene.transcripts[0].partial
            self.counts["spanning a gap"] += gene.transcripts[0].spans_gap
            yield gene

    def format_counts(self) -> str:
        """Return the counts as two sentences: the genes that were yielded, and those that were dropped."""
        transcripts = f" with {self.transcript_count:,} transcripts" * (
            self.transcript_count > self.gene_count
        )
        return (
            f"{_format_gene_count(self.gene_count)}{transcripts}{_format_counter(self.counts)}.\n"
            f"Dropped {_format_gene_count(self.dropped.total())}{_format_counter(self.dropped)}."
        )


def _format_gene_count(count: int) -> str:
    return f"{count:,} gene{'s' * (count != 1)}"


def _format_counter(counter: Counter[str]) -> str:
    items = [f"{count:,} {phrase}" for phrase, count in counter.items() if count]
    return ": " + ", ".join(items) if items else ""
