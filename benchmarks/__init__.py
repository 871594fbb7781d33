"""Benchmarks: each module has `rows()`, and `python -m benchmarks [MODULE ...]` prints them."""
