"""From a span's text to concepts."""
