"""The demo: simulate the RFID paper's room, fit, locate, and draw the result."""

import itertools
from pathlib import Path

from radiofix.core.progress import Progress, part, silent
from radiofix.evaluation.evaluate import Evaluation, evaluate
from radiofix.model.fitting import fit
from radiofix.report.evaluation import add_evaluation
from radiofix.report.page import Page, check_report_path, is_report
from radiofix.simulation.simulate import simulate


def default_report() -> Path:
    """Return demo.html, or demo-2.html and so on if that is a file that no demo wrote."""
    paths = (Path("demo.html" if n == 1 else f"demo-{n}.html") for n in itertools.count(1))
    return next(path for path in paths if not path.exists() or is_report(path, "demo"))


def run_demo(report: Path, progress: Progress = silent) -> Evaluation:
    check_report_path(report)
    progress("simulating", 0)
    lab = simulate("rfid-lab")
    model = fit(lab.survey, anchors=lab.anchors, progress=part(progress, 0.1, 0.7))
    evaluation = evaluate(model, lab.test)
    progress("drawing", 0.7)
    page = Page(
        "demo",
        "Locating RFID tags in a simulated room",
        "All data here is simulated: the 11 m × 6 m room of Wang, Shi and Wu (2017), with an antenna in "
        f"each corner. radiofix learnt the room from its survey, and then located {len(evaluation.true)} "
        "other tags.",
    )
    add_evaluation(page, model, evaluation, lab.room)
    page.write(report)
    return evaluation
