"""`radiofix evaluate`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from radiofix.cli.reading import ModelFilter, reading_options
from radiofix.reads.options import ReadOptions


@reading_options("places", "window")
def evaluate(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A file that `fit` wrote.")],
    reads: Annotated[list[Path], typer.Argument(metavar="READS...", help="Reads with their true places.")],
    options: ReadOptions,
    filter: ModelFilter = "auto",
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Also write a report with plots.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Measure a model's error on reads whose true places are known."""
    from radiofix.evaluation import evaluate as evaluation
    from radiofix.model.file import load

    if report:
        from radiofix.report.page import check_report_path

        check_report_path(report)
    fitted = load(model)
    result = evaluation.evaluate(fitted, reads, filter=filter, **vars(options))
    if report:
        from radiofix.report.evaluation import write_evaluation_report

        write_evaluation_report(report, fitted, result)
    print(json.dumps(result.as_dict(), indent=2) if as_json else result)
