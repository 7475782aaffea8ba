"""The file from which an interrupted training run resumes."""

import hashlib
import io
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import torch

from genecrf.errors import InputError
from genecrf.genes import STRANDS
from genecrf.training.data.splits import DatasetSplit
from genecrf.util.atomic_files import write_atomically

_DIGEST_SIZE = hashlib.sha256().digest_size


def compute_fingerprint(settings: object, splits: Iterable[DatasetSplit]) -> str:
    """Return a hash of `settings` and of the grammar, regions, bases and labels of `splits`."""
    digest = hashlib.sha256(repr(settings).encode())
    for split in splits:
        digest.update(repr((split.grammar.code.table, split.grammar.min_intron, split.strand)).encode())
        digest.update(repr(split.regions).encode())
        for name, strand in product(split.genome.lengths, STRANDS):
            for row in split.encoded.get_strand(name, strand):
                digest.update(row)
    return digest.hexdigest()


@dataclass
class Checkpoint:
    """A checkpoint file, and the fingerprint of the run that may resume from it.

    The file begins with a SHA-256 digest of the remainder, because torch.load does not detect corrupt tensors.
    """

    path: Path
    fingerprint: str

    def load(self) -> dict[str, Any] | None:
        """Return the saved state, or None if the file does not exist."""
        if not self.path.exists():
            return None
        content = self.path.read_bytes()
        expected_digest, payload = content[:_DIGEST_SIZE], content[_DIGEST_SIZE:]
        if hashlib.sha256(payload).digest() != expected_digest:
            raise InputError(f"{self.path} is damaged or is not a checkpoint. Delete it to restart training.")
        state = torch.load(io.BytesIO(payload), "cpu", weights_only=True)
        if state["fingerprint"] != self.fingerprint:
            raise InputError(
                f"{self.path} is from a run with other data or options. Repeat that run, or delete the file."
            )
        return state

    def save(self, state: dict[str, Any]) -> None:
        """Replace the file atomically with `state`."""
        payload = io.BytesIO()
        torch.save({**state, "fingerprint": self.fingerprint}, payload)
        with write_atomically(self.path) as temporary_path:
            Path(temporary_path).write_bytes(
                hashlib.sha256(payload.getbuffer()).digest() + payload.getvalue()
            )
