"""Fitting a positioner, and trying it on held-out places to learn its weights and radius."""

from dataclasses import dataclass, replace
from itertools import count
from typing import Any

import numpy as np

from radiofix.core.arrays import Floats, Ints, rank_within
from radiofix.core.cells import Cells
from radiofix.core.errors import InputError, LimitError
from radiofix.core.evidence import Evidence
from radiofix.core.fixes import Fixes
from radiofix.core.folds import held_together, place_folds
from radiofix.core.metrics import distances
from radiofix.core.places import Places
from radiofix.core.posterior import Estimate, estimate, inside, softmax
from radiofix.core.progress import Progress, silent
from radiofix.core.survey import AnchorPositions, Survey
from radiofix.locators.parallel import share_jobs
from radiofix.model.blend import Blend
from radiofix.model.methods import Fitter, fitter
from radiofix.model.point import PointLocator
from radiofix.model.positioner import Positioner
from radiofix.model.radius import radius_per_spread
from radiofix.model.recipe import WITH_RADIO_MAP, Recipe
from radiofix.model.weights import USUAL, learn_weights
from radiofix.radiomap.area import surveyed_cells, within_reach

MAX_ANCHORS, MAX_FLOORS, MAX_ZONES = 20_000, 500, 2_000
_MAX_TRIED = 1_500  # held-out samples; more would not change the weights or the radius
_CELLS_PER_PLACE, _ROOM_CELLS, _CAMPUS_CELLS = 8, 600, 8_000
_MOST_FITS = 2  # at once: each holds up to a gigabyte
_RULED_OUT = -1e4  # a log-likelihood
_MAP_ENTRIES = 24_000_000  # anchors × cells


@dataclass(frozen=True)
class Trial:
    """A choice of survey samples, and the fold that holds out each sample of the survey."""

    survey: Survey
    fold: Ints
    rows: Ints  # in order of fold
    n_groups: int

    @property
    def folds(self) -> list[int]:
        return [int(number) for number in np.unique(self.fold[self.rows])]

    def split(self, number: int) -> tuple[Survey, Evidence]:
        """Return the survey without one fold, and that fold's chosen samples."""
        asked = self.rows[self.fold[self.rows] == number]
        return self.survey.take(self.fold != number), self.survey.evidence.take(asked)


def train(survey: Survey, recipe: Recipe, anchors: AnchorPositions | None = None) -> Positioner:
    """Fit with no more cross-validation than the method itself needs. Only then is there a radius."""
    survey, recipe = usable(survey), recipe.resolved()
    fit, cells = fitter(recipe, anchors), cells_for(survey)
    if recipe.method in WITH_RADIO_MAP:
        return train_and_try(fit, cells, plan_trial(survey, recipe.seed))[0]
    return Positioner(fit(survey, cells))


def usable(survey: Survey) -> Survey:
    """Leave out samples that nothing heard, and refuse a survey that cannot tell places apart."""
    survey = survey if survey.evidence.heard.all() else survey.take(survey.evidence.heard > 0)
    places, kind = survey.places, "place" if survey.places.has_xy or not len(survey) else "zone"
    if len(places.distinct()) < 2:
        raise InputError(
            f"the survey has reads from {'only one' if len(survey) else 'no'} {kind}. Survey at least two."
        )
    for number, most, what in (
        (len(survey.evidence.anchors), MAX_ANCHORS, "anchors"),
        (places.level.max() + 1, MAX_FLOORS, "floors"),
        (len(np.unique(places.zone)), MAX_ZONES, "zones"),
    ):
        if number > most:
            raise LimitError(
                f"the survey has {number:,} {what}, and a model takes {most:,}. Fit each site on its own."
            )
    return survey


