"""The Gaussian filter of Wang, Shi and Wu (2017), compiled."""

import math

import numpy as np
from numba import njit

from radiofix.core.arrays import Floats, Ints

# Their equation 8 keeps reads whose density passes P0 = 0.6, here taken as a share of the peak:
# exp(-z^2 / 2) >= P0, so |z| <= sqrt(-2 ln P0).
_LIKELY_SIGMAS = math.sqrt(-2 * math.log(0.6))
_OUTLIER_SIGMAS = 2.0
_ROUNDING_DB = 1e-9  # keeps a read that lies exactly on a bound


def gaussian_levels(entry: Ints, rssi_dbm: Floats, n_entries: int) -> Floats:
    """Return each entry's mean of likely reads, after dropping outliers; NaN where it has no read."""
    entry, rssi_dbm = _frozen(entry.astype(np.int64, copy=False)), _frozen(rssi_dbm.astype(float, copy=False))
    bounds = np.tile([-np.inf, np.inf], (n_entries, 1))
    for sigmas in (_OUTLIER_SIGMAS, _LIKELY_SIGMAS, 0.0):
        sums = np.zeros((n_entries, 3))
        _add_within(entry, rssi_dbm, bounds, sums)
        n, total, squares = sums.T
        with np.errstate(invalid="ignore"):
            mean: Floats = total / n
        reach = sigmas * np.sqrt(np.maximum(squares - total * mean, 0) / np.maximum(n - 1, 1)) + _ROUNDING_DB
        np.maximum(bounds[:, 0], mean - reach, out=bounds[:, 0])
        np.minimum(bounds[:, 1], mean + reach, out=bounds[:, 1])
    return mean


def _frozen(values):  # type: ignore[no-untyped-def]
    """Return a contiguous read-only view, so that one compiled signature serves every caller."""
    view = np.ascontiguousarray(values).view()
    view.flags.writeable = False
    return view


@njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def _add_within(entry: Ints, rssi_dbm: Floats, bounds: Floats, sums: Floats) -> None:
    for read in range(len(entry)):
        k, dbm = np.uint64(entry[read]), rssi_dbm[read]
        kept = np.float64((dbm >= bounds[k, 0]) & (dbm <= bounds[k, 1]))
        sums[k, 0] += kept
        sums[k, 1] += kept * dbm
        sums[k, 2] += kept * dbm * dbm
