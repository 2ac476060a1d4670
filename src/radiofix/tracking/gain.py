"""How much stronger a tag is than the survey's.

One sample confounds gain with distance. Over a walk, distance changes and gain does not.
"""

from dataclasses import replace

import numpy as np

from radiofix.core.arrays import Floats
from radiofix.core.evidence import Evidence
from radiofix.tracking.slots import Table

GAIN = np.dtype([("db", "f4"), ("steps", "f4")])

_PRIOR_STEPS = 20.0  # the belief that there is no gain is worth this many
_MOST_STEPS = 300.0
_EAGERNESS = 3.0  # the fix absorbs most of a wrong gain, so the residual shows only a part of it
_LARGEST_DB = 5.0


def without_gain(evidence: Evidence, gain: Table) -> Evidence:
    return replace(evidence, rssi_dbm=evidence.rssi_dbm - gain["db"][evidence.sample])


def learn_gain(gain: Table, evidence: Evidence, expected_dbm: Floats, weight: Floats) -> None:
    """Move each gain, in place, by the mean residual of evidence that it was already taken out of."""
    residual_db = evidence.rssi_dbm - expected_dbm[evidence.sample, evidence.anchor]
    mapped = np.isfinite(residual_db)
    rows, n = evidence.sample[mapped], len(evidence)
    mean_db = np.bincount(rows, residual_db[mapped], n) / np.maximum(np.bincount(rows, minlength=n), 1)
    gain["steps"] = np.minimum(gain["steps"] + weight, _MOST_STEPS)
    gain["db"] += (
        weight * _EAGERNESS * mean_db.clip(-_LARGEST_DB, _LARGEST_DB) / (gain["steps"] + _PRIOR_STEPS)
    )
