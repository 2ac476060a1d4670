"""The log-likelihood of a sample at each cell of a radio map, as terms that a blend weighs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from radiofix.core.arrays import Floats, Ints
from radiofix.core.evidence import Evidence
from radiofix.locators.settings import check_number
from radiofix.radiomap.map import RadioMap, watched_long

# Tuned on the sixteen measured sites together; docs/method.md gives the reasons.
_FREEDOM = 10.0  # of the Student-t
_REDUNDANT_ANCHORS = 8.0  # with this many heard, each counts half: their errors are not independent
_ODD_CHANCE, _ODD_GAIN_DB2 = 0.03, 36.0  # of a tag that is stronger or weaker than the survey's
SURPRISE = 0.02  # the chance of a read where none is expected, and of a dead anchor
_LOG_DEAD = np.float32(-6)  # of an anchor being dead, against its fading out at a cell where it is weak
_PRIOR_ANCHORS = 4  # that fit as usual, so that one or two anchors cannot make a misfit extreme
SURE = 0.9  # the chance of being heard above which an anchor's silence is remarkable
_PATH_FREEDOM = 3.0
MOST_GAIN_DB = 30


@dataclass(frozen=True)
class BayesSettings:
    gain_db: float = 0.0  # the standard deviation of the tags' strength about that of the survey's

    def __post_init__(self) -> None:
        check_number("gain_db", self.gain_db, 0, MOST_GAIN_DB)


def independent_share(evidence: Evidence) -> Floats:
    """Return (n_samples,): what one heard anchor counts for, among so many."""
    return (1 / (1 + evidence.heard / _REDUNDANT_ANCHORS)).astype(np.float32)


@dataclass(frozen=True)
class Bayes:
    radio_map: RadioMap
    gain_db: float = 0.0  # as in `BayesSettings`

    @cached_property
    def _tables(self) -> tuple[Floats, Floats, Floats, Floats]:
        """Per anchor and cell: level, its square, log P(heard) and log P(silent)."""
        rise = self.radio_map.rise_db.astype(np.float32)
        chance = SURPRISE + (1 - 2 * SURPRISE) * self.radio_map.chance.astype(np.float32)
        return rise, rise * rise, np.log(chance), np.log1p(-chance)

    @cached_property
    def _all_silent(self) -> Floats:
        return np.asarray(self._tables[3].sum(axis=0))

    @cached_property
    def _n_sure(self) -> Ints:
        return np.asarray((self.radio_map.chance > SURE).sum(axis=0))

    @cached_property
    def _faded(self) -> Floats:
        """Per anchor and cell: the log-likelihood of a long silence, from a fade or a dead anchor."""
        return np.maximum(self._tables[1] / (-2 * self.radio_map.variance_db2[:, None]), _LOG_DEAD)

    def terms(self, evidence: Evidence) -> dict[str, Floats]:
        """Return (n_samples, n_cells) terms: "level", "heard", "silent", and maybe "faded" and "path"."""
        used, column = np.unique(evidence.anchor, return_inverse=True)
        rise, rise_squared, log_heard, log_silent = (table[used] for table in self._tables)

        def rows(values: Floats | float) -> Floats:
            table = np.zeros((len(evidence), len(used)), np.float32)
            table[evidence.sample, column] = values
            return table

        n = evidence.heard[:, None].astype(np.float32)
        worth = independent_share(evidence)[:, None]
        observed_db, precision = self._observed(evidence)
        level = self._level_term(rows(observed_db), rows(precision), n, rise, rise_squared)
        level *= worth
        heard = rows(1) * worth
        terms = {
            "level": level,
            "heard": heard @ log_heard,
            "silent": np.hstack([-heard, worth]) @ np.vstack([log_silent, self._all_silent]),
        }
        if self.radio_map.fades_out:
            faded = np.isnan(evidence.dense()) & watched_long(evidence)[:, None]
            terms["faded"] = (faded * worth) @ self._faded
        if self.radio_map.path_m is not None and np.isfinite(evidence.path_m).any():
            terms["path"] = self._path_term(evidence, self.radio_map.path_m)
        return terms

    def misfit(self, evidence: Evidence, cell: Ints, *, any_gain: bool) -> Floats:
        """Return each sample's mean squared standard error at its cell: about 1 where the map holds."""
        r, w = self._observed(evidence)
        error = r - self.radio_map.rise_db[evidence.anchor, cell[evidence.sample]]
        squares, total, precision = (
            np.bincount(evidence.sample, values, len(evidence)) for values in (w * error**2, w * error, w)
        )
        gain_db2 = self.gain_db**2 + _ODD_GAIN_DB2 * any_gain
        squares = squares - total**2 * gain_db2 / (1 + gain_db2 * precision)
        return np.asarray((squares + _PRIOR_ANCHORS) / (evidence.heard + _PRIOR_ANCHORS))

    def missing_share(self, evidence: Evidence, cell: Ints) -> Floats:
        """Return the share of each sample's anchors that should be heard at its cell, and were not."""
        sure = self.radio_map.chance[evidence.anchor, cell[evidence.sample]] > SURE
        missing = self._n_sure[cell] - np.bincount(evidence.sample, sure, len(evidence))
        return np.asarray(missing / np.maximum(missing + evidence.heard, 1))

    def certainty(self, evidence: Evidence) -> Floats:
        """Return (n_samples,): 1 for a sample with as many reads as the survey's, and less with fewer."""
        share = self._observed(evidence)[1] * self.radio_map.variance_db2[evidence.anchor]
        total = np.bincount(evidence.sample, share, len(evidence))
        return (total / np.maximum(evidence.heard, 1)).astype(np.float32)

    def level_dbm(self, evidence: Evidence) -> Floats:
        """Return each entry's level, as it would be with as many reads as the survey's."""
        return evidence.rssi_dbm + self.radio_map.one_read_db * self._brevity(evidence)

    def _brevity(self, evidence: Evidence) -> Floats:
        return 1 / evidence.count - 1 / self.radio_map.usual_reads

    def _observed(self, evidence: Evidence) -> tuple[Floats, Floats]:
        """Return each entry's level over the map's floor, and its precision."""
        radio_map = self.radio_map
        extra_db2 = radio_map.read_variance_db2 * np.maximum(self._brevity(evidence), 0)
        variance_db2 = radio_map.variance_db2[evidence.anchor] + extra_db2
        return self.level_dbm(evidence) - radio_map.floor_dbm, 1 / variance_db2

    def _level_term(self, r: Floats, w: Floats, n: Floats, rise: Floats, rise_squared: Floats) -> Floats:
        """A Student-t in the n levels heard: for a tag like the survey's or an odd one, whichever fits."""
        ones = np.ones((1, rise.shape[1]), np.float32)
        # q = ν + Σ w (r − μ)², and s = Σ w (r − μ), for precisions w
        q = np.hstack([w, -2 * w * r, (w * r * r).sum(axis=1, keepdims=True) + _FREEDOM]) @ np.vstack(
            [rise_squared, rise, ones]
        )
        s = np.hstack([-w, (w * r).sum(axis=1, keepdims=True)]) @ np.vstack([rise, ones])
        np.square(s, out=s)
        # A gain of variance v, integrated out, leaves q − s²·v / (1 + v Σ w), at odds of 1 / √(1 + v Σ w).
        usual_v = self.radio_map.gain_variance_db2 + self.gain_db**2
        odd_v = usual_v + _ODD_GAIN_DB2
        usual_cost, odd_cost = (1 + v * w.sum(axis=1, keepdims=True) for v in (usual_v, odd_v))
        odd = s * (-odd_v / odd_cost)
        odd += q
        odd *= (np.sqrt(odd_cost / usual_cost) / _ODD_CHANCE) ** (2 / (_FREEDOM + n))
        q -= np.multiply(s, usual_v / usual_cost, out=s)
        level: Floats = np.log(np.minimum(q, odd, out=q), out=q)
        level *= -(_FREEDOM + n) / 2
        return level

    def _path_term(self, evidence: Evidence, path_m: Floats) -> Floats:
        """Sum a Student-t per antenna: a reflection can throw one path length far off, and not the others."""
        term = np.zeros((len(evidence), path_m.shape[1]), np.float32)
        scale = np.float32(1.2 / (_PATH_FREEDOM * self.radio_map.path_variance_m2))
        usable = np.isfinite(evidence.path_m)
        for anchor in np.unique(evidence.anchor[usable]):
            entries = usable & (evidence.anchor == anchor)
            error_m = evidence.path_m[entries, None] - path_m[anchor]
            squared = np.fmin(scale * error_m**2, 100)  # also where this floor has no path lengths
            term[evidence.sample[entries]] -= (_PATH_FREEDOM + 1) / 2 * np.log1p(squared)
        return term
