"""Benchmarks against other toolkits. Run them from the repository root."""
