"""Learning a blend's weights from held-out samples."""

from collections.abc import Callable, Mapping

import numpy as np
from scipy.optimize import Bounds, minimize

from radiofix.core.arrays import Floats
from radiofix.core.cells import Cells
from radiofix.core.places import Places
from radiofix.core.posterior import MEDIAN_STEPS, softmax

# The weights that serve the sixteen measured sites best, taken together. A survey moves them from here.
USUAL = {
    "level": 2.0,
    "heard": 0.65,
    "silent": 0.25,
    "faded": 1.5,
    "path": 1.3,
    "kernel": 0.8,
    "neighbours": 0.08,
    "floor": 2.2,
}
# The prior on the weights' logarithms. Those of one locator move together, and little alone: within one
# survey, which anchors were heard always looks more telling than it is for another device.
_MAP_TERMS, _MAP_SPREAD, _KERNEL_SPREAD, _OWN_SPREAD = ("level", "heard", "silent", "faded"), 0.5, 0.3, 0.2
_MOST_TRUSTED = 40  # held-out groups: no survey shows how another day or another tag will differ
_LIKELY_CELLS = 600
_STIFFNESS = 0.2  # damps the gradient of a median that hangs between two far modes

_Loss = Callable[[Floats], tuple[float, Floats]]
"""From a posterior, to a mean loss and its gradient by the log-likelihood."""


def learn_weights(terms: Mapping[str, Floats], true: Places, cells: Cells, n_groups: int) -> dict[str, float]:
    """Minimise the held-out error, or for zones the log loss, under a prior around the usual weights."""
    usual = np.array([USUAL[name] for name in terms], np.float32)
    start = sum(USUAL[name] * term for name, term in terms.items())
    kept = min(_LIKELY_CELLS, len(cells)) if true.has_xy else len(cells)
    likely = np.sort(np.argpartition(-np.asarray(start), kept - 1, axis=1)[:, :kept], axis=1)
    stack = np.stack([np.take_along_axis(term, likely, axis=1) for term in terms.values()])
    stack -= stack.max(axis=2, keepdims=True)
    loss = _log_error(true, cells, cells.local_m[likely]) if true.has_xy else _log_loss(true, cells)
    together = [
        [_MAP_SPREAD * (name in _MAP_TERMS), _KERNEL_SPREAD * (name in ("kernel", "neighbours"))]
        for name in terms
    ]
    root = np.hstack([together, _OWN_SPREAD * np.eye(len(terms))])
    trust = min(n_groups, _MOST_TRUSTED)

    def objective(z: Floats) -> tuple[float, Floats]:
        weights = (usual * np.exp(root @ z)).astype(np.float32)
        value, slope = loss(softmax(np.tensordot(weights, stack, 1)))
        return trust * value + float(z @ z) / 2, trust * (weights * np.tensordot(stack, slope, 2)) @ root + z

    found = minimize(
        objective, np.zeros(root.shape[1]), jac=True, bounds=Bounds(-3, 3), options={"maxfun": 12}
    )
    return dict(zip(terms, (usual * np.exp(root @ found.x)).round(3).tolist(), strict=True))


def _log_error(true: Places, cells: Cells, cell_m: Floats) -> _Loss:
    """The log-likelihood of errors whose density falls off exponentially in the plane: 2·log(mean error)."""
    x, y = np.ascontiguousarray(np.moveaxis(cell_m - (true.xy_m - cells.origin_m)[:, None], 2, 0), np.float32)

    def dot(a: Floats, b: Floats) -> Floats:
        return np.asarray(np.einsum("ij,ij->i", a, b)[:, None])

    def loss(posterior: Floats) -> tuple[float, Floats]:
        mx, my = dot(posterior, x), dot(posterior, y)
        for _ in range(MEDIAN_STEPS):
            dx, dy = x - mx, y - my
            squared = dx * dx + dy * dy + np.float32(cells.pitch_m**2)
            pull = posterior / np.sqrt(squared)
            total = pull.sum(axis=1, keepdims=True)
            mx, my = mx + dot(pull, dx) / total, my + dot(pull, dy) / total
        error = np.hypot(mx, my) + np.float32(1e-3 * cells.pitch_m)
        # The median solves Σ pull·(x − m) = 0, so ∂m/∂log p = H⁻¹·pull·(x − m), with H = Σ pull·(I − uuᵀ).
        bend = pull / squared
        hxx, hxy, hyy = total - dot(bend * dx, dx), -dot(bend * dx, dy), total - dot(bend * dy, dy)
        scale = (hxx * hyy - hxy * hxy + (_STIFFNESS * total) ** 2) * error
        slope = pull * ((hyy * mx - hxy * my) / scale * dx + (hxx * my - hxy * mx) / scale * dy)
        slope -= posterior * slope.sum(axis=1, keepdims=True)
        return 2 * float(np.log(error.mean())), slope * (2 / error.sum())

    return loss


def _log_loss(true: Places, cells: Cells) -> _Loss:
    right = cells.nearest(true)[:, None] == np.arange(len(cells))

    def loss(posterior: Floats) -> tuple[float, Floats]:
        chance = (posterior * right).sum(axis=1, keepdims=True)
        floored = chance + 0.01  # so that one mislabelled sample cannot set the weights
        return -float(np.log(floored).mean()), (posterior - right) * chance / floored / len(right)

    return loss
