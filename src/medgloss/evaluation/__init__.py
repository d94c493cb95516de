"""Scores and splits."""
