"""Fingerprints between surveyed places from an auto-associative network (Liu, Zhou and Chen 2013)."""

import numpy as np

from radiofix.core.arrays import Floats
from radiofix.core.survey import Survey
from radiofix.radiomap.linear import neighbour_fingerprints
from radiofix.radiomap.network import Network

_HIDDEN = 18
_DECAY = 0.1  # divided by the number of places; tuned on the measured sites
_TRAINING_STEPS = 300
_FEEDBACK_STEPS = 20
_SETTLED_DB = 0.05


def bpnn_fingerprints(floor: Survey, xy_m: Floats, seed: int) -> Floats:
    """Return (n, n_anchors) for one floor's survey, NaN where unheard.

    The network learns to map each place's [R1..Rn, x, y] to itself. At a new place it is fed the neighbours'
    mean, and then its own output with x and y held, until that settles.
    """
    known_m = floor.places.distinct().xy_m
    known_dbm, levels_dbm = neighbour_fingerprints(floor, known_m), neighbour_fingerprints(floor, xy_m)
    used = ~np.isnan(known_dbm).all(axis=0)
    if not used.any():
        return levels_dbm
    known_dbm, start_dbm = known_dbm[:, used], levels_dbm[:, used]
    weakest_dbm, strongest_dbm = np.nanmin(known_dbm), np.nanmax(known_dbm)

    known = np.column_stack([np.fmax(known_dbm, weakest_dbm), known_m])
    centre, variance = known.mean(axis=0), known.var(axis=0)
    # The levels together, and the two coordinates together, each get a mean squared length of 1.
    unit_db, unit_m = np.sqrt(variance[:-2].sum()) or 1.0, np.sqrt(variance[-2:].sum()) or 1.0
    unit = np.repeat([unit_db, unit_m], [used.sum(), 2])
    known = (known - centre) / unit
    network = Network(len(unit), _HIDDEN, len(unit))
    weights, _ = network.train(
        network.random_weights(seed), known, known, _DECAY / len(known), _TRAINING_STEPS
    )

    state = (np.column_stack([np.fmax(start_dbm, weakest_dbm), xy_m]) - centre) / unit
    moving = np.arange(len(state))
    for _ in range(_FEEDBACK_STEPS):
        change = (network.outputs(weights, state[moving]) - state[moving])[:, :-2]
        state[moving, :-2] += change
        moving = moving[np.abs(change).max(axis=1) * unit_db > _SETTLED_DB]
    settled_dbm = np.clip((state * unit + centre)[:, :-2], weakest_dbm, strongest_dbm)
    levels_dbm[:, used] = np.where(np.isnan(start_dbm), np.nan, settled_dbm)
    return levels_dbm
