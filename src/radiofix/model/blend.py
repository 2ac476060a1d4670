"""Several locators' scores over the same cells, as one log-likelihood."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from radiofix.core.arrays import Floats
from radiofix.core.cells import Cells
from radiofix.core.evidence import Evidence
from radiofix.core.posterior import Estimate, estimate, softmax
from radiofix.locators.bayes import SURPRISE, Bayes, independent_share
from radiofix.locators.kernel_elm import KernelELM

_MISFIT_POWER, _PER_MISSING = 0.3, 2.0  # tuned on the sixteen measured sites together


@dataclass(frozen=True)
class Blend:
    """log p(cell) = Σ weight · term, over the terms of whichever locators it has."""

    cells: Cells
    bayes: Bayes | None
    kernel: KernelELM | None
    weights: Mapping[str, float]

    def terms(self, evidence: Evidence) -> dict[str, Floats]:
        terms = self.bayes.terms(evidence) if self.bayes else {}
        if self.kernel and self.bayes:
            # What the map's terms lose by treating many anchors as independent, the kernel's make up.
            worth = (self.bayes.certainty(evidence) * (1 - independent_share(evidence)))[:, None]
            for name, term in self.kernel.terms(
                self._completed(evidence, self.bayes, terms["level"])
            ).items():
                terms[name] = np.multiply(term, worth, out=term)
        elif self.kernel:
            terms = self.kernel.terms(evidence.dense())
        return terms

    def log_likelihood(self, evidence: Evidence) -> Floats:
        total, *others = (
            np.multiply(term, self.weights[name], out=term) for name, term in self.terms(evidence).items()
        )
        for term in others:
            total += term
        return total

    def estimate(self, evidence: Evidence) -> Estimate:
        found = estimate(softmax(self.log_likelihood(evidence)), self.cells)
        if not self.bayes:
            return found
        # Reads that fit even their best place badly come from another tag or another day than the survey's.
        cell = self.cells.nearest(found.places)
        misfit = np.maximum(self.bayes.misfit(evidence, cell, any_gain=False), 1)
        widening = misfit**_MISFIT_POWER * (1 + _PER_MISSING * self.bayes.missing_share(evidence, cell))
        return replace(found, spread_m=found.spread_m * widening)

    @cached_property
    def _if_silent(self) -> tuple[Floats, Floats]:
        """Per cell and anchor: the chance that silence means a dead anchor, and that times its level."""
        assert self.bayes
        chance = self.bayes.radio_map.chance.T.astype(np.float32)
        dead = SURPRISE * chance / (1 - (1 - SURPRISE) * chance)
        return dead, dead * self.bayes.radio_map.rise_db.T

    def _completed(self, evidence: Evidence, bayes: Bayes, level: Floats) -> Floats:
        """Return dense levels, with the map's level for an anchor that is more likely dead than far away."""
        level_dbm = evidence.dense(bayes.level_dbm(evidence))
        if len(rows := np.flatnonzero(evidence.heard < len(evidence.anchors))):
            posterior = softmax(level[rows])
            dead, rise_db = (posterior @ table for table in self._if_silent)
            stand_in = np.where(
                dead > 0.5, bayes.radio_map.floor_dbm + rise_db / np.maximum(dead, 0.5), np.nan
            )
            level_dbm[rows] = np.where(np.isnan(level_dbm[rows]), stand_in, level_dbm[rows])
        return level_dbm
