"""What the scoreboard's walks do not show: still tags, zone edges, a busy reader and floors.

python -m benchmarks.tracking
"""

import logging

import numpy as np
import polars as pl

import radiofix
from benchmarks.timing import shared_folder
from radiofix.engine.engine import Engine
from radiofix.engine.records import EngineSettings, Zone
from radiofix.reads.batch import ReadBatch

START_S = 1_700_000_000.0
TRUTH = ["x", "y", "floor"]


def site(name, part):
    return pl.read_csv(shared_folder() / "data" / name / f"{part}.csv.gz", infer_schema_length=None)


def as_tags(samples):
    """Turn each sample into a still tag, all starting together."""
    time = pl.col("time") - pl.col("time").min().over("sample") + START_S + 0.001
    return samples.with_columns(time=time).rename({"sample": "tag"}).sort("time")


def tracked(model, reads):
    """Return `track`'s rows for still tags, with each one's true place and error."""
    truth = reads.group_by("tag").agg(pl.col(c).first().alias(f"true_{c}") for c in TRUTH if c in reads)
    found = radiofix.track(model, reads.drop(TRUTH, strict=False)).join(truth, on="tag").sort("tag", "time")
    error = ((pl.col("x") - pl.col("true_x")) ** 2 + (pl.col("y") - pl.col("true_y")) ** 2).sqrt()
    return found.with_columns(error=error, covered=error <= pl.col("radius"))


def still_tags(model, reads):
    found = tracked(model, reads)
    moved = (pl.col("x").diff() ** 2 + pl.col("y").diff() ** 2).sqrt().mean()
    speed = found.group_by("tag").agg(speed=moved)["speed"]
    print(
        f"still tag, {len(speed)} places of ble-tetam: moves {speed.mean():.3f} m/s, "
        f"at worst {speed.max():.3f} (target under 0.1); error {found['error'].mean():.2f} m, "
        f"{found['covered'].mean():.0%} in the radius"
    )


def zone_changes(model, reads, outward):
    """Count a still tag's zone changes after its first fix, 1 m inside an edge that faces `outward`."""
    place, along = np.array(reads.select("x", "y").row(0)), outward[::-1]
    corners = [
        place + outward * out + along * side for out, side in ((1, -50), (1, 50), (-50, 50), (-50, -50))
    ]
    engine = Engine(model, EngineSettings())
    engine.set_zones([Zone("zone", tuple(map(tuple, corners)))])
    end_s = reads["time"].max()
    engine.add(
        ReadBatch.of(reads["tag"].to_list(), reads["anchor"].to_list(), reads["rssi"], reads["time"]), end_s
    )
    return len(pl.Series([zone for step in engine.advance(end_s) for zone in step.zones]).rle()) - 1


def zone_edges(model, reads):
    sides = np.array([[1, 0], [0, 1], [-1, 0], [0, -1]])
    places = reads.sort("tag", "time").partition_by("tag")
    changes = np.array([zone_changes(model, place, sides[k % 4]) for k, place in enumerate(places)])
    print(
        f"still tag 1 m inside a zone's edge, for 5 minutes: {changes.mean():.2f} changes on average, "
        f"at worst {changes.max()} (target at most 1); {np.sum(changes > 1)} of {len(changes)} places over"
    )


def thinned(reads, rng, every_s=3.0, offset_db=3.0):
    """Keep one read per tag and antenna every few seconds, and give each such link a gain of its own."""
    links = reads.select("tag", "anchor").unique().sort("tag", "anchor")
    links = links.with_columns(
        gain=rng.normal(0, offset_db, len(links)), turn=rng.uniform(0, every_s, len(links))
    )
    reads = (
        reads.join(links, on=["tag", "anchor"])
        .filter(pl.col("time") >= START_S + pl.col("turn"))
        .sort("time")
    )
    reads = reads.filter(
        pl.struct("tag", "anchor", (pl.col("time") - pl.col("turn")) // every_s).is_first_distinct()
    )
    return reads.with_columns(pl.col("rssi") + pl.col("gain")).drop("gain", "turn")


def busy_reader(name, folds=4):
    rng, survey = np.random.default_rng(0), site(name, "survey")
    place = survey.select(pl.struct("x", "y").rank("dense") - 1).to_series().to_numpy()
    fold = rng.permutation(place.max() + 1)[place] % folds
    found = pl.concat(
        tracked(radiofix.fit(survey.filter(fold != k)), thinned(as_tags(survey.filter(fold == k)), rng))
        for k in range(folds)
    )
    print(
        f"busy reader, {name}: {found['covered'].mean():.0%} in the radius (target 80 %), "
        f"{(found['status'] == 'lost').sum()} lost rows (target 0); error {found['error'].mean():.2f} m"
    )


def floors():
    """Each test place's scans are played one every 2 s, five times over in random order."""
    scans = site("wifi-sod-cetc331", "test")
    order = scans.select("sample", tag=pl.format("{} {} {}", *TRUTH)).unique().sort("sample")
    order = pl.concat([order] * 5).sample(fraction=1, shuffle=True, seed=0)
    order = order.with_columns(time=START_S + 2 * pl.int_range(pl.len()).over("tag"))
    found = tracked(
        radiofix.fit(site("wifi-sod-cetc331", "train")), scans.join(order, on="sample").drop("sample")
    )
    changes = found.select((pl.col("floor").diff() != 0).over("tag").sum()).item()
    right = (found["floor"] == found["true_floor"]).mean()
    print(f"floors, wifi-sod-cetc331: {changes} changes in {len(found):,} still fixes; {right:.1%} right")


def main():
    logging.disable()
    model = radiofix.fit(site("ble-tetam", "train"), anchors=shared_folder() / "data/ble-tetam/anchors.csv")
    still = as_tags(site("ble-tetam", "test"))
    still_tags(model, still)
    zone_edges(model, still)
    busy_reader("rfid-r420-15ft")
    busy_reader("rfid-r420-15ft-phase")
    floors()


if __name__ == "__main__":
    main()
