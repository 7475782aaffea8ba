"""A gene model: scorers, length scores and grammar settings, in one file."""

import os
import pkgutil
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from genecrf.crf import length_scores
from genecrf.crf.constants import COLUMNS, KEEP_ALL_SITES
from genecrf.crf.grammar import MIN_INTRON
from genecrf.errors import InputError
from genecrf.models.archive import read_model_archive, write_model_archive
from genecrf.models.migration import migrate_card, migrate_scorer_state
from genecrf.scorers.base import Scorer
from genecrf.util.atomic_files import FilePath

if TYPE_CHECKING:
    from genecrf.evidence.reading import Evidence

FORMAT_VERSION = 2
DEFAULT_MODEL = "general"
SCORER_ENTRY_POINT_GROUP = "genecrf.scorers"
BUNDLED_DIRECTORY = Path(__file__).parent / "bundled"
EVIDENCE_MODEL_PATH = BUNDLED_DIRECTORY / "evidence.model"  # the evidence scorers of every bundled model
_ALIASES = {"human": "vertebrate"}  # most of that model's training genes are human
# Site thresholds are fitted without optional evidence, which may lower a true site's score and compensate
# elsewhere in the gene. With such evidence they are reduced by this amount.
_EVIDENCE_THRESHOLD_OFFSET = 2.0
_HEADER_FIELD_TYPES = {
    "genetic_code": int,
    "min_intron": int,
    "calibration": tuple,
    "min_confidence": float,
    "card": dict,
}

# Maps a scorer's name to its class, or to an import path that is resolved only when a model needs it.
# Names that are not here are looked up in SCORER_ENTRY_POINT_GROUP.
SCORERS: dict[str, str | type[Scorer]] = {
    "network": "genecrf.scorers.network:NetworkScorer",
    "upstream": "genecrf.scorers.start_context:StartContextScorer",
    "markov": "genecrf.scorers.markov:MarkovScorer",
    "conj": "genecrf.scorers.published:Conj",
    "histogram": "genecrf.scorers.published:Histogram",
    "blastx": "genecrf.scorers.protein:ProteinScorer",
    "homology": "genecrf.scorers.homology:HomologyScorer",
    "rna_introns": "genecrf.scorers.introns:IntronScorer",
    "predictions": "genecrf.scorers.predictions:PredictionScorer",
    "protein_introns": "genecrf.scorers.introns:ProteinIntronScorer",
    "transcripts": "genecrf.scorers.transcripts:TranscriptScorer",
    "tracks": "genecrf.scorers.tracks:TrackScorer",
}


@dataclass
class Model:
    """A trained gene model.

    Attributes:
        scorers: The scorers, whose scores are summed.
        lengths: The weights of the length scores.
        thresholds: The minimum score of a candidate site, by score column.
        genetic_code: The NCBI translation table.
        min_intron: The minimum length of an intron that has no hint.
        calibration: The slope and intercept that are applied to a transcript's log odds.
        min_confidence: The threshold of the confidence filter.
        card: Provenance and validation metrics, as JSON values.
    """

    scorers: list[Scorer]
    lengths: np.ndarray = field(default_factory=length_scores.make_initial_weights)
    thresholds: np.ndarray = field(default_factory=KEEP_ALL_SITES.copy)
    genetic_code: int = 1
    min_intron: int = MIN_INTRON
    calibration: tuple[float, float] = (1.0, 0.0)
    min_confidence: float = 0.0
    card: dict[str, Any] = field(default_factory=dict)

    def bind_evidence(self, evidence: Evidence | None) -> Model:
        """Return a copy whose scorers read `evidence`, without the scorers that then have no input."""
        scorers = [bound for scorer in self.scorers if (bound := scorer.bind_evidence(evidence))]
        has_optional_evidence = any(scorer.evidence_types and not scorer.required for scorer in scorers)
        thresholds = self.thresholds - _EVIDENCE_THRESHOLD_OFFSET * has_optional_evidence
        return replace(self, scorers=scorers, thresholds=thresholds)

    def save(self, path: FilePath) -> None:
        """Write the model to `path`, atomically."""
        header: dict[str, Any] = {name: getattr(self, name) for name in _HEADER_FIELD_TYPES} | {"scorers": []}
        arrays = {"lengths": self.lengths, "thresholds": self.thresholds}
        for index, scorer in enumerate(self.scorers):
            settings, scorer_arrays = scorer.get_state()
            header["scorers"].append({"name": scorer.name, "settings": settings})
            arrays |= {f"{index}/{name}": array for name, array in scorer_arrays.items()}
        write_model_archive(path, "genes", FORMAT_VERSION, header, arrays)


