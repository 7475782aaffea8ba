"""Every legal parse of a short sequence, by brute force, with no code from the kernel."""

from dataclasses import dataclass, field
from itertools import product

import numpy as np

SINGLE, FIRST, INTERNAL, LAST, INTRON = range(5)


@dataclass
class Problem:
    dna: str
    stops: frozenset
    min_intron: int
    max_intron: int | None
    max_table_length: int
    hints: list = field(default_factory=list)  # (donor, acceptor, bonus)
    allowed: list | None = None  # for each base, a set of labels: 0-2 codon position, 3 intron, 4 intergenic

    def may_be_stop(self, codon):
        options = ["ACGT" if base == "N" else base for base in codon]
        return any("".join(bases) in self.stops for bases in product(*options))

    def is_donor(self, position):
        return self.dna[position : position + 2] in ("GT", "GC")

    def is_acceptor(self, position):
        return position >= 2 and self.dna[position - 2 : position] == "AG"

    def is_within_max_intron(self, length):
        return self.max_intron is None or length <= self.max_intron

    def is_ordinary(self, donor, acceptor):
        length = acceptor - donor
        return (
            self.is_donor(donor)
            and self.is_acceptor(acceptor)
            and length >= self.min_intron
            and self.is_within_max_intron(length)
        )

    def is_intron(self, donor, acceptor):
        return self.is_ordinary(donor, acceptor) or any(hint[:2] == (donor, acceptor) for hint in self.hints)


@dataclass(frozen=True)
class Gene:
    exons: tuple
    head: str  # how it begins: "start", or partial, in an "exon" or an "intron"
    tail: str
    offset: int  # the codon position of its first base


def generate_exon_chains(problem, start):
    """Yield every run of exons, joined by legal introns, that begins at `start`."""
    size = len(problem.dna)
    for end in range(start + 1, size + 1):
        yield ((start, end),)
        for acceptor in range(end + 1, size):
            if problem.is_intron(end, acceptor):
                for rest in generate_exon_chains(problem, acceptor):
                    yield ((start, end), *rest)


def is_legal(problem, gene):
    exons, size = gene.exons, len(problem.dna)
    start, end = exons[0][0], exons[-1][1]
    if gene.head == "intron" and not (problem.is_acceptor(start) and problem.is_within_max_intron(start)):
        return False
    if gene.tail == "intron" and not (problem.is_donor(end) and problem.is_within_max_intron(size - end)):
        return False
    if (gene.head == "exon" and start > 0) or (gene.tail == "exon" and end < size):
        return False
    for index, (left, right) in enumerate(exons):
        after_intron = index > 0 or gene.head == "intron"
        before_intron = index < len(exons) - 1 or gene.tail == "intron"
        if after_intron and before_intron and right - left < 3:
            return False
    positions = [None] * gene.offset + [i for left, right in exons for i in range(left, right)]
    codons = [positions[i : i + 3] for i in range(0, len(positions), 3)]
    texts = ["".join("?" if i is None else problem.dna[i] for i in codon) for codon in codons]
    if gene.head == "start" and not (
        texts[0] == "ATG" or (gene.tail == "intron" and texts in (["A"], ["AT"]))
    ):
        return False
    if gene.tail == "stop" and texts[-1] not in problem.stops:
        return False
    donors = {right for _, right in (exons if gene.tail == "intron" else exons[:-1])}
    for index, (codon, text) in enumerate(zip(codons, texts, strict=True)):
        known = [i for i in codon if i is not None]
        split = any(i + 1 in donors for i in codon[:2] if i is not None)
        if (
            split
            and gene.tail == "intron"
            and known[-1] + 1 == end
            and not any(i + 1 in donors for i in known[:-1])
        ):
            if set(text) - set("ACGT"):
                return False
        elif split and (len(text) < 3 or set(text) - set("ACGT")):
            return False
        is_last = gene.tail == "stop" and index == len(codons) - 1
        if len(known) == 3 and not is_last and problem.may_be_stop(text):
            return False
    return True


def generate_legal_genes(problem):
    for start in range(len(problem.dna)):
        heads = [("start", 0)] * (problem.dna[start] == "A")
        heads += product(["exon"] * (start == 0) + ["intron"] * problem.is_acceptor(start), range(3))
        for exons in generate_exon_chains(problem, start) if heads else ():
            for (head, offset), tail in product(heads, ("stop", "exon", "intron")):
                if is_legal(problem, gene := Gene(exons, head, tail, offset)):
                    yield gene


def get_extent(problem, gene):
    return (
        gene.exons[0][0] if gene.head == "start" else 0,
        gene.exons[-1][1] if gene.tail == "stop" else len(problem.dna),
    )


class Features:
    """What a gene uses: score entries, length weights and hinted introns, and the labels of its bases."""

    def __init__(self, problem, gene):
        size, width = len(problem.dna), problem.max_table_length + 1
        self.columns, self.counts = np.zeros((size, 12)), np.zeros(5 * width + 4)
        self.hints = np.zeros(len(problem.hints))
        if gene is None:  # the whole sequence lies in one intron
            self.labels = dict.fromkeys(range(size), 3)
            self.counts[-1] += 1
        else:
            self.labels = dict.fromkeys(range(*get_extent(problem, gene)), 3)
            self._add_gene(problem, gene, width)
        for position, label in self.labels.items():
            self.columns[position, label] = problem.dna[position] != "N"
            self.counts[-3 if label == 3 else -4] += 1

    def _add_gene(self, problem, gene, width):
        phase, last = gene.offset, len(gene.exons) - 1
        self.counts[-1] += (gene.head == "intron") + (gene.tail == "intron")
        for index, (left, right) in enumerate(gene.exons):
            opener = gene.head if index == 0 else "intron"
            closer = gene.tail if index == last else "intron"
            if opener == "intron":
                self.columns[left - 1, 9 + phase] = 1
            if opener == "start" and right - left >= 3:
                self.columns[left, 4] = 1
            for position in range(left, right):
                self.labels[position], phase = phase, (phase + 1) % 3
            if closer == "intron":
                self.columns[right, 6 + phase] = 1
            if closer == "stop" and right - left >= 3:
                self.columns[right - 1, 5] = 1
            if "exon" in (opener, closer):
                self.counts[-2] += 1
            else:
                tables = {("start", "stop"): SINGLE, ("start", "intron"): FIRST, ("intron", "stop"): LAST}
                self.counts[
                    tables.get((opener, closer), INTERNAL) * width
                    + min(right - left, problem.max_table_length)
                ] += 1
            if index < last:
                acceptor = gene.exons[index + 1][0]
                self.counts[INTRON * width + min(acceptor - right, problem.max_table_length)] += 1
                self.hints += [hint[:2] == (right, acceptor) for hint in problem.hints]


def generate_parses(problem):
    """Yield each parse that the labels allow, as its genes and their features."""
    size = len(problem.dna)
    genes = [
        (*get_extent(problem, gene), gene, Features(problem, gene)) for gene in generate_legal_genes(problem)
    ]
    if problem.is_within_max_intron(size):
        genes.append((0, size, None, Features(problem, None)))

    def extend_parse(position):
        yield []
        for start, end, gene, features in genes:
            if start >= position:
                for rest in extend_parse(end):
                    yield [(gene, features), *rest]

    for parse in extend_parse(0):
        labels = dict.fromkeys(range(size), 4)
        for _, features in parse:
            labels |= features.labels
        if problem.allowed is None or all(
            labels[position] in problem.allowed[position] for position in range(size)
        ):
            yield parse
