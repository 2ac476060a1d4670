"""Sightings into fixes: the model's likelihood, the filter, and the model's reading of the posterior."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from radiofix.core.arrays import Bools, Floats, Ints, blocks
from radiofix.core.evidence import Evidence
from radiofix.core.fixes import LOST, NO_KNOWN_ANCHOR, Fixes
from radiofix.core.places import Places
from radiofix.engine.listener import Sighting
from radiofix.model.model import Model
from radiofix.tracking.belief import PACE, Beliefs, Filter, news
from radiofix.tracking.gain import GAIN, PERIOD, learn_gains, residuals_db, without_gain
from radiofix.tracking.motion import Motion
from radiofix.tracking.slots import Table, make_room
from radiofix.tracking.stillness import SURELY_MOVING

Inspector = Callable[[Ints, Floats, Fixes, Table], None]
"""Is shown some tags' slots, posteriors, fixes and paces, since the posteriors are too large to return."""

_BLOCK = 1 << 19  # probabilities that stay in the processor's cache
_LARGEST_BLOCK = 1 << 23
_LEAST_ROWS = 128  # below this, the model's matrix products run well under their rate


@dataclass(frozen=True)
class _Block:
    """The rows with evidence of some tags, in time order. The first `n_settled` are to get fixes."""

    rows: Ints  # counted through all the sightings
    slots: Ints
    evidence: Evidence
    pace: Table
    n_settled: int

    @classmethod
    def of(cls, sightings: Sequence[Sighting], settled: int, first_slot: int, last_slot: int) -> Self:
        parts, offset = [], 0
        for sighting in sightings:
            first, end = np.searchsorted(sighting.slots, [first_slot, last_slot + 1])
            rows = first + np.flatnonzero(sighting.evidence.heard[first:end])
            evidence = sighting.evidence if len(rows) == len(sighting.slots) else sighting.evidence.take(rows)
            parts.append((offset + rows, sighting.slots[rows], evidence, sighting.pace.take(rows)))
            offset += len(sighting.slots)
        numbers, slots, evidences, paces = zip(*parts, strict=True)
        return cls(
            np.concatenate(numbers),
            np.concatenate(slots),
            Evidence.concat(evidences),
            np.concatenate(paces, dtype=PACE),
            sum(map(len, numbers[:settled])),
        )


