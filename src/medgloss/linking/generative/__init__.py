"""Generate, filter, rerank: a linker that writes the standard term, and then looks for it."""
