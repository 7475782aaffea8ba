"""Readers of alignments, junctions and coverage."""
