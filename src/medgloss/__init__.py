"""Annotate biomedical text in bulk."""
