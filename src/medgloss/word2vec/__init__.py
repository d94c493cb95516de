"""Word vectors: training with gensim, and reading them back without it."""
