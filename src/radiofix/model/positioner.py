"""A fitted locator with its radius: evidence in, fixes out."""

from dataclasses import dataclass, replace

import numpy as np

from radiofix.core.arrays import Floats, blocks
from radiofix.core.evidence import Evidence
from radiofix.core.fixes import NO_KNOWN_ANCHOR, OK, Fixes
from radiofix.core.posterior import Estimate
from radiofix.locators.parallel import share_jobs
from radiofix.model.blend import Blend
from radiofix.model.point import PointLocator

_BLOCK_CELLS = 1 << 17  # scores worked on at once, so that a block stays in the cache
_MOST_THREADS = 4  # more would wait for the interpreter's lock
_LEAST_ROWS = 128  # below this, matrix products run well under their rate


@dataclass(frozen=True)
class Positioner:
    locator: Blend | PointLocator
    radius_per_spread: float | None = None  # None: not calibrated
    wider_without_phase: float = 0.0  # the share by which RSSI alone needs more, where the survey had phase

    def fixes(self, evidence: Evidence) -> Fixes:
        def located(rows: slice) -> Fixes:
            block = evidence.take(rows)
            return self.widened(self.fixes_from(self.locator.estimate(block)), block)

        parts = share_jobs(located, self._blocks(evidence), most_threads=_MOST_THREADS)
        return Fixes.concat(parts).withheld(evidence.heard == 0, NO_KNOWN_ANCHOR) if parts else Fixes.none()

    def log_likelihood(self, evidence: Evidence) -> Floats:
        scores = np.empty((len(evidence), len(self.locator.cells)), np.float32)
        for rows in self._blocks(evidence):
            scores[rows] = self.locator.log_likelihood(evidence.take(rows))
        scores[evidence.heard == 0] = 0
        return scores

    def fixes_from(self, estimate: Estimate) -> Fixes:
        status = np.full(len(estimate.places), OK)
        radius_m = estimate.spread_m * (np.nan if self.radius_per_spread is None else self.radius_per_spread)
        return Fixes(estimate.places, radius_m, estimate.probability, status)

    def widened(self, fixes: Fixes, evidence: Evidence) -> Fixes:
        """Widen each radius by the share of its anchors that gave no path length."""
        if not self.wider_without_phase:
            return fixes
        lacking = np.bincount(evidence.sample, np.isnan(evidence.path_m), len(evidence))
        growth = self.wider_without_phase * lacking / np.maximum(evidence.heard, 1)
        return replace(fixes, radius_m=fixes.radius_m * (1 + growth))

    def _blocks(self, evidence: Evidence) -> list[slice]:
        width = len(self.locator.cells if isinstance(self.locator, Blend) else self.locator.cells.runs)
        return list(blocks(len(evidence), width, max(_BLOCK_CELLS, _LEAST_ROWS * width)))
