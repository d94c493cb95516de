"""From documents to linked mentions: the steps of `annotate`, in order."""
