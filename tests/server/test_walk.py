"""A measured walk through the server gives the error that `radiofix track` gives."""

import io
import json

import numpy as np
import polars as pl
import pytest

import radiofix
from tests.server.harness import MQTT_SOURCE, Server, until

SETTINGS = """
[history]
every_fix = true
"""


def test_the_tetam_walk_over_http_and_mqtt(tmp_path, shared, cli, mosquitto):
    data, broker = shared / "data/ble-tetam", mosquitto()
    radiofix.fit(data / "train.csv.gz").save(tmp_path / "model.rfx")
    file = data / "track_zigzagging_with_rotation.csv.gz"
    walk = pl.read_csv(file).sort("time")
    tracked = pl.read_csv(io.StringIO(cli("track", "model.rfx", file).stdout)).filter(
        pl.col("status") != "lost"
    )

    def mean_error_m(fixes):
        """The server moves an old recording to the present, so fixes are paired by their order."""
        true = [np.interp(tracked["time"], walk["time"], walk[axis]) for axis in "xy"]
        return np.hypot(
            *(np.array(fixes[axis][: len(tracked)]) - at for axis, at in zip("xy", true, strict=True))
        ).mean()

    def messages(tag):
        reads = walk.select("time", anchor="anchor", rssi="rssi", tag=pl.lit(tag))
        return [part.to_dicts() for part in reads.iter_slices(50)]

    settings = (SETTINGS + MQTT_SOURCE).format(port=broker.port)
    for tag in ("http", "mqtt"):
        with Server(tmp_path / tag, "--model", tmp_path / "model.rfx", settings=settings) as server:
            if tag == "http":
                for reads in messages(tag):
                    server.call("POST", "/reads", reads)
            else:
                until(lambda: server.get("/status")["sources"][0]["state"] == "connected")
                broker.publish(*[("reads", json.dumps(reads)) for reads in messages(tag)])
            path = f"/tags/{tag}/history"
            history = until(lambda: len(found := server.get(path)) >= len(tracked) and found)  # noqa: B023
        assert mean_error_m(pl.DataFrame(history)) == pytest.approx(mean_error_m(tracked), rel=0.05)
