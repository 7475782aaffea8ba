"""Decoding a genome into genes."""
