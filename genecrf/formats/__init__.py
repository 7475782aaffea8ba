"""Bytes to genomes, genes, hits and alignments, and back. The only place with 1-based coordinates."""
