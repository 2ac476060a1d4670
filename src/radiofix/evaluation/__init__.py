"""Errors on held-out places, comparisons on shared folds, and survey advice."""
