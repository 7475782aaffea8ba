"""Renames the keys that format version 1 stores to their current names."""

from typing import Any

import numpy as np

_RENAMES = {
    "card": {
        "suits": "intended species",
        "sureness": "mean exon posterior",
        "surely coding": "expected coding fraction",
        "views": "shifts",
    },
    "network settings": {"views": "shift_count"},
    # PyTorch attributes, which are the dot-separated components of a parameter's name
    "network parameters": {
        "graph": "runtime/graph",
        "look": "dilated",
        "mix": "pointwise",
        "fine": "base_projection",
        "side": "label_classifier",
        "sieve": "prefilter",
    },
}


def migrate_card(card: dict[str, Any]) -> dict[str, Any]:
    """Return a version 1 `card` with the current keys."""
    return _rename_keys(card, _RENAMES["card"])


def migrate_scorer_state(
    name: str, settings: dict[str, Any], arrays: dict[str, np.ndarray]
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Return the version 1 `settings` and `arrays` of the scorer `name` with the current keys."""
    return (
        _rename_keys(settings, _RENAMES.get(f"{name} settings", {})),
        _rename_keys(arrays, _RENAMES.get(f"{name} parameters", {})),
    )


def _rename_keys[Value](mapping: dict[str, Value], renames: dict[str, str]) -> dict[str, Value]:
    return {
        ".".join(renames.get(component, component) for component in key.split(".")): value
        for key, value in mapping.items()
    }
