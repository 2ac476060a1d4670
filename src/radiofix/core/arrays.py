"""Array types, and the splitting of rows into blocks of bounded memory."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Texts = NDArray[np.str_]


def blocks(n_rows: int, row_size: int, budget: int = 1 << 21) -> Iterator[slice]:
    """Cut `n_rows` into slices of about `budget` elements, at `row_size` elements a row."""
    step = max(1, budget // max(1, row_size))
    for first in range(0, n_rows, step):
        yield slice(first, min(first + step, n_rows))


def squared_distances(a: Floats, b: Floats) -> Floats:
    """Return (len(a), len(b)) squared distances by one matrix product. Centre large values first."""
    squared: Floats = (-2 * a) @ b.T
    squared += np.einsum("ij,ij->i", a, a)[:, None]
    squared += np.einsum("ij,ij->i", b, b)
    return np.maximum(squared, 0, out=squared)


def rank_within(group: Ints) -> Ints:
    """Return how many earlier rows belong to each row's group."""
    order = np.argsort(group, kind="stable")
    rank = np.empty(len(group), np.int64)
    rank[order] = np.arange(len(group)) - np.searchsorted(group[order], group[order])
    return rank
