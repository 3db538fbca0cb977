"""Benchmarks. `python -m benchmarks --help` lists them, and docs/performance.md explains them."""
