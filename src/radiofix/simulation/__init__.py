"""Simulated rooms, propagation and walks, which yield ordinary reads."""
