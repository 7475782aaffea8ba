"""An annotated genome as memory-mapped base codes and label masks."""

import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from genecrf.crf.constants import UNKNOWN_BASE
from genecrf.crf.grammar import Grammar
from genecrf.crf.windows import encode_strand
from genecrf.genes import STRANDS, Span, Strand, Transcript, orient_spans
from genecrf.genome import Genome
from genecrf.training.data.labels import write_label_mask

_CHUNK_SIZE = 1 << 22


class EncodedGenome:
    """The base codes and the label masks of both strands, in a temporary file."""

    def __init__(
        self,
        genome: Genome,
        grammar: Grammar,
        transcripts: Sequence[Transcript],
        unknown_spans: Mapping[tuple[str, Strand], Sequence[Span]],
    ) -> None:
        """Label `genome` with `transcripts`. `unknown_spans`, in plus-strand coordinates, get no labels."""
        self.genome, self.grammar, self.transcripts = genome, grammar, transcripts
        with tempfile.TemporaryFile() as file:
            shape = (2, 2 * sum(genome.lengths.values()) + 1)  # an empty file cannot be mapped
            buffer = np.asarray(np.memmap(file, np.uint8, "w+", shape=shape))
        transcripts_by_strand = defaultdict(list)
        for transcript in transcripts:
            transcripts_by_strand[transcript.sequence, transcript.strand].append(transcript)
        self._strands: dict[tuple[str, Strand], np.ndarray] = {}
        for name, length in genome.lengths.items():
            for strand in STRANDS:
                self._strands[name, strand], buffer = buffer[:, :length], buffer[:, length:]
                codes, label_mask = self._strands[name, strand]
                for start in range(0, length, _CHUNK_SIZE):
                    end = min(start + _CHUNK_SIZE, length)
                    codes[start:end] = encode_strand(genome, name, strand, start, end)
                spans = orient_spans(tuple(unknown_spans.get((name, strand), ())), strand, length)
                write_label_mask(label_mask, transcripts_by_strand[name, strand], spans)

    def get_strand(self, name: str, strand: Strand) -> np.ndarray:
        """Return a writable view of `strand` of sequence `name`, with two rows: codes and label mask."""
        return self._strands[name, strand]

    def get_label_mask(self, name: str, strand: Strand) -> np.ndarray:
        """Return a writable view of the label mask of `strand` of sequence `name`, in plus-strand coordinates."""
        return self._strands[name, strand][1, :: 1 if strand == "+" else -1]


def pad_window(rows: Sequence[np.ndarray] | np.ndarray, width: int) -> np.ndarray:
    """Copy `rows`, the codes and then label masks, padded to `width` with unlabelled unknown bases."""
    padded = np.zeros((len(rows), width), np.uint8)
    padded[0] = UNKNOWN_BASE
    padded[:, : len(rows[0])] = rows
    return padded
