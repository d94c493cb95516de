"""Models that find entity spans."""
