"""Real readers' logs, sent again as those readers would send them live."""

import csv
import os
import re
import subprocess
import sys
import time
from collections import defaultdict
from urllib.parse import urlencode

import httpx
import numpy as np
import polars as pl
import pytest

from radiofix.reads.anchors import match_anchors
from radiofix.reads.reading import read
from radiofix.sources.payloads import decoder_for
from tests.sources import llrp_emulator as wire
from tests.sources.broker import free_port
from tests.sources.conftest import source, until


def logged(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def test_speedway_connect_gives_the_same_reads_live_as_from_its_log(shared):
    path = shared / "originals/r420-speedway-connect.csv"
    rows, columns = logged(path), ("antenna_port", "epc", "first_seen_timestamp", "peak_rssi")
    form = {key: f'"{rows[0][key]}"' for key in ("reader_name", "mac_address")}
    form["field_names"] = ",".join(columns)
    form["field_values"] = "\n".join(",".join(row[column] for column in columns) for row in rows)
    live = decoder_for(source(type="http", preset="speedway-connect"))(urlencode(form).encode(), "", "").batch
    from_file = read(path, placed=False).table.select("tag", "anchor", "rssi", "time")
    assert set(zip(live.tag, live.anchor, live.rssi_dbm, live.time_s, strict=True)) == set(from_file.rows())
