"""Model card entries that record how a model was trained."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any


def shorten_path(source: str) -> str:
    """Return the last two components of `source`, so that a shared model does not reveal the full path."""
    return "/".join(Path(source).parts[-2:]).lstrip("/")


def serialize_config(config: Any) -> dict[str, Any]:
    """Return the dataclass `config` as it reads back from a model file."""
    return json.loads(json.dumps(asdict(config)))
