"""The name index, and dictionary look-up in it."""
