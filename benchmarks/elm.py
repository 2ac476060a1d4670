"""`ELMLocator` beside hpelm and scikit-elm, and one fix beside `MLPRegressor`, on simulated surveys.

The peers get their fastest settings: float32, inputs that are already scaled, tanh (a sigmoid that numpy
computes in one pass) and the best of several batch sizes, in predicting too.
"""

import warnings
from functools import partial

import hpelm
import numpy as np
from skelm import ELMRegressor
from sklearn.neural_network import MLPRegressor

from benchmarks.fingerprints import mean_error_m, simulated
from benchmarks.timing import race, show
from radiofix import ELMLocator

ALPHA = 1e-2
BATCHES = (500, 2_000, 8_000)


def fit_hpelm(n_hidden, inputs, xy_m, batch):
    np.random.seed(0)  # noqa: NPY002  (hpelm draws from the global generator)
    elm = hpelm.ELM(inputs.shape[1], 2, precision="single", batch=batch, norm=1e-5 * len(inputs))
    elm.add_neurons(n_hidden, "tanh")
    elm.train(inputs, xy_m, "r")
    return elm


def fit_skelm(n_hidden, inputs, xy_m, batch):
    return ELMRegressor(alpha=ALPHA, n_neurons=n_hidden, batch_size=batch, random_state=0).fit(inputs, xy_m)


def predict_in_batches(model, inputs, batch):
    return np.vstack([model.predict(inputs[first : first + batch]) for first in range(0, len(inputs), batch)])


def fastest(run, *tables):
    """Return `run` on the tables, with the batch size that is quickest on their first rows."""
    first = [table[: max(BATCHES)] for table in tables]
    seconds = race({batch: partial(run, *first, batch=batch) for batch in BATCHES}, rounds=2)
    return partial(run, *tables, batch=min(seconds, key=seconds.get))


def matmul_rate() -> float:
    """Return the float32 multiply-adds a second of a large square product."""
    square = np.random.default_rng(0).random((2048, 2048), np.float32)
    return 2048**3 / race({"product": lambda: square @ square})["product"]


def compare(n_samples: int, n_anchors: int, n_hidden: int, side_m: float, rate: float) -> None:
    (survey, xy_m), (queries, true_m) = (simulated(n_samples, n_anchors, side_m, seed) for seed in (0, 1))
    filled = [np.nan_to_num(table, nan=-105) for table in (survey, queries)]
    # Halved, as both peers' nodes saturate on inputs of unit variance.
    inputs, asked = ((table - filled[0].mean(axis=0)) / (2 * filled[0].std()) for table in filled)
    centre_m = xy_m.mean(axis=0)
    centred_m = (xy_m - centre_m).astype(np.float32)

    fits = {
        "radiofix": partial(ELMLocator(n_hidden, alpha=ALPHA).fit, survey, xy_m),
        "hpelm": fastest(partial(fit_hpelm, n_hidden), inputs, centred_m),
        "scikit-elm": fastest(partial(fit_skelm, n_hidden), inputs, centred_m),
    }
    predicts = {"radiofix": partial(fits["radiofix"]().predict, queries)}
    errors_m = {"radiofix": mean_error_m(predicts["radiofix"](), true_m)}
    for peer in ("hpelm", "scikit-elm"):
        predicts[peer] = fastest(partial(predict_in_batches, fits[peer]()), asked)
        errors_m[peer] = mean_error_m(predicts[peer]() + centre_m, true_m)

    heard = 1 - np.isnan(survey).mean()
    size = f"{n_samples:,} × {n_anchors} ({heard:.0%} heard) with {n_hidden:,} nodes"
    projection = n_samples * n_hidden * (n_anchors + 2)
    work = {"fit": projection + n_samples * n_hidden**2 / 2, "predict": projection}
    for name, runners in (("fit", fits), ("predict", predicts)):
        seconds = race(runners, rounds=3)
        show(f"ELM {name}, {size}", seconds, 2)
        if heard > 0.5:  # otherwise the product is a sparse one
            print(f"  {work[name] / seconds['radiofix'] / rate:.0%} of the matrix-multiply rate")
    print("  mean error: " + ", ".join(f"{name} {error:.2f} m" for name, error in errors_m.items()))
    small = ELMLocator(n_hidden // 4, alpha=ALPHA)
    seconds = race({"fit": partial(small.fit, survey, xy_m), "predict": partial(small.predict, queries)}, 3)
    times = ", ".join(f"{name} {taken:.3g} s" for name, taken in seconds.items())
    error_m = mean_error_m(small.predict(queries), true_m)
    print(f"  radiofix with a quarter of the nodes: {error_m:.2f} m, {times}")


def one_fix(n_anchors: int, n_hidden: int) -> None:
    survey, xy_m = simulated(6_000, n_anchors, 30, seed=0)
    filled = np.nan_to_num(survey, nan=-105)
    elm = ELMLocator(n_hidden, alpha=ALPHA).fit(survey, xy_m)
    with warnings.catch_warnings(
        action="ignore"
    ):  # only its time to predict matters, so it is hardly trained
        mlp = MLPRegressor(hidden_layer_sizes=(n_hidden,), max_iter=1).fit(
            filled[:200], xy_m[:200].astype(np.float32)
        )
    seconds = race(
        {
            "radiofix": lambda: [elm.predict(survey[k : k + 1]) for k in range(1000)],
            "MLPRegressor": lambda: [mlp.predict(filled[k : k + 1]) for k in range(1000)],
        }
    )
    show(
        f"one fix, {n_anchors} anchors, {n_hidden:,} nodes",
        {name: s / 1000 for name, s in seconds.items()},
        2,
    )


def main() -> None:
    rate = matmul_rate()
    compare(20_000, 520, 1_000, 850, rate)  # as sparse as a Wi-Fi campus
    compare(20_000, 520, 1_000, 60, rate)
    compare(200_000, 16, 500, 30, rate)
    one_fix(16, 500)
    one_fix(520, 1_000)


if __name__ == "__main__":
    main()
