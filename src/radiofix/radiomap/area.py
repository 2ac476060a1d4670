"""The surveyed area of each floor, as a grid of cells."""

import numpy as np
from scipy.spatial import KDTree

from radiofix.core.arrays import Bools, Floats
from radiofix.core.cells import Cells
from radiofix.core.folds import squares
from radiofix.core.places import Places

_SAME_SPOT_M = 0.1  # a robot or a total station logs a slightly different position for each scan at one stop
_BRIDGE = 2.0  # a gap is filled unless a disc of this radius, in spacings, fits into it
_MARGIN = 0.4  # how far the area reaches past its outermost places, in spacings


def spacing_m(places: Places) -> float:
    """Return the usual distance between neighbouring places: the pitch, where they lie on a grid."""
    known, gaps = places.distinct(), []
    if side_m := min(_SAME_SPOT_M, float(np.ptp(known.xy_m, axis=0).max()) / 40):
        known = known.take(np.unique(squares(known, side_m), return_index=True)[1])
    for level in np.unique(known.level):
        xy_m = known.xy_m[known.level == level]
        if len(xy_m) > 1:  # the third neighbour, so that pairs and rows of places do not hide the gaps
            gaps.append(KDTree(xy_m).query(xy_m, [4 if len(xy_m) > 8 else 2])[0][:, 0])
    return float(np.quantile(np.concatenate(gaps), 0.6)) if gaps else 1.0


def surveyed_cells(places: Places, *, max_cells: int) -> Cells:
    """Cover the places, and the gaps between neighbours, with the finest grid of at most `max_cells`."""
    known = places.distinct()
    if not known.has_xy:
        return Cells(known, 0.0)
    floors = [known.take(known.level == level) for level in np.unique(known.level)]
    max_cells = max(max_cells, 9 * len(floors))
    gap_m, origin_m = spacing_m(known), (known.xy_m.min(axis=0) + known.xy_m.max(axis=0)) / 2
    pitch_m = gap_m * min(
        0.25 * np.sqrt(max(1, len(known) / (4 * max_cells))), np.sqrt(len(known) / max_cells)
    )
    while True:
        grids = [_cover((floor.xy_m - origin_m) / pitch_m, gap_m / pitch_m) for floor in floors]
        excess = sum(map(len, grids)) / max_cells
        if excess <= 1:
            break
        pitch_m *= max(1.05, np.sqrt(excess))
    parts = []
    for floor, grid in zip(floors, grids, strict=True):
        xy_m = origin_m + grid * pitch_m
        zone = floor.zone[KDTree(floor.xy_m).query(xy_m)[1]]
        parts.append(Places.at(xy_m, floor.floor[0], floor.building[0], zone))
    return Cells(Places.concat(parts), float(pitch_m))


def within_reach(cells: Cells, places: Places) -> Bools:
    """Mark the cells within the usual margin of the places' convex hull, which sixteen sides stand for."""
    if not places.has_xy:
        return np.ones(len(cells), bool)
    angle = np.arange(16) * np.pi / 8
    outward = np.stack([np.cos(angle), np.sin(angle)])
    farthest_m = ((places.distinct().xy_m - cells.origin_m) @ outward).max(axis=0)
    margin_m = max(_MARGIN * spacing_m(places), cells.pitch_m)
    return np.asarray((cells.local_m @ outward <= farthest_m + margin_m).all(axis=1))


def _cover(points: Floats, gap: float) -> Floats:
    """Return the whole-numbered points inside the morphological closing of `points`, plus a margin."""
    bridge, margin = max(_BRIDGE * gap, 1.2), max(_MARGIN * gap, 0.75)
    side = int(bridge) + 3
    tiles = np.unique(np.floor(points / side) @ [1, 1j])
    tiles = np.unique(tiles[:, None] + _square(-1, 2))
    keys = np.sort((tiles[:, None] * side + _square(0, side)).ravel())
    grid = np.column_stack([keys.real, keys.imag])
    away = KDTree(points).query(grid, distance_upper_bound=side)[0]
    near, rim = away <= bridge, (away > bridge) & (away < bridge + 2)
    depth = KDTree(grid[rim]).query(grid[near])[0]
    return np.asarray(grid[near][(away[near] <= margin) | (depth > bridge - margin)])


def _square(first: int, stop: int) -> Floats:
    steps = np.arange(first, stop)
    return np.asarray((steps[:, None] + 1j * steps).ravel())
