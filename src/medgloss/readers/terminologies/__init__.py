"""Readers that turn terminology files into the tables of `frames.TERMINOLOGY`."""
