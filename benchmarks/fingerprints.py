"""Tables of fingerprints for the locators' benchmarks: simulated, and from the measured sites."""

import numpy as np

from benchmarks.timing import shared_folder
from radiofix.core.survey import Survey
from radiofix.reads.reading import read


def simulated(n_samples: int, n_anchors: int, side_m: float, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return float32 dBm (log-distance loss, 4 dB of noise, NaN under −100) and places in a square hall."""
    anchors_m = np.random.default_rng(n_anchors).uniform(0, side_m, (n_anchors, 2)).astype(np.float32)
    rng = np.random.default_rng(seed)
    xy_m = rng.uniform(0, side_m, (n_samples, 2))
    x, y = xy_m.astype(np.float32).T[:, :, None]
    levels = -40 - 30 * np.log10(1 + np.hypot(x - anchors_m[:, 0], y - anchors_m[:, 1]))
    levels += 4 * rng.standard_normal(levels.shape, np.float32)
    return np.where(levels < -100, np.nan, levels), xy_m


def measured(site: str, file: str, filter: str = "mean", like: Survey | None = None) -> Survey:
    """Read one file of a measured site, onto the anchors of `like` if that is given."""
    reads = read(shared_folder() / "data" / site / f"{file}.csv.gz", placed=True)
    survey = reads.survey(filter)
    return (
        survey
        if like is None
        else Survey(reads.evidence(filter, like.evidence.anchors), survey.places, survey.names, survey.time_s)
    )


def mean_error_m(found_m: np.ndarray, true_m: np.ndarray) -> float:
    return float(np.hypot(*(found_m - true_m).T).mean())
