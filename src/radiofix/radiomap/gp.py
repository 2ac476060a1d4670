"""Fitting the radio map: per floor and anchor, a path-loss trend plus a Gaussian process on the rest."""

from dataclasses import dataclass

import numpy as np

from radiofix.core.arrays import Floats, Ints, blocks, squared_distances
from radiofix.core.cells import Cells
from radiofix.core.evidence import Evidence
from radiofix.core.places import Places
from radiofix.core.survey import AnchorPositions, Survey
from radiofix.radiomap.area import spacing_m
from radiofix.radiomap.kriging import Kernel, choose_kernel, kriging_weights
from radiofix.radiomap.map import RadioMap, watched_long
from radiofix.radiomap.spots import Spots, spots_of
from radiofix.radiomap.trend import LOG_DISTANCE, PATH_LENGTH, Law, fit_trend
from radiofix.reads.anchors import match_anchors

_MAX_SPOTS = 4_000
_FADING_M = 0.35  # finer detail is small-scale fading, which does not repeat on the next visit
_SILENCE_WEIGHT = 0.05  # of a spot that did not hear an anchor, as a read at the floor, in the trend alone
_CHANCE_REACH = 0.7  # in spacings
_LEAST_VARIANCE_DB2 = 1.0  # readers round to 0.5 or 1 dB, and drift by as much
_LEAST_VARIANCE_M2 = 0.01
_LEAST_PATHS = 10  # spots with a path length, per anchor


@dataclass(frozen=True)
class _Field:
    """One quantity, mapped."""

    values: Floats  # (n_anchors, n_at), NaN for an anchor that the floor never heard
    variance: Floats  # (n_anchors,)


def fit_radio_map(survey: Survey, cells: Cells, anchors: AnchorPositions | None, filter: str) -> RadioMap:
    """Map every anchor over the cells. `filter` is the one that the survey's reads went through."""
    evidence = survey.evidence
    mapper = _Mapper(survey, cells.places, cells.pitch_m, anchors)
    floor_dbm, rise = mapper.levels()
    path = None
    if np.isfinite(evidence.path_m).sum() >= _LEAST_PATHS * len(evidence.anchors) and cells.places.has_xy:
        path = mapper.field(evidence.path_m, PATH_LENGTH)
    mapped_db = rise.values[evidence.anchor, cells.nearest(survey.places)[evidence.sample]]
    repeated = evidence.count > 1
    read_variance_db2 = float(np.mean(evidence.spread_db[repeated] ** 2)) if repeated.any() else 0.0
    return RadioMap(
        floor_dbm=floor_dbm,
        rise_db=np.nan_to_num(rise.values).astype(np.float16),
        chance=mapper.chance().astype(np.float16),
        variance_db2=np.maximum(rise.variance, _LEAST_VARIANCE_DB2).astype(np.float32),
        gain_variance_db2=_shared_variance(evidence, evidence.rssi_dbm - floor_dbm - mapped_db),
        read_variance_db2=read_variance_db2,
        # The power mean of log-normal reads exceeds their mean in dB by σ²·ln(10) / 20.
        one_read_db=read_variance_db2 * float(np.log(10)) / 20 * (filter == "power"),
        usual_reads=float(1 / np.mean(1 / evidence.count)),
        fades_out=bool((watched_long(evidence) & (evidence.heard < len(evidence.anchors))).any()),
        path_m=path.values if path else None,
        path_variance_m2=max(float(path.variance.mean()), _LEAST_VARIANCE_M2) if path else 0.0,
    )


def gp_fingerprints(survey: Survey, at: Places) -> Floats:
    """Return (len(at), n_anchors) levels in dBm, NaN where an anchor should not be heard."""
    mapper = _Mapper(survey, at, spacing_m(survey.places) / 4, None)
    floor_dbm, rise = mapper.levels()
    return np.where(mapper.chance() >= 0.5, rise.values + floor_dbm, np.nan).T


def unexplained_share(survey: Survey) -> float:
    """Return the share of the levels' variance that the map cannot predict at a new place."""
    at = survey.places.distinct()
    mapper = _Mapper(survey, at.take(slice(1)) if at.has_xy else at, 0.0, None)
    return float(mapper.levels()[1].variance.mean() / (survey.evidence.rssi_dbm.var() + 1e-9))


