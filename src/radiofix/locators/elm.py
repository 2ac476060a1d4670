"""The extreme learning machine: a random hidden layer, and output weights by least squares."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from radiofix.core.arrays import Floats, Ints
from radiofix.locators.elm_solvers import Moments, Triangle
from radiofix.locators.holdout import held_out_rows
from radiofix.locators.levels import (
    Levels,
    minmax_scaling,
    n_anchors,
    spread_rows,
    standard_scaling,
    take,
    unheard_level,
)
from radiofix.locators.perceptron import HiddenLayer, Perceptron
from radiofix.locators.settings import check_choice, check_count, check_number, check_seed, check_unheard

MAX_HIDDEN = 10_000
# Up to this many samples, float64 costs too little to be worth avoiding.
SMALL_SURVEY = 5_000
# The ridge terms to choose among, as shares of the summed variance of the hidden responses.
_RIDGE_SHARES = np.logspace(-7, 0, 22)
WEIGHT = 3.0
BIAS = 2.0


class _Activation(NamedTuple):
    """G(z) = base + gain · function(slope · z)."""

    function: str
    slope: float = 1.0
    base: float = 0.0
    gain: float = 1.0


# 1 / (1 + exp(−z)) = ½ + ½ tanh(z / 2), which is one pass over memory instead of four.
_ACTIVATIONS = {
    "sigmoid": _Activation("tanh", 0.5, 0.5, 0.5),
    "sine": _Activation("sine"),
    "hardlim": _Activation("step"),
}


@dataclass(frozen=True)
class ELMSettings:
    """The parameters of `ELMLocator`, which describes them. None is chosen from the survey."""

    n_hidden: int | None = None
    activation: str = "sigmoid"
    alpha: float | None = None
    scaling: str = "standard"
    unheard_dbm: float | None = None
    random_state: int = 0

    def __post_init__(self) -> None:
        check_choice("activation", self.activation, *_ACTIVATIONS)
        check_choice("scaling", self.scaling, "standard", "minmax")
        check_seed(self.random_state)
        if self.n_hidden is not None:
            check_count("n_hidden", self.n_hidden, 1, MAX_HIDDEN)
        if self.alpha is not None:
            check_number("alpha", self.alpha, 0)
        if self.unheard_dbm is not None:
            check_unheard(self.unheard_dbm)


@dataclass(frozen=True)
class ELM(Perceptron):
    alpha: float  # the ridge term that was given or chosen


def fit_elm(evidence: Levels, targets: Floats, settings: ELMSettings, *, groups: Ints | None = None) -> ELM:
    """Fit (n_samples, n_targets) `targets`. `groups` numbers the samples that are held out together."""
    return ELMTrainer(evidence, targets, settings, groups).solve()


class ELMTrainer:
    """An ELM whose hidden layer and ridge term are set by a first survey, and that can take more samples."""

    def __init__(self, levels: Levels, targets: Floats, settings: ELMSettings, groups: Ints | None) -> None:
        self._activation = _ACTIVATIONS[settings.activation]
        self._hidden = _draw_hidden_layer(levels, settings)
        # The sums are taken about these, so that few digits are lost when they are centred.
        self._usual_target = targets.mean(axis=0, dtype=np.float64)
        self._usual_response = self._hidden.respond(take(levels, spread_rows(len(levels), 256))).mean(axis=0)
        self._sums: Moments | Triangle
        if settings.alpha == 0:
            self._alpha, self._sums = 0.0, Triangle.empty(len(self._hidden.biases), targets.shape[1])
            self.add(levels, targets)
            return
        self._sums = self._moments(levels, targets)
        if settings.alpha is None:
            folds = held_out_rows(targets, groups, settings.random_state)
            self._alpha = self._best_ridge(self._sums, levels, targets, folds) * self._activation.gain**2
        else:
            self._alpha = float(settings.alpha)

    def add(self, levels: Levels, targets: Floats) -> None:
        self._add_to(self._sums, levels, targets)

    def solve(self) -> ELM:
        _, _, base, gain = self._activation
        if isinstance(self._sums, Triangle):
            weights, offset = self._sums.solve(base + gain * self._usual_response, gain)
        else:
            weights, offset = self._sums.solve(self._alpha / gain**2)
        offset += self._usual_target - self._usual_response @ weights
        return ELM(self._hidden, weights.astype(self._hidden.weights.dtype), offset, self._alpha)

    def _add_to(self, sums: Moments | Triangle, levels: Levels, targets: Floats) -> None:
        for rows, response in self._hidden.responses(levels):
            response -= self._usual_response
            sums.add(response, targets[rows] - self._usual_target)

    def _moments(self, levels: Levels, targets: Floats) -> Moments:
        moments = Moments.empty(len(self._hidden.biases), targets.shape[1])
        self._add_to(moments, levels, targets)
        return moments

    def _best_ridge(self, whole: Moments, levels: Levels, targets: Floats, folds: list[Ints]) -> float:
        ridges = _RIDGE_SHARES * max(float(np.trace(whole.gram)), 1e-6)
        errors = np.zeros(len(ridges))
        for rows in folds:
            held_out = self._moments(take(levels, rows), targets[rows])
            errors += (whole - held_out).errors_on(held_out, ridges)
        return float(ridges[errors.argmin()])


def _draw_hidden_layer(levels: Levels, settings: ELMSettings) -> HiddenLayer:
    width = n_anchors(levels)
    n_hidden = settings.n_hidden or int(np.clip(20 * width, 300, 1500))
    unheard_dbm = unheard_level(levels) if settings.unheard_dbm is None else float(settings.unheard_dbm)
    rng = np.random.default_rng(settings.random_state)
    weights, biases = rng.uniform(-1, 1, (width, n_hidden)), rng.uniform(0, 1, n_hidden)
    function, slope, _, _ = _ACTIVATIONS[settings.activation]
    if settings.scaling == "minmax":
        scaling = minmax_scaling(levels, unheard_dbm)
    else:
        scaling = standard_scaling(levels, unheard_dbm)
        weights, biases = WEIGHT * weights, BIAS * (2 * biases - 1)
    return HiddenLayer.behind(scaling, slope * weights, slope * biases, function)
