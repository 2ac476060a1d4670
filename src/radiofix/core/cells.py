"""The cells that a posterior is spread over."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from radiofix.core.arrays import Floats, Ints, Texts, blocks, squared_distances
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

    @cached_property
    def runs(self) -> list[slice]:
        """The rows of each level."""
        first = np.flatnonzero(np.diff(self.places.level, prepend=-1, append=-1)).tolist()
        return list(map(slice, first[:-1], first[1:]))

    @cached_property
    def zones(self) -> tuple[Texts, Ints]:
        """The distinct zone names in order, and each cell's index into them."""
        return np.unique(self.places.zone, return_inverse=True)

    @cached_property
    def origin_m(self) -> Floats:
        """(2,): taken off coordinates, which can be in the millions, before any float32 work."""
        return np.asarray(self.places.xy_m.mean(axis=0))

    @cached_property
    def local_m(self) -> Floats:
        """(n_cells, 2) float32, about `origin_m`."""
        return (self.places.xy_m - self.origin_m).astype(np.float32)

    def level_of(self, places: Places) -> Ints:
        """Return each place's index into `runs`, or -1 where no cell is on its floor."""
        level = np.full(len(places), -1)
        for number, run in enumerate(self.runs):
            floor, building = self.places.floor[run.start], self.places.building[run.start]
            level[(places.floor == floor) & (places.building == building)] = number
        return level

    def within(self, places: Places) -> Places:
        """Return the cells on these places' floors, moved inside the outermost: past those may be a wall."""
        level, parts = self.level_of(places), []
        for number in np.unique(level):
            floor, xy_m = self.places.take(self.runs[number]), places.xy_m[level == number]
            parts.append(replace(floor, xy_m=floor.xy_m.clip(xy_m.min(axis=0), xy_m.max(axis=0))))
        return Places.concat(parts)

    def nearest(self, places: Places) -> Ints:
        """Return the cell nearest to each place on its own floor, or the cell of its zone; -1 for none."""
        cell, level = np.full(len(places), -1), self.level_of(places)
        for number in np.unique(level[level >= 0]):
            run = self.runs[number]
            if self.places.has_xy:
                rows = np.flatnonzero((level == number) & np.isfinite(places.xy_m[:, 0]))
                cell[rows] = run.start + self._nearest_in(run, places.xy_m[rows])
            else:
                rows, zones = np.flatnonzero(level == number), self.places.zone[run]
                found = np.searchsorted(zones, places.zone[rows]).clip(max=len(zones) - 1)
                cell[rows] = np.where(zones[found] == places.zone[rows], run.start + found, -1)
        return cell

    def _nearest_in(self, run: slice, xy_m: Floats) -> Ints:
        cells_m = self.places.xy_m[run]
        # Most points lie in a cell, which their grid coordinates name. Only the rest need a search.
        cell_keys, keys = (np.rint((xy - cells_m[0]) / self.pitch_m) @ [1, 1j] for xy in (cells_m, xy_m))
        order = np.argsort(cell_keys)
        found: Ints = order[np.searchsorted(cell_keys[order], keys).clip(max=len(order) - 1)]
        outside = np.flatnonzero(cell_keys[found] != keys)
        for part in blocks(len(outside), len(cells_m)):
            rows = outside[part]
            found[rows] = squared_distances(xy_m[rows] - cells_m[0], cells_m - cells_m[0]).argmin(axis=1)
        return found
