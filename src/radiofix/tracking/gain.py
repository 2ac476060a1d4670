"""How much stronger a tag is than the survey's.

One sample confounds gain with distance. Over a walk, distance changes and gain does not.
"""

from dataclasses import replace

import numpy as np

from radiofix.core.arrays import Floats, Ints
from radiofix.core.evidence import Evidence
from radiofix.tracking.slots import Table

PERIOD = 10  # a tag's gain changes once in this many of its steps, so their likelihoods can be had at once

GAIN = np.dtype(
    [
        ("db", "f4"),
        ("weight", "f4"),  # of the evidence so far
        ("steps", "i4"),  # into this period
        ("pull_db", "f4"),  # this period's weighted residuals
    ]
)

_PRIOR_WEIGHT = 15.0  # of the belief that there is no gain
_MOST_WEIGHT = 300.0
_EAGERNESS = 2.5  # the fix absorbs much of a wrong gain, so the residual shows only a part of it
_LARGEST_DB = 6.0


def without_gain(evidence: Evidence, gain_db: Floats) -> Evidence:
    return replace(evidence, rssi_dbm=evidence.rssi_dbm - gain_db[evidence.sample])


def residuals_db(evidence: Evidence, expected_dbm: Floats) -> Floats:
    """Return each sample's mean level over the expected one, where there is one."""
    over_db = evidence.rssi_dbm - expected_dbm[evidence.sample, evidence.anchor]
    mapped = np.isfinite(over_db)
    rows, n = evidence.sample[mapped], len(evidence)
    mean_db: Floats = np.bincount(rows, over_db[mapped], n) / np.maximum(np.bincount(rows, minlength=n), 1)
    return mean_db.clip(-_LARGEST_DB, _LARGEST_DB)


def learn_gains(gains: Table, tag: Ints, residual_db: Floats, weight: Floats) -> None:
    """Count steps of one period into `gains[tag]`, and change the gains whose period is then over."""
    gains["weight"] += np.bincount(tag, weight, len(gains))
    gains["pull_db"] += np.bincount(tag, weight * residual_db, len(gains))
    gains["steps"] += np.bincount(tag, minlength=len(gains))
    over = gains["steps"] == PERIOD
    gains["db"] += over * _EAGERNESS * gains["pull_db"] / (gains["weight"] + _PRIOR_WEIGHT)
    gains["weight"][over] = np.minimum(gains["weight"][over], _MOST_WEIGHT)
    gains["steps"][over] = gains["pull_db"][over] = 0
