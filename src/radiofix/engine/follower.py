"""Sightings into fixes: the model's likelihood, the filter, and the model's reading of the posterior."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from radiofix.core.arrays import Bools, Floats, Ints, blocks
from radiofix.core.evidence import Evidence
from radiofix.core.fixes import LOST, NO_KNOWN_ANCHOR, Fixes
from radiofix.core.places import Places
from radiofix.engine.listener import Sighting
from radiofix.tracking.belief import PACE, Beliefs, Filter
from radiofix.tracking.motion import Motion
from radiofix.tracking.slots import Table

if TYPE_CHECKING:
    from radiofix.model.model import Model

Inspector = Callable[[Ints, Floats, Fixes, Table], None]
"""Is shown some tags' slots, posteriors, fixes and paces, since the posteriors are too large to return."""

_BLOCK = 1 << 19  # probabilities that stay in the processor's cache
_LARGEST_BLOCK = 1 << 23


class Follower:
    def __init__(self, model: Model, step_s: float) -> None:
        self._model = model
        self._filter = Filter(Motion(model.cells, step_s), step_s)
        self._beliefs = Beliefs(model.cells)

    def follow(
        self,
        sightings: Sequence[Sighting],
        *,
        smooth_ahead: int | None = None,
        inspect: Inspector | None = None,
    ) -> Fixes:
        """Return a fix for each row of each sighting.

        With `smooth_ahead`, fixes use later sightings too. That many at the end serve only so: they get
        no fixes, and are to be passed again.
        """
        settled = len(sightings) - (smooth_ahead or 0)
        slots = np.concatenate([sighting.slots for sighting in sightings])
        evidence = [sighting.evidence for sighting in sightings]
        placed = np.concatenate([part.heard for part in evidence]) > 0
        firsts = np.cumsum([0, *map(len, evidence)])
        tags = np.unique(slots[placed])
        self._beliefs.make_room(int(slots.max()) + 1)

        lost = np.concatenate([sighting.lost for sighting in sightings])
        done = [np.flatnonzero(~placed[: firsts[settled]])]
        fixes = [missing_fixes(lost[done[0]])]
        tag_size = len(sightings) * len(self._model.cells)
        for block in blocks(len(tags), tag_size, min(_BLOCK * len(sightings), _LARGEST_BLOCK)):
            rows = [_rows_of(sighting, tags[block]) for sighting in sightings]
            if any(map(len, rows[:settled])):
                done += [first + part for first, part in zip(firsts, rows[:settled], strict=False)]
                fixes.append(self._block(sightings, rows, settled, smooth_ahead is not None, inspect))
        return _in_order(fixes, np.argsort(np.concatenate(done), kind="stable"))

    def _block(
        self,
        sightings: Sequence[Sighting],
        rows: list[Ints],
        settled: int,
        smooth: bool,
        inspect: Inspector | None,
    ) -> Fixes:
        parts = list(zip(sightings, rows, strict=True))
        slots = np.concatenate([sighting.slots[part] for sighting, part in parts])
        pace = np.concatenate([sighting.pace[part] for sighting, part in parts], dtype=PACE)
        evidence = Evidence.concat([sighting.evidence.take(part) for sighting, part in parts])
        ends = np.cumsum([len(part) for part in rows]).tolist()
        steps = [slice(end - len(part), end) for end, part in zip(ends, rows, strict=True) if len(part)]
        n_settled = ends[settled - 1]

        # Each row's place in its tag's chain: the row before it, or -1 where that is in the beliefs.
        order = np.argsort(slots, kind="stable")
        previous = np.full(len(slots), -1)
        previous[order[1:]] = np.where(np.diff(slots[order]) == 0, order[:-1], -1)
        pace["first"] |= (previous < 0) & ~self._beliefs.has(slots)

        posterior = self._model.log_likelihood(evidence)
        for step in steps:
            if (stored := previous[step] < 0).all():
                before = self._beliefs.get(slots[step])
            else:
                before = posterior[previous[step]]
                if stored.any():
                    before[stored] = self._beliefs.get(slots[step][stored])
            posterior[step] = self._filter.forward(before, posterior[step], pace[step])
        last = np.setdiff1d(np.arange(n_settled), previous[:n_settled])
        self._beliefs.put(slots[last], posterior[last])

        for step in reversed(steps if smooth else []):
            later = step.start + np.flatnonzero((previous[step] >= 0) & ~pace["first"][step])
            if len(later):
                earlier = previous[later]
                posterior[earlier] = self._filter.backward(posterior[earlier], posterior[later], pace[later])
        for step in steps:
            if step.start < n_settled:
                self._beliefs.steady(slots[step], posterior[step], pace[step])

        fixes = self._model.read_out(posterior[:n_settled])
        fixes = replace(fixes, status=self._model.status(evidence.take(slice(n_settled)), fixes))
        if inspect:
            inspect(slots[:n_settled], posterior[:n_settled], fixes, pace[:n_settled])
        return fixes


def _rows_of(sighting: Sighting, tags: Ints) -> Ints:
    """Return the rows with evidence whose slots lie in the range of the ascending `tags`."""
    first, end = np.searchsorted(sighting.slots, [tags[0], tags[-1] + 1])
    rows: Ints = first + np.flatnonzero(sighting.evidence.heard[first:end])
    return rows


def missing_fixes(lost: Bools) -> Fixes:
    status = np.where(lost, LOST, NO_KNOWN_ANCHOR)
    nothing = np.full(len(status), np.nan)
    return Fixes(Places.at(np.full((len(status), 2), np.nan)), nothing, nothing, status)


def _in_order(parts: list[Fixes], order: Ints) -> Fixes:
    columns = [
        np.concatenate([getattr(part, name) for part in parts])[order]
        for name in ("radius_m", "probability", "status")
    ]
    return Fixes(Places.concat([part.places for part in parts]).take(order), *columns)
