"""The radio map: what each anchor should hear of a tag at each cell, and how far reads stray from it."""

from dataclasses import dataclass

import numpy as np

from radiofix.core.arrays import Floats, Ints
from radiofix.core.evidence import Evidence

_DB_PER_SHARE = 5.0  # per tenfold drop in an anchor's share of the reads; tuned on the two RFID sites


@dataclass(frozen=True)
class RadioMap:
    floor_dbm: float  # just below the weakest level in the survey
    rise_db: Floats  # (n_anchors, n_cells) float16: the level over that floor, given that it is heard
    chance: Floats  # (n_anchors, n_cells) float16: that it is heard
    variance_db2: Floats  # (n_anchors,): of a survey sample about the map, at a place not surveyed
    read_variance_db2: float  # of one read about its sample's mean
    usual_reads: float  # per anchor and survey sample, as a harmonic mean
    path_m: Floats | None  # (n_anchors, n_cells) float32: the path length that phase gives; NaN for none
    path_variance_m2: float

    def expected_dbm(self, cell: Ints) -> Floats:
        """Return (len(cell), n_anchors) levels; NaN where a read is less likely than not, or cell is -1."""
        heard = (self.chance[:, cell] >= 0.5) & (cell >= 0)
        return np.where(heard, self.rise_db[:, cell].astype(np.float32) + self.floor_dbm, np.nan).T


def mapped_dbm(evidence: Evidence) -> Floats:
    """Return each entry's level, lowered where its anchor got clearly fewer reads than the sample's best.

    Near a reader's sensitivity limit only the strongest reads get through, so the level stops falling with
    distance and the read rate falls instead.
    """
    if not len(evidence.count):
        return evidence.rssi_dbm
    heard = evidence.heard[evidence.heard > 0]
    most = np.repeat(np.maximum.reduceat(evidence.count, np.cumsum(heard) - heard), heard)
    share = np.minimum((evidence.count + 2 * np.sqrt(most)) / most, 1)  # less two standard errors of a count
    return np.asarray(evidence.rssi_dbm + _DB_PER_SHARE * np.log10(share), np.float32)
