"""Evidence in; a position, or a log-likelihood over cells, out."""
