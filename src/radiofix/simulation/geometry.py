"""A room's walls as line segments, its named areas, and the places to survey and test."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely

from radiofix.core.arrays import Bools, Floats, Ints
from radiofix.core.errors import InputError, LimitError
from radiofix.core.places import Places
from radiofix.simulation.room import Room

CLEARANCE_M = 0.2  # nobody stands or walks nearer to a wall
MAX_PLACES = 200_000


@dataclass(frozen=True)
class Segments:
    """The solid stretches of wall on one floor. A door is a gap."""

    ends_m: Floats  # (n, 2, 2): start and end, each x and y
    loss_db: Floats  # (n,)

    def crossed(self, source_m: Floats, targets_m: Floats) -> Bools:
        """(n_targets, n): whether the line from the source to each target goes through each segment."""
        start, end = self.ends_m[:, 0] - source_m, self.ends_m[:, 1] - source_m
        ray = (targets_m - source_m)[:, None]
        # An end that lies on the ray counts for one side only, so a joint of two walls is crossed once.
        ends_apart = (_cross(ray, start) > 0) != (_cross(ray, end) > 0)
        sides_apart = _cross(end - start, -start) * _cross(end - start, ray - start) < 0
        return np.asarray(ends_apart & sides_apart)


def _cross(a: Floats, b: Floats) -> Floats:
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]


def segments(room: Room, floor: int) -> Segments:
    ends_m, loss_db = [], []
    for wall in room.walls:
        if wall.floor in (None, floor):
            start, along = np.array(wall.start), np.subtract(wall.end, wall.start)
            length_m = float(np.hypot(*along))
            doors_m, half_m = np.sort(wall.doors_m), wall.door_width_m / 2
            for first, last in zip([0, *(doors_m + half_m)], [*(doors_m - half_m), length_m], strict=True):
                if last > first:
                    ends_m.append([start + along * first / length_m, start + along * last / length_m])
                    loss_db.append(wall.loss_db)
    return Segments(np.reshape(ends_m, (-1, 2, 2)), np.array(loss_db))


def open_floor(room: Room, floor: int, clearance_m: float = CLEARANCE_M) -> Any:
    """Return the shapely geometry of where a person can be."""
    lines = shapely.linestrings(segments(room, floor).ends_m)
    walls = shapely.union_all(shapely.buffer(lines, clearance_m, cap_style="square"))
    space = shapely.box(0, 0, *room.size_m).difference(walls)
    shapely.prepare(space)
    return space


def places_in(room: Room, xy_m: Floats, floor: Ints | int = 0) -> Places:
    """Return these places, each with the name of the first area that holds it."""
    places = Places.at(xy_m, floor)
    index = np.full(len(places), -1)
    for number, area in reversed(list(enumerate(room.areas))):
        inside = shapely.intersects_xy(shapely.Polygon(area.polygon), places.xy_m)
        index[inside & (places.floor == area.floor)] = number
    return Places.at(xy_m, floor, zone=np.array([*(area.name for area in room.areas), ""])[index])


def survey_places(room: Room) -> Places:
    """Return a centred square grid on every floor, without the points that fall in a wall."""
    size_m, pitch_m = np.array(room.size_m), room.survey.pitch_m
    counts = np.maximum((size_m - 2 * room.survey.margin_m) / pitch_m + 1 + 1e-9, 1).astype(int)
    if counts.prod() * room.floors > MAX_PLACES:
        raise LimitError(f"{room.name}: the survey has over {MAX_PLACES:,} places. Raise its `pitch_m`.")
    first_m = (size_m - (counts - 1) * pitch_m) / 2
    grid_m = np.abs(first_m + np.indices(counts).reshape(2, -1).T * pitch_m).round(3)
    floors = [(floor, shapely.intersects_xy(open_floor(room, floor), grid_m)) for floor in range(room.floors)]
    places = Places.concat([places_in(room, grid_m[free], floor) for floor, free in floors])
    if len(np.unique(places.xy_m, axis=0)) < 2:
        raise InputError(f"{room.name}: the survey has fewer than two places a floor. Lower its `pitch_m`.")
    return places


def random_places(room: Room, count: int, among: Places, rng: np.random.Generator) -> Places:
    """Return places drawn evenly from the open floor that lies between those of `among`."""
    span = shapely.MultiPoint([among.xy_m.min(axis=0), among.xy_m.max(axis=0)]).buffer(1e-3).envelope
    floors = rng.choice(among.floor, count)
    xy_m = np.empty((count, 2))
    for floor in np.unique(floors):
        here = floors == floor
        xy_m[here] = random_points(open_floor(room, floor).intersection(span), here.sum(), rng)
    return places_in(room, xy_m.round(3), floors)


def random_points(space: Any, count: int, rng: np.random.Generator) -> Floats:
    """Return (count, 2) points drawn evenly from a shapely polygon."""
    triangles = shapely.get_parts(shapely.constrained_delaunay_triangles(space))
    areas = shapely.area(triangles)
    corners = shapely.get_coordinates(triangles).reshape(-1, 4, 2)[:, :3]
    chosen = corners[rng.choice(len(areas), count, p=areas / areas.sum())]
    return np.asarray(np.einsum("nk,nkd->nd", rng.dirichlet(np.ones(3), count), chosen))
