"""Simulated surveys of a square hall, with log-distance loss."""

import numpy as np


def hall(n_samples, n_anchors=6, *, side_m=20, noise_db=2, seed=0):
    """Return (n_samples, n_anchors) dBm, NaN under −100, and the places. `seed` moves no anchor."""
    anchors_m = np.random.default_rng(n_anchors).uniform(0, side_m, (n_anchors, 2))
    rng = np.random.default_rng(seed)
    xy_m = rng.uniform(0, side_m, (n_samples, 2))
    levels = -40 - 30 * np.log10(1 + np.linalg.norm(xy_m[:, None] - anchors_m, axis=2))
    levels += rng.normal(0, noise_db, levels.shape)
    return np.where(levels < -100, np.nan, levels), xy_m


def error_m(found_m, true_m):
    return np.linalg.norm(found_m - true_m, axis=1).mean()
