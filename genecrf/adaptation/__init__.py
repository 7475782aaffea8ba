"""Self-training on an unannotated genome."""