def list_bundled_models() -> list[str]:
    """Return the names of the bundled models, with the default first."""
    names = (
        path.stem for path in BUNDLED_DIRECTORY.glob("*.model") if path.stem not in ("evidence", "selector")
    )
    return sorted([*names, *_ALIASES], key=lambda name: (name != DEFAULT_MODEL, name))


def load_model(source: Model | FilePath = DEFAULT_MODEL, *, with_evidence: bool = True) -> Model:
    """Load a gene model.

    Args:
        source: The name of a bundled model, the path of a model file, or a Model, which is returned as is.
            A bundled name takes precedence over a file of that name.
        with_evidence: Whether a bundled model gets its evidence scorers, which take time to import.

    Raises:
        InputError: The file is missing or corrupt, or needs a scorer that is not installed.
    """
    if isinstance(source, Model):
        return source
    path = _resolve_model_path(source)
    model = _read_model(path)
    if with_evidence and path.parent == BUNDLED_DIRECTORY:
        model.scorers += _read_model(EVIDENCE_MODEL_PATH).scorers
    return model


def _read_model(path: Path) -> Model:
    with read_model_archive(path, "genes", FORMAT_VERSION) as (header, arrays):
        scorers = []
        for index, entry in enumerate(header["scorers"]):
            state = entry["settings"], _select_arrays(arrays, f"{index}/")
            if header["version"] == 1:
                state = migrate_scorer_state(entry["name"], *state)
            scorers.append(_load_scorer_class(entry["name"], path).from_state(*state))
        if header["version"] == 1:
            header["card"] = migrate_card(header["card"])
        return Model(
            scorers,
            # reshape validates the sizes, which the kernels do not check.
            lengths=arrays["lengths"].astype(float).reshape(length_scores.WEIGHT_COUNT),
            thresholds=arrays["thresholds"].astype(np.float32).reshape(COLUMNS),
            **{name: field_type(header[name]) for name, field_type in _HEADER_FIELD_TYPES.items()},
        )


def _resolve_model_path(source: FilePath) -> Path:
    bundled_names = list_bundled_models()
    if (name := os.fspath(source)) in bundled_names:
        return BUNDLED_DIRECTORY / f"{_ALIASES.get(name, name)}.model"
    if not Path(source).is_file():
        raise InputError(f"{source} is neither a file nor a bundled model ({', '.join(bundled_names)}).")
    return Path(source)


def _select_arrays(arrays: dict[str, np.ndarray], prefix: str) -> dict[str, np.ndarray]:
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}


def _load_scorer_class(name: str, model_path: Path) -> type[Scorer]:
    if name in SCORERS:
        entry = SCORERS[name]
        return pkgutil.resolve_name(entry) if isinstance(entry, str) else entry

    from importlib.metadata import entry_points  # slow to import, and only plug-ins need it

    for entry_point in entry_points(group=SCORER_ENTRY_POINT_GROUP, name=name):
        try:
            return entry_point.load()
        except (ImportError, AttributeError) as error:
            raise InputError(f"Cannot load the scorer {name!r} from {entry_point.value}: {error}") from error
    raise InputError(
        f"{model_path} needs the scorer {name!r}. Upgrade genecrf, install a package that provides it in the "
        f"entry-point group {SCORER_ENTRY_POINT_GROUP}, or add it to genecrf.models.model.SCORERS."
    )
