"""Signal levels as a locator takes them in: evidence, or a table with NaN where unheard."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from radiofix.core.arrays import Floats, Ints, blocks
from radiofix.core.evidence import Evidence

Levels = Evidence | Floats

# How far under the survey's weakest level an unheard anchor is put, as a share of the survey's range.
_UNHEARD_MARGIN = 0.1
# A mean and a spread are known well enough from this many levels.
_ENOUGH_LEVELS = 1 << 19


def n_anchors(levels: Levels) -> int:
    return len(levels.anchors) if isinstance(levels, Evidence) else int(levels.shape[1])


def take(levels: Levels, rows: slice | Ints) -> Levels:
    return levels.take(rows) if isinstance(levels, Evidence) else levels[rows]


def as_evidence(levels: Levels) -> Evidence:
    if isinstance(levels, Evidence):
        return levels
    return Evidence.concat([Evidence.from_dense(levels[rows]) for rows in blocks(*levels.shape)])


def above(levels: Levels, unheard_dbm: float, dtype: Any = np.float64) -> Floats:
    """Return (n_samples, n_anchors) in dB above the unheard level; 0 where unheard or weaker still."""
    table = levels.dense() if isinstance(levels, Evidence) else levels
    above_db: Floats = np.subtract(table, unheard_dbm, dtype=dtype)
    return np.fmax(above_db, 0, out=above_db)


def unheard_level(levels: Levels) -> float:
    """Return a level a little under the weakest that was heard."""
    heard = levels.rssi_dbm if isinstance(levels, Evidence) else levels
    weakest = float(np.fmin.reduce(heard, axis=None, initial=np.inf))
    strongest = float(np.fmax.reduce(heard, axis=None, initial=-np.inf))
    return weakest - _UNHEARD_MARGIN * (strongest - weakest or 1.0) if weakest <= strongest else 0.0


def spread_rows(n_rows: int, most: int) -> Ints:
    """Return at most `most` row numbers, evenly spread."""
    return np.linspace(0, n_rows - 1, min(n_rows, most)).round().astype(np.int64)


@dataclass(frozen=True)
class Scaling:
    """A network's input is (level above `unheard_dbm` − `origin_db`) / `unit_db`, anchor by anchor."""

    unheard_dbm: float
    origin_db: Floats  # (n_anchors,)
    unit_db: Floats  # (n_anchors,)

    def apply(self, levels: Levels) -> Floats:
        return (above(levels, self.unheard_dbm) - self.origin_db) / self.unit_db


def standard_scaling(levels: Levels, unheard_dbm: float) -> Scaling:
    """Centre the samples and give them a mean squared length of 1, however many anchors there are.

    All anchors share one unit, so that one which is seldom heard is not blown up.
    """
    width = n_anchors(levels)
    some = above(take(levels, spread_rows(len(levels), max(1000, _ENOUGH_LEVELS // width))), unheard_dbm)
    length_db = float(np.sqrt(some.var(axis=0).sum()))
    return Scaling(unheard_dbm, some.mean(axis=0), np.full(width, length_db if length_db > 1e-9 else 1.0))


def minmax_scaling(levels: Levels, unheard_dbm: float) -> Scaling:
    """Map each anchor's range in the survey onto [0, 1] (Wang et al. 2017, section 3.3)."""
    width = n_anchors(levels)
    low, high = np.full(width, np.inf), np.zeros(width)
    for rows in blocks(len(levels), width):
        above_db = above(take(levels, rows), unheard_dbm)
        low, high = np.minimum(low, above_db.min(axis=0)), np.maximum(high, above_db.max(axis=0))
    # An anchor that never varied has no range, and an infinite unit silences it.
    return Scaling(unheard_dbm, low, np.where(high > low, high - low, np.inf))
