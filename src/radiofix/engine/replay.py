"""Tracks from a log: the engine's listener and follower, run on the log's own times."""

import logging
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from radiofix.core.arrays import Ints
from radiofix.core.errors import InputError, LimitError
from radiofix.core.fixes import Fixes
from radiofix.engine.follower import Follower
from radiofix.engine.health import Health
from radiofix.engine.intake import Sieve
from radiofix.engine.listener import Listener, Sighting
from radiofix.engine.records import EngineSettings
from radiofix.engine.roster import REFUSALS, TOO_MANY_TAGS
from radiofix.engine.ticks import Ticks
from radiofix.model.model import Model
from radiofix.model.table import fix_columns
from radiofix.reads.options import ReadOptions, Source
from radiofix.reads.reading import stream_reads

_log = logging.getLogger(__name__)

_SHORTEST_STEP_S, _LONGEST_STEP_S = 0.01, 3600.0
_SMOOTH_AHEAD_S = 20.0
_WINDOW_STEPS, _WINDOW_ROWS = 256, 20_000  # steps are gathered up to either, to share the model's calls


def track(
    model: Model, reads: Source, *, step: float = 1.0, smooth: bool = False, **read_options: Any
) -> pl.DataFrame:
    """Follow each tag through timed reads, and return a row per tag at each multiple of `step` seconds.

    `reads` is a path, a frame or several, with `time,tag,anchor,rssi`. Without `smooth`, a row uses no read
    later than its time. A tag that falls silent gets one `lost` row, and no more until it is heard again.
    """
    return pl.concat(track_parts(model, reads, ReadOptions.of(**read_options), step_s=step, smooth=smooth))


def track_parts(
    model: Model, reads: Source, options: ReadOptions, *, step_s: float, smooth: bool
) -> Iterator[pl.DataFrame]:
    """Yield the rows of `track` in time order, in one or more parts of bounded size."""
    if not _SHORTEST_STEP_S <= step_s <= _LONGEST_STEP_S:
        raise InputError(f"--step {step_s:g} cannot be used. Give 0.01 to 3,600 seconds.")
    settings = EngineSettings(step_s=step_s)
    listener = Listener(model, settings)
    ticks = listener.ticks
    follower, health = Follower(model, ticks.tick_s), Health(listener, model, settings)
    sightings = _sightings(listener, stream_reads(reads, options, remembered=model.memory), settings)
    ahead = min(math.ceil(_SMOOTH_AHEAD_S / ticks.tick_s), _WINDOW_STEPS) if smooth else 0
    silent: dict[str, float] = {}

    empty = True
    for window, settled in _windows(sightings, ahead):
        fixes = follower.follow(window, ahead=len(window) - settled if smooth else None)
        first = 0
        for sighting in window[:settled]:
            rows = slice(first, first := first + len(sighting.slots))
            for event in health.observe(sighting, fixes.places.take(rows)):
                silent.setdefault(event.anchor, event.time_s)
        yield _table(window[:settled], fixes, model, ticks)
        empty = False
        if len(idle := listener.idle(window[0].tick)):
            listener.forget(idle)
            follower.forget(idle)
    if empty:
        yield _table([], Fixes.none(), model, ticks)
    if silent:
        named = _listed([f"{anchor} (by {time_s:.0f} s)" for anchor, time_s in silent.items()])
        _log.warning("Heard nothing where it should, so check its power, cable and name: anchor %s.", named)


def _sightings(
    listener: Listener, parts: Iterable[pl.DataFrame], settings: EngineSettings
) -> Iterator[Sighting]:
    rejections: Counter[str] = Counter()
    last_tick = None
    for part in parts:
        if part.is_empty():
            continue
        (tags, tag), (anchors, anchor) = _numbered(part["tag"]), _numbered(part["anchor"])
        slot, anchor = listener.tags.slots(tags)[tag], listener.anchors.numbers(anchors)[anchor]
        sieve = Sieve(slot, anchor, part["rssi"].to_numpy())
        if REFUSALS[TOO_MANY_TAGS] in sieve.rejections:
            raise LimitError(
                f"The reads hold more than {settings.max_tags:,} tags at one time. Split the log by tag."
            )
        rejections += sieve.rejections
        frequency, phase = (
            part[name].to_numpy() if name in part else np.nan for name in ("frequency", "phase")
        )
        reads = sieve.reads(listener.ticks.at_or_after(part["time"].to_numpy()), frequency, phase)
        listener.add(reads.compress(sieve.kept))
        last_tick = int(reads["tick"].max())
        yield from listener.sightings(last_tick - 1)  # the next part may have more reads for the last tick
    if last_tick is not None:
        yield from listener.sightings(last_tick + -last_tick % listener.ticks.per_step)
    for reason, count in rejections.items():
        _log.info("Left out %s reads: %s.", f"{count:,}", reason)
    roster = listener.anchors
    if unknown := [name for name, index in zip(roster.names, roster.in_model, strict=True) if index < 0]:
        _log.info("Ignored anchors that the model does not know: %s.", _listed(unknown))


def _numbered(column: pl.Series) -> tuple[list[str], Ints]:
    texts = column.cast(pl.String).fill_null("")
    distinct = texts.unique(maintain_order=True)
    return distinct.to_list(), texts.cast(pl.Enum(distinct)).to_physical().to_numpy()


def _windows(sightings: Iterable[Sighting], ahead: int) -> Iterator[tuple[list[Sighting], int]]:
    """Yield runs of sightings, each with how many are to be settled; the last `ahead` come again."""
    window: list[Sighting] = []
    rows = 0
    for sighting in sightings:
        window.append(sighting)
        rows += len(sighting.slots)
        settled = len(window) - ahead
        if settled >= _WINDOW_STEPS or (rows >= _WINDOW_ROWS and settled >= ahead):
            yield window, settled
            window = window[settled:]
            rows = sum(len(kept.slots) for kept in window)
    if window:
        yield window, len(window)


def _table(sightings: Sequence[Sighting], fixes: Fixes, model: Model, ticks: Ticks) -> pl.DataFrame:
    sizes = [len(sighting.slots) for sighting in sightings]
    columns = {
        "time": np.repeat([ticks.time_s(sighting.tick) for sighting in sightings], sizes),
        "tag": pl.Series(list(chain.from_iterable(sighting.tags for sighting in sightings)), dtype=pl.String),
    }
    wanted = np.repeat([ticks.ends_step(sighting.tick) for sighting in sightings], sizes).astype(bool)
    return pl.DataFrame(columns | fix_columns(fixes, model)).filter(wanted).sort("time", "tag")


def _listed(names: list[str]) -> str:
    return ", ".join(names[:8]) + (f" and {len(names) - 8:,} more" if len(names) > 8 else "")
