"""What would make a survey better: labels to check, anchors that add nothing, and where to measure next."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from radiofix.core.arrays import Floats, Ints
from radiofix.core.cells import Cells
from radiofix.core.metrics import distances
from radiofix.core.places import Places
from radiofix.model.model import Model, Validation
from radiofix.radiomap.area import spacing_m, surveyed_cells

_MOST = 5  # items of each kind
_WEAK = 1.4  # times the site's mean error
_NOTICEABLE_M = 0.1
_IDLE = 0.25  # of an anchor's noise variance: a map that varies less than this tells places apart no better
_RARE = 2  # samples


@dataclass(frozen=True)
class Advice:
    mislabelled: Places  # as labelled
    looks_like: Places  # where each of those was located when held out
    idle_anchors: tuple[str, ...]
    weak: Places  # the centre of each weak area
    weak_error_m: Floats
    next_places: Places
    floors: bool  # whether the site has several, so that a place needs its floor named

    def lines(self) -> list[str]:
        """Return the advice as sentences."""
        lines = [
            f"Check the label of {labelled}: its reads look like {found}."
            for labelled, found in zip(
                self._named(self.mislabelled), self._named(self.looks_like), strict=True
            )
        ]
        if idle := self.idle_anchors:
            more = f" and {len(idle) - _MOST} more" if len(idle) > _MOST else ""
            lines.append(
                f"Adding nothing (hardly heard, or alike everywhere): {', '.join(idle[:_MOST])}{more}."
            )
        lines += [
            f"Weak area around {place}: about {error_m:.1f} m. An anchor there would help."
            for place, error_m in zip(self._named(self.weak), self.weak_error_m, strict=True)
        ]
        if len(self.next_places):
            lines.append(f"Measure next at {'; '.join(self._named(self.next_places))}.")
        return lines

    def _named(self, places: Places) -> list[str]:
        return [
            (f"({x:z.1f}, {y:z.1f})" if places.has_xy else zone)
            + f" on floor {floor}" * self.floors
            + f" of building {building}" * bool(building)
            for (x, y), floor, building, zone in zip(
                places.xy_m, places.floor, places.building, places.zone, strict=True
            )
        ]


def advise(model: Model) -> Advice:
    cells, held_out = model.cells, model.validation
    suspects, floors = _mislabelled(model), len(np.unique(cells.places.floor)) > 1
    if cells.places.has_xy:
        weak, weak_error_m, next_places = _weak_and_next(model, suspects)
    else:
        weak, weak_error_m, next_places = Places.at([]), np.empty(0), _weakest_zones(model)
    looks_like = held_out.fixes.places.take(suspects)
    return Advice(
        held_out.true.take(suspects), looks_like, _idle(model), weak, weak_error_m, next_places, floors
    )


def suggest_places(places: Places, n: int) -> Places:
    """Return up to `n` places in the widest gaps of a survey that is under way. One place has no gaps."""
    if not places.has_xy or len(places.distinct()) < 2:
        return Places.at([])
    cells = surveyed_cells(places, max_cells=2_000)
    at, picked = _apart(cells, cells.places), []
    gap_m = KDTree(_apart(cells, places.distinct())).query(at)[0]
    for _ in range(min(n, len(cells))):
        picked.append(gap_m.argmax())
        gap_m = np.minimum(gap_m, np.linalg.norm(at - at[picked[-1]], axis=1))
    return cells.places.take(np.array(picked, np.int64))


def _weak_and_next(model: Model, suspects: Ints) -> tuple[Places, Floats, Places]:
    """Return weak areas, their errors, and places to measure. A doubtful label has no part in them."""
    cells, tried, surveyed = model.cells, model.validation, model.survey.places.distinct()
    at, sound = _apart(cells, surveyed), ~np.isin(tried.true.place, tried.true.place[suspects])
    if not sound.any():
        return Places.at([]), np.empty(0), Places.at([])
    doubtful = np.zeros(len(surveyed), bool)
    doubtful[KDTree(at).query(_apart(cells, tried.true.take(suspects)))[1]] = True
    tried = Validation(
        tried.rows[sound], tried.true.take(sound), tried.fixes.take(sound), tried.three_nn.take(sound)
    )

    spots = cells.within(surveyed.take(~doubtful))
    error_m, mean_m = replace(model, validation=tried).expected_error_m(spots), tried.scores.mean_m or 0
    gap_m = KDTree(at).query(points := _apart(cells, spots))[0]
    apart_m = max(4 * mean_m, 10 * cells.pitch_m)
    weak = _peaks(np.where(error_m > max(_WEAK * mean_m, _NOTICEABLE_M), error_m, 0), points, apart_m)
    wanted = _peaks(np.where(gap_m > _NOTICEABLE_M, gap_m * error_m, 0), points, apart_m)
    return spots.take(weak), error_m[weak], spots.take(wanted)


def _mislabelled(model: Model) -> Ints:
    """Return a held-out sample of each place whose samples are all surely placed somewhere far off."""
    fixes, true = model.validation.fixes, model.validation.true
    if true.has_xy:
        error_m = distances(fixes.places, true)
        far_m = max(2 * spacing_m(true), 3 * float(np.median(error_m)))
        oddness = np.where(error_m > far_m, error_m / fixes.radius_m / 2.5, 0)
    else:
        # A zone of one sample is unknown while that is held out, so it is always taken for another.
        zone = model.survey.places.place
        known = np.bincount(zone)[zone[model.validation.rows]] > 1
        oddness = np.where(known & (fixes.places.zone != true.zone), fixes.probability / 0.9, 0)
    place = true.place
    first = np.unique(place, return_index=True)[1]
    least = np.full(len(first), np.inf)
    np.minimum.at(least, place, np.nan_to_num(oddness))
    worst = np.argsort(-least, kind="stable")[:_MOST]
    return first[worst[least[worst] > 1]]


def _idle(model: Model) -> tuple[str, ...]:
    radio_map = model.bayes.radio_map
    samples = np.bincount(model.survey.evidence.anchor, minlength=len(model.anchors))
    varies = (radio_map.rise_db.astype(np.float32) * radio_map.chance).var(axis=1)
    everywhere = radio_map.chance.min(axis=1) > 0.2
    idle = (everywhere & (varies < _IDLE * radio_map.variance_db2)) | (
        samples <= _RARE * (len(model.survey) > 50)
    )
    return tuple(model.anchors[anchor] for anchor in np.flatnonzero(idle))


def _weakest_zones(model: Model) -> Places:
    """Return the zones that were right less than 4 times in 5, worst first."""
    found, true = model.validation.fixes.places, model.validation.true
    right = np.bincount(true.place, found.zone == true.zone) / np.bincount(true.place)
    worst = np.argsort(right, kind="stable")[:3]
    return true.distinct().take(worst[right[worst] < 0.8])


def _apart(cells: Cells, places: Places) -> Floats:
    """Return coordinates with a third axis that keeps floors out of each other's reach."""
    return np.column_stack([places.xy_m - cells.origin_m, cells.level_of(places) * 4 * np.ptp(cells.local_m)])


def _peaks(score: Floats, at: Floats, apart_m: float) -> Ints:
    """Return the three points with the highest positive score that are `apart_m` from each other."""
    peaks: list[np.intp] = []
    while len(peaks) < 3 and score.max() > 0:
        peaks.append(score.argmax())
        score = np.where(np.linalg.norm(at - at[peaks[-1]], axis=1) < apart_m, 0, score)
    return np.array(peaks, np.int64)
