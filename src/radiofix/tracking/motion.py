"""Where a tag may have gone: probability spreads over the cells of a floor, and a little to other floors.

The blur is a matrix product along each axis of a box around the cells. A large site is cut into tiles, so
that a tag costs only the tiles it may be in.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from radiofix.core.arrays import Floats, Ints
from radiofix.core.cells import Cells

_FLOOR_CHANGES_PER_S = 0.003
_JUMPS_PER_S = 0.001  # to anywhere, so that a track which has gone astray can come back
_ZONE_CHANGES_PER_S = 0.5  # of a moving tag; fewer made probabilities too high on ble-tetam cut in nine
_NEGLIGIBLE = 1e-3  # of a tag's probability, in a tile that is then not worth the work
_TILE, _REACH = 64, 20  # in cells: the side of a tile, and the longest step


@dataclass(frozen=True)
class _Tile:
    """Some cells of a building, those within their reach, and where both lie in the box around them."""

    cells: Ints
    spots: Ints
    reached: Ints
    reached_spots: Ints
    shape: tuple[int, ...]  # floors, rows, columns

    def blur(self, mass: Floats, variance: float, floor_variance: float) -> Floats:
        """Take (len(cells), n) to (len(reached), n), with variances in cells² and floors²."""
        (n_floors, n_rows, n_columns), n = self.shape, mass.shape[1]
        box: Floats = np.zeros((n_floors * n_rows * n_columns, n), np.float32)
        box[self.spots] = mass
        box = _gaussian(n_columns, variance) @ box.reshape(-1, n_columns, n)
        box = _gaussian(n_rows, variance) @ box.reshape(n_floors, n_rows, -1)
        if n_floors > 1:
            box = _gaussian(n_floors, floor_variance) @ box.reshape(n_floors, -1)
        return box.reshape(-1, n).take(self.reached_spots, axis=0)


class Motion:
    """The transition between two steps, for many tags at once. It is symmetric."""

    def __init__(self, cells: Cells, step_s: float) -> None:
        self._pitch_m, self._floor_variance = cells.pitch_m, _FLOOR_CHANGES_PER_S * step_s
        self._tiles = _tiles(cells) if cells.places.has_xy else []
        jumps = np.expm1(step_s * (_JUMPS_PER_S if self._tiles else _ZONE_CHANGES_PER_S))
        self._jumps_per_cell = float(jumps / len(cells))
        self._scales: dict[float, Floats] = {}

    def spread(self, mass: Floats, variance_m2: Floats) -> Floats:
        """Move each row of (n, n_cells) by a normal step of that variance along x and y."""
        moved = mass.copy()
        rungs = np.rint(2 * np.log2(variance_m2))  # tags on one rung share their kernels
        for rung in set(rungs.tolist()) if self._tiles else ():
            variance, rows = 2 ** (rung / 2) / self._pitch_m**2, np.flatnonzero(rungs == rung)
            scale = self._scale(variance, mass.shape[1])
            moved[rows] = (self._blur(np.multiply(mass[rows].T, scale, order="C"), variance) * scale).T
        moved += mass.sum(axis=1, keepdims=True) * self._jumps_per_cell
        return moved

    def _scale(self, variance: float, n_cells: int) -> Floats:
        """Return Sinkhorn's scaling, with which every row and column of the blur sums to 1.

        Without it, probability would drain out of corridors and dead ends into halls.
        """
        if variance not in self._scales:
            scale: Floats = np.ones((n_cells, 1), np.float32)
            for _ in range(15):
                scale = np.sqrt(scale / self._blur(scale, variance, negligible=0))
            self._scales[variance] = scale
        return self._scales[variance]

    def _blur(self, mass: Floats, variance: float, negligible: float = _NEGLIGIBLE) -> Floats:
        if len(self._tiles) == 1:
            return self._tiles[0].blur(mass, variance, self._floor_variance)
        blurred, least = np.zeros_like(mass), mass.sum(axis=0) * negligible
        for tile in self._tiles:
            part = mass[tile.cells]
            if len(tags := np.flatnonzero(part.sum(axis=0) > least)):
                blurred[np.ix_(tile.reached, tags)] += tile.blur(
                    part[:, tags], variance, self._floor_variance
                )
        return blurred


def _tiles(cells: Cells) -> list[_Tile]:
    places, tiles = cells.places, []
    for building in np.unique(places.building):
        ours = np.flatnonzero(places.building == building)
        grid = np.rint((places.xy_m[ours] - places.xy_m[ours].min(axis=0)) / cells.pitch_m).astype(int)
        for corner in np.unique(grid // _TILE, axis=0) * _TILE:
            beyond = np.maximum(corner - grid, grid - corner - _TILE + 1).max(axis=1)
            near = beyond <= _REACH
            index = np.column_stack([places.level[ours], grid])[near]
            index -= index.min(axis=0)
            shape = tuple((index.max(axis=0) + 1).tolist())
            spots, inside = np.ravel_multi_index(tuple(index.T), shape), beyond[near] <= 0
            tiles.append(_Tile(ours[near][inside], spots[inside], ours[near], spots, shape))
    return tiles


@lru_cache(maxsize=512)
def _gaussian(n: int, variance: float) -> Floats:
    """Return the (n, n) blur along one axis, with a variance in cells² that holds below one cell too."""
    apart = np.abs(np.subtract.outer(np.arange(n), np.arange(n)))
    if variance < 0.4:
        kernel = np.select([apart == 0, apart == 1], [1 - variance, variance / 2])
    else:
        kernel = np.exp(-(apart**2) / (2 * variance)) / np.sqrt(2 * np.pi * variance)
    # Tiny factors are left out too: their products would be slow denormal numbers.
    return np.where((kernel > 1e-6) & (apart <= _REACH), kernel, 0).astype(np.float32)
