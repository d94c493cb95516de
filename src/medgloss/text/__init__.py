"""Tokens, sentences, abbreviations and cleaning."""
