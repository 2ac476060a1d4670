"""Cross-validation folds that hold out whole places, because samples taken close together are near copies."""

import numpy as np

from radiofix.core.arrays import Ints, rank_within
from radiofix.core.places import Places
from radiofix.core.survey import Survey

_NEAR_COPY_M = 1.0  # shadowing decorrelates over a metre or more indoors
_STRETCHES = 5


def held_together(survey: Survey) -> Ints:
    """Number the groups that are held out whole: places, squares of a dense survey, or stretches of time."""
    if not survey.places.has_xy:
        return np.unique(
            survey.places.place * _STRETCHES + _stretches(survey, _STRETCHES), return_inverse=True
        )[1]
    places = survey.places.distinct()
    side_m = min(_NEAR_COPY_M, float(np.ptp(places.xy_m, axis=0).max()) / 12) or _NEAR_COPY_M
    wanted = 10 * np.sqrt(len(places))  # all of a small survey's places, and a quarter of 1,600
    while (group := squares(places, side_m)).max() > wanted + places.level.max():
        side_m *= 1.2
    return group[survey.places.place]


def place_folds(survey: Survey, n_folds: int, seed: int) -> Ints:
    """Return a fold for each sample, from 0. A small survey may fill fewer than `n_folds`."""
    if not survey.places.has_xy:  # each zone stays in every training set, where it has two samples
        turned = (_stretches(survey, n_folds) + survey.places.place) % n_folds
        return np.unique(turned, return_inverse=True)[1]
    group = held_together(survey)
    return np.random.default_rng(seed).permutation(int(group.max()) + 1)[group] % n_folds


def squares(places: Places, side_m: float) -> Ints:
    """Number the squares of a grid on each floor that the places fall in."""
    corner = np.floor((places.xy_m - places.xy_m.min(axis=0)) / side_m + 1e-6)
    return Places(corner, places.floor, places.building, places.zone).place


def _stretches(survey: Survey, n: int) -> Ints:
    """Cut each zone's samples, in order of time or else of the file, into `n` runs."""
    order, zone = np.argsort(survey.time_s, kind="stable"), survey.places.place
    rank = np.empty(len(zone), np.int64)
    rank[order] = rank_within(zone[order])
    return rank * n // np.bincount(zone)[zone]
