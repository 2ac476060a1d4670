"""The back-propagation network, started at random or from the result of a search."""

from dataclasses import dataclass

import numpy as np

from radiofix.core.arrays import Floats, Ints
from radiofix.locators.bp_search import search_weights
from radiofix.locators.levels import Levels, n_anchors, spread_rows, standard_scaling, take, unheard_level
from radiofix.locators.perceptron import HiddenLayer, Perceptron
from radiofix.locators.settings import check_choice, check_count, check_number, check_seed, check_unheard
from radiofix.radiomap.network import Network

# The search judges its thousands of candidates on this many samples.
_SEARCH_SAMPLES = 500
ALPHA = 0.3


@dataclass(frozen=True)
class BPSettings:
    """The parameters of `BPLocator`, which describes them. None is chosen from the survey."""

    n_hidden: int = 28
    alpha: float | None = None
    max_iter: int = 300
    search: str | None = None
    population: int = 50
    generations: int = 100
    unheard_dbm: float | None = None
    random_state: int = 0

    def __post_init__(self) -> None:
        check_count("n_hidden", self.n_hidden, 1, 2_000)
        check_count("max_iter", self.max_iter, 1, 1_000_000)
        check_choice("search", self.search, None, "ga", "pso")
        check_count("population", self.population, 2, 1_000)
        check_count("generations", self.generations, 1, 100_000)
        check_seed(self.random_state)
        if self.alpha is not None:
            check_number("alpha", self.alpha, 0)
        if self.unheard_dbm is not None:
            check_unheard(self.unheard_dbm)


@dataclass(frozen=True)
class BP(Perceptron):
    alpha: float  # the weight decay that was given or chosen


def fit_bp(evidence: Levels, targets: Floats, settings: BPSettings, *, groups: Ints | None = None) -> BP:
    """Fit (n_samples, n_targets) `targets`. `groups` numbers the samples that are held out together."""
    unheard_dbm = unheard_level(evidence) if settings.unheard_dbm is None else float(settings.unheard_dbm)
    scaling = standard_scaling(evidence, unheard_dbm)
    inputs = scaling.apply(evidence).astype(np.float32)
    centre, unit = targets.mean(axis=0), np.ptp(targets, axis=0) / 2
    unit[unit == 0] = 1
    scaled = (targets - centre) / unit
    network = Network(n_anchors(evidence), settings.n_hidden, targets.shape[1])
    if settings.search is None:
        start = network.random_weights(settings.random_state)
    else:
        rows = spread_rows(len(targets), _SEARCH_SAMPLES)
        some_inputs, some_targets = inputs[rows], scaled[rows]
        start = search_weights(
            settings.search,
            lambda weights: float(np.square(network.outputs(weights, some_inputs) - some_targets).mean()),
            network.starting_bounds(),
            settings.population,
            settings.generations,
            settings.random_state,
        )
    alpha = ALPHA if settings.alpha is None else float(settings.alpha)
    weights = network.train(start, inputs, scaled, alpha / len(np.unique(targets, axis=0)), settings.max_iter)
    in_weights, in_biases, out_weights, out_biases = network.layers(weights)
    hidden = HiddenLayer.behind(scaling, in_weights, in_biases, "tanh")
    return BP(hidden, out_weights * unit, centre + out_biases * unit, alpha)
