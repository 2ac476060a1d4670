import logging

import numpy as np
import polars as pl
import pytest

import radiofix
from radiofix import RadiofixError
from radiofix.evaluation.advice import advise
from radiofix.model.summary import describe
from tests.sites import ANCHORS, GRID, reads_at

SIDE = pl.when(pl.col("x") < 6).then(pl.lit("West")).otherwise(pl.lit("East"))


def fit(survey, **options):
    return radiofix.fit(survey, method="knn", **options)


def positions(names):
    return pl.DataFrame([(name, *ANCHORS[name]) for name in names], ["anchor", "x", "y"], orient="row")


def test_saving_over_a_survey_is_refused(model, tmp_path):
    (path := tmp_path / "survey.csv").write_text("x,y")
    with pytest.raises(RadiofixError, match="not a radiofix model"):
        model.save(path)
    assert path.read_text() == "x,y"


def test_a_models_file_serves_for_the_model(model, tested, tmp_path):
    model.save(path := tmp_path / "site.rfx")
    assert radiofix.evaluate(path, tested).scores == radiofix.evaluate(model, tested).scores
    assert len(fit(reads_at([(20, 20)]), update=str(path)).survey) == len(GRID) + 1


@pytest.mark.parametrize("options", [{"set": "p=1"}, {"set": ["p=1"]}, {"seed": None}, {"seed": 0.5}])
def test_a_keyword_of_the_wrong_kind_gets_a_message(survey, options):
    with pytest.raises(RadiofixError, match="cannot be used"):
        fit(survey, **options)


def test_reads_without_floors_are_not_taken_to_be_on_floor_0(survey, tested):
    model = fit(survey.with_columns(floor=2))
    assert radiofix.evaluate(model, tested).scores.floor_hit_rate is None
    assert radiofix.evaluate(model, tested.with_columns(floor=0)).scores.floor_hit_rate == 0
    with pytest.raises(RadiofixError, match="needs a floor column"):
        fit(tested, update=model)


def test_a_remembered_unit_reaches_the_places_and_anchors_tables(survey):
    log = survey.select("anchor", "rssi", tag="sample")
    places = survey.select("x", "y", tag="sample").unique().with_columns(pl.col("x", "y") * 100)
    model = fit(log, places=places, unit="cm")
    np.testing.assert_allclose(radiofix.evaluate(model, log, places=places).true.xy_m, GRID)
    anchors = positions(ANCHORS).with_columns(pl.col("x", "y") * 100)
    again = fit(log, places=places, anchors=anchors, update=model)
    np.testing.assert_allclose(again.anchor_positions.xy_m, list(ANCHORS.values()))


def test_an_update_keeps_earlier_anchor_positions_and_reading_options(survey):
    first, *others = ANCHORS
    negated = survey.select("sample", "x", "y", antenna="anchor", signal=-pl.col("rssi"))
    old = fit(negated, rssi_scale="negated", anchors=positions(others))
    new = fit(reads_at([(20, 20)]), anchors=positions([first]), update=old)
    assert new.anchor_positions.names == tuple(ANCHORS)
    assert new.locate(negated).equals(new.locate(survey))


def test_an_update_with_the_same_files_changes_nothing():
    rounds = [reads_at(GRID, seed=k, name=f"r{k}-", time=1.7e9 + (60 * k + 60) % 180) for k in range(3)]
    old = fit(rounds)
    assert sorted(fit(rounds, update=old).survey.names) == sorted(old.survey.names)


def test_letter_case_makes_no_other_zone(survey, tested):
    typed = pl.when(pl.col("y") > 4).then(SIDE.str.to_lowercase()).otherwise(SIDE)
    model = fit(survey.with_columns(zone=typed).drop("x", "y"))
    shouted = tested.with_columns(zone=SIDE.str.to_uppercase()).drop("x", "y")
    assert radiofix.evaluate(model, shouted).scores.zone_hit_rate > 0.8
    assert fit(shouted, update=model).cells.places.zone.tolist() == ["East", "West"]


def test_a_fix_in_no_zone_has_no_probability(survey, tested):
    fixes = radiofix.fit(survey.with_columns(zone=SIDE.replace("East", None))).locate(tested)
    assert 0 < fixes["zone"].null_count() == fixes["probability"].null_count() < fixes.height


