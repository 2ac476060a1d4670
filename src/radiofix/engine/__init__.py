"""Reads over time into tracks, zone events and anchor health."""
