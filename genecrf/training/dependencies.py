"""The check for the optional dependencies of network training."""

import importlib.util

from genecrf.errors import InputError


def require_pytorch(alternative: str = "") -> None:
    """Raise InputError unless the `train` extra is installed. `alternative` is appended to the message."""
    if not all(map(importlib.util.find_spec, ("torch", "onnx"))):
        raise InputError(
            "Training the network requires the `train` extra: "
            f'run pip install ".[train]" in the genecrf directory.{alternative}'
        )
