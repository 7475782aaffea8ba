"""Accuracy against a reference, and the HTML reports."""
