"""Choosing the sense of an ambiguous term from its context."""
