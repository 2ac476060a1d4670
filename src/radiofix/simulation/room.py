"""A room as a TOML file describes it: floors, walls with doors, named areas, anchors and a radio."""

import math
import os
import tomllib
from collections import Counter
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import shapely
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from radiofix.core.errors import InputError, LimitError
from radiofix.simulation.presets import PRESETS

_BUILT_IN = Path(__file__).parent / "rooms"
ROOMS = tuple(sorted(path.stem for path in _BUILT_IN.glob("*.toml")))
MAX_FILE_BYTES = 1 << 20
_CAUSES = {  # pydantic's own words for these are Python's, not TOML's
    "extra_forbidden": "not a known setting",
    "missing": "a value is needed",
    "tuple_type": "should be a list, in square brackets",
    "model_type": "should be a table of settings",
}

Metres = Annotated[float, Field(ge=0, le=2000)]
Height = Annotated[float, Field(ge=0, le=100)]
Length = Annotated[float, Field(ge=0.01, le=2000)]
Decibels = Annotated[float, Field(ge=0, le=100)]
Share = Annotated[float, Field(ge=0, le=1)]
Floor = Annotated[int, Field(ge=0)]
Name = Annotated[str, Field(min_length=1, max_length=200)]
Point = tuple[Metres, Metres]


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)


class Anchor(_Table):
    name: Name
    x: Metres
    y: Metres
    z: Height = 2.0  # above its own floor
    floor: Floor = 0


class Wall(_Table):
    start: Point
    end: Point
    floor: Floor | None = None  # None: on every floor
    loss_db: Decibels = 3.4  # a light wall in the COST 231 multi-wall model
    doors_m: tuple[Metres, ...] = Field((), max_length=100)  # from `start` to the middle of each door
    door_width_m: Annotated[float, Field(ge=0.6, le=2000)] = 1.0

    @model_validator(mode="after")
    def _check(self) -> Self:
        length_m = math.dist(self.start, self.end)
        if length_m < 0.01:
            raise ValueError("`start` and `end` are the same point")
        if any(door_m > length_m for door_m in self.doors_m):
            raise ValueError(f"a door lies past the end of this wall, which is {length_m:g} m long")
        return self


class Area(_Table):
    name: Name
    polygon: tuple[Point, ...] = Field(min_length=3, max_length=1000)
    floor: Floor = 0

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not shapely.Polygon(self.polygon).is_valid:
            raise ValueError("`polygon` crosses itself or is flat: list its corners in order round the edge")
        return self