def test_a_place_where_nothing_was_heard_is_named(survey, caplog):
    fit(survey.with_columns(rssi=pl.when(pl.col("sample") != "p7").then("rssi")))
    assert [r.message[-5:] for r in caplog.records if r.levelno == logging.WARNING] == [": p7."]


def test_buildings_are_not_counted_as_floors(survey):
    assert "6 anchors, 2 buildings," in describe(fit(survey.with_columns(building=SIDE)))


def test_a_renamed_reader_gets_its_remedy(survey, tested, caplog):
    model, moved = fit(survey.with_columns(reader=pl.lit("old"))), tested.with_columns(reader=pl.lit("new"))
    assert model.locate(moved)["x"].is_null().all()
    assert "give --column reader=" in caplog.text
    assert model.locate(moved, column="reader=").equals(model.locate(tested))


@pytest.mark.parametrize("places", [GRID[GRID[:, 1] == GRID[0, 1]], GRID[[0, 5, -6, -1]], GRID])
def test_advice_stays_between_the_outermost_places(places):
    advice = advise(fit(reads_at(places)))
    named = np.concatenate([advice.weak.xy_m, advice.next_places.xy_m])
    assert len(named) and ((named >= places.min(axis=0)) & (named <= places.max(axis=0))).all()


@pytest.mark.parametrize("typos", [["p8"], ["p6", "p7", "p8", "p9", "p10", "p40"]])
def test_a_lost_decimal_point_is_named_and_changes_no_other_fix(survey, tested, typos, caplog):
    slipped = pl.col("sample").is_in(typos)
    model = radiofix.fit(survey.with_columns(x=pl.when(slipped).then(pl.col("x") * 100).otherwise("x")))
    assert "(150, 3.2)" in caplog.text
    assert model.locate(tested).equals(radiofix.fit(survey.filter(~slipped)).locate(tested))


@pytest.mark.parametrize("anchors", [ANCHORS, {"gate": (101, 0)}])
def test_a_place_that_really_is_far_off_stays(survey, anchors):
    outpost = reads_at([(100, 0)], anchors=anchors, name="far")
    assert "far0" in fit(pl.concat([survey, outpost])).survey.names


@pytest.mark.parametrize("method", ["auto", "kernel-elm", "elm"])
def test_a_held_out_corner_does_not_bound_its_own_fix(method):
    corners = reads_at([(0, 0), (12, 0), (0, 8), (12, 8)], place_db=0.2)
    # The other three span a triangle, from whose long side each corner is 6.7 m.
    assert radiofix.fit(corners, method=method).validation.scores.mean_m > 2


@pytest.mark.parametrize(
    "call",
    [
        lambda model, reads: radiofix.evaluate(reads, model),
        lambda model, reads: radiofix.track(model, reads, step="2"),
        lambda model, reads: radiofix.compare(reads, methods=["knn", "elm"]),
        lambda model, reads: radiofix.simulate({"name": "hall"}),
        lambda model, reads: fit(reads, sheet=["1", "2"]),
        lambda model, reads: radiofix.fit(reads, method="elm", set={"unheard_dbm": 100}),
    ],
)
def test_a_likely_slip_in_a_call_gets_a_message(model, tested, call):
    with pytest.raises(RadiofixError):
        call(model, tested)


def test_a_typo_is_no_weak_area_and_no_place_to_measure(survey):
    advice = advise(radiofix.fit(survey.with_columns(x=pl.when(sample="p8").then(25).otherwise("x"))))
    assert advice.mislabelled.xy_m[:, 0].tolist() == [25]
    assert (advice.weak_error_m < 3).all()
    assert np.concatenate([advice.weak.xy_m, advice.next_places.xy_m]).max() <= GRID.max()


def test_a_zone_of_one_sample_needs_more_samples_and_no_other_label(survey):
    zones = survey.with_columns(zone=pl.when(sample="p0").then(pl.lit("Closet")).otherwise(SIDE))
    advice = advise(radiofix.fit(zones.drop("x", "y")))
    assert (len(advice.mislabelled), advice.next_places.zone[0]) == (0, "Closet")
