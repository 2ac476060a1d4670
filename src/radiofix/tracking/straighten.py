"""Momentum for smoothed tracks: each fix is moved onto the straight line that fits those around it.

The filter lets a tag turn at every step, which a walker does not.
"""

import math

import numpy as np

from radiofix.core.arrays import Floats, Ints

_WIDTH_S = 3.3  # tuned on the walks of ble-tetam and ble-flat, and on simulated ones at walking pace
REACH_S = 3 * _WIDTH_S
NARROWING = 0.9  # of the radius, as the error falls by about a tenth
_LAG_S = 0.4  # a fix rests on reads that are on average this much older than it
_APART_RADII = 2.0  # fixes much further apart are a jump, not a walk
_MOST_NEIGHBOURS = 12  # on each side


def straightened(stretch: Ints, xy_m: Floats, radius_m: Floats, tick_s: float) -> Floats:
    """Return new positions for rows a tick apart. Only rows of the same `stretch` are neighbours."""
    reach = math.floor(REACH_S / tick_s)
    stride, row = math.ceil(reach / _MOST_NEIGHBOURS), np.arange(len(stretch))
    # Weighted least squares for x(t) = a + b t, from the sums of w, w t, w t², w x and w t x
    w0, w1, w2 = np.zeros((3, len(row), 1))
    x0, x1 = np.zeros((2, len(row), 2))
    for offset in range(-(reach // stride) * stride, reach + 1, stride):
        other, t = row + offset, offset * tick_s - _LAG_S
        near = (other >= 0) & (other < len(row)) & (stretch.take(other, mode="clip") == stretch)
        apart_m = np.where(near[:, None], xy_m.take(other, axis=0, mode="clip") - xy_m, 0)
        far = np.einsum("ij,ij->i", apart_m, apart_m) / (_APART_RADII * radius_m) ** 2
        w = (near * np.exp(-(far + (t / _WIDTH_S) ** 2) / 2))[:, None]
        w0, w1, w2, x0, x1 = w0 + w, w1 + w * t, w2 + w * t * t, x0 + w * apart_m, x1 + w * t * apart_m
    w2 += 2 / (stride * tick_s)  # holds the slope back where a track is only a few fixes long
    moved: Floats = xy_m + (w2 * x0 - w1 * x1) / (w0 * w2 - w1 * w1)
    return moved
