"""Deciding what each column of a table holds."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from radiofix.core.errors import InputError
from radiofix.reads import names
from radiofix.reads.ids import clean_id, listed
from radiofix.reads.numbers import matrix
from radiofix.reads.options import ReadOptions
from radiofix.reads.scales import measured, to_dbm
from radiofix.reads.table import UNNAMED, Table
from radiofix.reads.times import Clock, finer_than_seconds

_STRONGEST_USUAL_DBM = -13  # a column mostly above this is a height or an acceleration


@dataclass(frozen=True)
class Layout:
    """A long table has the roles anchor and rssi. A wide one has `anchors` instead."""

    roles: dict[str, str]  # role: column
    anchors: dict[str, str] = field(default_factory=dict)  # column: anchor
    ignored: list[str] = field(default_factory=list)

    @property
    def wide(self) -> bool:
        return bool(self.anchors)

    @property
    def levels(self) -> list[str]:
        """The columns that hold RSSI."""
        return list(self.anchors) or [self.roles["rssi"]]


class NoSignalError(InputError):
    """The table has no RSSI values."""


def find_layout(table: Table, options: ReadOptions, known_anchors: Collection[str] = ()) -> Layout:
    """A column named as one of `known_anchors` is an anchor, whatever its first values are."""
    roles, free = find_roles(table, options.column, known_anchors)
    if "rssi" in roles and "anchor" in roles:
        return Layout(roles, ignored=_unused(table, roles.values()))
    anchors, positive = _anchor_columns(table, free, options, known_anchors)
    found = f"Its columns are {listed(table.columns, 12)}."
    if "rssi" in roles:
        raise InputError(f"{table.name} has no anchor column. {found} Name it with --column anchor=NAME.")
    if len(anchors) > 1 or any(name in known_anchors for name in anchors):
        roles = {role: name for role, name in roles.items() if role not in ("anchor", "reader")}
        return Layout(
            roles, {name: clean_id(name) for name in anchors}, _unused(table, [*roles.values(), *anchors])
        )
    if len(positive) > 1 and "anchor" not in roles:
        raise wrong_scale(table.name, f"columns {listed(positive)}", options.rssi_scale)
    remedy = "--column rssi=NAME" if "anchor" in roles else "--column rssi=NAME --column anchor=NAME"
    raise NoSignalError(f"{table.name} has no RSSI column, nor a column per anchor. {found} Give {remedy}.")


def wrong_scale(where: str, what: str, scale: str | None) -> InputError:
    if scale in (None, "dbm"):
        return InputError(
            f"{where}: the values in {what} are not dBm, which lie between -127 and 0. If they are positive "
            "because the minus sign was left off, give --rssi-scale negated; if they are a CC2530's link "
            "quality, --rssi-scale cc2530-lqi; if they stand for 'not heard', --not-heard VALUE."
        )
    return InputError(
        f"{where}: the values in {what} do not fit --rssi-scale {scale}. Give --rssi-scale dbm."
    )


def find_roles(
    table: Table, given: Mapping[str, str], known_anchors: Collection[str] = ()
) -> tuple[dict[str, str], list[str]]:
    """Return each role's column, and the columns that have none."""
    roles = {role: _column(table, role, name) for role, name in given.items() if name and role != "ignore"}
    unwanted = [name for name in given.get("ignore", "").split(",") if name.strip()]
    taken = {*roles.values(), *(_column(table, "ignore", name) for name in unwanted)}
    free = [name for name in table.columns if name not in taken]
    by_key: dict[str, list[str]] = {}
    for name in free:
        by_key.setdefault(names.key(name), []).append(name)

    def take(role: str, keys: list[str]) -> None:
        if role in roles or role in given:
            return
        for name in (name for key in keys for name in by_key.get(key, ()) if name in free):
            # A wide table may well call an anchor "gateway" or "room".
            if role in ("rssi", "x", "y") or "rssi" in roles or not _is_anchor(table, name, known_anchors):
                roles[role] = name
                free.remove(name)
                return

    for role, keys in names.ROLE_NAMES.items():
        take(role, keys)
    if "anchor" in roles or any(key in by_key for key in names.RADIO_NAMES):
        spelled = [name for name in free if names.names_rssi(name)]
        levels = [
            name for name in by_key.get("level", []) + by_key.get("power", []) if _is_anchor(table, name)
        ]
        take("rssi", [names.key(name) for name in levels or (spelled if len(spelled) == 1 else [])])
    if "rssi" in roles:
        _long_roles(roles, take)
    take("tag", [key for key in names.RADIO_NAMES if key != "ssid" and "rssi" not in roles])
    if "x" in roles:
        take("floor", ["level"])
    elif not any(role in roles for role in ("tag", "file")) or "rssi" in roles:
        take("zone", ["location", "place", "label"])
    if "rssi" in roles:
        take("sample", [key for key in names.POINT_NAMES if "point" in key or "rp" in key])
    if "time" not in given:
        roles |= _time_roles(table, [n for n in free if names.is_time(n) and not _is_anchor(table, n)])
    return roles, [name for name in free if name not in (roles.get("time"), roles.get("date"))]


