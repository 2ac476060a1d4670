"""Labels of an update that the model's own fixes of its reads contradict."""

import logging
from dataclasses import replace
from itertools import permutations

import numpy as np

from radiofix.core.arrays import Bools
from radiofix.core.errors import InputError
from radiofix.core.fixes import OK, Fixes
from radiofix.core.metrics import distances
from radiofix.core.places import Places
from radiofix.core.survey import Survey
from radiofix.locators.levels import spread_rows
from radiofix.model.model import Model
from radiofix.reads.anchors import match_anchors
from radiofix.reads.names import LENGTH_UNITS
from radiofix.reads.options import UNITS

_log = logging.getLogger(__name__)
_COMPARED, _LEAST_PLACES = 200, 3
_MOST, _FEW = 0.65, 0.3  # shares of the places; the radius holds nine in ten of those labelled rightly
_SURE_OF_FLOORS = 0.9


def check_labels(model: Model, update: Survey, *, unit_given: bool) -> None:
    """Refuse an update whose reads match its places only in another unit, or on another floor."""
    first = np.unique(update.places.place, return_index=True)[1]
    if len(first) < _LEAST_PLACES or not (update.places.has_xy and model.cells.places.has_xy):
        return
    update = update.take(first[spread_rows(len(first), _COMPARED)])
    index = match_anchors(update.evidence.anchors, model.anchors)
    index[np.setdiff1d(np.arange(len(index)), np.unique(index, return_index=True)[1])] = -1
    fixes = model.fixes(update.evidence.onto(model.anchors, index))
    stated = update.places.spelled_like(model.cells.places)
    if _borne_out(fixes, stated).mean() <= _FEW:
        if not unit_given:
            _check_unit(fixes, stated)
        _check_floor(model, fixes, stated)


def _borne_out(fixes: Fixes, places: Places) -> Bools:
    near = distances(fixes.places, places) <= fixes.radius_m
    return np.asarray(near & (fixes.places.floor == places.floor) & (fixes.status == OK))


def _check_unit(fixes: Fixes, stated: Places) -> None:
    for taken, meant in permutations(UNITS, 2):
        places = replace(stated, xy_m=stated.xy_m * LENGTH_UNITS[meant] / LENGTH_UNITS[taken])
        if _borne_out(fixes, places).mean() < _MOST:
            continue
        # A new wing's fixes crowd at the survey's edge, where another unit may put it by chance.
        spread_m = np.hypot(*(places.xy_m - places.xy_m.mean(axis=0)).T).mean()
        if np.nanmedian(distances(fixes.places, places)) < spread_m:
            raise InputError(
                f"its x and y were taken as {taken}, but by its reads they are in {meant}. "
                f"Say which with --unit {meant} or --unit {taken}."
            )


def _check_floor(model: Model, fixes: Fixes, stated: Places) -> None:
    floor, hit_rate = fixes.places.floor, model.validation.scores.floor_hit_rate
    elsewhere = _borne_out(fixes, replace(stated, floor=floor)) & (floor != stated.floor)
    if elsewhere.mean() < _MOST:
        return
    row = elsewhere.argmax()
    doubt = f"its reads on floor {stated.floor[row]} are like those of floor {floor[row]}. Check the floor."
    # Where the model has not been, a floor may well sound like the one below it, as a gallery does.
    cell = model.cells.nearest(stated)
    surveyed = (cell >= 0) & (distances(model.cells.places.take(cell), stated) <= model.cells.pitch_m)
    if (elsewhere & surveyed).mean() >= _MOST and (hit_rate or 0) >= _SURE_OF_FLOORS:
        raise InputError(f"{doubt} If it is right, fit afresh from all the survey's files.")
    _log.warning("The update was added, but %s", doubt)