class RadioSettings(_Table):
    """How levels come about. `kind` fills in whatever the room does not give."""

    kind: Literal["rfid", "zigbee", "ble"]
    passive: bool = False  # the signal goes to the tag and back, so every loss counts twice
    phase: bool = False  # also report each read's channel and phase
    frequency_mhz: Annotated[float, Field(ge=100, le=10_000)]
    power_dbm: Annotated[float, Field(ge=-120, le=-1)]  # the level at 1 m
    exponent: Annotated[float, Field(ge=0, le=10)]
    gain_db: Decibels  # deviation between anchors
    shadowing_db: Decibels
    shadowing_m: Length  # correlation falls to 1/e over this distance
    multipath_db: Decibels  # fixed at a spot, and different half a wavelength away
    fading_db: Decibels  # from read to read
    outlier_share: Share
    outlier_db: Decibels
    dip_share: Share  # of the outliers; the rest are peaks
    sensitivity_dbm: Annotated[float, Field(ge=-126, le=-1)]
    step_db: Annotated[float, Field(ge=0.01, le=10)] = 1.0
    floor_loss_db: Decibels = 18.3  # COST 231
    phase_noise_deg: Annotated[float, Field(ge=0, le=180)] = 13.1  # measured on the R420 site, as is echo_m
    echo_m: Metres = 1.37  # how far echoes move the path length that phase gives
    rate_hz: Annotated[float, Field(ge=0.01, le=1000)] = 5.0  # reads a second, per tag and anchor

    @model_validator(mode="before")
    @classmethod
    def _fill(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        if (kind := str(given.get("kind")).strip().lower()) not in PRESETS:
            raise ValueError(f"`kind` must be one of {', '.join(PRESETS)}")
        return PRESETS[kind] | given | {"kind": kind}

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.phase and not self.passive:
            raise ValueError('only passive tags have a phase: use kind = "rfid"')
        return self


class SurveyPlan(_Table):
    pitch_m: Length = 1.0
    margin_m: Metres = 0.5  # the least distance from the grid to the outer walls
    reads: Annotated[int, Field(ge=1, le=100_000)] = 30  # per place and anchor
    test_places: Annotated[int, Field(ge=1, le=100_000)] = 100


class WalkPlan(_Table):
    tags: Annotated[int, Field(ge=1, le=10_000)] = 1
    duration_s: Annotated[float, Field(ge=1, le=1e6)] = 120.0
    speed_m_s: Annotated[float, Field(ge=0.01, le=10)] = 0.8
    pause_s: Annotated[float, Field(ge=0, le=1e6)] = 4.0  # the mean stay at each goal


class Room(_Table):
    """A rectangle from (0, 0) to `size_m`, on one or more floors."""

    version: Literal[1] = 1
    name: Name
    size_m: tuple[Annotated[float, Field(ge=1, le=2000)], Annotated[float, Field(ge=1, le=2000)]]
    floors: Annotated[int, Field(ge=1, le=50)] = 1
    floor_height_m: Length = 3.0
    tag_height_m: Height = 1.0
    stairs: tuple[Point, ...] = Field((), max_length=20)  # each joins all floors
    radio: RadioSettings
    survey: SurveyPlan = SurveyPlan()
    walk: WalkPlan = WalkPlan()
    anchors: tuple[Anchor, ...] = Field(alias="anchor", min_length=1, max_length=1000)
    walls: tuple[Wall, ...] = Field((), alias="wall", max_length=500)
    areas: tuple[Area, ...] = Field((), alias="area", max_length=1000)

    @model_validator(mode="after")
    def _check(self) -> Self:
        for name, count in Counter(anchor.name for anchor in self.anchors).items():
            if count > 1:
                raise ValueError(f"{count} anchors are named {name!r}")
        things: list[tuple[str, int | None, tuple[Point, ...]]] = [
            *((f"anchor {anchor.name!r}", anchor.floor, ((anchor.x, anchor.y),)) for anchor in self.anchors),
            *((f"wall {n}", wall.floor, (wall.start, wall.end)) for n, wall in enumerate(self.walls, 1)),
            *((f"area {area.name!r}", area.floor, area.polygon) for area in self.areas),
            ("a staircase", None, self.stairs),
        ]
        width_m, depth_m = self.size_m
        for what, floor, points in things:
            if floor is not None and floor >= self.floors:
                raise ValueError(f"{what} is on floor {floor}, so `floors` must be at least {floor + 1}")
            if any(x > width_m or y > depth_m for x, y in points):
                raise ValueError(f"{what} lies outside `size_m`, which is {width_m:g} m × {depth_m:g} m")
        return self


def load_room(room: str | os.PathLike[str]) -> Room:
    """Return a built-in room by its name, or the room that a TOML file describes."""
    path = _BUILT_IN / f"{room}.toml" if room in ROOMS else Path(room)
    if not path.is_file():
        raise InputError(f"{room} is not a room. Give {', '.join(ROOMS)} or the path of a room file.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise LimitError(f"{room} is larger than a room file may be (1 MB).")
    remedy = "docs/simulator.md describes room files."
    try:
        return Room.model_validate({"name": path.stem[:200]} | tomllib.loads(path.read_text("utf-8-sig")))
    except ValidationError as error:
        # A misspelt setting is also a missing one, and the misspelling is what to put right.
        first = min(error.errors(), key=lambda one: one["type"] != "extra_forbidden")
        where = " ".join(str(key + 1 if isinstance(key, int) else key) for key in first["loc"])
        cause = _CAUSES.get(first["type"], first["msg"])
        parts = (str(room), where, cause.removeprefix("Value error, "))
        raise InputError(f"{': '.join(filter(None, parts))}. {remedy}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{room} is not valid TOML: {error}. {remedy}") from None
