"""Learning with no labels, from a terminology and documents, and distilling a tagger."""