class Follower:
    def __init__(self, model: Model, step_s: float) -> None:
        self._model = model
        self._filter = Filter(Motion(model.cells, step_s), step_s)
        self._beliefs = Beliefs(model.cells)
        self._gains: Table = np.zeros(0, GAIN)

    def forget(self, slots: Ints) -> None:
        self._gains[slots[slots < len(self._gains)]] = 0

    def follow(
        self, sightings: Sequence[Sighting], *, ahead: int | None = None, inspect: Inspector | None = None
    ) -> Fixes:
        """Return a fix for each row of each sighting.

        With `ahead`, fixes are smoothed by later sightings. That many at the end serve only so: they get
        no fixes, and are to be passed again.
        """
        settled = len(sightings) - (ahead or 0)
        slots = np.concatenate([sighting.slots for sighting in sightings[:settled]])
        placed = np.concatenate([sighting.evidence.heard for sighting in sightings[:settled]]) > 0
        lost = np.concatenate([sighting.lost for sighting in sightings[:settled]])
        self._beliefs.make_room(int(slots.max()) + 1)
        make_room(self._gains, int(slots.max()) + 1)

        done: list[Ints] = [np.flatnonzero(~placed)]
        fixes = [_missing_fixes(lost[~placed])]
        tags, n_cells = np.flatnonzero(np.bincount(slots[placed])), len(self._model.cells)
        budget = min(max(_BLOCK, _LEAST_ROWS * n_cells) * len(sightings), _LARGEST_BLOCK)
        for some in blocks(len(tags), len(sightings) * n_cells, budget):
            block = _Block.of(sightings, settled, tags[some][0], tags[some][-1])
            posterior = self._posteriors(block, smooth=ahead is not None)
            rows = slice(block.n_settled)
            found = self._model.read_out(posterior)
            fixes.append(replace(found, status=self._model.status(block.evidence.take(rows), found)))
            done.append(block.rows[rows])
            if inspect:
                inspect(block.slots[rows], posterior, fixes[-1], block.pace[rows])
        return Fixes.concat(fixes).take(np.argsort(np.concatenate(done), kind="stable"))

    def _posteriors(self, block: _Block, *, smooth: bool) -> Floats:
        """Each tag's rows form a chain. All tags' first links are worked at once, then their second."""
        slots, pace, n = block.slots, block.pace, len(block.slots)
        order = np.argsort(slots, kind="stable")
        rank, previous = np.empty(n, np.int64), np.empty(n, np.int64)
        rank[order] = np.arange(n) - np.searchsorted(slots[order], slots[order])
        previous[order] = np.roll(order, 1)
        pace["first"] |= (rank == 0) & ~self._beliefs.has(slots)

        posterior = self._filtered(block, rank, previous)
        last = np.arange(n) < block.n_settled
        last[previous[last & (rank > 0)]] = False
        self._beliefs.put(slots[last], posterior if last.all() else posterior[last])
        for rows in reversed(_groups(rank)[1:] if smooth else []):
            if len(later := rows[~pace["first"][rows]]):
                earlier = previous[later]
                posterior[earlier] = self._filter.backward(posterior[earlier], posterior[later], pace[later])
        for rows in _groups(rank[: block.n_settled]) if self._beliefs.can_flicker else []:
            posterior[rows] = self._beliefs.steady(slots[rows], posterior[rows], pace[rows])
        return posterior[: block.n_settled]

    def _filtered(self, block: _Block, rank: Ints, previous: Ints) -> Floats:
        cells, pace = self._model.cells.places, block.pace
        tags, tag = np.unique(block.slots, return_inverse=True)
        gains, settled_gains = self._gains.take(tags), self._gains.take(tags)
        period, into = np.divmod(gains["steps"][tag] + rank, PERIOD)
        posterior = np.empty((len(rank), len(cells)), np.float32)
        for rows in _groups(period):
            evidence = without_gain(block.evidence.take(rows), gains["db"][tag[rows]])
            likelihood = self._model.log_likelihood(evidence)
            likeliest = np.empty(len(rows), np.int64)
            for turn in _groups(np.minimum(rank, into)[rows]):
                at = rows[turn]
                before = posterior[previous[at]] if rank[at[0]] else self._beliefs.get(block.slots[at])
                posterior[at] = after = self._filter.forward(before, likelihood[turn], pace.take(at))
                likeliest[turn] = after.argmax(axis=1)

            weight = news(pace)[rows] * (pace["moving"][rows] > SURELY_MOVING) * cells.has_xy
            residual_db = np.zeros(len(rows))
            if len(on := np.flatnonzero(weight)):
                residual_db[on] = residuals_db(
                    evidence.take(on), self._model.expected_dbm(cells.take(likeliest[on]))
                )
            learn_gains(gains, tag[rows], residual_db, weight)
            settled = rows < block.n_settled
            learn_gains(settled_gains, tag[rows[settled]], residual_db[settled], weight[settled])
        self._gains[tags] = settled_gains
        return posterior


def _groups(numbers: Ints) -> list[Ints]:
    """Return the rows that hold each number, from the least."""
    order = np.argsort(numbers, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(numbers[order])) + 1)


def _missing_fixes(lost: Bools) -> Fixes:
    nothing = np.full(len(lost), np.nan)
    status = np.where(lost, LOST, NO_KNOWN_ANCHOR)
    return Fixes(Places.at(np.full((len(lost), 2), np.nan)), nothing, nothing, status)
