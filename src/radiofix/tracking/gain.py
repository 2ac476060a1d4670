"""How much stronger a tag is than the survey's.

One sample confounds gain with distance: a weak tag in the middle of a room looks like an ordinary one in
a corner. Over a walk, only the true gain finds a place that fits at every step.
"""

import numpy as np

from radiofix.core.arrays import Floats
from radiofix.core.evidence import Evidence
from radiofix.core.posterior import softmax
from radiofix.locators.bayes import Bayes

GAINS_DB = np.arange(-12, 12.1, 1.5, dtype=np.float32)

# Most tags are like the survey's, and a small misfit is more likely the map's error than a gain.
_LOG_PRIOR = np.where(GAINS_DB == 0, 2, -((GAINS_DB / 6) ** 2) / 2).astype(np.float32)
_WORTH = 0.6  # of one step's evidence, since the map's error changes slowly along a walk
_MEMORY_STEPS = 200
_FREEDOM = 10.0  # of the Student-t
_MOST_CELLS = 1024


class GainFit:
    """Scores each gain by the best fit that it allows anywhere on the map."""

    def __init__(self, bayes: Bayes) -> None:
        self._bayes = bayes
        rise_db = bayes.radio_map.rise_db
        self._rise_db = rise_db[:, :: -(-rise_db.shape[1] // _MOST_CELLS)].astype(np.float32)

    def scores(self, evidence: Evidence) -> Floats:
        """Return (n_samples, n_gains) log-likelihoods, up to a constant in each row."""
        radio_map = self._bayes.radio_map
        used, column = np.unique(evidence.anchor, return_inverse=True)
        r, w = np.zeros((2, len(evidence), len(used)), np.float32)
        r[evidence.sample, column] = self._bayes.level_dbm(evidence) - radio_map.floor_dbm
        variance_db2 = radio_map.variance_db2[evidence.anchor] + radio_map.read_variance_db2 / evidence.count
        w[evidence.sample, column] = 1 / variance_db2
        # Σ w (r − g − μ)² = Σ w (r − g)² + Σ w μ (μ − 2 r) + 2 g Σ w μ, of which the last two vary by cell
        rise_db = self._rise_db[used]
        misfit, slope = w @ rise_db**2 - 2 * (w * r) @ rise_db, 2 * w @ rise_db
        least = np.column_stack([(misfit + gain * slope).min(axis=1) for gain in GAINS_DB])
        least += (w * r * r).sum(axis=1)[:, None] + np.outer(w.sum(axis=1), GAINS_DB**2)
        least -= 2 * np.outer((w * r).sum(axis=1), GAINS_DB)
        scores: Floats = -(_FREEDOM + evidence.heard[:, None]) / 2 * np.log(_FREEDOM + np.maximum(least, 0))
        scores -= scores.max(axis=1, keepdims=True)
        return scores


def accumulated(before: Floats, scores: Floats, weight: Floats) -> Floats:
    """Add a step's scores to each tag's earlier ones."""
    after: Floats = before + weight[:, None] * (_WORTH * scores - before / _MEMORY_STEPS)
    return after


def gains_db(scores: Floats) -> Floats:
    """Return each row's posterior mean gain."""
    mean_db: Floats = softmax(scores + _LOG_PRIOR) @ GAINS_DB
    return mean_db
