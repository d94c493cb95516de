"""Benchmarks of medgloss beside its peers: `python -m benchmarks --help`."""
