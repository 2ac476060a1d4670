"""What the scikit-learn estimators share: checking X and y, and predicting from a fitted locator."""

from numbers import Integral
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d, validate_data

from radiofix.core.arrays import Floats, Ints
from radiofix.locators.levels import Levels

_FLOATS = (np.float64, np.float32)


class Fitted(Protocol):
    def predict(self, levels: Levels, /) -> Floats: ...


class Locator(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """X is (n_samples, n_anchors) in dBm, NaN where unheard. y is (n_samples, 2) in metres.

    y may have any number of columns, or be a vector. After `fit`, `locator_` is the fitted locator.
    """

    locator_: Fitted

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Learn a survey. `groups` labels the place of each sample; by default equal rows of y are one."""
        levels, targets = self._checked_survey(X, y, first=True)
        self.locator_ = self._fit(levels, targets, self._checked_groups(groups, targets))
        return self

    def predict(self, X: ArrayLike) -> Floats:
        """Return a position for each row of X, shaped as y was."""
        levels = self._checked_levels(X)
        targets = self.locator_.predict(levels)
        return targets[:, 0] if self._vector_y else targets

    def _fit(self, levels: Floats, targets: Floats, groups: Ints | None) -> Fitted:
        raise NotImplementedError

    def _settings(self) -> dict[str, Any]:
        """Return the parameters, with a whole number for any kind of `random_state`."""
        settings: dict[str, Any] = self.get_params()
        if not isinstance(settings.get("random_state", 0), Integral):
            settings["random_state"] = check_random_state(settings["random_state"]).randint(2**31 - 1)
        return settings

    def _checked_survey(self, X: ArrayLike, y: ArrayLike, *, first: bool) -> tuple[Floats, Floats]:
        levels, y = validate_data(
            self, X, y, reset=first, dtype=_FLOATS, ensure_all_finite="allow-nan", multi_output=True
        )
        targets = np.asarray(y, np.float64)
        if first:
            self._vector_y = targets.ndim == 1
        return levels, targets.reshape(len(targets), -1)

    @staticmethod
    def _checked_groups(groups: ArrayLike | None, targets: Floats) -> Ints | None:
        if groups is None:
            return None
        check_consistent_length(groups, targets)
        return np.unique(column_or_1d(groups), return_inverse=True)[1]

    def _checked_levels(self, X: ArrayLike) -> Floats:
        # scikit-learn's checks take longer than one fix does, so an array that would pass them skips them.
        if (
            type(X) is np.ndarray
            and hasattr(self, "locator_")
            and not hasattr(self, "feature_names_in_")
            and X.dtype in _FLOATS
            and X.shape[1:] == (self.n_features_in_,)
            and X.size
            and not np.isinf(X).any()
        ):
            return X
        check_is_fitted(self, "locator_")
        return np.asarray(validate_data(self, X, reset=False, dtype=_FLOATS, ensure_all_finite="allow-nan"))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.multi_output = True
        return tags
