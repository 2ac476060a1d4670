import numpy as np
import pytest
from scipy.interpolate import griddata

from radiofix.core.errors import InputError, LimitError
from radiofix.core.evidence import Evidence
from radiofix.core.places import Places
from radiofix.core.survey import Survey
from radiofix.radiomap.interpolation import METHODS, densify
from radiofix.radiomap.linear import linear_fingerprints

CORNERS_M = np.array([[-1, -1], [-1, 11], [11, -1], [11, 11]])
every_method = pytest.mark.parametrize("method", METHODS)


def grid(width, depth, pitch_m=2.0):
    return pitch_m * np.mgrid[:width, :depth].reshape(2, -1).T


def level_dbm(xy_m):
    return -40 - 25 * np.log10(np.linalg.norm(xy_m[:, None] - CORNERS_M, axis=2))


def survey_of(levels, places):
    return Survey(
        Evidence.from_dense(levels), places, np.arange(len(levels)).astype(str), np.zeros(len(levels))
    )


def added(survey, method, **options):
    return densify(survey, method, **options).take(slice(len(survey), None))


def test_linear_is_scipys_griddata_of_the_places_means():
    rng = np.random.default_rng(0)
    xy_m, at_m = np.vstack([CORNERS_M, rng.uniform(0, 10, (20, 2))]), rng.uniform(0, 10, (50, 2))
    levels = rng.uniform(-90, -40, (24, 3))
    survey = survey_of(np.vstack([levels - 2, levels + 2]), Places.at(np.vstack([xy_m, xy_m])))
    np.testing.assert_allclose(linear_fingerprints(survey, at_m), griddata(xy_m, levels, at_m), atol=1e-3)


def test_an_anchor_stays_unheard_nearer_the_places_that_did_not_hear_it():
    survey = survey_of(np.array([[-60.0], [np.nan]]), Places.at([[0, 0], [4, 0]]))
    np.testing.assert_allclose(linear_fingerprints(survey, np.array([[1.0, 0], [3, 0]])), [[-60], [np.nan]])


@every_method
@pytest.mark.parametrize("origin_m", [0, 5e6])
def test_new_fingerprints_are_nearer_the_truth_than_the_nearest_places(method, origin_m):
    xy_m = grid(6, 6)
    new = added(survey_of(level_dbm(xy_m), Places.at(xy_m + origin_m)), method)
    at_m = new.places.xy_m - origin_m
    nearest = level_dbm(xy_m)[np.linalg.norm(at_m[:, None] - xy_m, axis=2).argmin(axis=1)]
    assert len(new) > 200
    assert np.abs(new.evidence.dense() - level_dbm(at_m)).mean() < np.abs(nearest - level_dbm(at_m)).mean()


@every_method
def test_new_places_keep_to_their_floor_and_zone_and_out_of_the_yard(method):
    whole_m = grid(12, 12, 1.0)
    ell_m, room_m = whole_m[(whole_m < 3).any(axis=1)], grid(3, 3, 1.0)
    floor = np.repeat([0, 7], [len(ell_m), len(room_m)])
    xy_m = np.vstack([ell_m, room_m])
    places = Places.at(xy_m, floor, "north", np.where(floor, "loft", "hall"))
    new = added(survey_of(level_dbm(xy_m / 2) - 5 * floor[:, None], places), method)
    upstairs, at_m = new.places.floor == 7, new.places.xy_m
    assert set(new.places.floor) == {0, 7} and set(new.places.building) == {"north"}
    assert (new.places.zone == np.where(upstairs, "loft", "hall")).all()
    assert at_m.min() >= 0 and at_m[upstairs].max() <= 2 and at_m.min(axis=1).max() < 3.5
    expected_dbm = level_dbm(at_m / 2) - 5 * new.places.floor[:, None]
    assert np.abs(new.evidence.dense() - expected_dbm).max() < 8  # the floors differ by 35 dB


@pytest.mark.parametrize("size", [10, 36, 37, 52, 1646])
def test_size_is_the_number_of_places_afterwards_and_the_survey_is_kept(size):
    survey = survey_of(level_dbm(grid(6, 6)), Places.at(grid(6, 6)))
    dense = densify(survey, "linear", size=size)
    assert len(dense.places.distinct()) == len(dense) == max(size, 36)
    np.testing.assert_array_equal(dense.evidence.dense()[:36], survey.evidence.dense())


@every_method
def test_places_in_a_line_are_filled_in_along_it(method):
    xy_m = grid(8, 1)
    new = added(survey_of(level_dbm(xy_m), Places.at(xy_m)), method)
    assert len(new) and (new.places.xy_m[:, 1] == 0).all()
    assert np.abs(new.evidence.dense() - level_dbm(new.places.xy_m)).mean() < 4


def test_what_cannot_be_interpolated_is_refused():
    survey = survey_of(level_dbm(grid(2, 2)), Places.at(grid(2, 2)))
    with pytest.raises(InputError, match="linear, bpnn, gp"):
        densify(survey, "cubic")
    with pytest.raises(LimitError, match="at most"):
        densify(survey, "linear", size=10**9)
    zones = Places.at(np.full((4, 2), np.nan), zone=list("aabb"))
    with pytest.raises(InputError, match="no x and y"):
        densify(survey_of(level_dbm(grid(2, 2)), zones), "gp")
