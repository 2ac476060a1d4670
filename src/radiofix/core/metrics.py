"""How far fixes are from the true places."""

from dataclasses import dataclass

import numpy as np

from radiofix.core.arrays import Bools, Floats
from radiofix.core.fixes import Fixes
from radiofix.core.places import Places


@dataclass(frozen=True)
class Scores:
    """Errors are horizontal, over the samples that got a fix. Rates are 0 to 1, and count a missing fix as
    a miss. What does not apply is None."""

    samples: int
    no_fix: int
    mean_m: float | None
    median_m: float | None
    p75_m: float | None
    p90_m: float | None
    p95_m: float | None
    rmse_m: float | None
    max_m: float | None
    in_radius: float | None
    floor_hit_rate: float | None
    building_hit_rate: float | None
    zone_hit_rate: float | None


def distances(found: Places, true: Places) -> Floats:
    """Return each horizontal error in metres; NaN where there is no fix."""
    return np.asarray(np.hypot(*(found.xy_m - true.xy_m).T))


def score(fixes: Fixes, true: Places) -> Scores:
    found, error_m = fixes.places, distances(fixes.places, true)
    errors = error_m[np.isfinite(error_m)]

    def rate(right: Bools, applies: bool) -> float | None:
        return float((right & fixes.found).mean()) if applies and len(true) else None

    def quantile(share: float) -> float | None:
        return float(np.quantile(errors, share)) if len(errors) else None

    return Scores(
        samples=len(true),
        no_fix=int((~fixes.found).sum()),
        mean_m=float(errors.mean()) if len(errors) else None,
        median_m=quantile(0.5),
        p75_m=quantile(0.75),
        p90_m=quantile(0.9),
        p95_m=quantile(0.95),
        rmse_m=float(np.sqrt(np.square(errors).mean())) if len(errors) else None,
        max_m=quantile(1),
        in_radius=rate(
            error_m <= fixes.radius_m, len(errors) > 0 and bool(np.isfinite(fixes.radius_m).any())
        ),
        floor_hit_rate=rate(
            found.floor == true.floor, len(np.union1d(true.floor, found.floor[fixes.found])) > 1
        ),
        building_hit_rate=rate(found.building == true.building, true.has_buildings and found.has_buildings),
        zone_hit_rate=rate(found.zone == true.zone, true.has_zones and found.has_zones),
    )
