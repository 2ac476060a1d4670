"""Reads that are delivered twice. Equal reads are repeats only if they share a time finer than a second."""

import numpy as np

from radiofix.core.arrays import Bools, Floats, Ints

_BITS = 21  # a busy site overwrites its older reads sooner; a repeat that is missed only counts twice
_MEMORY_S = 60.0
_ODD = np.uint64(0x9E3779B97F4A7C15)


class Repeats:
    """A table of the 64-bit hashes of recent reads."""

    def __init__(self) -> None:
        self._seen = np.zeros(1 << _BITS, np.uint64)
        self._minute = np.zeros(1 << _BITS, np.uint8)

    def find(self, tag: Ints, anchor: Ints, time_s: Floats, rssi_dbm: Floats, now_s: float) -> Bools:
        """Mark each read that was seen in the last minute or two, or earlier in this batch."""
        fine = np.flatnonzero(time_s > np.floor(time_s))
        digest = np.zeros(len(fine), np.uint64)
        for column in (tag.astype(np.int64), anchor.astype(np.int64), time_s, rssi_dbm):
            digest = (digest ^ column[fine].view(np.uint64)) * _ODD
            digest ^= digest >> np.uint64(32)
        at = (digest * _ODD >> np.uint64(64 - _BITS)).view(np.int64)
        minute = np.uint8(int(now_s // _MEMORY_S) % 256)
        again = (self._seen[at] == digest) & (minute - self._minute[at] <= 1)
        self._seen[at], self._minute[at] = digest, minute

        ordered = np.sort(digest)
        if (ordered[1:] == ordered[:-1]).any():
            later = np.ones(len(fine), bool)
            later[np.unique(digest, return_index=True)[1]] = False
            again |= later
        repeat = np.zeros(len(time_s), bool)
        repeat[fine[again]] = True
        return repeat
