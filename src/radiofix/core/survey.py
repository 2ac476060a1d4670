"""A survey: evidence at known places."""

from dataclasses import dataclass
from typing import Self

from radiofix.core.arrays import Bools, Floats, Ints, Texts
from radiofix.core.evidence import Evidence
from radiofix.core.places import Places


@dataclass(frozen=True)
class Survey:
    """One row per sample. Several samples may share a place."""

    evidence: Evidence
    places: Places
    names: Texts  # (n,)
    time_s: Floats  # (n,) float64, the time of the first read; NaN where the log has none

    def __len__(self) -> int:
        return len(self.evidence)

    def take(self, rows: slice | Ints | Bools) -> Self:
        return type(self)(
            self.evidence.take(rows), self.places.take(rows), self.names[rows], self.time_s[rows]
        )


@dataclass(frozen=True)
class AnchorPositions:
    """Where anchors are mounted, for those whose position the user gave."""

    names: tuple[str, ...]
    xy_m: Floats  # (n, 2)
    z_m: Floats  # (n,); NaN where not given
    floor: Floats  # (n,); NaN where not given
