"""Benchmarks. Run one as `PYTHONPATH=scripts python -m benchmarks.NAME --help`."""
