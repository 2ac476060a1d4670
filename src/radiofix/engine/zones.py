"""Which zones each tag is in. A tag changes zone only once its posterior has spoken for that a while."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
import shapely

from radiofix.core.arrays import Bools, Floats, Ints
from radiofix.core.cells import Cells
from radiofix.core.errors import InputError
from radiofix.core.fixes import Fixes
from radiofix.core.places import Places
from radiofix.engine.records import Zone
from radiofix.tracking.slots import Table, make_room, pair, unpair

MAX_CORNERS = 1000

# Doubt about a tag's zones grows by the second, as fast as the probability of a change exceeds _SURE. Below
# that it grows slowly down to _LIKELY, and then fades. A near-certain change takes 2 s; one of 65 %, 20 s.
_SURE, _LIKELY, _SLOWLY = 0.72, 0.55, 0.15
_ENOUGH_DOUBT_S = 0.3
_LONGEST_SAY_S = 3.0  # the most time that one step with reads speaks for
_RADIUS_IN_SIGMAS = 2.146  # of a round normal distribution, the radius that holds 90 %


def check_zone(zone: Zone) -> None:
    """Raise an InputError unless the polygon encloses an area."""
    corners = np.array(zone.polygon, np.float64)
    if corners.shape[1:] != (2,) or not 3 <= len(corners) <= MAX_CORNERS or not (abs(corners) < 1e9).all():
        raise InputError(f"Zone {zone.name!r}: give 3 to {MAX_CORNERS} corners, each as [x, y] in metres.")
    if not shapely.Polygon(corners).is_valid:
        raise InputError(
            f"Zone {zone.name!r}: its outline crosses itself or encloses nothing. "
            "List the corners in order around the zone."
        )


class ZoneMap:
    """Polygons, smallest first, and then the zones that the survey names."""

    def __init__(self, zones: Sequence[Zone], cells: Cells) -> None:
        drawn = sorted(zones if cells.places.has_xy else (), key=lambda z: shapely.Polygon(z.polygon).area)
        self._polygons = np.array([shapely.Polygon(zone.polygon) for zone in drawn], object)
        self._tree = shapely.STRtree(self._polygons)
        self._floor = np.array([zone.floor for zone in drawn], np.int64)
        self._building = np.array([zone.building for zone in drawn], np.str_)
        self._surveyed = np.setdiff1d(cells.places.zone, ["", *(zone.name for zone in drawn)])
        self.names = [*(zone.name for zone in drawn), *self._surveyed.tolist()]

        # The share of each cell that each zone covers
        self._cover = np.zeros((len(self.names), len(cells)), np.float32)
        self._cover[len(drawn) :] = self._surveyed[:, None] == cells.places.zone
        if drawn:
            low, high = cells.places.xy_m - cells.pitch_m / 2, cells.places.xy_m + cells.pitch_m / 2
            squares = shapely.box(*low.T, *high.T)
            cell, zone_of = self._meeting(squares, cells.places)
            shared_m2 = shapely.area(shapely.intersection(squares[cell], self._polygons[zone_of]))
            self._cover[zone_of, cell] = shared_m2 / cells.pitch_m**2

        # The sides of the rectangle with each polygon's area and perimeter
        area_m2, quarter_m = shapely.area(self._polygons), shapely.length(self._polygons) / 4
        long_m = quarter_m + np.sqrt(np.maximum(quarter_m**2 - area_m2, 0))
        self._sides_m = np.full((len(self.names), 2), np.inf)
        self._sides_m[: len(drawn)] = np.column_stack([long_m, area_m2 / long_m])

    def containing(self, places: Places) -> tuple[Ints, Ints]:
        """Return the pairs of a place's row and a zone that it lies in."""
        named = np.flatnonzero(np.isin(places.zone, self._surveyed))
        rows, zones = named, len(self._polygons) + np.searchsorted(self._surveyed, places.zone[named])
        if len(self._polygons):
            row, zone = self._meeting(shapely.points(places.xy_m), places)
            return np.append(rows, row), np.append(zones, zone)
        return rows, zones

    def probability(self, posterior: Floats, radius_m: Floats, zone: Ints) -> Floats:
        """Return each row's probability in its zone, over the most that a zone so small could hold."""
        sigma_m = np.nan_to_num(radius_m)[:, None] / _RADIUS_IN_SIGMAS + 1e-6
        most = np.tanh(0.42 * self._sides_m[zone] / sigma_m).prod(axis=1)  # ≈ erf(side / (2 √2 σ))
        share: Floats = np.minimum(np.einsum("ij,ij->i", posterior, self._cover[zone]) / most, 1)
        return share

    def _meeting(self, shapes: Table, places: Places) -> tuple[Ints, Ints]:
        row, zone = self._tree.query(shapes, predicate="intersects")
        building = self._building[zone]
        level = (places.floor[row] == self._floor[zone]) & (
            (building == "") | (building == places.building[row])
        )
        return row[level], zone[level]


