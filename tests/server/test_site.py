import asyncio

import polars as pl

import radiofix
from tests.server.harness import reads_at, room_survey
from tests.server.in_process import served


def test_a_change_of_a_reader_s_power_since_the_survey_is_flagged(tmp_path):
    source = [{"name": "dock", "type": "http"}]

    async def survey():
        async with served(tmp_path / "site", source=source) as (site, api):
            site.sources["dock"].radio_settings = {"power_dbm": "27", "session": "0"}
            await api.post("/survey/captures", json={"places": [{"tag": "t", "x": 1, "y": 1}]})
            await api.post("/sources/dock", json=reads_at("t", 1, 1))
            return (await api.post("/survey/captures/1/finish")).json()

    async def later():
        async with served(tmp_path / "site", source=source) as (site, api):
            assert (await api.get("/status")).json()["warnings"] == []  # the reader has not said yet
            site.sources["dock"].radio_settings = {"power_dbm": "30", "session": "0"}
            return (await api.get("/survey/captures/1")).json(), (await api.get("/status")).json()["warnings"]

    saved = asyncio.run(survey())
    flagged, [warning] = asyncio.run(later())
    assert (saved["state"], saved["radio_changed"], flagged["radio_changed"]) == ("saved", False, True)
    assert warning.startswith("Source dock: power_dbm was 27 during the survey and is 30 now.")


def test_fixes_and_zones_carry_the_building_and_a_lost_tag_keeps_its_place(tmp_path):
    north = room_survey().with_columns(building=pl.lit("north"))
    south = north.with_columns(pl.col("anchor", "sample") + "2", building=pl.lit("south"))
    radiofix.fit(pl.concat([north, south]), method="knn").save(tmp_path / "two.rfx")
    everywhere = [[-5, -5], [15, -5], [15, 15], [-5, 15]]

    async def follow():
        async with served(tmp_path / "site", tmp_path / "two.rfx", tags={"step_s": 0.1}) as (_, api):
            for building in ("north", "south"):
                await api.put(f"/zones/{building} hall", json={"building": building, "polygon": everywhere})
            reads = [read | {"anchor": f"{read['anchor']}2"} for read in reads_at("t", 4, 4)]
            while not (await api.get("/tags/t")).json().get("zone"):
                await api.post("/reads", json=reads)
                await asyncio.sleep(0.1)
            while (history := (await api.get("/tags/t/history")).json() or [{}])[-1].get("status") != "lost":
                await asyncio.sleep(0.2)
            return history[-1], (await api.get("/zones")).json(), (await api.get("/floors")).json()

    lost, zones, floors = asyncio.run(follow())
    assert (lost["building"], lost["zone"]) == ("south", "south hall") and abs(lost["x"] - 4) < 2
    assert (
        [zone["building"] for zone in zones] == [floor["building"] for floor in floors] == ["north", "south"]
    )
