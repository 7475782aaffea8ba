"""Annotated genomes as encoded bases and label masks."""
