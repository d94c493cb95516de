"""Labelled sets, from any of their formats to one pair of frames."""