class _Mapper:
    """Carries values from a survey's samples to other places, each floor on its own."""

    def __init__(self, survey: Survey, at: Places, pitch_m: float, anchors: AnchorPositions | None) -> None:
        self.evidence, self.at = survey.evidence, at
        self.spacing_m = side_m = 0.0
        if at.has_xy:
            least_m = min(_FADING_M, float(np.ptp(survey.places.xy_m, axis=0).max()) / 20)
            self.spacing_m = max(spacing_m(survey.places), pitch_m, least_m)
            side_m = max(0.8 * (pitch_m or self.spacing_m / 4), least_m)
        self.spots: Spots = spots_of(survey.places, side_m, limit=_MAX_SPOTS)
        both = Places.concat([self.spots.places, at])
        own, other = np.split(both.level if at.has_xy else both.place, [len(self.spots)])
        self.floors: list[tuple[Ints, Ints]] = [
            (np.flatnonzero(own == key), np.flatnonzero(other == key)) for key in np.unique(own)
        ]
        self.known_m = np.full((len(self.evidence.anchors), 2), np.nan)
        if anchors is not None:
            index = match_anchors(anchors.names, self.evidence.anchors)
            self.known_m[index[index >= 0]] = anchors.xy_m[index >= 0]

    def levels(self) -> tuple[float, _Field]:
        """Return the level that stands for silence, and the map of the rise over it."""
        floor_dbm = self.evidence.weakest_dbm - 3
        return floor_dbm, self.field(self.evidence.rssi_dbm - floor_dbm, LOG_DISTANCE)

    def field(self, values: Floats, law: Law) -> _Field:
        """Map one value per entry."""
        mean, count = self.spots.pool(self.evidence, values)
        mapped = np.full((mean.shape[1], len(self.at)), np.nan, np.float32)
        squares, freedom = np.zeros((2, mean.shape[1]))
        kernel: Kernel | None = None
        # Silence through a long sample is as good as a read at the floor, which is a rise of 0.
        watched = np.bincount(self.spots.of_sample, watched_long(self.evidence)) * (law is LOG_DISTANCE) > 0
        for spots, rows in sorted(self.floors, key=lambda floor: -np.count_nonzero(count[floor[0]])):
            anchors = np.flatnonzero(count[spots].any(axis=0))
            if not self.at.has_xy:
                mapped[np.ix_(anchors, rows)] = mean[np.ix_(spots, anchors)].T
            elif len(anchors):
                xy_m, seen = self.spots.places.xy_m[spots], np.ix_(spots, anchors)
                heard = (count[seen] > 0) | watched[spots, None]
                weight = np.where(heard, 1, _SILENCE_WEIGHT * (law is LOG_DISTANCE))
                trend = fit_trend(xy_m, mean[seen], weight, self.known_m[anchors], law)
                residual = mean[seen] - trend(xy_m)
                kernel = kernel or choose_kernel(xy_m, residual, heard, self.spacing_m)
                alpha = kriging_weights(kernel, xy_m, residual, heard)
                squares[anchors] += kernel.left_out * (alpha * residual).sum(axis=0)
                freedom[anchors] += heard.sum(axis=0)
                for part in blocks(len(rows), len(spots) + 600):
                    at_m = self.at.xy_m[rows[part]]
                    mapped[np.ix_(anchors, rows[part])] = (trend(at_m) + kernel.between(at_m, xy_m) @ alpha).T
        return _Field(mapped, _shrunk(squares, freedom) + self._within(values, mean, count))

    def chance(self) -> Floats:
        """Return (n_anchors, n_at): the share of samples nearby that each anchor heard."""
        samples = np.bincount(self.spots.of_sample).astype(np.float32)
        share = self.spots.pool(self.evidence, self.evidence.rssi_dbm)[1] / samples[:, None]
        chance = np.zeros((share.shape[1], len(self.at)), np.float32)
        for spots, rows in self.floors:
            if not self.at.has_xy:
                chance[:, rows] = share[spots].T
                continue
            xy_m, floor_share = self.spots.places.xy_m[spots], share[spots]
            for part in blocks(len(rows), len(spots)):
                away = np.sqrt(squared_distances(self.at.xy_m[rows[part]] - xy_m[0], xy_m - xy_m[0]))
                away = (away - away.min(axis=1, keepdims=True)) / (_CHANCE_REACH * self.spacing_m)
                weight = np.exp(-np.minimum(away, 30), dtype=np.float32) * np.sqrt(samples[spots])
                chance[:, rows[part]] = (weight @ floor_share / weight.sum(axis=1, keepdims=True)).T
        return chance

    def _within(self, values: Floats, mean: Floats, count: Floats) -> Floats:
        """Return each anchor's variance between samples at one spot."""
        anchor = self.evidence.anchor
        residual = np.nan_to_num(values - mean[self.spots.of_sample[self.evidence.sample], anchor])
        return _shrunk(np.bincount(anchor, residual**2, mean.shape[1]), np.maximum(count - 1, 0).sum(axis=0))


def _shared_variance(evidence: Evidence, residual: Floats) -> float:
    """Return the mean product of two residuals of one sample."""
    total = np.bincount(evidence.sample, np.nan_to_num(residual))
    pairs = (evidence.heard * (evidence.heard - 1)).sum()
    return max(float((total @ total - np.nansum(residual**2)) / max(pairs, 1)), 0.0)


def _shrunk(squares: Floats | Ints, freedom: Floats) -> Floats:
    """Return each anchor's variance, pulled half way to that of all anchors, and further on little data."""
    pooled = squares.sum() / max(freedom.sum(), 1)
    return np.asarray(((squares + 10 * pooled) / (freedom + 10) + pooled) / 2)
