"""A compiled matrix product that skips unheard anchors. Importing this module loads numba."""

import numpy as np

from radiofix.core.arrays import Floats
from radiofix.core.compiled import compiled


@compiled
def sparse_product(above_db: Floats, weights: Floats, biases: Floats, out: Floats) -> None:
    """Set `out` to above_db @ weights + biases, where most of `above_db` is 0."""
    heard = np.empty(above_db.shape[1] + 1, np.int64)
    for row in range(len(out)):
        n_heard = 0
        for anchor in range(above_db.shape[1]):
            heard[n_heard] = anchor
            n_heard += above_db[row, anchor] != 0
        for node in range(len(biases)):
            out[row, node] = biases[node]
        for k in range(0, n_heard - 1, 2):  # two at a time halves the passes over `out`
            first, second = heard[k], heard[k + 1]
            first_db, second_db = above_db[row, first], above_db[row, second]
            for node in range(len(biases)):
                out[row, node] += first_db * weights[first, node] + second_db * weights[second, node]
        if n_heard % 2:
            last = heard[n_heard - 1]
            last_db = above_db[row, last]
            for node in range(len(biases)):
                out[row, node] += last_db * weights[last, node]
