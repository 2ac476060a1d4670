"""`KNNLocator.predict` beside faiss (exact) and scikit-learn, each at its fastest."""

from functools import partial

import faiss
import numpy as np
from sklearn.neighbors import KNeighborsRegressor

from benchmarks.fingerprints import mean_error_m, measured, simulated
from benchmarks.timing import race, show
from radiofix import KNNLocator


def compare(work: str, survey, xy_m, queries, true_m, p: int, target: float) -> None:
    filled, asked = (np.nan_to_num(table, nan=-105) for table in (survey, queries))
    index = faiss.IndexFlat(survey.shape[1], faiss.METRIC_L2 if p == 2 else faiss.METRIC_L1)
    index.add(filled)
    # A tree suits few anchors and needs threads asked for; brute force has its own.
    options = {"algorithm": "kd_tree", "n_jobs": -1} if survey.shape[1] < 16 else {"algorithm": "brute"}
    runners = {
        "radiofix": partial(KNNLocator(3, p=p).fit(survey, xy_m).predict, queries),
        "faiss": lambda: xy_m[index.search(asked, 3)[1]].mean(axis=1),
        "scikit-learn": partial(KNeighborsRegressor(3, p=p, **options).fit(filled, xy_m).predict, asked),
    }
    found_m = {}
    kept = {name: lambda name=name, run=run: found_m.update({name: run()}) for name, run in runners.items()}
    show(f"KNN, {work}, p = {p}", race(kept, rounds=3), target)
    print(
        "  mean error: "
        + ", ".join(f"{name} {mean_error_m(xy, true_m):.2f} m" for name, xy in found_m.items())
    )


def main() -> None:
    for n_samples in (100, 4_000, 20_000):
        work = f"6 anchors, {n_samples:,} simulated samples, 100,000 queries"
        compare(work, *simulated(n_samples, 6, 20, seed=0), *simulated(100_000, 6, 20, seed=1), p=2, target=1)
    survey = measured("wifi-ujiindoorloc", "train")
    test = measured("wifi-ujiindoorloc", "test", like=survey)
    tables = (survey.evidence.dense(), survey.places.xy_m, test.evidence.dense(), test.places.xy_m)
    for p in (1, 2):
        compare("wifi-ujiindoorloc", *tables, p=p, target=5)


if __name__ == "__main__":
    main()
