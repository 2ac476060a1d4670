"""Where a tag may have gone: probability spreads over the cells of a floor, and a little to other floors."""

from dataclasses import dataclass, field

import numpy as np

from radiofix.core.arrays import Floats, Ints
from radiofix.core.cells import Cells

_FLOOR_CHANGES_PER_S = 0.003
_JUMPS_PER_S = 0.001  # to anywhere, so that a track which has gone astray can come back
_ZONE_CHANGES_PER_S = 0.05
_NEGLIGIBLE = 1e-4  # of a tag's probability, in a building that is then not worth the work


@dataclass
class _Building:
    """A run of cells, and where they lie in the box of floors, rows and columns around them."""

    cells: slice
    shape: tuple[int, int, int]
    spot: Ints
    kernels: dict[tuple[float, float], tuple[list[Floats], Floats]] = field(default_factory=dict)

    def spread(self, mass: Floats, variance: float, floor_variance: float) -> Floats:
        """Blur by these variances, in cells² and floors²."""
        if (variance, floor_variance) not in self.kernels:
            axes = list(map(_gaussian, self.shape, (floor_variance, variance, variance)))
            # Sinkhorn's scaling makes every row and column of the blur sum to 1. Without it, probability
            # would drain out of corridors and dead ends into halls.
            scale: Floats = np.ones((1, len(self.spot)), np.float32)
            for _ in range(15):
                scale = np.sqrt(scale / self._blur(scale, *axes))
            self.kernels[variance, floor_variance] = axes, scale
        axes, scale = self.kernels[variance, floor_variance]
        return self._blur(mass * scale, *axes) * scale

    def _blur(self, mass: Floats, floors: Floats, rows: Floats, columns: Floats) -> Floats:
        n_floors, n_rows, n_columns = self.shape
        box: Floats = np.zeros((n_floors * n_rows * n_columns, len(mass)), np.float32)
        box[self.spot] = mass.T
        box = columns @ box.reshape(-1, n_columns, len(mass))
        box = rows @ box.reshape(n_floors, n_rows, -1)
        if n_floors > 1:
            box = floors @ box.reshape(n_floors, -1)
        return box.reshape(-1, len(mass)).take(self.spot, axis=0).T


class Motion:
    """The transition between two steps, for many tags at once."""

    def __init__(self, cells: Cells, step_s: float) -> None:
        self._pitch_m, self._floor_changes = cells.pitch_m, _FLOOR_CHANGES_PER_S * step_s
        self._buildings = _buildings(cells) if cells.places.has_xy else []
        self._jumps = -np.expm1(-step_s * (_JUMPS_PER_S if self._buildings else _ZONE_CHANGES_PER_S))

    def spread(self, mass: Floats, variance_m2: Floats) -> Floats:
        """Move each row of (n, n_cells) by a normal step of that variance along x and y."""
        moved = mass.copy()
        rungs = np.rint(2 * np.log2(variance_m2)).astype(int)  # tags on one rung share their kernels
        total = mass.sum(axis=1)
        for building in self._buildings:
            inside = mass[:, building.cells].sum(axis=1) > _NEGLIGIBLE * total
            for rung in np.unique(rungs[inside]).tolist():
                rows = np.flatnonzero(inside & (rungs == rung))
                part, variance = mass[rows, building.cells], 2 ** (rung / 2) / self._pitch_m**2
                moved[rows, building.cells] = building.spread(part, variance, self._floor_changes)
        moved += (total * float(self._jumps / (1 - self._jumps + 1e-9) / mass.shape[1]))[:, None]
        return moved


def _buildings(cells: Cells) -> list[_Building]:
    places = cells.places
    firsts = np.sort(np.unique(places.building, return_index=True)[1]).tolist()
    buildings = []
    for run in map(slice, firsts, [*firsts[1:], len(cells)]):
        grid = np.rint((places.xy_m[run] - places.xy_m[run].min(axis=0)) / cells.pitch_m).astype(int)
        index = (places.level[run] - places.level[run].min(), grid[:, 0], grid[:, 1])
        floors, rows, columns = (int(axis.max()) + 1 for axis in index)
        shape = (floors, rows, columns)
        buildings.append(_Building(run, shape, np.ravel_multi_index(index, shape)))
    return buildings


def _gaussian(n: int, variance: float) -> Floats:
    """Return the (n, n) blur along one axis, with a variance in cells² that holds below one cell too."""
    apart = np.abs(np.subtract.outer(np.arange(n), np.arange(n)))
    if variance < 0.4:
        kernel = np.select([apart == 0, apart == 1], [1 - variance, variance / 2])
    else:
        kernel = np.exp(-(apart**2) / (2 * variance)) / np.sqrt(2 * np.pi * variance)
    return np.where(kernel > 1e-6, kernel, 0).astype(np.float32)  # tiny products would be slow denormals