def cells_for(survey: Survey) -> Cells:
    """Choose a grid as fine as the survey can use. Few anchors cannot resolve many cells."""
    n_anchors = len(survey.evidence.anchors)
    wanted = min(_CELLS_PER_PLACE * len(survey.places.distinct()), 120 * n_anchors, _CAMPUS_CELLS)
    return surveyed_cells(survey.places, max_cells=max(_ROOM_CELLS, min(wanted, _MAP_ENTRIES // n_anchors)))


def plan_trial(survey: Survey, seed: int) -> Trial:
    """Choose the folds, and up to `_MAX_TRIED` samples spread evenly over the groups held out."""
    group = held_together(survey)
    fold = place_folds(survey, 10 if survey.places.has_xy and len(survey) <= 300 else 5, seed)
    shuffled = np.random.default_rng(seed).permutation(len(survey))
    rows = np.sort(shuffled[np.argsort(rank_within(group[shuffled]), kind="stable")[:_MAX_TRIED]])
    return Trial(survey, fold, rows[np.argsort(fold[rows], kind="stable")], int(group.max()) + 1)


def train_and_try(
    fit: Fitter, cells: Cells, trial: Trial, progress: Progress = silent
) -> tuple[Positioner, Fixes]:
    """Return the positioner fitted on the whole survey, and its method's fixes for the held-out rows."""
    true, done = trial.survey.places.take(trial.rows), count(1)

    def job(number: int | None) -> Any:
        """Fit the whole survey, or leave out a fold and return what the fit makes of it."""
        known, asked = (trial.survey, None) if number is None else trial.split(number)
        fitted = fit(known, cells)
        progress("fitting, and trying held-out places", next(done) / (len(trial.folds) + 1))
        if asked is None:
            return fitted
        reached = within_reach(cells, known.places)  # the outline of all cells would hint at a held-out place
        if isinstance(fitted, Blend):
            outside = np.where(reached, 0, _RULED_OUT).astype(np.float32)
            return fitted.terms(asked), np.tile(outside, (len(asked), 1))
        found = fitted.estimate(asked)
        if fitted.confined and true.has_xy:
            found = replace(
                found, places=inside(found.places, replace(cells, places=cells.places.take(reached)))
            )
        return found

    phaseless = None
    locator, *parts = share_jobs(job, [None, *trial.folds], most_threads=_MOST_FITS)
    if isinstance(locator, Blend):
        terms, outside = _joined([part[0] for part in parts]), np.concatenate([part[1] for part in parts])
        if locator.bayes:
            locator = replace(locator, weights=USUAL | learn_weights(terms, true, cells, trial.n_groups))
        found = _blended(terms, locator, outside)
        if terms.pop("path", None) is not None:
            phaseless = _blended(terms, locator, outside)
    else:
        spread_m, probability = (
            np.concatenate([getattr(p, name) for p in parts]) for name in ("spread_m", "probability")
        )
        found = Estimate(Places.concat([part.places for part in parts]), spread_m, probability)
    error_m = distances(found.places, true)
    if isinstance(locator, PointLocator) and true.has_xy:
        locator = replace(locator, error_m=max(float(np.median(error_m)), cells.pitch_m))
        found = replace(found, spread_m=np.full(len(true), locator.error_m))
    factor, wider = radius_per_spread(found.spread_m, error_m, trial.n_groups), 0.0
    if factor and phaseless:
        needed = radius_per_spread(phaseless.spread_m, distances(phaseless.places, true), trial.n_groups)
        wider = max((needed or 0) / factor - 1, 0.0)
    positioner = Positioner(locator, factor, wider)
    return positioner, positioner.fixes_from(found)


def _blended(terms: dict[str, Floats], blend: Blend, outside: Floats) -> Estimate:
    scores = sum((blend.weights[name] * term for name, term in terms.items()), outside)
    return estimate(softmax(scores), blend.cells)


def _joined(parts: list[dict[str, Floats]]) -> dict[str, Floats]:
    """Join the folds' terms. A fold with no phase has no such term, which is a term of zeros."""
    names = [name for name in USUAL if any(name in part for part in parts)]
    shapes = [next(iter(part.values())).shape for part in parts]
    return {
        name: np.concatenate(
            [part.pop(name, np.zeros(shape, np.float32)) for part, shape in zip(parts, shapes, strict=True)]
        )
        for name in names
    }
