"""Sightings into fixes: the model's likelihood, the filter, and the model's reading of the posterior."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from radiofix.core.arrays import Bools, Floats, Ints, blocks
from radiofix.core.evidence import Evidence
from radiofix.core.fixes import LOST, NO_KNOWN_ANCHOR, Fixes
from radiofix.core.places import Places
from radiofix.engine.listener import Sighting
from radiofix.model.model import Model
from radiofix.tracking.belief import PACE, Beliefs, Filter, news
from radiofix.tracking.gain import GAIN, learn_gain, without_gain
from radiofix.tracking.motion import Motion
from radiofix.tracking.slots import Table, make_room

Inspector = Callable[[Ints, Floats, Fixes, Table], None]
"""Is shown some tags' slots, posteriors, fixes and paces, since the posteriors are too large to return."""

_BLOCK = 1 << 19  # probabilities that stay in the processor's cache
_LARGEST_BLOCK = 1 << 23


@dataclass
class _Rows:
    """The rows of one sighting that have evidence and belong to a block of tags."""

    rows: Ints
    slots: Ints
    evidence: Evidence
    pace: Table

    @classmethod
    def of(cls, sighting: Sighting, tags: Ints) -> "_Rows":
        """Take the slots from the first to the last of the ascending `tags`."""
        first, end = np.searchsorted(sighting.slots, [tags[0], tags[-1] + 1])
        rows = first + np.flatnonzero(sighting.evidence.heard[first:end])
        evidence = sighting.evidence if len(rows) == len(sighting.slots) else sighting.evidence.take(rows)
        return cls(rows, sighting.slots[rows], evidence, sighting.pace.take(rows))


class Follower:
    def __init__(self, model: Model, step_s: float) -> None:
        self._model = model
        self._filter = Filter(Motion(model.cells, step_s), step_s)
        self._beliefs = Beliefs(model.cells)
        self._gains: Table = np.zeros(0, GAIN)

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
        firsts = np.cumsum([0, *(len(sighting.slots) for sighting in sightings)])
        n_slots = max(int(sighting.slots.max(initial=0)) for sighting in sightings) + 1
        self._beliefs.make_room(n_slots)
        make_room(self._gains, n_slots)

        done, fixes = [np.flatnonzero(~placed)], [missing_fixes(lost[~placed])]
        tags = np.flatnonzero(np.bincount(slots[placed]))
        budget = min(_BLOCK * len(sightings), _LARGEST_BLOCK)
        for block in blocks(len(tags), len(sightings) * len(self._model.cells), budget):
            steps = [_Rows.of(sighting, tags[block]) for sighting in sightings]
            done += [first + step.rows for first, step in zip(firsts, steps[:settled], strict=False)]
            now, later = (
                [step for step in part if len(step.rows)] for part in (steps[:settled], steps[settled:])
            )
            posteriors = self._posteriors(now, later, smooth=ahead is not None)
            fixes.append(self._read_out(now, posteriors, inspect))
        return Fixes.concat(fixes).take(np.argsort(np.concatenate(done), kind="stable"))

    def _posteriors(self, settled: list[_Rows], later: list[_Rows], *, smooth: bool) -> list[Floats]:
        steps = settled + later
        tags = np.unique(np.concatenate([step.slots for step in steps]))
        belief, gains, begun = self._beliefs.get(tags), self._gains.take(tags), self._beliefs.has(tags)
        rows = [np.searchsorted(tags, step.slots) for step in steps]
        posteriors = []
        for step, at in zip(steps, rows, strict=True):
            step.pace["first"] |= ~begun[at]
            begun[at] = True
            posterior, gains[at] = self._forward(step, belief[at], gains.take(at))
            belief[at] = posterior
            posteriors.append(posterior)
            if step is settled[-1]:
                self._beliefs.put(tags[begun], belief[begun])
                self._gains[tags] = gains

        if smooth:  # `belief` and `pace` now hold each tag's next step, as the loop goes back
            pace = np.zeros(len(tags), PACE)
            pace["first"] = True
            for step, at, posterior in reversed(list(zip(steps, rows, posteriors, strict=True))):
                if (on := ~pace["first"][at]).any():
                    posterior[on] = self._filter.backward(posterior[on], belief[at[on]], pace.take(at[on]))
                belief[at], pace[at] = posterior, step.pace
        return posteriors[: len(settled)]

    def _forward(self, step: _Rows, before: Floats, gain: Table) -> tuple[Floats, Table]:
        gain[step.pace["first"]] = 0
        evidence, cells = without_gain(step.evidence, gain), self._model.cells.places
        posterior = self._filter.forward(before, self._model.log_likelihood(evidence), step.pace)
        weight = news(step.pace) * (step.pace["moving"] > 0.95)
        if cells.has_xy and weight.any():
            learn_gain(gain, evidence, self._model.expected_dbm(cells.take(posterior.argmax(axis=1))), weight)
        return posterior, gain

    def _read_out(self, steps: list[_Rows], posteriors: list[Floats], inspect: Inspector | None) -> Fixes:
        for step, posterior in zip(steps, posteriors, strict=True):
            self._beliefs.steady(step.slots, posterior, step.pace)
        fixes = self._model.read_out(np.concatenate(posteriors) if len(steps) > 1 else posteriors[0])
        fixes = replace(fixes, status=self._model.status(Evidence.concat([s.evidence for s in steps]), fixes))
        if inspect:
            [step] = steps
            inspect(step.slots, posteriors[0], fixes, step.pace)
        return fixes


def missing_fixes(lost: Bools) -> Fixes:
    nothing = np.full(len(lost), np.nan)
    status = np.where(lost, LOST, NO_KNOWN_ANCHOR)
    return Fixes(Places.at(np.full((len(lost), 2), np.nan)), nothing, nothing, status)
