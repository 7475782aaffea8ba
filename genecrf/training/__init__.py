"""From annotated genomes to models."""
