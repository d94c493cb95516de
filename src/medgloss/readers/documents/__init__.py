"""Readers of document files and databases."""
