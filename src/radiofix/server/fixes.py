"""A fix as the API, the history and MQTT give it."""

from collections.abc import Mapping, Sequence
from typing import NotRequired

import numpy as np
import polars as pl
from typing_extensions import TypedDict

from radiofix.core.arrays import Floats
from radiofix.engine.records import Step

NO_MODEL = "no model"
NEVER_SEEN = "never seen"


class Fix(TypedDict):
    tag: str
    time: float
    x: float | None
    y: float | None
    floor: int | None
    radius: float | None
    zone: str | None
    status: str
    building: NotRequired[str]


class ZoneEvent(TypedDict):
    time: float
    tag: str
    zone: str
    event: str


def fixes_of(step: Step, *, buildings: bool) -> list[Fix]:
    places, time = step.fixes.places, round(step.time_s, 3)
    columns = (
        numbers(places.xy_m[:, 0], 3),
        numbers(places.xy_m[:, 1], 3),
        places.floor.tolist(),
        numbers(step.fixes.radius_m, 2),
        step.zones,
        step.fixes.status.tolist(),
    )
    fixes: list[Fix] = [
        {
            "tag": tag,
            "time": time,
            "x": x,
            "y": y,
            "floor": floor,
            "radius": r,
            "zone": zone or None,
            "status": s,
        }
        for tag, x, y, floor, r, zone, s in zip(step.tags, *columns, strict=True)
    ]
    if buildings:
        for fix, building in zip(fixes, places.building.tolist(), strict=True):
            fix["building"] = building
    return fixes


def zone_events_of(step: Step) -> list[ZoneEvent]:
    return [
        {"time": round(event.time_s, 3), "tag": event.tag, "zone": event.zone, "event": event.kind}
        for event in step.zone_events
    ]


def no_fix(tag: str, time: float, status: str) -> Fix:
    return Fix(tag=tag, time=time, x=None, y=None, floor=None, radius=None, zone=None, status=status)


def numbers(values: Floats, decimals: int) -> list[float | None]:
    """Return rounded values, with None for NaN."""
    rounded = np.round(np.asarray(values, np.float64), decimals).astype(object)
    rounded[~np.isfinite(values)] = None
    listed: list[float | None] = rounded.tolist()
    return listed


def number(value: float, decimals: int = 3) -> float | None:
    return numbers(np.array([value], np.float64), decimals)[0]


def fix_table(fixes: Sequence[Mapping[str, object]], *, buildings: bool, named: bool = False) -> pl.DataFrame:
    """Return fixes as the table to export, with the time also as a date that a spreadsheet reads."""
    columns = {"tag": str, "name": str, "time": float, "x": float, "y": float, "floor": int, "radius": float}
    columns |= {"zone": str, "status": str, "building": str}
    table = pl.DataFrame({key: [fix.get(key) for fix in fixes] for key in columns}, columns)
    utc = (pl.col("time") * 1000).cast(pl.Int64).cast(pl.Datetime("ms")).dt.strftime("%Y-%m-%d %H:%M:%S")
    return table.drop(["building"] * (not buildings) + ["name"] * (not named)).with_columns(utc=utc)
