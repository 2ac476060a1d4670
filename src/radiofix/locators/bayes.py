"""The log-likelihood of a sample at each cell of a radio map, as terms that a blend weighs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from radiofix.core.arrays import Floats, Ints
from radiofix.core.evidence import Evidence
from radiofix.radiomap.map import RadioMap, mapped_dbm

# Tuned on the sixteen measured sites together; docs/method.md gives the reasons.
_FREEDOM = 10.0  # of the Student-t
_REDUNDANT_ANCHORS = 20.0  # with this many heard, each counts half: their errors are not independent
_GAIN_CHANCE, _GAIN_VARIANCE_DB2 = 0.1, 36.0  # of a tag that is stronger or weaker than the survey's
SURPRISE = 0.02  # the chance of a read where none is expected, and of a dead anchor
_PATH_FREEDOM = 3.0


@dataclass(frozen=True)
class Bayes:
    radio_map: RadioMap

    @cached_property
    def _tables(self) -> tuple[Floats, Floats, Floats, Floats]:
        """Per anchor and cell: level, its square, log P(heard) and log P(silent)."""
        rise = self.radio_map.rise_db.astype(np.float32)
        chance = SURPRISE + (1 - 2 * SURPRISE) * self.radio_map.chance.astype(np.float32)
        return rise, rise * rise, np.log(chance), np.log1p(-chance)

    @cached_property
    def _all_silent(self) -> Floats:
        return np.asarray(self._tables[3].sum(axis=0))

    def terms(self, evidence: Evidence) -> dict[str, Floats]:
        """Return (n_samples, n_cells) float32 terms: "level", "heard", "silent" and, with phase, "path"."""
        used, column = np.unique(evidence.anchor, return_inverse=True)
        rise, rise_squared, log_heard, log_silent = (table[used] for table in self._tables)

        def rows(values: Floats | float) -> Floats:
            table = np.zeros((len(evidence), len(used)), np.float32)
            table[evidence.sample, column] = values
            return table

        n = evidence.heard[:, None].astype(np.float32)
        worth = 1 / (1 + n / _REDUNDANT_ANCHORS)
        r, w = map(rows, self._observed(evidence))
        ones = np.ones((1, rise.shape[1]), np.float32)
        # q = ν + Σ w (r − μ)², and with the best gain g under its prior, q − (Σ w (r − μ))² / (Σ w + 1/σg²)
        constant = (w * r * r).sum(axis=1, keepdims=True) + _FREEDOM
        q = np.hstack([w, -2 * w * r, constant]) @ np.vstack([rise_squared, rise, ones])
        precision = w.sum(axis=1, keepdims=True) + 1 / _GAIN_VARIANCE_DB2
        gained = (np.hstack([-w, (w * r).sum(axis=1, keepdims=True)]) / np.sqrt(precision)) @ np.vstack(
            [rise, ones]
        )
        np.subtract(q, np.square(gained, out=gained), out=gained)
        # Keep the likelier of the two readings, after the gain's prior and Occam factor.
        gained *= (np.sqrt(_GAIN_VARIANCE_DB2 * precision) / _GAIN_CHANCE) ** (2 / (_FREEDOM + n))
        level = np.log(np.minimum(q, gained, out=q), out=q)
        level *= -(_FREEDOM + n) / 2 * worth
        heard = rows(1) * worth
        terms = {
            "level": level,
            "heard": heard @ log_heard,
            "silent": np.hstack([-heard, worth]) @ np.vstack([log_silent, self._all_silent]),
        }
        if self.radio_map.path_m is not None and np.isfinite(evidence.path_m).any():
            terms["path"] = self._path_term(evidence, self.radio_map.path_m)
        return terms

    def misfit(self, evidence: Evidence, cell: Ints) -> Floats:
        """Return each sample's mean squared standard error at its cell, allowing for a gain."""
        r, w = self._observed(evidence)
        error = r - self.radio_map.rise_db[evidence.anchor, cell[evidence.sample]]
        squares, total, precision = (
            np.bincount(evidence.sample, values, len(evidence)) for values in (w * error**2, w * error, w)
        )
        return (squares - total**2 / (precision + 1 / _GAIN_VARIANCE_DB2)) / np.maximum(evidence.heard, 1)

    def certainty(self, evidence: Evidence) -> Floats:
        """Return (n_samples,): 1 for a sample with as many reads as the survey's, and less with fewer."""
        share = self._observed(evidence)[1] * self.radio_map.variance_db2[evidence.anchor]
        return (np.bincount(evidence.sample, share, len(evidence)) / np.maximum(evidence.heard, 1)).astype(
            np.float32
        )

    def _observed(self, evidence: Evidence) -> tuple[Floats, Floats]:
        """Return each entry's level over the map's floor, and its precision."""
        radio_map = self.radio_map
        extra_db2 = radio_map.read_variance_db2 * np.maximum(
            1 / evidence.count - 1 / radio_map.usual_reads, 0
        )
        return mapped_dbm(evidence) - radio_map.floor_dbm, 1 / (
            radio_map.variance_db2[evidence.anchor] + extra_db2
        )

    def _path_term(self, evidence: Evidence, path_m: Floats) -> Floats:
        """Sum a Student-t per antenna: a reflection can throw one path length far off, and not the others."""
        term = np.zeros((len(evidence), path_m.shape[1]), np.float32)
        scale = np.float32(2 / (_PATH_FREEDOM * self.radio_map.path_variance_m2))
        usable = np.isfinite(evidence.path_m)
        for anchor in np.unique(evidence.anchor[usable]):
            entries = usable & (evidence.anchor == anchor)
            error_m = evidence.path_m[entries, None] - path_m[anchor]
            squared = np.fmin(scale * error_m**2, 100)  # also where this floor has no path lengths
            term[evidence.sample[entries]] -= (_PATH_FREEDOM + 1) / 2 * np.log1p(squared)
        return term
