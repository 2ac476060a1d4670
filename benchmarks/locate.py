"""`radiofix locate` as a whole process, beside the pandas + scikit-learn script that a user would write."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import radiofix
from benchmarks.timing import race, show
from radiofix.simulation.geometry import random_places, survey_places
from radiofix.simulation.radio import Radio

# It starts from the survey's ready fingerprints, as radiofix starts from its model.
SCRIPT = """
import sys
import pandas as pd
from sklearn.neighbors import KNeighborsRegressor

known = pd.read_csv(sys.argv[1])
reads = pd.read_csv(sys.argv[2], engine=sys.argv[3], dtype={"sample": "category", "anchor": "category"})
anchors = known.columns.drop(["x", "y"])
asked = reads.groupby(["sample", "anchor"], observed=True)["rssi"].mean().unstack()
nearest = KNeighborsRegressor(3).fit(known[anchors].to_numpy(), known[["x", "y"]].to_numpy())
xy = nearest.predict(asked.reindex(columns=anchors).fillna(-105).to_numpy())
pd.DataFrame(xy, asked.index, ["x", "y"]).to_csv(sys.stdout)
"""


def main() -> None:
    simulated = radiofix.simulate("rfid-lab")
    room, survey = simulated.room, simulated.survey
    radio = Radio(room, 0)
    run = partial(subprocess.run, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    with tempfile.TemporaryDirectory() as scratch:
        model, known, reads = (Path(scratch) / name for name in ("site.rfx", "known.csv", "reads.csv"))
        radiofix.fit(survey).save(model)
        truth = survey.select("sample", "x", "y").unique()
        means = radiofix.fingerprints(survey, filter="mean").join(truth, on="sample")
        means.drop("sample").fill_null(-105).fill_nan(-105).write_csv(known)
        spots = random_places(room, 500, survey_places(room), np.random.default_rng(0))
        some = radio.reads(spots, rounds=100, labels={"spot": np.arange(len(spots))})
        for n_samples, target in ((25_000, 2), (1, 1.5)):
            copies = (
                some.filter(pl.col("spot") < n_samples).select(
                    pl.format("s{}", pl.col("spot") + first).alias("sample"), "anchor", "rssi"
                )
                for first in range(0, n_samples, len(spots))
            )
            table = pl.concat(copies)
            table.write_csv(reads)
            runners = {"radiofix": partial(run, [sys.executable, "-m", "radiofix", "locate", model, reads])}
            for engine in ("c", "pyarrow"):
                runners[f"script ({engine})"] = partial(
                    run, [sys.executable, "-c", SCRIPT, known, reads, engine]
                )
            show(f"locate, {n_samples:,} simulated samples, {len(table):,} reads", race(runners), target)


if __name__ == "__main__":
    main()
