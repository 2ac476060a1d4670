"""Confidence intervals of means, by resampling whole groups of samples.

Samples from one place are near copies, so resampling them singly would give intervals far too narrow.
"""

import numpy as np

from radiofix.core.arrays import Floats, Ints, blocks

MIN_GROUPS = 5  # of fewer, an interval means nothing: one group gives it no width at all
FEW_GROUPS = 15  # up to here, percentile intervals are too narrow
_DRAWS = 2000


def resampled_means(values: Floats, *groupings: Ints) -> Floats:
    """Return (1 + draws, k): the column means of (n, k) values, and then those of each resample.

    Each grouping (places, runs) is resampled on its own, and a sample counts as often as the product.
    All columns share the draws, so a difference of two is paired. NaN values are left out.
    """
    groups = np.column_stack([np.unique(grouping, return_inverse=True)[1] for grouping in groupings])
    cells, cell = np.unique(groups, axis=0, return_inverse=True)
    known = np.isfinite(values)
    sums = np.zeros((len(cells), 2 * values.shape[1]))
    np.add.at(sums, cell.ravel(), np.hstack([np.where(known, values, 0), known]))
    rng = np.random.default_rng(0)
    drawn = [sums.sum(axis=0, keepdims=True)]
    for draws in blocks(_DRAWS, len(cells)):
        times = np.ones((draws.stop - draws.start, len(cells)))
        for group in cells.T:
            size = group.max() + 1
            times *= rng.multinomial(size, np.full(size, 1 / size), len(times))[:, group]
        drawn.append(times @ sums)
    totals, counts = np.hsplit(np.vstack(drawn), 2)
    return np.asarray(totals / np.where(counts > 0, counts, np.nan))


def interval(means: Floats) -> tuple[float, float, float]:
    """Return the estimate and its 95 % percentile interval, from one column of `resampled_means`."""
    if np.isnan(means[0]):
        return np.nan, np.nan, np.nan
    low, high = np.nanquantile(means[1:], [0.025, 0.975])
    return float(means[0]), float(low), float(high)
