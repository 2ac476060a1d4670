"""Path lengths from RFID phase, for tags that lie still.

A length takes reads on many channels, which a reader needs seconds to hop through, and a few centimetres
of movement in that time spoil it.
"""

import numpy as np

from radiofix.core.arrays import Floats, Ints
from radiofix.reads.phase import path_lengths
from radiofix.tracking.slots import Table, make_room, pair, unpair

_READ = np.dtype(
    [("key", "i8"), ("serial", "i8"), ("rssi_dbm", "f4"), ("frequency_mhz", "f4"), ("phase_deg", "f4")]
)
_KEPT = 100  # reads per link: twice the 50 channels of the widest band


class Phases:
    """The last reads with a phase on each link, since its tag last moved."""

    def __init__(self) -> None:
        self._reads: list[Table] = [np.zeros(0, _READ)]
        self._serial = 0
        self._moved = np.zeros(0, np.int64)  # by slot: the serial number of the step in which it last did

    def add(self, reads: Table, moved: Ints) -> None:
        """Take one step's reads, and the slots of tags whose earlier reads no longer count."""
        self._serial += 1
        make_room(self._moved, int(max(moved.max(initial=0), reads["slot"].max(initial=0))) + 1)
        self._moved[moved] = self._serial
        reads = reads.compress(np.isfinite(reads["phase_deg"]) & np.isfinite(reads["frequency_mhz"]))
        new = np.empty(len(reads), _READ)
        new["key"], new["serial"] = pair(reads["slot"], reads["anchor"]), self._serial
        for name in ("rssi_dbm", "frequency_mhz", "phase_deg"):
            new[name] = reads[name]
        self._reads.append(new)

    def lengths(self) -> tuple[Ints, Floats]:
        """Return the ascending keys of the links, and the path length of each in metres, or NaN."""
        reads = np.concatenate(self._reads, dtype=_READ)
        reads = reads.compress(reads["serial"] >= self._moved[unpair(reads["key"])[0]])
        reads = reads.take(np.argsort(reads["key"], kind="stable"))
        key = reads["key"].copy()
        reads = reads.compress(np.searchsorted(key, key, side="right") - np.arange(len(key)) <= _KEPT)
        self._reads = [reads]
        starts = np.diff(reads["key"], prepend=-1) != 0
        link = np.cumsum(starts) - 1
        return reads["key"][starts], path_lengths(
            link, reads["frequency_mhz"], reads["phase_deg"], starts.sum(), reads["rssi_dbm"]
        )
