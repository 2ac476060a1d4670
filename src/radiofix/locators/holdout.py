"""Folds for a locator that tunes itself: samples at one place are near copies, so they stay together."""

import numpy as np

from radiofix.core.arrays import Floats, Ints

_FOLDS = 8
# More held-out places than this hardly change what is chosen, and each fold costs a fit.
_ENOUGH_PLACES = 100


def place_numbers(targets: Floats, groups: Ints | None) -> Ints:
    """Number each sample's place from 0. Without `groups`, samples with equal targets are one place."""
    if groups is not None:
        return np.unique(groups, return_inverse=True)[1]
    order = np.lexsort(targets.T)
    place = np.zeros(len(targets), np.int64)
    place[order[1:]] = np.diff(targets[order], axis=0).any(axis=1).cumsum()
    return place


def held_out_rows(targets: Floats, groups: Ints | None, seed: int) -> list[Ints]:
    """Return the rows of each fold that is worth holding out; none if there is only one place."""
    place = place_numbers(targets, groups)
    n_places = int(place.max()) + 1
    if n_places < 2:
        return []
    fold = np.random.default_rng(seed).permutation(n_places)[place] % _FOLDS
    needed = min(_FOLDS, n_places, -(-_ENOUGH_PLACES * _FOLDS // n_places))
    return [np.flatnonzero(fold == k) for k in range(needed)]
