"""A network of one tanh hidden layer and a linear output, trained by back-propagation.

Both papers' BP networks are this one. Its weights are one flat vector, as optimisers want them.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from radiofix.core.arrays import Floats, blocks

Inputs = Any  # (n, n_inputs): a numpy array, or a scipy sparse array in compressed rows


@dataclass(frozen=True)
class Network:
    """outputs = tanh(inputs @ A + a) @ B + b. It computes in the precision of its inputs."""

    n_inputs: int
    n_hidden: int
    n_outputs: int
    knee: float = math.inf  # an error longer than this costs its length rather than its square

    @property
    def size(self) -> int:
        return (self.n_inputs + 1) * self.n_hidden + (self.n_hidden + 1) * self.n_outputs

    def layers(self, weights: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """Return A, a, B and b as views of `weights`."""
        cut = (self.n_inputs + 1) * self.n_hidden
        first, second = weights[:cut].reshape(-1, self.n_hidden), weights[cut:].reshape(-1, self.n_outputs)
        return first[:-1], first[-1], second[:-1], second[-1]

    def starting_bounds(self) -> Floats:
        """Return how far from 0 each weight may start, for inputs of about unit length.

        Training barely moves a node's weights in directions that the inputs do not vary in, so with many
        inputs they must start short.
        """
        bounds = np.ones(self.size)
        in_weights, _, out_weights, _ = self.layers(bounds)
        in_weights[:], out_weights[:] = min(1, 3 / self.n_inputs**0.5), self.n_hidden**-0.5
        return bounds

    def random_weights(self, seed: int) -> Floats:
        return np.random.default_rng(seed).uniform(-1, 1, self.size) * self.starting_bounds()

    def outputs(self, weights: Floats, inputs: Inputs) -> Floats:
        return self._forward(weights.astype(inputs.dtype), inputs)[1]

    def loss(self, weights: Floats, inputs: Inputs, targets: Floats, decay: float) -> tuple[float, Floats]:
        """Return the mean cost of the errors e, plus ½ decay (|A|² + |B|²), and the gradient of that.

        The cost is pseudo-Huber: |e|² / (1 + √(1 + |e|² / knee²)), which is ½ |e|² without a knee.
        """
        gradient = decay * weights
        d_in, d_in_bias, d_out, d_out_bias = self.layers(gradient)
        d_in_bias[:] = d_out_bias[:] = 0
        loss = float(gradient @ weights) / 2
        weights = weights.astype(inputs.dtype)
        out_weights = self.layers(weights)[2]
        for rows in blocks(len(targets), max(self.n_hidden, self.n_outputs), 1 << 18):
            block = inputs if rows == slice(0, len(targets)) else inputs[rows]  # a sparse slice is a copy
            hidden, error = self._forward(weights, block)
            error -= targets[rows]
            squared = np.einsum("ij,ij->i", error, error)
            root = np.sqrt(1 + squared / self.knee**2)
            loss += float((squared / (1 + root)).sum(dtype=np.float64)) / len(targets)
            error /= len(targets) * root[:, None]
            d_out += hidden.T @ error
            d_out_bias += error.sum(axis=0)
            hidden_error = (error @ out_weights.T) * (1 - hidden * hidden)  # tanh′ = 1 − tanh²
            d_in += block.T @ hidden_error
            d_in_bias += hidden_error.sum(axis=0)
        return loss, gradient

    def train(
        self, start: Floats, inputs: Inputs, targets: Floats, decay: float, max_iter: int
    ) -> tuple[Floats, int]:
        """Return the weights after at most `max_iter` steps, and the number of steps.

        The steps are L-BFGS's, which needs no learning rate and far fewer passes than plain descent.
        """
        from scipy.optimize import minimize
        from threadpoolctl import threadpool_limits

        arguments = (inputs, targets.astype(inputs.dtype), decay)
        options = {"maxiter": max_iter, "ftol": 1e-8}
        # numpy and scipy each bring a BLAS, whose idle threads spin and stall the other's at every step.
        with threadpool_limits(1, "blas"):
            result = minimize(self.loss, start, arguments, "L-BFGS-B", jac=True, options=options)
        return result.x, int(result.nit)

    def _forward(self, weights: Floats, inputs: Inputs) -> tuple[Floats, Floats]:
        in_weights, in_biases, out_weights, out_biases = self.layers(weights)
        hidden = inputs @ in_weights
        hidden += in_biases
        np.tanh(hidden, out=hidden)
        return hidden, hidden @ out_weights + out_biases
