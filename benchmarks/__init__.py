"""Benchmarks. Those on real data read it from `../shared`."""
