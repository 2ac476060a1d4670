from pathlib import Path

from radiofix.experiments.demo import default_report
from radiofix.report.page import Page
from tests.report.pages import Report


def test_the_demo_ends_by_itself_and_leaves_a_users_page_alone(cli, tmp_path):
    (tmp_path / "demo.html").write_text("my own page")
    assert "demo-2.html" in cli("demo", timeout=600).stdout
    assert (tmp_path / "demo.html").read_text() == "my own page"
    report = Report(tmp_path / "demo-2.html")
    assert "simulated" in report.text
    assert float(report.row("Mean (m)")[0]) < 2.5  # to guess the room's centre is 3.3 m off
    assert len(report.figures) == 5


def test_the_demo_replaces_only_an_earlier_demo(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert default_report() == Path("demo.html")
    Page("compare", "", "").write("demo.html")
    Page("demo", "", "").write("demo-2.html")
    assert default_report() == Path("demo-2.html")
