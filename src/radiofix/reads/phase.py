"""Path length from the slope of an RFID read's phase over frequency."""

import numpy as np

from radiofix.core.arrays import Floats, Ints

_LIGHT_M_PER_US = 299.792458
_LENGTHS_M = np.arange(0, 40, 0.1)


def path_lengths(entry: Ints, frequency_mhz: Floats, phase_deg: Floats, n_entries: int) -> Floats:
    """Return one path length per entry, from the reads that `entry` assigns to it; NaN without."""
    usable = np.isfinite(frequency_mhz) & np.isfinite(phase_deg)
    channels_mhz, channel = np.unique(frequency_mhz[usable], return_inverse=True)
    phasors = np.zeros((n_entries, len(channels_mhz)), np.complex64)
    np.add.at(phasors, (entry[usable], channel), np.exp(2j * np.radians(phase_deg[usable])))
    steering = np.exp(-8j * np.pi * np.outer(channels_mhz, _LENGTHS_M) / _LIGHT_M_PER_US)
    lengths_m = _LENGTHS_M[np.abs(phasors @ steering).argmax(axis=1)]
    return np.where((phasors != 0).sum(axis=1) >= 3, lengths_m, np.nan).astype(np.float32)
