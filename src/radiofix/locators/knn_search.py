"""The compiled search over the leaves of `knn_index`. Importing this module loads numba."""

import numpy as np

from radiofix.core.arrays import Floats, Ints
from radiofix.core.compiled import compiled
from radiofix.locators.knn_index import Leaves


@compiled
def _add_gaps(total: Floats, level: float, low: Floats, high: Floats, row: int, p: float) -> None:
    """Add to each total the p-th power of the gap between `level` and a range."""
    zero = np.float32(0)
    if p == 1:
        for i in range(len(total)):
            total[i] += max(low[row, i] - level, level - high[row, i], zero)
    elif p == 2:
        for i in range(len(total)):
            gap = max(low[row, i] - level, level - high[row, i], zero)
            total[i] += gap * gap
    elif p == np.inf:
        for i in range(len(total)):
            total[i] = max(total[i], low[row, i] - level, level - high[row, i])
    else:
        for i in range(len(total)):
            total[i] += np.float64(max(low[row, i] - level, level - high[row, i], zero)) ** p


@compiled
def search(
    leaves: Leaves,
    mass: Floats,
    start: Ints,
    anchor: Ints,
    above_db: Floats,
    query_mass: Floats,
    p: float,
    found: Ints,
    scores: Floats,
) -> None:
    """Fill `found` and `scores`, (n_queries, k), with each query's nearest samples, the nearest first."""
    sample, first_row, row_anchor, levels, row_of, low, high = leaves
    n_leaves, k = len(sample), found.shape[1]
    bound, total = np.empty(n_leaves, scores.dtype), np.empty(sample.shape[1], scores.dtype)
    is_heard = np.zeros(len(low), np.bool_)
    for query in range(len(found)):
        entries = range(start[query], start[query + 1])
        bound[:] = 0
        for entry in entries:
            is_heard[anchor[entry]] = True
            _add_gaps(bound, above_db[entry], low, high, anchor[entry], p)
        nearest = 0
        for leaf in range(n_leaves):
            bound[leaf] /= query_mass[query] + mass[leaf, -1]
            if bound[leaf] < bound[nearest]:
                nearest = leaf
        for step in range(n_leaves):
            leaf = nearest + step if nearest + step < n_leaves else n_leaves - 1 - step
            worst = scores[query, k - 1]
            if bound[leaf] > worst:
                continue
            total[:] = 0
            for entry in entries:
                _add_gaps(total, above_db[entry], levels, levels, row_of[leaf, anchor[entry]], p)
            hopeful = 0
            for seat in range(len(total)):
                hopeful += total[seat] / (query_mass[query] + mass[leaf, seat]) <= worst
            if not hopeful:
                continue
            for row in range(first_row[leaf], first_row[leaf + 1]):
                if not is_heard[row_anchor[row]]:
                    _add_gaps(total, np.float32(0), levels, levels, row, p)
            for seat in range(len(total)):
                total[seat] /= query_mass[query] + mass[leaf, seat]
            for seat in range(len(total)):
                score, candidate = total[seat], sample[leaf, seat]
                if score > worst or candidate < 0:
                    continue
                rank = k
                while rank > 0 and (score, candidate) < (scores[query, rank - 1], found[query, rank - 1]):
                    if rank < k:
                        scores[query, rank], found[query, rank] = (
                            scores[query, rank - 1],
                            found[query, rank - 1],
                        )
                    rank -= 1
                if rank < k:
                    scores[query, rank], found[query, rank] = score, candidate
                    worst = scores[query, k - 1]
        for entry in entries:
            is_heard[anchor[entry]] = False
