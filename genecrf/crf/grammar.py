"""The gene grammar, as look-up tables for the kernels."""

from itertools import product

import numpy as np

from genecrf.crf.gaps import ASSEMBLY_GAPS, GapScores
from genecrf.genetic_code import get_genetic_code
from genecrf.kernels import constants as kernel
from genecrf.validation import CANONICAL_SPLICE_MOTIFS

MIN_INTRON = 20
MIN_INTERNAL_EXON = kernel.MIN_INTERNAL_EXON

_DONORS = {motif[:2].decode() for motif in CANONICAL_SPLICE_MOTIFS}
_ACCEPTORS = {motif[2:].decode() for motif in CANONICAL_SPLICE_MOTIFS}
_PAIRS = ["".join(pair) for pair in product("ACGTN", repeat=2)]
_CODONS = ["".join(codon) for codon in product("ACGTN", repeat=3)]


class Grammar:
    """The legal genes under NCBI code `table` and the intron length limits.

    `min_partial_intron` limits an intron that a sequence's end or a gap truncates.
    `gap_scores` apply at runs of N.

    Tables are indexed by bases as digits in base 5, in the order ACGTN.
    """

    def __init__(
        self,
        table: int = 1,
        min_intron: int = MIN_INTRON,
        max_intron: int | None = None,
        *,
        min_partial_intron: int = 1,
        gap_scores: GapScores = ASSEMBLY_GAPS,
    ) -> None:
        self.code = get_genetic_code(table)
        self.min_intron = min_intron
        self.max_intron = max_intron
        self.min_partial_intron = min_partial_intron
        self.gap_scores = gap_scores
        # No exon reads through a codon that could be a stop. NNN is one, so no exon crosses a gap.
        self.may_be_stop = np.array([self._may_be_stop(codon) for codon in _CODONS], np.uint8)
        self.signals = np.array([self._compute_signals(codon) for codon in _CODONS], np.uint8)

        # Introns fall into classes by how the next exon can complete the codon that they split:
        # TA| and TG| need classes of their own, since the next exon could complete a stop codon.
        classes: dict[tuple[int, tuple[int, ...]], int] = {}
        self.intron_class = np.full((3, len(_PAIRS)), -1, np.int8)
        self.split_start_class = self.intron_class.copy()
        for phase, (pair_index, pair) in product(range(3), enumerate(_PAIRS)):
            prefix = pair[2 - phase :]
            codons = [prefix + after[: 3 - phase] if prefix else "" for after in _PAIRS]
            if "N" not in prefix:
                outcomes = tuple(map(self._classify_codon, codons))
                self.intron_class[phase, pair_index] = classes.setdefault((phase, outcomes), len(classes))
            if prefix in ("A", "AT"):
                outcomes = tuple(kernel.CONTINUES if codon == "ATG" else kernel.FORBIDDEN for codon in codons)
                self.split_start_class[phase, pair_index] = classes.setdefault(
                    (phase, outcomes), len(classes)
                )
        self.class_phase = np.array([phase for phase, _ in classes], np.uint8)
        self.junction = np.array([outcomes for _, outcomes in classes], np.uint8)
        self.completes_stop = np.array(
            [
                (self.junction[self.class_phase == phase] == kernel.ENDS_GENE).any(axis=0)
                for phase in range(3)
            ],
            np.uint8,
        )

    def _may_be_stop(self, codon: str) -> bool:
        return any(
            all(base in (known, "N") for base, known in zip(codon, stop, strict=True))
            for stop in self.code.stop_codons
        )

    def _classify_codon(self, codon: str) -> int:
        return (
            kernel.FORBIDDEN
            if "N" in codon
            else kernel.ENDS_GENE
            if codon in self.code.stop_codons
            else kernel.CONTINUES
        )

    def _compute_signals(self, codon: str) -> int:
        signals = {
            kernel.IS_START: codon == "ATG",
            kernel.IS_DONOR: codon[:2] in _DONORS,
            kernel.IS_GAP_EDGE: codon[1:].count("N") == 1,
            kernel.IS_STOP: codon in self.code.stop_codons,
            kernel.MAY_BE_STOP: self._may_be_stop(codon),
            kernel.IS_ACCEPTOR: codon[1:] in _ACCEPTORS,
        }
        return sum(bit for bit, is_set in signals.items() if is_set)
