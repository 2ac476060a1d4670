"""Per-tag state lives in arrays with one row, or slot, for each tag."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from radiofix.core.arrays import Ints

Table: TypeAlias = NDArray[Any]
"""An array whose rows are records with named fields."""


def make_room(array: NDArray[Any], n_rows: int) -> None:
    """Lengthen an array with zeros to at least `n_rows`, in place, so that it is never held twice.

    No view of it may be in use.
    """
    if n_rows > len(array):
        array.resize((n_rows + n_rows // 8, *array.shape[1:]), refcheck=False)


def pair(slot: Ints, other: Ints) -> Ints:
    """Return one number for each slot and anchor (or zone), which sorts by the slot first."""
    key: Ints = slot.astype(np.int64) << 32 | other
    return key


def unpair(key: Ints) -> tuple[Ints, Ints]:
    return key >> 32, key & 0xFFFFFFFF