class Membership:
    """The zones that tags are held to be in. It outlasts a lost track, and a change of zones or model."""

    def __init__(self) -> None:
        self._map: ZoneMap | None = None
        self._inside: Ints = np.zeros(0, np.int64)  # ascending pairs of slot and zone
        self._doubt_s = np.zeros(0)
        self._changes: list[tuple[int, str, bool]] = []

    def set_map(self, zones: ZoneMap) -> None:
        """Keep memberships by the zone's name. Every tag is then judged afresh at its next fix."""
        held: dict[int, list[str]] = defaultdict(list)
        if self._map:
            for slot, zone in zip(*(part.tolist() for part in unpair(self._inside)), strict=True):
                held[slot].append(self._map.names[zone])
        self._map, self._inside = zones, self._inside[:0]
        self.resume(held)
        self._doubt_s[:] = np.inf

    def resume(self, held: Mapping[int, Sequence[str]]) -> None:
        """Put each slot in these zones, with no event. It leaves any that no longer exists."""
        number = {name: index for index, name in enumerate(self._map.names)} if self._map else {}
        named = [(slot, name) for slot, names in held.items() for name in names]
        self._changes += [(slot, name, False) for slot, name in named if name not in number]
        if kept := [(slot, number[name]) for slot, name in named if name in number]:
            self._inside = np.union1d(self._inside, pair(*np.array(kept, np.int64).T))

    def forget(self, slots: Ints) -> None:
        gone = set(slots.tolist())
        self._changes = [change for change in self._changes if change[0] not in gone]
        self._inside = self._inside[~np.isin(unpair(self._inside)[0], slots)]

    def inspect(self, slots: Ints, posterior: Floats, fixes: Fixes, pace: Table) -> None:
        """Judge one step's fixes of some tags, in ascending slots."""
        make_room(self._doubt_s, int(slots[-1]) + 1)
        if not (self._map and self._map.names):
            return
        row, zone = self._map.containing(fixes.places)
        found = pair(slots[row], zone)
        held = self._inside[np.isin(unpair(self._inside)[0], slots)]
        disputed = np.setxor1d(found, held)
        entering = np.isin(disputed, found)
        slot, zone = unpair(disputed)
        row = np.searchsorted(slots, slot)

        inside = self._map.probability(posterior[row], fixes.radius_m[row], zone)
        sureness = np.zeros(len(slots))
        np.maximum.at(sureness, row, np.where(entering, inside, 1 - inside))
        growth = np.maximum(sureness - _SURE, _SLOWLY * (sureness - _LIKELY))
        doubt_s = np.maximum(
            self._doubt_s[slots] + growth * (pace["fresh"] > 0) * np.minimum(pace["since_s"], _LONGEST_SAY_S),
            0,
        )
        # A tag that has surely left a zone, or entered one, takes all the zones of its fix at once.
        changes = pace["first"] | (doubt_s >= _ENOUGH_DOUBT_S)
        self._doubt_s[slots] = np.where(changes, 0, doubt_s)
        if (taken := changes[row]).any():
            self._inside = np.setxor1d(self._inside, disputed[taken])
            names = map(self._map.names.__getitem__, zone[taken].tolist())
            self._changes += zip(slot[taken].tolist(), names, entering[taken].tolist(), strict=True)

    def take_changes(self) -> list[tuple[int, str, bool]]:
        """Return each new change, exits first, as the slot, the zone and whether it was entered."""
        changes, self._changes = self._changes, []
        return sorted(changes, key=lambda change: change[2])

    def smallest(self, slots: Ints, shown: Bools) -> list[str]:
        """Return each tag's smallest zone; "" where it is in none, or is not to be shown."""
        if not (self._map and len(self._inside)):
            return [""] * len(slots)
        slot, zone = unpair(self._inside.take(np.searchsorted(self._inside, slots << 32), mode="clip"))
        names: list[str] = np.array([*self._map.names, ""], object)[
            np.where(shown & (slot == slots), zone, -1)
        ].tolist()
        return names
