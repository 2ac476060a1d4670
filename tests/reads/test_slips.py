import polars as pl
import pytest

from radiofix.core.errors import InputError
from tests.reads.helpers import levels, load


@pytest.mark.parametrize("name", ["floor{}/(1,2).csv", "floor{}.csv"])
def test_logs_named_after_several_floors_are_on_those_floors(write, name):
    text = "anchor,rssi|a,-50|" if "(" in name else "anchor,rssi,x,y|a,-50,1,2|"
    logs = [write(text, name.format(floor)) for floor in (-1, 2)]
    assert load(logs).places.floor.tolist() == [-1, 2]
    assert not load(logs[1]).has_floors


def test_a_floor_column_goes_before_the_names(write):
    logs = [write("anchor,rssi,x,y,floor|a,-50,1,2,7|", f"floor{floor}.csv") for floor in (1, 2)]
    assert load(logs).places.floor.tolist() == [7, 7]


@pytest.mark.parametrize("comment", ["", "# a comment|"])
def test_a_scan_that_heard_nothing_keeps_its_row_number(write, comment):
    log = write(f"a,b|,|-50,-60||{comment},|-70,-80|,||")
    assert levels(load(log, placed=False)) == {
        "1": {},
        "2": {"a": -50, "b": -60},
        "3": {},
        "4": {"a": -70, "b": -80},
    }


def test_each_row_of_a_frame_of_anchors_is_a_sample():
    frame = pl.DataFrame({"a": [-50, None, -70, None], "b": [-60, None, -80, None]})
    assert load(frame, placed=False).names.tolist() == ["1", "2", "3", "4"]


def test_letter_case_makes_no_other_access_point(write):
    assert load(write("anchor,rssi|AP1,-50|ap1,-52|"), placed=False).anchors == ("AP1",)


def test_columns_set_apart_by_spaces_get_their_remedy(write):
    with pytest.raises(InputError, match="commas or tabs"):
        load(write("anchor rssi|a -50|"), placed=False)
