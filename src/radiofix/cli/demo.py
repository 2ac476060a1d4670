"""`radiofix demo`."""

from pathlib import Path
from typing import Annotated

import typer

from radiofix.cli.console import progress_bar


def demo(
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Where to draw the result.  [default: demo.html]")
    ] = None,
) -> None:
    """Simulate an RFID room, learn it, locate tags in it, and draw the result."""
    from radiofix.experiments.demo import default_report, run_demo
    from radiofix.model.summary import describe

    report = report or default_report()
    with progress_bar() as progress:
        evaluation = run_demo(report, progress)
    print("A simulated room with an RFID antenna in each corner.", describe(evaluation.model), sep="\n")
    print(f"\nThen tags at new places were located: {evaluation}")
    print(f"\nOpen {report} to see the result.")
