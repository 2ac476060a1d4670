"""The radio map: what each anchor should hear of a tag at each cell, and how far reads stray from it."""

from dataclasses import dataclass

import numpy as np

from radiofix.core.arrays import Bools, Floats, Ints
from radiofix.core.evidence import Evidence

_MANY_READS = 10


@dataclass(frozen=True)
class RadioMap:
    floor_dbm: float  # just below the weakest level in the survey
    rise_db: Floats  # (n_anchors, n_cells) float16: the level over that floor, given that it is heard
    chance: Floats  # (n_anchors, n_cells) float16: that it is heard
    variance_db2: Floats  # (n_anchors,): of a survey sample about the map, at a place not surveyed
    gain_variance_db2: float  # of the part of that which a sample's anchors share, as from another phone
    read_variance_db2: float  # of one read about its sample's mean
    one_read_db: float  # how far one read falls short of its sample's filtered level, on average
    usual_reads: float  # per anchor and survey sample, as a harmonic mean
    fades_out: bool  # whether long samples showed anchors falling silent, as a passive tag's do
    path_m: Floats | None  # (n_anchors, n_cells) float32: the path length that phase gives; NaN for none
    path_variance_m2: float

    def expected_dbm(self, cell: Ints) -> Floats:
        """Return (len(cell), n_anchors) levels; NaN where a read is less likely than not, or cell is -1."""
        heard = (self.chance[:, cell] >= 0.5) & (cell >= 0)
        return np.where(heard, self.rise_db[:, cell].astype(np.float32) + self.floor_dbm, np.nan).T


def watched_long(evidence: Evidence) -> Bools:
    """Return (n_samples,): whether the sample lasted so long that a silent anchor did not just miss it."""
    return np.bincount(evidence.sample, evidence.count > _MANY_READS, len(evidence)) > 0
