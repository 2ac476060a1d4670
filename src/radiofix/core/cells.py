"""The cells that a posterior is spread over."""

from dataclasses import dataclass

from radiofix.core.places import Places


@dataclass(frozen=True)
class Cells:
    """Spots of one square grid that cover the surveyed area of each floor, or else named zones.

    Cells are sorted by level, so each floor is one run of rows. On a grid, `xy_m / pitch_m` differs
    between any two cells by whole numbers. Zones have no coordinates, and a pitch of 0.
    """

    places: Places
    pitch_m: float

    def __len__(self) -> int:
        return len(self.places)
