import contextlib
import re

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import radiofix
from radiofix.core.errors import InputError, LimitError
from radiofix.simulation.room import load_room
from radiofix.simulation.walks import Routes, walks

HOUSE = """
size_m = [8, 6]
floors = 2
stairs = [[1, 1]]
anchor = [{ name = "hall", x = 0, y = 0 }, { name = "loft", x = 8, y = 6, floor = 1 }]
wall = [{ start = [4, 0], end = [4, 6], doors_m = [5] }]
area = [{ name = "Den", floor = 1, polygon = [[0, 0], [4, 0], [4, 6], [0, 6]] }]
radio = { kind = "ble" }
survey = { pitch_m = 2, reads = 3 }
walk = { duration_s = 5 }
"""


@pytest.fixture
def room_file(tmp_path):
    def write(text=HOUSE):
        (tmp_path / "house.toml").write_text(text, encoding="utf-8")
        return tmp_path / "house.toml"

    return write


def test_rfid_lab_is_the_papers_room():
    lab = radiofix.simulate("rfid-lab")
    assert lab.survey.columns == ["sample", "anchor", "rssi", "x", "y", "time"]
    assert lab.survey.n_unique(["x", "y"]) == 60
    assert np.diff(lab.survey["x"].unique().sort()) == pytest.approx(1.2)
    assert lab.survey.group_by("sample", "anchor").len()["len"].max() == 100
    assert set(lab.anchors.select("x", "y").rows()) == {(0, 0), (11, 0), (11, 6), (0, 6)}
    assert lab.test["x"].is_between(0.099, 10.901).all()
    assert lab.walk["time"].is_sorted()


def test_zigbee_office_has_four_named_rooms_and_six_anchors():
    office = radiofix.simulate("zigbee-office")
    assert set(office.survey["zone"]) == {"Studio", "Conference room", "Office 1", "Office 2"}
    assert len(office.anchors) == 6


def test_the_seed_alone_decides_the_reads():
    first, again, other = (radiofix.simulate("zigbee-office", seed) for seed in (3, 3, 4))
    for name in ("survey", "test", "walk"):
        assert_frame_equal(getattr(first, name), getattr(again, name))
        assert not getattr(first, name).equals(getattr(other, name))


def test_a_room_file_gives_floors_and_zones(room_file):
    survey = radiofix.simulate(room_file("\ufeff" + HOUSE)).survey
    assert set(survey.select("floor", "zone").rows()) == {(0, ""), (1, ""), (1, "Den")}
    assert survey.filter(zone="Den")["x"].max() < 4


def test_walks_use_the_door_and_the_stairs_at_walking_speed(room_file):
    for walk in walks(load_room(room_file()), 3):
        places = walk.at(np.arange(0, 400, 0.1))
        assert not shapely.LineString(places.xy_m).intersects(shapely.LineString([[4, 0], [4, 4.5]]))
        assert places.xy_m[:, 0].min() < 3 < 5 < places.xy_m[:, 0].max()
        assert np.hypot(*np.diff(places.xy_m, axis=0).T).max() == pytest.approx(0.08)
        climbing = np.flatnonzero(np.diff(places.floor))
        assert len(climbing)
        assert places.xy_m[climbing] == pytest.approx(1)


def test_a_route_is_the_shortest_way_round_the_door_post(room_file):
    routes = Routes(load_room(room_file()), np.random.default_rng(0))
    way = routes.between(np.array([3.0, 1, 0]), np.array([5.0, 1, 0]))
    assert way == pytest.approx(np.array([[3.8, 4.7, 0], [4.2, 4.7, 0], [5, 1, 0]]))


def test_a_tag_stays_on_its_side_of_a_wall_without_a_door(room_file):
    for walk in walks(load_room(room_file(HOUSE.replace(", doors_m = [5]", ""))), 4):
        assert len(set(walk.at(np.arange(200)).xy_m[:, 0] < 4)) == 1


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("floors = 2", "flors = 2", "flors: not a known setting"),
        ("size_m", "size", "size: not a known setting"),
        ("[5]", "5", "wall 1 doors_m: should be a list"),
        ("x = 8", "z = 250, x = 8", "anchor 2 z: Input should be less than or equal to 100"),
        ("floors = 2", "", "anchor 'loft' is on floor 1, so `floors` must be at least 2"),
        ("x = 8", "x = 9", "anchor 'loft' lies outside `size_m`"),
        ("x = 8", 'x = "far"', "anchor 2 x: Input should be a valid number"),
        ('"loft"', '"hall"', "2 anchors are named 'hall'"),
        ('"ble"', '"lora"', "radio: `kind` must be one of rfid, zigbee, ble"),
        ('"ble"', '"ble", phase = true', "only passive tags have a phase"),
        ("[5]", "[7]", "wall 1: a door lies past the end"),
        ("[8, 6]", "[8, 6", "not valid TOML"),
        ("floors = 2", "floors = 2\nversion = 2", "version"),
        ("pitch_m = 2", "pitch_m = 50, margin_m = 9", "fewer than two places"),
        ('"ble"', '"ble", sensitivity_dbm = -5', "no anchor hears any place"),
    ],
)
def test_a_mistake_in_a_room_file_is_named(room_file, old, new, message):
    with pytest.raises(InputError, match=re.escape(message)):
        radiofix.simulate(room_file(HOUSE.replace(old, new)))


def test_a_kind_of_radio_may_be_typed_in_capitals(room_file):
    assert load_room(room_file(HOUSE.replace('"ble"', '"BLE"'))).radio == load_room(room_file()).radio


def test_an_area_whose_edges_cross_and_a_grid_of_one_point_are_refused(room_file):
    bare = 'size_m = [8, 6]\nfloors = 2\nanchor = [{ name = "a", x = 0, y = 0 }]\nradio.kind = "ble"\n'
    with pytest.raises(InputError, match="area 1: `polygon` crosses itself"):
        load_room(room_file(bare + 'area = [{ name = "A", polygon = [[0, 0], [4, 0], [0, 4], [4, 4]] }]'))
    with pytest.raises(InputError, match="fewer than two places a floor"):
        radiofix.simulate(room_file(bare + "survey.pitch_m = 100"))


@pytest.mark.parametrize("plan", ["pitch_m = 0.01, reads = 1", "pitch_m = 1, reads = 100000"])
def test_a_room_past_the_limits_is_refused(room_file, plan):
    with pytest.raises(LimitError):
        radiofix.simulate(room_file(HOUSE.replace("pitch_m = 2, reads = 3", plan)))


VALUES = ["0", "1", "-1", "0.01", "3.9", "6", "1e308", "nan", "true", '"x"', "[]", "{}", "[[0, 0]]", ""]
NUMBERS = [match.span() for match in re.finditer(r"\b\d\b", HOUSE)]


@given(st.dictionaries(st.sampled_from(NUMBERS), st.sampled_from(VALUES) | st.text(max_size=3), max_size=3))
def test_any_edit_of_a_room_file_simulates_or_gets_a_plain_error(tmp_path_factory, edits):
    text = HOUSE
    for (first, last), value in sorted(edits.items(), reverse=True):
        text = text[:first] + value + text[last:]
    path = tmp_path_factory.getbasetemp() / "edited.toml"
    path.write_text(text, encoding="utf-8")
    with contextlib.suppress(InputError):
        assert radiofix.simulate(path).survey["rssi"].is_between(-126, -1).all()
