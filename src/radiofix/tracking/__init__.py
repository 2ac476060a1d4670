"""One step of a track: a state plus new evidence gives a new state."""
