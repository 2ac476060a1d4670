"""Time and peak memory of whole commands, at the usual size and at ten times it, on simulated sites."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from scipy.spatial import KDTree

_HEARD = 20  # anchors per sample
_FLOORS = 4


def measured(work: str, *args: object) -> None:
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "radiofix", *map(str, args)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    outcome = f", FAILED with status {process.returncode}" if process.returncode else ""
    print(
        f"{work}: {time.perf_counter() - start:.1f} s, {usage.ru_maxrss / 1024:,.0f} MB{outcome}", flush=True
    )


def campus(n_samples: int, n_anchors: int, seed: int) -> pl.DataFrame:
    """Samples on a 2 m grid over floors with an anchor per 100 m², each hearing the nearest anchors."""
    side_m, storey_m = np.sqrt(100 * n_anchors / _FLOORS), 12  # a floor costs as much as 12 m of air
    anchors = np.random.default_rng(0).uniform(0, (side_m, side_m, _FLOORS), (n_anchors, 3))
    anchors[:, 2] = anchors[:, 2] // 1 * storey_m
    rng = np.random.default_rng(seed)
    x, y, floor = rng.integers(0, (side_m // 2, side_m // 2, _FLOORS), (n_samples, 3)).T
    away_m, anchor = KDTree(anchors).query(np.column_stack([2 * x, 2 * y, storey_m * floor]), _HEARD)
    rssi = -40 - 15 * np.log10(away_m**2 + 4) + rng.normal(0, 4, away_m.shape)
    places = {"sample": np.arange(n_samples), "x": 2 * x, "y": 2 * y, "floor": floor}
    columns = {name: values.repeat(_HEARD) for name, values in places.items()}
    return pl.DataFrame(columns | {"anchor": anchor.ravel(), "rssi": rssi.ravel().round()})


def write_log(path: Path, n_reads: int) -> None:
    """1,000 still tags in a room of four anchors, each pair read 25 times a second."""
    tag, anchor = np.indices((25, 1_000, 4))[1:].reshape(2, -1)
    rng = np.random.default_rng(0)
    level = rng.uniform(-70, -55, (1_000, 4))[tag, anchor]
    with path.open("wb") as file:
        for second in range(n_reads // len(tag)):
            columns = {"time": 1.8e9 + second + np.arange(len(tag)) / len(tag), "tag": tag, "anchor": anchor}
            rssi = (level + rng.normal(0, 2, len(tag))).astype(int)
            pl.DataFrame(columns | {"rssi": rssi}).write_csv(
                file, include_header=not second, float_precision=5
            )


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        survey, reads, model = (Path(scratch) / name for name in ("survey.csv", "reads.csv", "site.rfx"))
        for n_samples, n_anchors in ((20_000, 500), (200_000, 5_000)):
            campus(n_samples, n_anchors, 1).write_csv(survey)
            campus(10_000, n_anchors, 2).write_csv(reads)
            measured(f"fit, {n_samples:,} samples of {n_anchors:,} anchors", "fit", survey, "-o", model)
            measured(
                f"  locate 10,000 samples with its {model.stat().st_size >> 20} MB model",
                "locate",
                model,
                reads,
            )
        x, y, anchor = np.indices((8, 8, 4)).reshape(3, -1)
        rssi = -50 - 10 * np.log10((x - 7 * (anchor % 2)) ** 2 + (y - 7 * (anchor // 2)) ** 2 + 2)
        pl.DataFrame({"x": x, "y": y, "anchor": anchor, "rssi": rssi}).write_csv(survey)
        measured("fit, a room", "fit", survey, "-o", model)
        for n_reads in (10_000_000, 100_000_000):
            write_log(reads, n_reads)
            measured(f"  locate --window 4, {n_reads:,} reads", "locate", model, reads, "--window", 4)
            measured(f"  track, {n_reads:,} reads", "track", model, reads)


if __name__ == "__main__":
    main()
