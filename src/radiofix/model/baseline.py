"""Plain 3-NN on the same held-out samples, as the yardstick that `fit` prints."""

from radiofix.core.cells import Cells
from radiofix.core.fixes import Fixes
from radiofix.locators.knn import KNNSettings, fit_knn
from radiofix.model.point import fit_point_locator
from radiofix.model.positioner import Positioner
from radiofix.model.training import Trial


def three_nn(trial: Trial, cells: Cells) -> Fixes:
    """Unweighted and Euclidean, with an unheard anchor at −105 dBm."""
    settings = KNNSettings(n_neighbors=3, p=2, weights="uniform", unheard_dbm=-105.0)
    parts = []
    for known, asked in map(trial.split, trial.folds):
        locator = fit_point_locator(known, cells, lambda x, y: fit_knn(x, y, settings), confined=False)
        parts.append(Positioner(locator).fixes(asked))
    return Fixes.concat(parts)
