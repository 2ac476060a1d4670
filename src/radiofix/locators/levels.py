"""Signal levels as a locator takes them in: evidence, or a table with NaN where unheard."""

from typing import Any

import numpy as np

from radiofix.core.arrays import Floats, Ints, blocks
from radiofix.core.errors import InputError
from radiofix.core.evidence import Evidence

Levels = Evidence | Floats

# How far under the survey's weakest level an unheard anchor is put, as a share of the survey's range.
_UNHEARD_MARGIN = 0.1
# A mean and a spread are known well enough from this many levels.
_ENOUGH_LEVELS = 1 << 18


def n_anchors(levels: Levels) -> int:
    return len(levels.anchors) if isinstance(levels, Evidence) else int(levels.shape[1])


def take(levels: Levels, rows: slice | Ints) -> Levels:
    if isinstance(rows, slice) and rows == slice(0, len(levels)):
        return levels
    return levels.take(rows) if isinstance(levels, Evidence) else levels[rows]


def as_evidence(levels: Levels) -> Evidence:
    if isinstance(levels, Evidence):
        return levels
    parts = [Evidence.from_dense(levels[rows]) for rows in blocks(*levels.shape)]
    return parts[0] if len(parts) == 1 else Evidence.concat(parts)


def above(levels: Levels, unheard_dbm: float, dtype: Any = np.float64) -> Floats:
    """Return (n_samples, n_anchors) in dB above the unheard level; 0 where unheard or weaker still."""
    table = levels.dense() if isinstance(levels, Evidence) else levels
    above_db: Floats = np.subtract(table, unheard_dbm, dtype=dtype, order="C")
    return np.fmax(above_db, 0, out=above_db)


def heard_share(levels: Levels) -> float:
    """Return about what share of the anchors hear a sample."""
    if isinstance(levels, Evidence):
        return len(levels.anchor) / (len(levels) * len(levels.anchors))
    return 1 - float(np.isnan(levels[:: len(levels) // 16 + 1]).mean())


def unheard_level(levels: Levels, given_dbm: float | None) -> float:
    """Return the level that was given, or else one a little under the weakest that was heard."""
    if given_dbm is not None and given_dbm < 0:
        return float(given_dbm)
    heard = levels.rssi_dbm if isinstance(levels, Evidence) else levels
    weakest = float(np.fmin.reduce(heard, axis=None, initial=np.inf))
    strongest = float(np.fmax.reduce(heard, axis=None, initial=-np.inf))
    if given_dbm is not None:
        if given_dbm >= strongest:
            raise InputError(
                f"unheard_dbm is {given_dbm:g}, which is above every level heard. Set it to a weak level, "
                "such as -105. If a file has that value for 'not heard', give it as --not-heard."
            )
        return float(given_dbm)
    return weakest - _UNHEARD_MARGIN * (strongest - weakest or 1.0) if weakest <= strongest else 0.0


def spread_rows(n_rows: int, most: int) -> Ints:
    """Return at most `most` row numbers, evenly spread."""
    return np.linspace(0, n_rows - 1, min(n_rows, most)).round().astype(np.int64)


def centre_and_spread(levels: Levels, unheard_dbm: float) -> tuple[Floats, float]:
    """Return the mean sample, in dB above the unheard level, and the samples' RMS distance from it."""
    rows = spread_rows(len(levels), max(500, _ENOUGH_LEVELS // n_anchors(levels)))
    some = above(take(levels, rows), unheard_dbm)
    spread_db = float(np.sqrt(some.var(axis=0).sum()))
    return some.mean(axis=0), spread_db if spread_db > 1e-9 else 1.0
