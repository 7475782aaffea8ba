"""The model file and the bundled models."""
