"""Walks from one random goal to the next, by the shortest way through doors and up stairs."""

from typing import Any

import numpy as np
import shapely
from numpy.typing import ArrayLike
from scipy.sparse.csgraph import shortest_path

from radiofix.core.arrays import Floats
from radiofix.core.errors import InputError, LimitError
from radiofix.core.places import Places
from radiofix.simulation.geometry import CLEARANCE_M, open_floor, places_in, random_points
from radiofix.simulation.room import Room

MAX_CORNERS = 2000
_STAIR_LENGTH = 3.0  # metres walked per metre climbed
_GOALS = 2000  # drawn once per floor, and shared by all walks


class Routes:
    """Shortest ways through a room. They bend only at the ends of walls. A spot is (x, y, floor)."""

    def __init__(self, room: Room, rng: np.random.Generator) -> None:
        self.room = room
        spaces = [open_floor(room, floor) for floor in range(room.floors)]
        # A little wider than the space, so that a way along its very edge counts as inside.
        self._walkable: list[Any] = [open_floor(room, n, 0.9 * CLEARANCE_M) for n in range(room.floors)]
        if any(space.is_empty for space in spaces):
            raise InputError(f"{room.name}: the walls leave no floor to walk on. Move them apart.")
        stairs_m = np.reshape(room.stairs, (-1, 2))
        self.goals = _spots([random_points(space, _GOALS, rng) for space in spaces])
        self._corners = _spots([np.vstack([stairs_m, _bends(space)]) for space in spaces])
        if len(self._corners) > MAX_CORNERS:
            raise LimitError(f"{room.name}: the walls have over {MAX_CORNERS:,} corners. Draw fewer.")
        steps_m = np.array([self._steps_m(corner, self._corners) for corner in self._corners])
        landings = np.searchsorted(self._corners[:, 2], range(room.floors))[:, None] + np.arange(
            len(stairs_m)
        )
        steps_m = steps_m.reshape(len(self._corners), len(self._corners))
        steps_m[landings[:-1], landings[1:]] = _STAIR_LENGTH * room.floor_height_m
        self._between_m, self._before = shortest_path(steps_m, directed=False, return_predecessors=True)

    def between(self, start: Floats, goal: Floats) -> Floats:
        """Return the spots to pass after `start`, ending at `goal`; none if it cannot be reached."""
        if np.isfinite(self._steps_m(start, goal[None])).all():
            return goal[None]
        out_m, in_m = self._steps_m(start, self._corners), self._steps_m(goal, self._corners)
        firsts, lasts = np.flatnonzero(np.isfinite(out_m)), np.flatnonzero(np.isfinite(in_m))
        total_m = out_m[firsts, None] + self._between_m[np.ix_(firsts, lasts)] + in_m[lasts]
        if not np.isfinite(total_m).any():
            return np.empty((0, 3))
        first, last = np.unravel_index(total_m.argmin(), total_m.shape)
        way = [firsts[first]]
        while way[-1] != lasts[last]:
            way.append(self._before[lasts[last], way[-1]])
        return np.vstack([self._corners[way], goal])

    def _steps_m(self, start: Floats, ends: Floats) -> Floats:
        """Return the straight distance to each end; infinite past a wall or on another floor."""
        steps_m = np.full(len(ends), np.inf)
        here = np.flatnonzero(ends[:, 2] == start[2])
        lines = shapely.linestrings(np.stack(np.broadcast_arrays(start[:2], ends[here, :2]), axis=1))
        clear = shapely.covers(self._walkable[int(start[2])], lines)
        steps_m[here[clear]] = shapely.length(lines[clear])
        return steps_m


def _spots(xy_by_floor: list[Floats]) -> Floats:
    return np.vstack([np.column_stack([xy, np.full(len(xy), floor)]) for floor, xy in enumerate(xy_by_floor)])


def _bends(space: Any) -> Floats:
    """Return the corners that jut into the open floor; no shortest way touches any other."""
    bends = [np.empty((0, 2))]
    for ring in shapely.get_rings(shapely.get_parts(shapely.orient_polygons(space))):
        corners = shapely.get_coordinates(ring)[:-1]
        coming, going = corners - np.roll(corners, 1, axis=0), np.roll(corners, -1, axis=0) - corners
        bends.append(corners[coming[:, 0] * going[:, 1] < coming[:, 1] * going[:, 0] - 1e-9])
    return np.vstack(bends)


class Walk:
    """One tag's endless walk, worked out as far as it is asked for."""

    def __init__(self, routes: Routes, rng: np.random.Generator) -> None:
        self._routes, self._rng = routes, rng
        self._spots = [rng.choice(routes.goals)]
        self._times_s = [0.0]

    def at(self, time_s: ArrayLike) -> Places:
        """Return where the tag is, at each of these seconds since the walk began."""
        times_s = np.atleast_1d(np.asarray(time_s, np.float64))
        while self._times_s[-1] <= times_s.max():
            self._go_on()
        spots = np.column_stack(
            [np.interp(times_s, self._times_s, axis) for axis in np.transpose(self._spots)]
        )
        return places_in(self._routes.room, spots[:, :2], spots[:, 2].round().astype(np.int64))

    def _go_on(self) -> None:
        room = self._routes.room
        way = self._routes.between(self._spots[-1], self._rng.choice(self._routes.goals))
        for spot in way:
            step_m = (spot - self._spots[-1]) * [1, 1, _STAIR_LENGTH * room.floor_height_m]
            self._add(spot, float(np.linalg.norm(step_m)) / room.walk.speed_m_s)
        # A goal behind a wall with no door is given up after a second.
        self._add(self._spots[-1], self._rng.exponential(room.walk.pause_s) if len(way) else 1.0)

    def _add(self, spot: Floats, taking_s: float) -> None:
        self._spots.append(spot)
        self._times_s.append(self._times_s[-1] + taking_s)


def walks(room: Room, count: int, seed: int = 0) -> list[Walk]:
    """Return independent walks through the room."""
    shared, *own = np.random.default_rng([seed, 1]).spawn(count + 1)
    routes = Routes(room, shared)
    return [Walk(routes, rng) for rng in own]
