"""A fitted network of one hidden layer, from levels to targets. ELM and BP both end as one."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from radiofix.core.arrays import Floats, blocks
from radiofix.locators.levels import Levels, Scaling, above, take

_IN_PLACE: dict[str, Callable[[Floats], Floats]] = {
    "tanh": lambda z: np.tanh(z, out=z),
    "sine": lambda z: np.sin(z, out=z),
    "step": lambda z: np.greater_equal(z, 0, out=z),
}


@dataclass(frozen=True)
class HiddenLayer:
    """Node j responds with function(Σ_a above_a · weights[a, j] + biases[j]).

    `above` is in dB above `unheard_dbm`. The layer computes in the precision of its weights.
    """

    unheard_dbm: float
    weights: Floats  # (n_anchors, n_hidden)
    biases: Floats  # (n_hidden,)
    function: str  # tanh, sine or step

    @classmethod
    def behind(cls, scaling: Scaling, weights: Floats, biases: Floats, function: str) -> Self:
        """Fold a scaling into weights and biases that were meant for scaled inputs."""
        per_db = weights / scaling.unit_db[:, None]
        return cls(scaling.unheard_dbm, per_db, biases - scaling.origin_db @ per_db, function)

    def astype(self, dtype: Any) -> Self:
        return type(self)(
            self.unheard_dbm, self.weights.astype(dtype), self.biases.astype(dtype), self.function
        )

    def respond(self, levels: Levels) -> Floats:
        """Return (n_samples, n_hidden)."""
        z = above(levels, self.unheard_dbm, self.weights.dtype) @ self.weights
        z += self.biases
        return _IN_PLACE[self.function](z)

    def responses(self, levels: Levels) -> Iterator[tuple[slice, Floats]]:
        """Yield rows and their responses, in blocks of bounded size."""
        for rows in blocks(len(levels), max(self.weights.shape), 1 << 20):
            yield rows, self.respond(take(levels, rows))


@dataclass(frozen=True)
class Perceptron:
    """targets = hidden responses @ weights + offset."""

    hidden: HiddenLayer
    weights: Floats  # (n_hidden, n_targets), in the hidden layer's precision
    offset: Floats  # (n_targets,) float64, as map coordinates can be in the millions

    def predict(self, levels: Levels) -> Floats:
        """Return (n_samples, n_targets)."""
        targets = np.empty((len(levels), len(self.offset)))
        for rows, response in self.hidden.responses(levels):
            np.add(response @ self.weights, self.offset, out=targets[rows])
        return targets
