"""Signal levels as a locator takes them in: evidence, or a table with NaN where unheard."""

from typing import Any

import numpy as np

from radiofix.core.arrays import Floats, Ints, blocks
from radiofix.core.evidence import Evidence

Levels = Evidence | Floats

# How far under the survey's weakest level an unheard anchor is put, as a share of the survey's range.
_UNHEARD_MARGIN = 0.1
# A mean and a spread are known well enough from this many levels.
_ENOUGH_LEVELS = 1 << 18
# A sparse product takes about twelve times as long for each entry as BLAS does.
_SPARSE_SHARE = 0.08


def n_anchors(levels: Levels) -> int:
    return len(levels.anchors) if isinstance(levels, Evidence) else int(levels.shape[1])


def take(levels: Levels, rows: slice | Ints) -> Levels:
    if isinstance(rows, slice) and rows == slice(0, len(levels)):
        return levels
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


def sparse_above(levels: Levels, unheard_dbm: float, dtype: Any) -> Any:
    """Return `above` as a scipy array in compressed rows."""
    from scipy.sparse import csr_array

    evidence = as_evidence(levels)
    above_db = above(evidence.rssi_dbm, unheard_dbm, dtype)
    return csr_array((above_db, evidence.anchor, evidence.start), (len(evidence), len(evidence.anchors)))


def is_sparse(levels: Levels) -> bool:
    """Tell whether so few anchors hear each sample that a sparse product beats a dense one."""
    if isinstance(levels, Evidence):
        return len(levels.anchor) < _SPARSE_SHARE * len(levels) * len(levels.anchors)
    return bool(np.isnan(levels[:: len(levels) // 16 + 1]).mean() > 1 - _SPARSE_SHARE)


def unheard_level(levels: Levels, given_dbm: float | None) -> float:
    """Return the level that was given, or else one a little under the weakest that was heard."""
    if given_dbm is not None:
        return float(given_dbm)
    heard = levels.rssi_dbm if isinstance(levels, Evidence) else levels
    weakest = float(np.fmin.reduce(heard, axis=None, initial=np.inf))
    strongest = float(np.fmax.reduce(heard, axis=None, initial=-np.inf))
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
