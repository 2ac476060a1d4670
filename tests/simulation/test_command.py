import re
from pathlib import Path

import polars as pl

import radiofix


def test_simulate_writes_the_four_files_and_may_be_run_again(cli, tmp_path):
    cli("simulate", "zigbee-office", "-o", "new/lab")
    cli("simulate", "rfid-lab", "-o", "new/lab", "--seed", 2)
    expected = radiofix.simulate("rfid-lab", 2)
    for name in ("survey", "test", "walk", "anchors"):
        assert pl.read_csv(tmp_path / f"new/lab/{name}.csv").equals(getattr(expected, name))


def test_simulate_leaves_measured_data_alone(cli, tmp_path):
    (tmp_path / "walk.csv").write_text("an afternoon's work")
    assert "walk.csv exists and is not simulated" in cli("simulate", "rfid-lab", "-o", ".", ok=False).stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["an afternoon's work"]


def test_an_unknown_room_gets_the_list_of_rooms(cli):
    assert "rfid-lab, zigbee-office" in cli("simulate", "kitchen", "-o", "out", ok=False).stderr


def test_the_room_in_the_docs_simulates(tmp_path):
    page = (Path(__file__).parents[2] / "docs/simulator.md").read_text(encoding="utf-8")
    (tmp_path / "room.toml").write_text(re.search(r"```toml\n(.*?)```", page, re.DOTALL)[1])
    survey = radiofix.simulate(tmp_path / "room.toml").survey
    assert set(survey.select("floor", "zone").rows()) == {(0, ""), (0, "Dock"), (1, "")}
