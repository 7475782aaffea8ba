"""Protein hits, introns and coverage as sparse, memory-mapped tables."""
