"""What the server's benchmarks share: a simulated office, its model, and tags that walk about in it."""

from pathlib import Path

import numpy as np
import polars as pl

import radiofix
from radiofix.core.places import Places
from radiofix.simulation.radio import Radio
from radiofix.simulation.room import load_room
from radiofix.simulation.simulate import simulate
from radiofix.simulation.walks import walks

ROOM = load_room("zigbee-office")


def office_model(folder: Path) -> Path:
    simulation = simulate(ROOM)
    radiofix.fit(simulation.survey.drop("zone"), anchors=simulation.anchors).save(folder / "office.rfx")
    return folder / "office.rfx"


def add_zones(server) -> None:
    for area in ROOM.areas:
        server.call("PUT", f"/zones/{area.name}", {"floor": 0, "polygon": area.polygon})


def walking_reads(tags: int, reads_per_s: int, seconds: int = 6) -> list[pl.DataFrame]:
    """Return a shuffled frame of reads for each second. They lead there and back, so they can be looped."""
    radio, routes = Radio(ROOM), walks(ROOM, 10)
    rounds = reads_per_s // (tags * len(ROOM.anchors)) + 2
    names = [f"E28011700000020{tag:09X}" for tag in range(tags)]
    frames = []
    for second in range(seconds):
        since_s = second + np.arange(-(-tags // len(routes)), dtype=float)
        places = Places.concat([route.at(since_s) for route in routes]).take(slice(tags))
        reads = radio.reads(places, rounds=rounds, labels={"tag": names}).select("tag", "anchor", "rssi")
        frames.append(reads.sample(reads_per_s, shuffle=True, seed=second))
    return frames + frames[-2:0:-1]


def megabytes(metrics: dict[str, float]) -> float:
    return metrics["process_resident_memory_bytes"] / 1e6