def _long_roles(roles: dict[str, str], take) -> None:  # type: ignore[no-untyped-def]
    """Settle which of the radios in a long table listens, and which is the tag."""
    if "anchor" not in roles and "reader" in roles:
        roles["anchor"] = roles.pop("reader")
    take("anchor", names.RADIO_NAMES)
    anchor = names.key(roles.get("anchor", ""))
    if anchor.startswith("ant"):
        take("reader", ["macaddress", "mac"])
    elif not anchor.startswith(("bssid", "ap", "accesspoint", "anchor")):
        take("tag", [key for key in names.RADIO_NAMES if key != "ssid"])


def _column(table: Table, role: str, name: str) -> str:
    for spelling in (str, str.casefold):
        for column in table.columns:
            if spelling(column) == spelling(" ".join(name.split())):
                return column
    raise InputError(
        f"{table.name} has no column {name!r}, which --column {role}={name} asks for. "
        f"Its columns are {listed(table.columns, 12)}."
    )


def _unused(table: Table, used: Collection[str]) -> list[str]:
    taken, head = set(used), table.head.frame
    unused = (name for name in table.columns if name not in taken)
    return [name for name in unused if not name.startswith(UNNAMED) or head[name].is_not_null().any()]


def _is_anchor(table: Table, name: str, known_anchors: Collection[str] = ()) -> bool:
    """Whether the model knows the column as an anchor, or its first values are plainly dBm."""
    values, text = matrix(table.head, [name], small=True)
    usual = measured(values) & (values < _STRONGEST_USUAL_DBM)
    unheard = np.isnan(values) | (values == 0) | (values == 100) | (values <= -127)
    plain = bool(usual.any() and (usual | unheard).all() and not text.any())
    return plain or (name in known_anchors and bool((unheard & ~text).all()))


def _time_roles(table: Table, candidates: list[str]) -> dict[str, str]:
    """Choose the finest time column, joined to a date column if it holds only the time of day."""

    def roles(name: str) -> dict[str, str]:
        dates = [other for other in candidates if names.key(other) == "date" and other != name]
        first = table.head.frame[name].drop_nulls().head(1).to_list()
        of_day = first and re.match(r"\s*(1899-12-3\d )?\d\d?:\d\d", str(first[0]))
        return {"time": name, "date": dates[0]} if of_day and dates else {"time": name}

    def fineness(name: str) -> tuple[int, bool, bool, bool]:
        with suppress(InputError):
            time_s = Clock(name, roles(name).get("date")).seconds(table.head)
            time_s = time_s[~np.isnan(time_s)]
            usual = names.key(name) in ("time", "timestamp")
            return len(np.unique(time_s)), finer_than_seconds(time_s), bool((time_s > 1e8).any()), usual
        return 0, False, False, False

    if not candidates:
        return {}
    return roles(max(candidates, key=fineness) if len(candidates) > 1 else candidates[0])


def _anchor_columns(
    table: Table, free: list[str], options: ReadOptions, known: Collection[str]
) -> tuple[list[str], list[str]]:
    """Return the columns of a wide table that hold RSSI, and those that would on another scale."""
    labelled = {name for name in free if names.names_rssi(name) and not names.is_known(name)}
    if len(labelled) > 1 and 2 * len(labelled) > sum(not names.names_other(name) for name in free):
        named = [name for name in free if name in labelled or name in known]
    else:
        named = [
            name
            for name in free
            if name in known or not names.names_other(name) or (_radio_name(name) and _is_anchor(table, name))
        ]
    if not named:
        return [], []
    blank = options.not_heard if isinstance(options.not_heard, str) else ""
    values, text = matrix(table.head, named, small=True, blank=blank)
    values = np.where(values == options.not_heard, np.nan, values)
    dbm = to_dbm(values, options.rssi_scale)
    heard = measured(dbm)
    n_rows = len(values)

    # Whatever is no measurement should be one or two values that stand for "not heard".
    others = np.sort(np.where(heard, np.nan, values), axis=0)
    varied = (np.diff(others, axis=0) > 0).sum(axis=0) > 1 + heard.sum(axis=0) // 10
    label = text.sum(axis=0) > np.isfinite(values).sum(axis=0)
    faint = 2 * (heard & (dbm > _STRONGEST_USUAL_DBM)).sum(axis=0) > n_rows
    counter = (n_rows > 5) & (np.diff(values, axis=0) == 1).all(axis=0) & (values > 0).any(axis=0)
    rssi = ~(varied | label | faint | counter)
    if varied.sum() > (rssi & heard.any(axis=0)).sum() and not heard.any():
        rssi[:] = False
    return (
        [name for name, holds in zip(named, rssi, strict=True) if holds or name in known or name in labelled],
        [name for name, holds in zip(named, varied & ~label, strict=True) if holds],
    )


def _radio_name(name: str) -> bool:
    """Whether a name that usually has a role could also be what someone called an anchor."""
    key = names.key(name)
    return key in ("t", "z", *names.RADIO_NAMES) or any(
        key in names.ROLE_NAMES[role] for role in ("anchor", "reader", "zone")
    )
