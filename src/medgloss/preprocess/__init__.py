"""Cleaned, lemmatised tokens for Word2Vec and context vectors."""
