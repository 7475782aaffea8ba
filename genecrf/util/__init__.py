"""Utilities that are independent of gene finding."""
