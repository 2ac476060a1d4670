"""The accuracy of the papers' methods on two measured sites, and what interpolation gains."""

from dataclasses import replace

import numpy as np

from benchmarks.fingerprints import mean_error_m, measured
from radiofix.core.survey import Survey
from radiofix.model.recipe import Recipe
from radiofix.model.training import train

METHODS = ("elm", "bp", "ga-bp", "pso-bp", "liu2013")
THREE_NN = Recipe("knn", "mean")


def splits(site: str, filter: str) -> list[tuple[Survey, Survey]]:
    """Return ble-tetam's own survey and test, or eight folds of whole places."""
    if site == "ble-tetam":
        survey = measured(site, "train", filter)
        return [(survey, measured(site, "test", filter, like=survey))]
    survey = measured(site, "survey", filter)
    place = survey.places.place
    fold = np.random.default_rng(0).permutation(place.max() + 1)[place] % 8
    return [(survey.take(fold != k), survey.take(fold == k)) for k in range(8)]


def error_m(recipe: Recipe, pairs: list[tuple[Survey, Survey]]) -> float:
    found = [train(survey, recipe).fixes(test.evidence).places.xy_m for survey, test in pairs]
    return mean_error_m(np.vstack(found), np.vstack([test.places.xy_m for _, test in pairs]))


def methods(site: str) -> None:
    pairs = {filter: splits(site, filter) for filter in ("mean", "power")}
    plain_m = error_m(THREE_NN, pairs["mean"])
    print(f"{site}: 3-NN {plain_m:.2f} m")
    for method in METHODS:
        recipe = Recipe(method).resolved()
        found_m = error_m(recipe, pairs[recipe.filter])
        ratio = f"{found_m / plain_m:.2f} × 3-NN's (target 1.3 × or less)"
        print(f"  {method}, {recipe.filter} filter: {found_m:.2f} m, {ratio}")


def thin_survey(n_places: int = 20, draws: int = 10) -> None:
    recipe = Recipe("knn").resolved()
    [(survey, test)] = splits("ble-tetam", recipe.filter)
    place = survey.places.place
    chosen = [np.random.default_rng(seed).permutation(place.max() + 1)[:n_places] for seed in range(draws)]
    pairs = [(survey.take(np.isin(place, some)), test) for some in chosen]
    plain_m = error_m(recipe, pairs)
    print(f"ble-tetam, {n_places} places, {draws} draws: knn, {recipe.filter} filter, {plain_m:.2f} m")
    for interpolate in ("gp", "linear", "bpnn"):
        found_m = error_m(replace(recipe, interpolate=interpolate), pairs)
        target = " (target −20%)" if interpolate == "gp" else ""
        print(f"  with {interpolate}: {found_m:.2f} m, {found_m / plain_m - 1:+.0%}{target}")


def main() -> None:
    methods("rfid-r420-15ft")
    methods("ble-tetam")
    thin_survey()


if __name__ == "__main__":
    main()
