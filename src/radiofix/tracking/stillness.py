"""Whether a tag moves, judged from its signal levels.

A few centimetres of movement change the fading on every link, long before a fix could show it. So each
link's levels are compared with its own recent mean, in units of its own noise, and a two-state Markov
chain weighs all of a tag's links. The constants were tuned on ble-tetam's still places and walks.
"""

import numpy as np

from radiofix.core.arrays import Bools, Floats, Ints
from radiofix.tracking.slots import Table

FIELDS = [
    ("steps", "f4"),  # how many steps have had reads
    ("last_dbm", "f4"),
    ("usual_dbm", "f4"),
    ("noise_db2", "f4"),
    ("shift", "f4"),  # of the recent levels from the usual one; standard normal while the tag is still
]
FIRST_MOVING = 0.9  # the probability for a new track
SURELY_MOVING = 0.95  # which only its reads can take it past

_USUAL_S = 15.0
_RECENT_S = 3.0
_LEAST_NOISE_DB2 = 1.5  # radios report whole decibels, and RFID levels wander as the reader hops
_MOVING_VARIANCE = 2.5  # of `shift`
_MOST_SHIFT = 3.0  # someone who walks through one link has not moved the tag
_NEW_LINK_LOG_ODDS = 2.5  # a guess: a weak anchor comes and goes, but three at once mean a new place
_STARTS_PER_S = 0.002
_STOPS_PER_S = 0.1


def watch(links: Table, level_dbm: Floats, gap_s: Floats, settled: Bools) -> Floats:
    """Take one new level per link, in place. Return each one's log-odds that its tag is moving.

    `settled` marks links whose tag has been heard for so long that a new anchor is news.
    """
    steps = links["steps"]
    new = steps == 0
    jump_db = np.where(new, 0, level_dbm - links["last_dbm"])
    off_db = np.where(new, 0, level_dbm - links["usual_dbm"])
    # Half the squared jump between two steps estimates the noise, and a slow trend hardly adds to it.
    links["noise_db2"] += (jump_db**2 / 2 - links["noise_db2"]) / np.clip(steps, 1, 20)
    kept = np.maximum(np.exp(-gap_s / _RECENT_S), 0.5)
    noise_db = np.sqrt(links["noise_db2"] + _LEAST_NOISE_DB2)
    links["shift"] = kept * links["shift"] + np.sqrt(1 - kept**2) * off_db / noise_db
    gain = np.maximum(1 / (steps + 1), np.minimum(gap_s / _USUAL_S, 0.2))
    links["usual_dbm"] += gain * (level_dbm - links["usual_dbm"])
    links["last_dbm"] = level_dbm

    # log N(shift; 0, v) - log N(shift; 0, 1), trusted only once the link has a past
    square = np.minimum(links["shift"] ** 2, _MOST_SHIFT**2)
    log_odds = (square * (1 - 1 / _MOVING_VARIANCE) - np.log(_MOVING_VARIANCE)) / 2
    weighted: Floats = log_odds * np.minimum(gap_s, 2) * np.clip((steps - 2) / 6, 0, 1)
    links["steps"] += 1
    return np.where(new & settled, _NEW_LINK_LOG_ODDS, weighted)


def moving_after(moving: Floats, elapsed_s: Floats, tag: Ints, log_odds: Floats) -> Floats:
    """Return each tag's probability of moving, after `elapsed_s` and the evidence of its links."""
    starts, stops = -np.expm1(-_STARTS_PER_S * elapsed_s), -np.expm1(-_STOPS_PER_S * elapsed_s)
    prior = moving * (1 - np.minimum(stops, 0.2)) + (1 - moving) * np.minimum(starts, 0.2)
    odds = prior / (1 - prior) * np.exp(np.clip(np.bincount(tag, log_odds, len(moving)), -20, 20))
    after: Floats = odds / (1 + odds)
    return after
