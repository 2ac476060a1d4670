"""Folds for a locator that tunes itself: samples at one place are near copies, so they stay together."""

import numpy as np

from radiofix.core.arrays import Floats, Ints

_FOLDS = 8
# More held-out places than this hardly change what is chosen, and each fold costs a fit.
_ENOUGH_PLACES = 100


def held_out_rows(targets: Floats, groups: Ints | None, seed: int) -> list[Ints]:
    """Return the rows of each fold that is worth holding out; none if there is only one place.

    Without `groups`, samples with equal targets are one place.
    """
    place = np.unique(targets if groups is None else groups, axis=0, return_inverse=True)[1].ravel()
    n_places = int(place.max()) + 1
    if n_places < 2:
        return []
    fold = np.random.default_rng(seed).permutation(n_places)[place] % _FOLDS
    needed = min(_FOLDS, n_places, -(-_ENOUGH_PLACES * _FOLDS // n_places))
    return [np.flatnonzero(fold == k) for k in range(needed)]
