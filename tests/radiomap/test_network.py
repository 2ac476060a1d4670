import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.sparse import csr_array

from radiofix.radiomap.network import Network


@pytest.mark.parametrize("knee", [np.inf, 0.1])
@pytest.mark.parametrize("table", [np.asarray, csr_array])
def test_the_gradient_is_that_of_finite_differences(knee, table):
    rng, network = np.random.default_rng(0), Network(4, 5, 3, knee)
    inputs, targets, weights = (
        table(rng.normal(size=(20, 4))),
        rng.normal(size=(20, 3)),
        network.random_weights(0),
    )
    expected = approx_fprime(weights, lambda w: network.loss(w, inputs, targets, 0.01)[0], 1e-7)
    np.testing.assert_allclose(network.loss(weights, inputs, targets, 0.01)[1], expected, atol=1e-6)


def test_the_loss_by_hand():
    # One node with A = 1, a = 0, B = 2 and b = 3, so that the input 0 gives 3.
    loss, _ = Network(1, 1, 1).loss(np.array([1.0, 0, 2, 3]), np.zeros((1, 1)), np.ones((1, 1)), decay=0.1)
    assert loss == pytest.approx(0.5 * 2**2 + 0.5 * 0.1 * (1 + 2**2))


def test_a_survey_of_many_blocks_has_the_mean_of_their_gradients():
    rng, network = np.random.default_rng(0), Network(2, 600, 2)
    inputs, targets, weights = rng.normal(size=(100, 2)), rng.normal(size=(100, 2)), network.random_weights(0)
    repeated = network.loss(weights, np.tile(inputs, (10, 1)), np.tile(targets, (10, 1)), 0.01)
    np.testing.assert_allclose(repeated[1], network.loss(weights, inputs, targets, 0.01)[1], atol=1e-12)
