"""The Gaussian filter on 5 million simulated reads, beside a vectorised pandas group-by."""

import math

import numpy as np
import pandas as pd
import polars as pl

import radiofix
from benchmarks.timing import race, show

N_SAMPLES, N_ANCHORS, N_ROUNDS = 12_500, 4, 100


def simulated_reads() -> pd.DataFrame:
    """Each sample's anchors take turns, as a reader's antennas do."""
    random = np.random.default_rng(0)
    sample, _, anchor = np.indices((N_SAMPLES, N_ROUNDS, N_ANCHORS)).reshape(3, -1)
    level_dbm = random.uniform(-75, -45, (N_SAMPLES, N_ANCHORS))
    rssi = np.round(2 * random.normal(level_dbm[sample, anchor], 3)) / 2
    return pd.DataFrame({"sample": sample, "anchor": anchor, "rssi": rssi})


def with_pandas(reads: pd.DataFrame) -> pd.DataFrame:
    """Find the groups once, and mask reads in place of copying the table."""
    groups = reads.groupby(["sample", "anchor"], sort=False)
    group, rssi = groups.ngroup().to_numpy(), reads["rssi"]
    for sigmas in (2, math.sqrt(-2 * math.log(0.6))):
        kept = rssi.groupby(group, sort=False)
        rssi = rssi.where((rssi - kept.transform("mean")).abs() <= sigmas * kept.transform("std") + 1e-9)
    return rssi.groupby(group).mean().set_axis(groups.size().index).unstack()


def compare(work: str, reads: pd.DataFrame, ours: pd.DataFrame | pl.DataFrame) -> None:
    found = radiofix.fingerprints(ours, filter="gaussian").drop("sample").to_numpy()
    np.testing.assert_allclose(found, with_pandas(reads).to_numpy(), atol=1e-9)
    runners = {
        "radiofix": lambda: radiofix.fingerprints(ours, filter="gaussian"),
        "pandas": lambda: with_pandas(reads),
    }
    show(f"Gaussian filter, 5 million reads, {work}", race(runners), 5)


def main() -> None:
    numbered = simulated_reads()
    named = numbered.assign(
        sample="s" + numbered["sample"].astype(str), anchor="ant" + numbered["anchor"].astype(str)
    )
    for ids, reads in (("numbers", numbered), ("text", named)):
        compare(f"{ids} as ids, polars frame", reads, pl.from_pandas(reads))
        compare(f"{ids} as ids, pandas frame", reads, reads)


if __name__ == "__main__":
    main()
