"""A kernel ELM whose targets are bumps around the surveyed spots, and a soft vote of the same neighbours."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from radiofix.core.arrays import Floats, Ints, blocks, rank_within, squared_distances
from radiofix.core.cells import Cells
from radiofix.core.places import Places
from radiofix.core.survey import Survey
from radiofix.locators.settings import check_count, check_number

# Tuned on the sixteen measured sites together.
_SHAPE_ANCHORS = 8  # with this many heard, a fingerprint's shape says enough, and its size only adds error
_SHAPE_FLOOR_DBM = -105.0
_LEAST_SCORE = 0.01  # of the best cell's score: no cell is ruled out
_VOTE_SHARPNESS = 10.0


@dataclass(frozen=True)
class KernelELMSettings:
    """The parameters of `KernelELMLocator`, which describes them. None is chosen from the survey."""

    gamma: float = 0.5
    alpha: float | None = None
    max_centres: int = 3_000

    def __post_init__(self) -> None:
        check_number("gamma", self.gamma, 1e-3, 1e3)
        check_count("max_centres", self.max_centres, 2, 10_000)
        if self.alpha is not None:
            check_number("alpha", self.alpha, 1e-3)


@dataclass(frozen=True)
class Features:
    """Levels as vectors whose usual distance apart is about 1."""

    floor_dbm: float
    scale_db: float | None  # None: square the levels, and keep only the direction

    def __call__(self, level_dbm: Floats) -> Floats:
        rise: Floats = np.fmax(level_dbm - np.float32(self.floor_dbm), 0)
        if self.scale_db is not None:
            return rise / np.float32(self.scale_db)
        rise *= rise
        return np.asarray(rise / (np.linalg.norm(rise, axis=1, keepdims=True) + np.float32(1e-9)))


@dataclass(frozen=True)
class KernelELM:
    cells: Cells
    features: Features
    centres: Floats  # (n_centres, n_anchors) float16, in order of spot
    first_centre: Ints  # (n_spots,)
    spots: Places
    gamma: float
    beta: Floats  # (n_centres, n_spots) float16: (K + αI)⁻¹ times each centre's spot
    width_m: float  # of a bump

    @cached_property
    def _float32(self) -> tuple[Floats, Floats]:
        return self.centres.astype(np.float32), self.beta.astype(np.float32)

    @cached_property
    def _bumps(self) -> list[tuple[Ints, slice, Floats]]:
        """Per floor: its spots, its cells, and the height of each spot's bump at each cell."""
        cells, level = self.cells, self.cells.level_of(self.spots)
        floors: list[tuple[Ints, slice, Floats]] = []
        for number, run in enumerate(cells.runs):
            spots = np.flatnonzero(level == number)
            if cells.places.has_xy:
                squared = squared_distances(
                    self.spots.xy_m[spots] - cells.origin_m, cells.local_m[run].astype(float)
                )
                height = np.exp(np.maximum(squared / (-2 * self.width_m**2), -30), dtype=np.float32)
            else:
                height = (self.spots.zone[spots, None] == cells.places.zone[run]).astype(np.float32)
            floors.append((spots, run, height))
        return floors

    def terms(self, level_dbm: Floats) -> dict[str, Floats]:
        """Score (n_samples, n_anchors) levels at each cell: "kernel", "neighbours", maybe "floor"."""
        centres, beta = self._float32
        distance = np.sqrt(squared_distances(self.features(level_dbm), centres))
        fitted = np.exp(np.float32(-self.gamma) * distance) @ beta
        distance *= -_VOTE_SHARPNESS / (distance.min(axis=1, keepdims=True) + np.float32(0.05))
        votes = np.add.reduceat(
            np.exp(np.maximum(distance, -30, out=distance), out=distance), self.first_centre, axis=1
        )
        terms = {"kernel": self._spread(fitted), "neighbours": self._spread(votes)}
        if len(self._bumps) > 1 and self.cells.places.has_xy:
            by_floor = np.column_stack([votes[:, spots].sum(axis=1) for spots, _, _ in self._bumps])
            share = by_floor / by_floor.sum(axis=1, keepdims=True)
            terms["floor"] = np.log(share + np.float32(_LEAST_SCORE)).take(self.cells.places.level, axis=1)
        return terms

    def _spread(self, at_spots: Floats) -> Floats:
        score = np.empty((len(at_spots), len(self.cells)), np.float32)
        for spots, run, height in self._bumps:
            np.matmul(at_spots[:, spots], height, out=score[:, run])
        np.maximum(score, 0, out=score)
        score += np.float32(_LEAST_SCORE) * score.max(axis=1, keepdims=True) + np.float32(1e-20)
        return np.log(score, out=score)


def fit_kernel_elm(survey: Survey, cells: Cells, settings: KernelELMSettings) -> KernelELM:
    """Fit on the survey's samples, or past `max_centres` on means of those taken together at one spot."""
    from scipy.linalg import solve

    from radiofix.radiomap.area import spacing_m
    from radiofix.radiomap.spots import spots_of

    evidence = survey.evidence
    width_m = max(0.7 * spacing_m(survey.places), cells.pitch_m) if cells.places.has_xy else 0.0
    spots = spots_of(
        survey.places, max(0.7 * width_m, 0.8 * cells.pitch_m), limit=settings.max_centres * 2 // 3
    )
    features = Features(_SHAPE_FLOOR_DBM, None)
    if evidence.heard.mean() < _SHAPE_ANCHORS:
        floor_dbm = evidence.weakest_dbm - 3
        rise = np.maximum(evidence.rssi_dbm - floor_dbm, 0).astype(np.float64)
        spread = (
            rise @ rise / len(evidence) - np.square(np.bincount(evidence.anchor, rise) / len(evidence)).sum()
        )
        features = Features(floor_dbm, float(np.sqrt(max(spread, 1.0))))

    samples = np.bincount(spots.of_sample)
    quota = np.clip(samples * (settings.max_centres - len(spots)) // len(survey) + 1, 1, samples)
    first_centre = np.cumsum(quota) - quota
    spot = spots.of_sample
    centre = first_centre[spot] + rank_within(spot) * quota[spot] // samples[spot]
    centres = np.zeros((quota.sum(), len(evidence.anchors)), np.float32)
    order = np.argsort(centre, kind="stable")
    for part in blocks(len(order), len(evidence.anchors)):
        owners, first = np.unique(centre[order[part]], return_index=True)
        centres[owners] += np.add.reduceat(features(evidence.take(order[part]).dense()), first)
    size = (
        np.bincount(centre)[:, None] if features.scale_db else np.linalg.norm(centres, axis=1, keepdims=True)
    )
    centres = (centres / (size + 1e-9)).astype(np.float16).astype(np.float32)

    gram = np.exp(np.float32(-settings.gamma) * np.sqrt(squared_distances(centres, centres)))
    alpha = settings.alpha or (0.3 if features.scale_db else 0.02)
    np.fill_diagonal(gram, 1 + alpha)
    targets = np.repeat(np.eye(len(spots), dtype=np.float32), quota, axis=0)
    beta = solve(gram, targets, assume_a="pos", overwrite_a=True, check_finite=False)
    return KernelELM(
        cells,
        features,
        centres.astype(np.float16),
        first_centre,
        spots.places,
        float(settings.gamma),
        beta.astype(np.float16),
        width_m,
    )
