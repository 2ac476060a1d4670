"""The filter against dense matrices written out from its equations."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from radiofix.core.cells import Cells
from radiofix.core.places import Places
from radiofix.tracking.belief import PACE, Beliefs, Filter
from radiofix.tracking.motion import Motion


def grid(nx, ny, pitch=1.0, **where):
    return Places.at(pitch * np.mgrid[0:nx, 0:ny].reshape(2, -1).T + 5e6, **where)


def at(cell, n):
    return np.eye(1, n, cell, dtype=np.float32)


def pace(moving=1.0, first=False, since_s=1.0):
    made = np.zeros(1, PACE)
    made["first"], made["moving"], made["fresh"], made["since_s"] = first, moving, 1, since_s
    return made


@pytest.mark.parametrize(("pitch", "variance"), [(0.25, 1.0), (1.0, 2.0), (4.0, 0.5)])
def test_a_step_has_the_variance_asked_for_on_any_grid(pitch, variance):
    cells = Cells(grid(41, 41, pitch), pitch)
    moved = Motion(cells, 1e-6).spread(at(41 * 20 + 20, len(cells)), np.array([variance]))[0]
    apart = cells.places.xy_m - cells.places.xy_m[41 * 20 + 20]
    assert moved.sum() == pytest.approx(1, abs=1e-5)
    assert moved @ apart**2 == pytest.approx([variance, variance], rel=0.02)


def test_a_long_diagonal_tunnel_is_crossed_alike_everywhere():
    along, across = np.mgrid[0:3000, 0:4].reshape(2, -1)
    cells = Cells(Places.at(np.column_stack([along, along + across])), 1.0)
    starts = [4 * 32, 4 * 63, 4 * 64, 4 * 2000]  # in the middle of a tile, and on either side of its edge
    moved = Motion(cells, 1e-6).spread(np.vstack([at(k, len(cells)) for k in starts]), np.full(4, 2.0))
    around = [row[k - 40 : k + 40] for row, k in zip(moved, starts, strict=True)]
    np.testing.assert_allclose(around, [around[0]] * 4, atol=1e-6)
    assert around[0].sum() == pytest.approx(1, abs=1e-3)


def test_a_tag_takes_the_stairs_rather_than_jumps():
    levels = [grid(5, 5, floor=floor, building=name) for name, floor in (("A", 0), ("A", 1), ("B", 0))]
    moved = Motion(Cells(Places.concat(levels), 1.0), 1.0).spread(at(12, 75), np.array([0.25]))[0]
    assert moved[:25].sum() > 0.99
    assert moved[25 + 12] > 10 * moved[25] > 0
    assert moved[50:].max() == moved[50:].min() > 0


@given(st.lists(st.booleans(), min_size=24, max_size=24).filter(any), st.floats(0.01, 50))
def test_on_any_floor_plan_nothing_drains_away_and_the_way_back_is_as_likely(kept, variance):
    cells = Cells(Places.concat([grid(4, 3), grid(3, 4, floor=2)]).take(np.array(kept)), 1.0)
    motion, every, variances = (
        Motion(cells, 1.0),
        np.eye(len(cells), dtype="f4"),
        np.full(len(cells), variance),
    )
    forth = motion.spread(every, variances)
    np.testing.assert_allclose(forth.sum(axis=1), 1, atol=0.002)
    np.testing.assert_allclose(forth, forth.T, atol=1e-6)


def test_smoothing_equals_the_sum_over_all_paths():
    cells = Cells(grid(4, 3), 1.0)
    filter = Filter(Motion(cells, 1.0), 1.0)
    paces = [pace(first=True), pace(), pace()]
    likelihoods = np.random.default_rng(0).normal(0, 2, (3, 1, 12)).astype(np.float32)
    filtered = [at(0, 12)]
    for likelihood, step in zip(likelihoods, paces, strict=True):
        filtered.append(filter.forward(filtered[-1], likelihood, step))
    smoothed = filter.backward(filtered[1], filter.backward(filtered[2], filtered[3], pace()), pace())

    # From each cell, with no evidence, the filter gives a row of the transition; from a flat
    # prediction it gives the weight of the evidence.
    moves = filter.forward(np.eye(12, dtype="f4"), np.zeros((12, 12), "f4"), np.repeat(pace(), 12))
    weights = [filtered[k + 1][0] / (filtered[k][0] @ moves) for k in (1, 2)]
    paths = np.einsum("a,ab,b,bc,c->a", np.exp(likelihoods[0, 0]), moves, weights[0], moves, weights[1])
    np.testing.assert_allclose(smoothed[0], paths / paths.sum(), rtol=1e-3)


def test_a_still_tag_grows_no_surer_than_its_evidence():
    filter = Filter(Motion(Cells(grid(2, 1), 1.0), 1.0), 1.0)
    posterior = at(0, 2)
    for _ in range(50):
        posterior = filter.forward(posterior, np.log([[0.4, 0.6]], dtype="f4"), pace(moving=0))
    assert posterior[0] == pytest.approx([0.4, 0.6])


def test_the_floor_changes_on_clear_evidence_only():
    beliefs = Beliefs(Cells(Places.at([[0, 0], [0, 0]], floor=[0, 1]), 1.0))
    beliefs.make_room(1)
    floors = []
    for step, upstairs in enumerate([0.4, 0.6, 0.45, 0.7, 0.9, 0.4, 0.6, 0.1]):
        posterior = np.array([[1 - upstairs, upstairs]], np.float32)
        posterior = beliefs.steady(np.array([0]), posterior, pace(first=not step))
        floors.append(posterior.argmax())
    assert floors == [0, 0, 0, 0, 1, 1, 1, 0]


def test_a_large_site_keeps_each_tags_likeliest_cells():
    cells = Cells(grid(100, 100), 1.0)
    mass = np.exp(-((cells.places.xy_m - 5e6 - 40) ** 2).sum(axis=1) / 8, dtype="f4")[None]
    beliefs = Beliefs(cells)
    beliefs.make_room(4)
    beliefs.put(np.array([3]), mass)
    np.testing.assert_allclose(beliefs.get(np.array([3])), mass, atol=1e-6)
