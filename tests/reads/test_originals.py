"""Measured files, unedited, against their conversions or against pandas."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from .helpers import levels, load, xy


def by_place(reads):
    places = np.round(xy(reads), 3).tolist()
    return sorted(zip(places, reads.evidence("mean").dense(fill=0).round().tolist(), strict=True))


@pytest.mark.parametrize(
    ("original", "options", "converted"),
    [
        ("r420-llrp-log", {"unit": "ft"}, "rfid-r420-15ft/survey.csv.gz"),
        ("swiblux/Test.csv", {"not_heard": -92}, "zigbee-swiblux/test.csv.gz"),
    ],
)
def test_an_original_equals_its_conversion(shared, original, options, converted):
    found = by_place(load(shared / "originals" / original, **options))
    expected = by_place(load(shared / "data" / converted))
    np.testing.assert_allclose([place for place, _ in found], [place for place, _ in expected], atol=0.002)
    assert [row for _, row in found] == [row for _, row in expected]


def test_a_workbook_without_minus_signs(shared):
    path = shared / "originals/spachos/Database_Scenario3.xlsx"
    reads, table = load(path, sheet="BLE", rssi_scale="negated"), pl.read_excel(path, sheet_name="BLE")
    np.testing.assert_array_equal(reads.evidence("mean").dense(), -table.select("^RSSI.*$").to_numpy())
    np.testing.assert_allclose(reads.places.xy_m, table.select("x", "y").to_numpy())


def test_ujiindoorloc(shared):
    path = shared / "originals/ujiindoorloc/validationData.csv.gz"
    reads, table = load(path), pd.read_csv(path)
    wide = table.filter(like="WAP")
    heard = wide.where(wide < 0).dropna(axis=1, how="all")
    assert reads.anchors == tuple(heard.columns)
    np.testing.assert_array_equal(reads.evidence("mean").dense(), heard)
    np.testing.assert_allclose(reads.places.xy_m, table[["LONGITUDE", "LATITUDE"]], atol=1e-6, rtol=0)
    assert reads.places.floor.tolist() == table["FLOOR"].tolist()
    assert reads.places.building.tolist() == table["BUILDINGID"].astype(str).tolist()


def test_reader_logs(shared):
    custom = pd.read_csv(path := shared / "originals/r420-custom-log.csv", dtype=str)
    reads = load(path, placed=False)
    assert reads.table.height == len(custom.drop_duplicates(["Timestamp", "AntennaPort", "RSSI"]))
    assert "phase" not in reads.table

    speedway = pd.read_csv(path := shared / "originals/r420-speedway-connect.csv")
    means = speedway.groupby(speedway["reader_name"] + "/" + speedway["antenna_port"].astype(str))[
        "peak_rssi"
    ]
    assert list(levels(load(path, placed=False)).values()) == [
        pytest.approx(means.mean().to_dict(), abs=1e-3)
    ]


def test_itemtest(shared):
    logs = [pd.read_csv(path, skiprows=3, header=None) for path in (shared / "originals/itemtest").iterdir()]
    tags = pd.concat(logs)[1].value_counts()
    reads = load(shared / "originals/itemtest", tag=tags.index[0])
    assert reads.table.height == tags.iloc[0]
    assert sorted(xy(reads)) == [(x, y) for x in (0, 5, 10) for y in (0, 5, 10)]
