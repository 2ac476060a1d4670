"""A compiled matrix product that skips unheard anchors. Importing this module loads numba."""

import numpy as np

from radiofix.core.arrays import Floats
from radiofix.core.compiled import compiled


@compiled
def sparse_product(above_db: Floats, weights: Floats, biases: Floats, out: Floats) -> None:
    """Set `out` to above_db @ weights + biases, where most of `above_db` is 0."""
    heard = np.empty(above_db.shape[1] + 4, np.int64)
    level_db = np.empty(len(heard), above_db.dtype)
    for row in range(len(out)):
        n_heard = 0
        for anchor in range(above_db.shape[1]):
            heard[n_heard], level_db[n_heard] = anchor, above_db[row, anchor]
            n_heard += above_db[row, anchor] != 0
        for k in range(n_heard, n_heard + 3):  # padding, as four at a time quarters the passes over `out`
            heard[k], level_db[k] = 0, 0
        z = out[row]
        for node in range(len(z)):
            z[node] = biases[node]
        for k in range(0, n_heard, 4):
            a, b, c, d = (
                weights[heard[k]],
                weights[heard[k + 1]],
                weights[heard[k + 2]],
                weights[heard[k + 3]],
            )
            a_db, b_db, c_db, d_db = level_db[k], level_db[k + 1], level_db[k + 2], level_db[k + 3]
            for node in range(len(z)):
                z[node] += (a_db * a[node] + b_db * b[node]) + (c_db * c[node] + d_db * d[node])
