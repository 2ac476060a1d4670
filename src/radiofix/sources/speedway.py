"""What Impinj's Speedway Connect posts: a form that holds a table, or JSON."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import parse_qsl

from radiofix.sources.collector import Collector
from radiofix.sources.names import anchor_name
from radiofix.sources.values import MalformedError, identifier, json_records, lookup, number, unix_time_s

_MAX_FORM_KEYS = 64
_HEX = re.compile(r"[0-9A-Fa-f]+")
_JSON_NAMES = {
    "antenna_port": "antennaPort",
    "peak_rssi": "peakRssi",
    "first_seen_timestamp": "firstSeenTimestamp",
    "mac_address": "mac",
    "reader_name": "readerName",
}


def parse_speedway(text: str, given: dict[str, str], origin: str, out: Collector) -> None:
    """The reader is named by `given`, else by its MAC address or its name, else after its `origin`."""

    def add(row: Any) -> None:
        def value(name: str) -> Any:
            return row.get(name, row.get(_JSON_NAMES[name]))

        epc = identifier(lookup(row, "epc"), "epc")
        if row.get("isHeartBeat") is True or not _HEX.fullmatch(epc):
            return  # a heartbeat
        reader = given.get("reader") or value("mac_address") or value("reader_name") or origin
        out.add(
            epc,
            anchor_name(identifier(reader, "reader"), identifier(value("antenna_port"), "antenna_port")),
            number(value("peak_rssi"), "peak_rssi"),
            unix_time_s(value("first_seen_timestamp")),
        )

    out.each(_json_rows(text) if text.lstrip()[:1] in "{[" else _form_rows(text), add, "a row")


def _reader_of(post: dict[str, Any]) -> dict[str, Any]:
    return {key: post[key] for key in ("mac_address", "mac", "reader_name", "readerName") if key in post}


def _json_rows(text: str) -> Iterator[Any]:
    for record in json_records(text):
        if isinstance(rows := lookup(record, "tag_reads"), list):
            yield from (_reader_of(record) | row if isinstance(row, dict) else row for row in rows)
        else:
            yield record


def _form_rows(text: str) -> Iterator[dict[str, str]]:
    try:
        form = dict(parse_qsl(text, keep_blank_values=True, max_num_fields=_MAX_FORM_KEYS))
        names, table = form["field_names"], form["field_values"]
    except (KeyError, ValueError):
        raise MalformedError("it is not a form with field_names and field_values") from None
    delimiter = form.get("field_delim", "").strip('"') or ","
    columns = [name.strip('" \r\n') for name in re.split(f",|{re.escape(delimiter[:8])}", names)]
    reader = {key: value.strip('"') for key, value in _reader_of(form).items()}
    for line in table.replace(form.get("line_ending", "").strip('"') or "\n", "\n").splitlines():
        if line.strip():
            cells = [cell.strip('" ') for cell in line.split(delimiter)]
            yield reader | dict(zip(columns, cells, strict=False))
