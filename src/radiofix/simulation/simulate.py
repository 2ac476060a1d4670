"""A room's survey, test samples and walk, as ordinary reads."""

import os
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from radiofix.core.errors import InputError, LimitError
from radiofix.core.places import Places
from radiofix.simulation.geometry import random_places, survey_places
from radiofix.simulation.radio import Radio
from radiofix.simulation.room import Room, load_room
from radiofix.simulation.walks import walks

MAX_READS = 20_000_000
_START_S = 1_700_000_000.0
_MOVE_S = 10.0  # from one surveyed place to the next


@dataclass(frozen=True)
class Simulation:
    """Simulated data in the layouts that `fit`, `evaluate` and `track` read. Each read has its true place."""

    room: Room
    survey: pl.DataFrame
    test: pl.DataFrame
    walk: pl.DataFrame
    anchors: pl.DataFrame


def simulate(room: Room | str | os.PathLike[str], seed: int = 0) -> Simulation:
    """Simulate `rfid-lab`, `zigbee-office` or a room file. The same seed gives the same reads."""
    if seed < 0:
        raise InputError(f"the seed is {seed}. Give a whole number from 0.")
    if not isinstance(room, Room | str | os.PathLike):
        raise InputError(f"a {type(room).__name__} is no room. Give a room's name, or the path of its file.")
    if not isinstance(room, Room):
        room = load_room(room)
    surveyed = survey_places(room)
    walk_rounds = int(np.ceil(room.walk.duration_s * room.radio.rate_hz))
    rounds = (len(surveyed) + room.survey.test_places) * room.survey.reads + room.walk.tags * walk_rounds
    if rounds * len(room.anchors) > MAX_READS:
        raise LimitError(
            f"{room.name} would take {rounds * len(room.anchors):,} reads, and the limit is {MAX_READS:,}. "
            "Raise the survey's `pitch_m`, or lower its `reads` or the walk's `duration_s`."
        )
    radio = Radio(room, seed)
    tested = random_places(room, room.survey.test_places, surveyed, np.random.default_rng([seed, 2]))
    stay_s = room.survey.reads / room.radio.rate_hz + _MOVE_S
    starts_s = _START_S + stay_s * np.arange(len(surveyed) + len(tested) + 1)
    survey = _samples(radio, "survey", surveyed, starts_s[: len(surveyed)])
    if survey.is_empty():
        raise InputError(f"{room.name}: no anchor hears any place. Check `power_dbm` and `sensitivity_dbm`.")
    test = _samples(radio, "test", tested, starts_s[len(surveyed) : -1])

    since_s = np.arange(walk_rounds) / room.radio.rate_hz
    walked = Places.concat([walk.at(since_s) for walk in walks(room, room.walk.tags, seed)])
    tags = np.repeat([f"tag-{n}" for n in range(1, room.walk.tags + 1)], walk_rounds)
    walk = _placed(radio, walked, {"tag": tags}, 1, np.tile(starts_s[-1] + since_s, room.walk.tags))
    anchors = pl.DataFrame([anchor.model_dump() for anchor in room.anchors]).rename({"name": "anchor"})
    return Simulation(
        room,
        survey,
        test,
        walk.sort("time", maintain_order=True).select("time", pl.exclude("time")),
        anchors if room.floors > 1 else anchors.drop("floor"),
    )


def _samples(radio: Radio, prefix: str, places: Places, starts_s: ArrayLike) -> pl.DataFrame:
    names = [f"{prefix}-{n}" for n in range(1, len(places) + 1)]
    return _placed(radio, places, {"sample": names}, radio.room.survey.reads, starts_s)


def _placed(
    radio: Radio, places: Places, names: dict[str, ArrayLike], rounds: int, starts_s: ArrayLike
) -> pl.DataFrame:
    labels = names | {"x": places.xy_m[:, 0].round(3), "y": places.xy_m[:, 1].round(3)}
    if radio.room.floors > 1:
        labels["floor"] = places.floor
    if radio.room.areas:
        labels["zone"] = places.zone
    reads = radio.reads(places, rounds=rounds, time_s=starts_s, labels=labels)
    first = [*names, "anchor", "rssi"]
    return reads.with_columns(pl.col("time").round(3)).select(*first, pl.exclude(first))
