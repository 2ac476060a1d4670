"""How each anchor's signal changes with distance and bearing from a source, fitted unless known."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from radiofix.core.arrays import Floats, squared_distances

_GRID = 16  # candidate sources along each side of the floor
_MAX_SPOT_SOURCES = 300
_MOUNT_M = 1.5  # the usual height of an anchor over a tag; a guess, and less in a small room
_ALL_ROUND = 0.9  # of the floor's spots
_KNOWN_BONUS = 20.0  # log-odds for a given position; the survey can still overrule a wrong one


@dataclass(frozen=True)
class Law:
    """value = a + b·shape(distance²), with a normal prior on b."""

    shape: Callable[[Floats], Floats]
    slope: float
    slope_weight: float  # noise variance over the prior's
    max_slope: float
    least_variance: float  # of the noise: an exact fit to two or three spots proves nothing


LOG_DISTANCE = Law(
    lambda squared: -5 * np.log10(squared), slope=2.0, slope_weight=20.0, max_slope=6.0, least_variance=4.0
)
PATH_LENGTH = Law(np.sqrt, slope=1.0, slope_weight=50.0, max_slope=2.0, least_variance=0.04)


def fit_trend(
    xy_m: Floats, values: Floats, weight: Floats, known_m: Floats, law: Law
) -> Callable[[Floats], Floats]:
    """Fit (n_spots, n_anchors) values on one floor; `known_m` is (n_anchors, 2), NaN where unknown.

    Every candidate source gets its own line, and the lines are averaged by their likelihood.
    """
    low, high = xy_m.min(axis=0), xy_m.max(axis=0)
    extent_m = max(float((high - low).max()), 1e-3)
    beyond_m = extent_m * max(0.1, 4 / len(xy_m))  # a few spots are unlikely to surround their anchors
    axes = np.linspace(low - beyond_m, high + beyond_m, _GRID).T
    known = np.flatnonzero(np.isfinite(known_m[:, 0]))
    grid_m = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)
    sources_m = np.vstack([known_m[known], grid_m, xy_m[:: len(xy_m) // _MAX_SPOT_SOURCES + 1]])

    mount_m = min(_MOUNT_M, 0.08 * extent_m)

    def shape(at_m: Floats) -> Floats:
        return law.shape(squared_distances(at_m - low, sources_m - low) + mount_m**2)

    f, w = shape(xy_m), weight.astype(np.float64)
    n = w.sum(axis=0) + 1e-9
    mean, mean_f = (w * values).sum(axis=0) / n, f.T @ w / n
    centred = values - mean
    sxy, sxx, syy = f.T @ (w * centred), (f * f).T @ w - n * mean_f**2, (w * centred**2).sum(axis=0)
    b = np.clip((sxy + law.slope_weight * law.slope) / (sxx + law.slope_weight), 0, law.max_slope)
    misfit = syy - 2 * b * sxy + b * b * sxx + law.slope_weight * (b - law.slope) ** 2
    # Twice the noise variance would do for independent residuals; neighbours' are correlated.
    log_odds = -misfit / (8 * max(misfit.min(axis=0).sum() / n.sum(), law.least_variance))
    log_odds[np.arange(len(known)), known] += _KNOWN_BONUS
    odds = np.exp(log_odds - log_odds.max(axis=0))
    b *= odds / odds.sum(axis=0)
    a = mean - (b * mean_f).sum(axis=0)
    # An antenna's pattern shows only around a true source position, and where it is heard all round.
    aimed = known[(w[:, known] == 1).mean(axis=0) >= _ALL_ROUND] if law is LOG_DISTANCE else known[:0]

    def bearings(at_m: Floats) -> Floats:
        """(n, n_aimed, 5): a constant, and the first two harmonics of the bearing from each anchor."""
        away = (at_m[:, None] - known_m[aimed]) @ [1, 1j]
        u = away / np.hypot(np.abs(away), mount_m)
        return np.stack([np.ones(u.shape), u.real, u.imag, (u * u).real, (u * u).imag], axis=-1)

    z, rest = bearings(xy_m), (w * (values - a - f @ b))[:, aimed]
    gram = np.einsum("na,nai,naj->aij", w[:, aimed], z, z) + np.diag([1e-3, 1, 1, 1, 1])
    pattern = np.linalg.solve(gram, np.einsum("na,nai->ai", rest, z)[..., None])[..., 0]

    def trend(at_m: Floats) -> Floats:
        expected: Floats = a + shape(at_m) @ b
        expected[:, aimed] += np.einsum("nai,ai->na", bearings(at_m), pattern)
        return expected

    return trend
