"""Scripts that remake the bundled models."""
