"""Readers' clocks onto the engine's.

A reader's times give the order and spacing of its reads, whatever their date. Times that are not about
now are moved by a whole number of ticks, so that the same reads still share a tick.
"""

import math
from dataclasses import dataclass, field

import numpy as np

from radiofix.core.arrays import Bools, Floats, Ints

LATE_S = 5.0  # reads this much behind the newest are in time
_EARLY_S = 2.0
_PAUSE_S = 120.0  # the longest silence within a recording that comes faster than real time
_BACKLOG_S = 1500.0  # below half an hour, the least error of a wrong time zone
_PATIENCE_S = 10.0  # a backlog is caught up by then; a reader that stays behind has a wrong clock
_ERA_S = 3600.0
_UNUSED_S = 600.0
_MAX_CLOCKS = 1000
_MAX_RUNS = 100


@dataclass(eq=False)
class Clock:
    """The time that some anchors keep."""

    number: int
    shift: int  # ticks to add to its times
    newest_s: float  # by its own time
    used_s: float  # by the engine's
    anchors: dict[int, float] = field(default_factory=dict)  # when each last used it


@dataclass(frozen=True)
class Run:
    """The reads of one batch that share a clock."""

    reads: Bools
    clock: int  # 0 is the engine's own
    shift: int
    gained: int = 0  # ticks that the clock has just run ahead, by which its tags' past must move back
    suspect: bool = False  # old times from anchors that kept good time a moment ago: stale reads, perhaps


class Clocks:
    def __init__(self, tick_s: float, wait_s: float) -> None:
        self._tick_s, self._wait_s = tick_s, wait_s
        self._own = Clock(0, 0, -math.inf, -math.inf)
        self._others: list[Clock] = []
        self._made = 0
        self._behind_since_s: dict[int, float] = {}

    def place(self, time_s: Floats, anchor: Ints, now_s: float) -> list[Run]:
        """Split the reads that have a time by clock, and say how each clock relates to the engine's."""
        self._others = [clock for clock in self._others[-_MAX_CLOCKS:] if now_s - clock.used_s < _UNUSED_S]
        runs = reversed(_runs(time_s, anchor))
        return [self._run(reads, time_s[reads], anchor[reads], now_s) for reads in runs]

    def _run(self, reads: Bools, time_s: Floats, anchor: Ints, now_s: float) -> Run:
        first_s, last_s = float(time_s.min()), float(time_s.max())
        anchors = set(np.flatnonzero(np.bincount(anchor)).tolist())
        to_now = math.ceil(now_s / self._tick_s) - math.ceil(last_s / self._tick_s)

        def lead_s(clock: Clock) -> float:
            return last_s + clock.shift * self._tick_s - now_s

        def in_time(clock: Clock) -> bool:
            return -LATE_S <= lead_s(clock) <= _EARLY_S + 2 * self._tick_s * (clock is not self._own)

        def carried_on(clock: Clock) -> bool:
            follows = -LATE_S <= first_s - clock.newest_s <= _PAUSE_S
            return follows and lead_s(clock) >= -LATE_S and not clock.anchors.keys().isdisjoint(anchors)

        clocks = [self._own, *self._others]
        clock = max(filter(carried_on, clocks), key=lambda clock: clock.used_s, default=None)
        clock = clock or next(filter(in_time, clocks), None)
        if clock is None and self._is_backlog(anchors, now_s - last_s, now_s):
            return Run(reads, 0, 0)

        gained = 0
        if clock is None:
            # Late enough that the next such batch, in real time, finds its ticks still open.
            oldest_s = max(first_s, last_s - min(self._tick_s, _EARLY_S))
            clock = self._new(math.ceil((now_s - self._wait_s - oldest_s) / self._tick_s - 1e-5))
        elif not in_time(clock):
            gained = clock.shift - to_now
            clock = self._new(to_now) if clock is self._own else clock
            clock.shift = to_now
        clock.newest_s, clock.used_s = max(clock.newest_s, last_s), now_s
        clock.anchors |= dict.fromkeys(anchors, now_s)
        if clock is self._own and self._behind_since_s:
            self._behind_since_s = {a: s for a, s in self._behind_since_s.items() if a not in anchors}
        suspect = last_s < now_s - LATE_S and all(
            now_s - self._own.anchors.get(anchor, -math.inf) < _PATIENCE_S for anchor in anchors
        )
        return Run(reads, clock.number, clock.shift, gained, suspect)

    def _is_backlog(self, anchors: set[int], behind_s: float, now_s: float) -> bool:
        """Believe old times from anchors that have kept good time, unless they stay behind."""
        if not (0 < behind_s < _BACKLOG_S and anchors <= self._own.anchors.keys()):
            return False
        return now_s - min(self._behind_since_s.setdefault(a, now_s) for a in anchors) < _PATIENCE_S

    def _new(self, shift: int) -> Clock:
        self._made += 1
        self._others.append(Clock(self._made, shift, -math.inf, -math.inf))
        return self._others[-1]


def _runs(time_s: Floats, anchor: Ints) -> list[Bools]:
    """Cut the times at each gap, except where an anchor has reads on both sides and the gap is no jump."""
    timed = ~np.isnan(time_s)
    times_s = np.sort(time_s[timed])
    if not len(times_s):
        return []
    cuts = np.flatnonzero(np.diff(times_s) > LATE_S)
    if not len(cuts):
        return [timed]
    eras_s = times_s[1:][np.diff(times_s) > _ERA_S]
    piece = np.searchsorted(times_s[cuts + 1], time_s[timed], side="right")
    era = np.searchsorted(eras_s, time_s[timed], side="right")
    owners, owner = np.unique(era << 32 | anchor[timed], return_inverse=True)
    first, last = np.full(len(owners), len(cuts)), np.zeros(len(owners), np.int64)
    np.minimum.at(first, owner, piece)
    np.maximum.at(last, owner, piece)
    bridged = np.cumsum(
        np.bincount(first, minlength=len(cuts) + 1) - np.bincount(last, minlength=len(cuts) + 1)
    )
    run = np.full(len(time_s), -1)
    run[timed] = np.concatenate([[0], np.cumsum(bridged[:-1] == 0)])[piece]
    # A reader that sends noise for times must not cost a clock for each read: the rest count as untimed.
    return [run == number for number in np.sort(np.argsort(np.bincount(run[timed]))[-_MAX_RUNS:])]
