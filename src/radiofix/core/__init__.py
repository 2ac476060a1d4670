"""The records that every other package shares: errors, evidence, places, cells and fixes."""
