"""Fingerprints at surveyed places into a dense radio map."""
