import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from radiofix.core.atomic import replacing
from radiofix.core.errors import InputError
from radiofix.core.evidence import Evidence
from radiofix.core.fixes import Fixes
from radiofix.core.folds import held_together, place_folds
from radiofix.core.metrics import score
from radiofix.core.places import Places
from radiofix.core.survey import Survey

tables = arrays(
    np.float32,
    st.tuples(st.integers(0, 8), st.integers(1, 5)),
    elements=st.sampled_from([np.nan, -40, -71.5]),
)


def survey_at(places, time_s=None):
    n = len(places)
    times = np.full(n, np.nan) if time_s is None else np.asarray(time_s, float)
    return Survey(Evidence.from_dense(np.full((n, 1), -50.0)), places, np.arange(n).astype(str), times)


@given(tables, st.randoms())
def test_sparse_evidence_behaves_as_its_dense_table(table, random):
    evidence = Evidence.from_dense(table)
    rows = np.array([random.randrange(len(table)) for _ in table], int)
    order = np.array(random.sample(range(table.shape[1]), table.shape[1]))
    np.testing.assert_array_equal(evidence.take(rows).dense(), table[rows])
    np.testing.assert_array_equal(Evidence.concat([evidence, evidence]).dense(), np.vstack([table, table]))
    np.testing.assert_array_equal(evidence.onto(evidence.anchors, order).dense()[:, order], table)


def test_scores_match_hand_arithmetic():
    true = Places.at([[0, 0], [0, 0], [0, 0]], floor=[0, 1, 1])
    found = Places.at([[3, 4], [0, 1], [np.nan, np.nan]], floor=[0, 0, 1])
    scores = score(Fixes(found, np.array([4, 2, np.nan]), np.full(3, np.nan), np.array(["ok"] * 3)), true)
    assert (scores.samples, scores.no_fix, scores.mean_m, scores.p75_m) == (3, 1, 3, 4)
    assert scores.rmse_m == pytest.approx(13**0.5)
    assert scores.floor_hit_rate == scores.in_radius == pytest.approx(1 / 3)
    assert scores.zone_hit_rate is None


@given(
    st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30)), min_size=2, unique=True), st.integers(0, 9)
)
def test_a_place_is_never_split_between_folds_and_some_place_is_always_left_to_fit(xy, seed):
    survey = survey_at(Places.at(xy * 3))
    fold = place_folds(survey, 5, seed).reshape(3, -1)
    assert (fold == fold[0]).all()
    assert len(np.unique(fold)) >= 2


def test_a_continuous_survey_is_held_out_in_stretches_of_a_metre():
    survey = survey_at(Places.at([(k / 50, 0) for k in range(1000)]))
    assert np.bincount(held_together(survey)).tolist() == [50] * 20


def test_zones_are_held_out_in_stretches_of_time():
    time_s = np.random.default_rng(0).permutation(40)
    survey = survey_at(Places.at(np.full((40, 2), np.nan), zone=np.where(time_s < 20, "a", "b")), time_s)
    in_time = place_folds(survey, 5, 0)[np.argsort(time_s)].reshape(10, 4)
    assert (in_time == in_time[:, :1]).all()
    assert sorted(in_time[:5, 0]) == sorted(in_time[5:, 0]) == [0, 1, 2, 3, 4]


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "model.rfx"
    path.write_text("old")
    with pytest.raises(RuntimeError), replacing(path) as file:
        file.write(b"half")
        raise RuntimeError
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("model.rfx", "old")]


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(InputError, match="does not exist"), replacing(tmp_path / "no" / "model.rfx"):
        pass
