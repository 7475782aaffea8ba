"""Converts introns and other counted features to table rows, after checking their splice motifs."""

import logging
from collections.abc import Iterator

import numpy as np

from genecrf.errors import InputError
from genecrf.evidence.schema import INTRONS, PARTITION_SIZE, compute_sequence_offsets, merge_equal_rows
from genecrf.formats.evidence.records import STRAND_SIGNS, HintType
from genecrf.genome import Genome
from genecrf.validation import MIN_INTRON_LENGTH, get_intron_strand

log = logging.getLogger(__name__)

# By chance, about one junction in fifty has a splice motif.
_MIN_VALID_FRACTION, _MIN_SAMPLE_SIZE = 0.1, 20
_EXPECTED_VALID_FRACTION = 0.7


class HintConverter:
    """Puts the hints of the file `source` on the axis of `genome`."""

    def __init__(self, genome: Genome, source: str) -> None:
        self._genome, self._source = genome, source
        self._names = list(genome.lengths)
        self._lengths = np.array(list(genome.lengths.values()))
        self._offsets = compute_sequence_offsets(genome.lengths.values())
        self._intron_count = self._read_count = self._valid_read_count = 0

    def convert_hints(self, hints: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
        """Yield a table name and its rows for each type among `hints`, an array of HINT."""
        hints = merge_equal_rows(hints, ("type", "strand", "end", "start", "sequence"))
        for hint_type in map(HintType, np.unique(hints["type"]).tolist()):
            rows = hints.compress(hints["type"] == hint_type)
            if hint_type.is_intron:
                rows["strand"] = self._infer_strands(rows)
            rows = rows.compress((rows["strand"] != 0) & (rows["start"] < rows["end"]))
            mirrored = self._lengths[rows["sequence"]] - [rows["end"], rows["start"]] + PARTITION_SIZE
            spans = np.where(rows["strand"] < 0, mirrored, [rows["start"], rows["end"]])
            start, end = spans + self._offsets[rows["sequence"]]
            yield f"{hint_type.name.lower()}s", INTRONS.make_rows(start=start, end=end, reads=rows["reads"])

    def report_introns(self) -> None:
        """Log how many introns were valid. Raise InputError if too few were for this to be the right assembly."""
        if not self._read_count:
            return
        fraction = self._valid_read_count / self._read_count
        if self._intron_count >= _MIN_SAMPLE_SIZE and fraction < _MIN_VALID_FRACTION:
            raise InputError(
                f"{self._source} does not match {self._genome.source}: only {fraction:.0%} of its "
                "introns are GT-AG, GC-AG or AT-AC on their strand. Is it for another assembly?"
            )
        log.log(
            logging.WARNING if fraction < _EXPECTED_VALID_FRACTION else logging.INFO,
            "%s: kept %d of %d intron counts, those that are GT-AG, GC-AG or AT-AC on their strand.",
            *(self._source, self._valid_read_count, self._read_count),
        )

    def _infer_strands(self, introns: np.ndarray) -> np.ndarray:
        """Return the sign of each intron's strand by its motif, or 0 if the intron is invalid."""
        strands = (
            get_intron_strand(self._genome, self._names[sequence], (start, end))
            for sequence, start, end in introns[["sequence", "start", "end"]].tolist()
        )
        signs = np.fromiter((STRAND_SIGNS[strand or "."] for strand in strands), np.int8)
        signs *= (introns["strand"] != -signs) & (introns["end"] - introns["start"] >= MIN_INTRON_LENGTH)
        self._intron_count += len(introns)
        self._read_count += int(introns["reads"].sum())
        self._valid_read_count += int(introns["reads"][signs != 0].sum())
        return signs
