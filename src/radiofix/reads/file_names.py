"""The places and floors that logs are named after."""

import re
from pathlib import Path
from typing import Any

from radiofix.core.errors import InputError
from radiofix.reads import names
from radiofix.reads.files import Input, stem
from radiofix.reads.log import Log

_NUMBER = r"[-+]?\d+(?:\.\d+)?"
_IN_BRACKETS = re.compile(rf"\(\s*({_NUMBER})\s*[,;]\s*({_NUMBER})\s*\)")
_BY_AXIS = re.compile(
    r"(?<![a-z])x[=_ ]?(-?\d+(?:[.,]\d+)?)[,_ -]*y[=_ ]?(-?\d+(?:[.,]\d+)?)(?![p\d]?\d)(?:_(\d+))?", re.I
)
_FLOOR = r"(?<!\d)(\d{{1,3}})(?:st|nd|rd|th)[_ -]?(?:{0})|(?<![a-z])(?:{0})[=_ ]?(-?\d{{1,3}})(?!\d)"
_SURE_FLOOR = re.compile(_FLOOR.format("floor|storey"), re.I)
_LEVEL = re.compile(_FLOOR.format(r"(?<!power[_ -])level"), re.I)
_DECIMALS = {"5", "25", "50", "75"}


def floors_in_names(logs: list[Input]) -> list[int | None]:
    """Return the floor that each log's name, or else its folder's, gives where the logs are of several."""
    paths = [one.path.absolute() if one.path else Path() for one in logs]
    for pattern in (_SURE_FLOOR, _LEVEL):
        found = [_floor(pattern, path.name) or _floor(pattern, path.parent.name) for path in paths]
        if len({int(text) for text in found if text}) > 1:
            hyphens = all(text.startswith("-") for text in found if text)  # floor-1 and floor-2 are upstairs
            return [int(text[hyphens:]) if text else None for text in found]
    return [None] * len(logs)


def check_no_cut_decimals(logs: list[Input]) -> None:
    """In x1_y2_5, the 5 counts runs if other logs are numbered too, and may otherwise be y's decimals."""
    matches = ((one.name, _BY_AXIS.search(stem(one.path))) for one in logs if one.path)
    endings = {match[3]: name for name, match in matches if match and match[3]}
    if endings and endings.keys() <= _DECIMALS:
        ending, name = endings.popitem()
        raise InputError(
            f"{name}: _{ending} may be the decimals of y, or count runs. Write decimals with a point, as in "
            "x1.5_y2.5.csv, or give --places FILE."
        )


def place_in_name(log: Log, floor: int | None) -> dict[str, Any]:
    """Return x and y, or nothing. The name's floor comes too, unless the log has one or `floor` is given."""
    name = stem(log.table.path) if log.table.path else ""
    if not (match := _IN_BRACKETS.search(name) or _BY_AXIS.search(name)):
        return {}
    unit_m = names.LENGTH_UNITS[log.options.unit or "m"]
    x, y = (float(text.replace(",", ".")) * unit_m + 0.0 for text in match.group(1, 2))
    named = _floor(_SURE_FLOOR, name) if floor is None and "floor" not in log.layout.roles else ""
    return {"x": x, "y": y} | ({"floor": int(named)} if named else {})


def _floor(pattern: re.Pattern[str], name: str) -> str:
    match = pattern.search(name)
    return match[1] or match[2] if match else ""
