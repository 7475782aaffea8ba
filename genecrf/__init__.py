"""A gene finder built on a conditional random field. The functions here mirror the commands."""

import os

import lazy_loader

__version__ = "0.1.0"

# onnxruntime sends telemetry to Microsoft and stores a device ID unless this is set before it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

# __init__.pyi lists the public names. Each is imported at its first use, so that the command line starts quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
