"""From a posterior over cells to one answer."""

from dataclasses import dataclass

import numpy as np

from radiofix.core.arrays import Floats
from radiofix.core.cells import Cells
from radiofix.core.places import Places

MEDIAN_STEPS = 4


@dataclass(frozen=True)
class Estimate:
    places: Places
    spread_m: Floats  # the expected distance from the answer; NaN without coordinates
    probability: Floats  # of the answer's zone; NaN without zones


def softmax(log_likelihood: Floats) -> Floats:
    """Return the posterior of each row under a flat prior."""
    shifted = log_likelihood - log_likelihood.max(axis=1, keepdims=True)
    # Below exp(−40) nothing matters, and denormal numbers would slow every later pass.
    posterior: Floats = np.exp(np.maximum(shifted, -40, out=shifted), out=shifted)
    posterior *= 1 / posterior.sum(axis=1, keepdims=True)
    return posterior


def estimate(posterior: Floats, cells: Cells) -> Estimate:
    """Return the likeliest floor and zone, and the point with the least expected error."""
    known, missing = cells.places, np.full(len(posterior), np.nan)
    if not known.has_xy:
        return Estimate(known.take(posterior.argmax(axis=1)), missing, posterior.max(axis=1))
    first = np.array([run.start for run in cells.runs])
    on = known.take(first[np.add.reduceat(posterior, first, axis=1).argmax(axis=1)])
    within = posterior * (known.building == on.building[:, None]) if known.has_buildings else posterior
    xy_m, spread_m = _spatial_median(within, cells)
    places = inside(Places(xy_m, on.floor, on.building, on.zone), cells)
    if not known.has_zones:
        return Estimate(places, spread_m, missing)
    zones, zone = cells.zones
    chance = posterior @ (zone[:, None] == np.arange(len(zones))).astype(posterior.dtype)
    best = Places(places.xy_m, places.floor, places.building, zones[chance.argmax(axis=1)])
    return Estimate(best, spread_m, chance.max(axis=1))


def inside(places: Places, cells: Cells) -> Places:
    """Move each place that is outside its floor's cells to their edge."""
    cell_m = cells.places.xy_m[cells.nearest(places)]
    away_m = places.xy_m - cell_m
    share = cells.pitch_m / np.maximum(np.hypot(*away_m.T), cells.pitch_m)
    return Places(cell_m + away_m * share[:, None], places.floor, places.building, places.zone)


def _spatial_median(weight: Floats, cells: Cells) -> tuple[Floats, Floats]:
    """Weiszfeld's iteration from the mean, with distances softened by one pitch: d² = |x − m|² + pitch²."""
    x = cells.local_m / np.float32(cells.pitch_m)
    ones = np.ones((len(x), 1), np.float32)
    lifted, squares = np.hstack([x, ones]), np.hstack([-2 * x, (x * x).sum(axis=1, keepdims=True) + 1, ones])
    sums = weight @ lifted
    total, m = sums[:, 2], sums[:, :2] / sums[:, 2:]
    pull, moments = np.empty_like(weight), np.hstack([lifted, squares[:, 2:3]])
    wide = (x * x).max() > 1e5  # so far from the origin, rounding can take the expanded square below zero
    for _ in range(MEDIAN_STEPS):
        centre = np.column_stack([m, np.ones(len(m), m.dtype), (m * m).sum(axis=1)])
        np.matmul(centre, squares.T, out=pull)
        if wide:
            np.maximum(pull, 1, out=pull)
        np.divide(weight, np.sqrt(pull, out=pull), out=pull)
        sums = pull @ moments
        mean_distance = sums[:, 3] - 2 * (sums[:, :2] * m).sum(axis=1) + centre[:, 3] * sums[:, 2]  # Σ w·d²/d
        m = sums[:, :2] / sums[:, 2:3]
    return cells.origin_m + m * cells.pitch_m, np.maximum(mean_distance / total, 1) * cells.pitch_m
