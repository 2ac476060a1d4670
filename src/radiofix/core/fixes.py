"""A locator's answers."""

from dataclasses import dataclass

from radiofix.core.arrays import Floats, Texts
from radiofix.core.places import Places

OK = "ok"
NO_KNOWN_ANCHOR = "no known anchor"
FEW_ANCHORS = "few anchors"
UNLIKE_SURVEY = "unlike the survey"
LOST = "lost"


@dataclass(frozen=True)
class Fixes:
    """One fix per row. A missing fix has NaN coordinates, an empty zone and a status that says why."""

    places: Places
    radius_m: Floats  # (n,): the true place lies within it 9 times in 10; NaN without coordinates
    probability: Floats  # (n,): that the zone is right; NaN without zones
    status: Texts  # (n,)

    def __len__(self) -> int:
        return len(self.places)
