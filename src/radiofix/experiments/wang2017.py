"""The experiments of Wang, Shi and Wu (2017). docs/wang2017.md gives our readings of the paper."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from typing import Any, NamedTuple

from radiofix.experiments.results import Run
from radiofix.experiments.trials import Trial
from radiofix.locators.bp import BPSettings, fit_bp
from radiofix.locators.elm import ELMSettings, fit_elm
from radiofix.locators.knn import KNNSettings, fit_knn
from radiofix.model.recipe import Recipe

ROOM = "rfid-lab"
FILTERS = ("gaussian", "mean", "none")
PAPER_ELM = ELMSettings(**Recipe("wang2017").resolved().settings)
ACTIVATIONS = ("sigmoid", "sine", "hardlim")
HIDDEN_SIZES = (2, 4, 6, 8, 12, 16, 20, 24, 28, 34, 40, 50, 60, 70, 80, 90, 100)
SEARCHED = ("GA-BP", "PSO-BP")


class Setup(NamedTuple):
    method: str
    offline: str  # the survey's filter
    online: str  # the test samples' filter


class Sweep(NamedTuple):
    activation: str
    n_hidden: int


CASES = (
    Setup("ELM", "none", "none"),
    Setup("ELM", "none", "gaussian"),
    Setup("ELM", "gaussian", "none"),
    Setup("ELM", "gaussian", "gaussian"),
)
CONTROL = Setup("ELM", "mean", "mean")


def filtered(method: str) -> Setup:
    return Setup(method, "gaussian", "gaussian")


def raw(method: str) -> Setup:
    return Setup(method, "none", "none")


def can_search() -> bool:
    return find_spec("pymoo") is not None


def experiment(trial: Trial) -> Run:
    """Run every set-up of the paper once, and the controls."""
    elm = replace(PAPER_ELM, random_state=trial.seed)
    methods: dict[str, Callable[..., Any]] = {
        "ELM": partial(fit_elm, settings=elm),
        "Ridge ELM": partial(fit_elm, settings=ELMSettings(random_state=trial.seed)),
        "BP": partial(fit_bp, settings=BPSettings(random_state=trial.seed)),
        "3-NN": partial(fit_knn, settings=KNNSettings()),
    }
    if can_search():
        methods["GA-BP"] = partial(fit_bp, settings=BPSettings(search="ga", random_state=trial.seed))
        methods["PSO-BP"] = partial(fit_bp, settings=BPSettings(search="pso", random_state=trial.seed))
    run = Run()
    for setup in dict.fromkeys(
        [
            *CASES,
            CONTROL,
            *map(filtered, methods),
            *(raw(name) for name in methods if name not in ("BP", "3-NN")),
        ]
    ):
        survey, test = trial.survey[setup.offline], trial.test[setup.online].evidence
        started_s = time.perf_counter()
        locator = methods[setup.method](survey.evidence, survey.places.xy_m, groups=survey.places.place)
        trained_s = time.perf_counter()
        run.found_xy_m[setup] = locator.predict(test)
        run.seconds[setup] = (trained_s - started_s, time.perf_counter() - trained_s)
    survey, test = trial.survey["gaussian"], trial.test["gaussian"].evidence
    for activation in ACTIVATIONS:
        for n_hidden in HIDDEN_SIZES:
            settings = replace(elm, activation=activation, n_hidden=n_hidden)
            locator = fit_elm(survey.evidence, survey.places.xy_m, settings)
            run.found_xy_m[Sweep(activation, n_hidden)] = locator.predict(test)
    return run
