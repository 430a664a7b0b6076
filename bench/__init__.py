"""Benchmarks. `make bench` runs them; docs/benchmarks.md has the method and the figures."""
