"""The radius that holds the true place 9 times in 10, from the width of the posterior."""

from dataclasses import dataclass

import numpy as np

from radiofix.core.arrays import Floats

COVERAGE = 0.9
_POWER = 0.8  # below 1, because a narrow posterior is more often a lucky one


@dataclass(frozen=True)
class RadiusRule:
    """radius = scale · spread ^ power, in metres."""

    scale: float | None = None  # None: not calibrated
    power: float = _POWER

    def __call__(self, spread_m: Floats) -> Floats:
        return np.asarray((np.nan if self.scale is None else self.scale) * spread_m**self.power)


def calibrate(spread_m: Floats, error_m: Floats, n_groups: int) -> RadiusRule:
    """Take the conformal quantile of held-out errors, which allows for there being few groups of them."""
    ratio = (error_m / spread_m**_POWER)[np.isfinite(error_m)]
    if not len(ratio):
        return RadiusRule()
    return RadiusRule(float(np.quantile(ratio, min(1, COVERAGE * (1 + 1 / n_groups)))))
