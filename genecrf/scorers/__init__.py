"""Scorers turn windows of DNA and evidence into score columns."""
