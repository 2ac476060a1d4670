"""Whatever a reader's clock says and however its reads arrive, the track is that of the log."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from radiofix.engine.intake import REPEATED, TOO_LATE
from radiofix.reads.batch import ReadBatch
from tests.engine.hall import NOW, batch, engine_for, errors, play, reads_along, rows

WALK = reads_along([(2, 2), (18, 3), (16, 8)], 30)
YEAR = 365 * 86_400.0


def shifted(reads, by):
    return reads.with_columns(pl.col("time") + by)


@pytest.fixture(scope="module")
def on_time(hall):
    return rows(play(engine_for(hall), WALK))[:30]


def assert_same_places(found, on_time):
    assert (np.diff(found["time"]) > 0).all()
    np.testing.assert_allclose(found[:30].select("x", "y"), on_time.select("x", "y"), atol=1e-3)


def test_a_walk_is_followed_at_each_whole_second(on_time):
    assert on_time["time"].to_list() == [NOW + k for k in range(1, 31)]
    assert errors(on_time, WALK).mean() < 1.3


@pytest.mark.parametrize("off_s", [-7 * YEAR, -NOW, -600, -30, 30, 3600, 11 * YEAR])
def test_a_wrong_clock_in_real_time(hall, on_time, off_s):
    found = rows(play(engine_for(hall), shifted(WALK, off_s), WALK["time"], until=NOW + 34))
    assert_same_places(found, on_time)
    assert NOW < found["time"][0] <= NOW + 2


@pytest.mark.parametrize("off_s", [-7 * YEAR, -30, 0, YEAR])
@pytest.mark.parametrize("speed", [3, 50, np.inf])
def test_a_recording_sent_faster_than_real_time(hall, on_time, off_s, speed):
    arrival = NOW + (WALK["time"] - NOW) / speed
    found = rows(play(engine_for(hall), shifted(WALK, off_s), arrival, until=NOW + 15))
    assert_same_places(found, on_time)
    assert found["time"].max() < NOW + 15


def test_a_backlog_keeps_its_times(hall, on_time):
    found = rows(play(engine_for(hall), WALK, np.full(len(WALK), NOW + 31)))
    assert found[:30].equals(on_time)


def test_a_good_reader_that_was_cut_off_has_its_backlog_believed(hall):
    later = shifted(WALK, 100)
    arrival = np.concatenate([WALK["time"], np.full(len(later), NOW + 200)])
    found = rows(play(engine_for(hall), pl.concat([WALK, later]), arrival)).filter(pl.col("time") > NOW + 100)
    assert found["time"][:30].to_list() == [NOW + k for k in range(101, 131)]


def test_a_reader_that_reports_every_fifteen_seconds(hall):
    walk = reads_along([(2, 2), (18, 3), (2, 8), (18, 8)], 90)
    arrival = NOW + np.ceil((walk["time"] - NOW) / 15) * 15
    found = rows(play(engine_for(hall), walk, arrival, until=NOW + 90.5))
    assert "lost" not in found.filter(pl.col("time") > NOW + 30)["status"]  # once its pause is known
    assert (np.diff(found["time"]) > 0).all()
    assert errors(found[-1:], walk)[0] < 2


def test_two_recordings_of_different_days_at_once(hall, on_time):
    other = shifted(WALK, -3 * YEAR).with_columns(tag=pl.lit("u"))
    both = pl.concat([shifted(WALK, -YEAR), other])
    found = rows(play(engine_for(hall), both, np.tile(WALK["time"], 2), until=NOW + 34))
    for tag in "tu":
        assert_same_places(found.filter(tag=tag), on_time)


@pytest.mark.parametrize("wrong", [-9 * YEAR, 20.0, 9 * YEAR, None])
def test_a_wrong_or_missing_clock_beside_a_good_one(hall, on_time, wrong):
    second = pl.col("anchor").is_in(["b", "d", "e"])
    time = pl.when(second).then(pl.col("time") + pl.lit(wrong, pl.Float64)).otherwise("time")
    engine = engine_for(hall)
    found = rows(play(engine, WALK.with_columns(time=time), WALK["time"]))[:30]
    assert found["time"].equals(on_time["time"])
    assert len(engine.heard("t").links) == 6
    assert errors(found, WALK).mean() < errors(on_time, WALK).mean() + 0.3


@pytest.mark.parametrize("jump_s", [-YEAR, -60, 60, YEAR])
def test_a_clock_that_jumps(hall, jump_s):
    walk = reads_along([(2, 2), (18, 8)], 60)
    time = pl.when(pl.col("time") > NOW + 20).then(pl.col("time") + jump_s).otherwise("time")
    found = rows(play(engine_for(hall), walk.with_columns(time=time), walk["time"]))
    assert (np.diff(found["time"]) > 0).all()
    assert errors(found.filter(pl.col("time").is_between(NOW + 40, NOW + 60)), walk).max() < 3


def test_reads_that_are_shuffled_and_up_to_two_seconds_late(hall, on_time):
    arrival = WALK["time"] + np.random.default_rng(0).uniform(0, 2, len(WALK))
    found = rows(play(engine_for(hall), WALK, arrival))
    assert errors(found, WALK).mean() < errors(on_time, WALK).mean() + 0.7


@pytest.mark.parametrize("age_s", [60, 7200, YEAR])
def test_stale_reads_do_not_move_a_live_tag(hall, age_s):
    engine = engine_for(hall)
    play(engine, reads_along([(2, 2)], 20), until=NOW + 20.5)
    intake = engine.add(batch(reads_along([(18, 8)], 2, start=NOW - age_s)), NOW + 20.5)
    assert (intake.accepted, intake.rejections) == (0, {TOO_LATE: 24})


def test_repeats_need_a_time_finer_than_a_second(hall):
    engine = engine_for(hall)
    times = [NOW + 0.5, NOW + 0.5, NOW, NOW, None, None]
    twice = ReadBatch.of(["t"] * 6, ["a"] * 6, [-60] * 6, times)
    assert engine.add(twice, NOW + 1).rejections == {REPEATED: 1}
    assert engine.add(twice, NOW + 2).rejections == {REPEATED: 2}
    engine.forget("t")
    assert engine.add(twice, NOW + 2).rejections == {REPEATED: 1}


def test_the_machines_clock_is_set_back(hall):
    engine = engine_for(hall)
    play(engine, reads_along([(2, 2)], 5, start=NOW + 3600))
    found = rows(play(engine, reads_along([(18, 8)], 20)))
    assert found["time"][-1] == NOW + 21
    assert abs(found["x"][-1] - 18) < 1.5


TIMES = st.floats(NOW - 40, NOW + 40) | st.floats() | st.sampled_from([0.0, NOW * 1000, NOW - YEAR])
READS = st.lists(st.tuples(st.sampled_from(["t", "u", ""]), st.sampled_from("abz"), st.floats(-99, 9), TIMES))


@given(st.lists(st.tuples(READS, st.floats(0, 20)), max_size=6))
def test_any_times_leave_a_sound_engine(hall, batches):
    engine, now, steps = engine_for(hall), NOW, []
    for reads, wait in batches:
        intake = engine.add(ReadBatch.of(*([read[k] for read in reads] for k in range(4))), now)
        assert intake.accepted + intake.rejected == len(reads)
        now += wait
        steps += (due := list(engine.advance(now)))
        assert all(step.time_s <= now for step in due)
    steps += engine.advance(now + 500)
    assert engine.waiting == 0
    for track in rows(steps).partition_by("tag"):
        assert (np.diff(track["time"]) > 0).all()
        assert track["status"][-1] == "lost"
