"""`radiofix track`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from radiofix.cli.reading import reading_options
from radiofix.reads.options import ReadOptions


@reading_options()
def track(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A model file from `radiofix fit`.")],
    reads: Annotated[list[Path], typer.Argument(metavar="READS...", help="Logs of time,tag,anchor,rssi.")],
    options: ReadOptions,
    step: Annotated[float, typer.Option(metavar="S", help="Seconds between two rows of a tag.")] = 1.0,
    smooth: Annotated[
        bool, typer.Option("--smooth", help="Let each row use later reads too, which is more accurate.")
    ] = False,
) -> None:
    """Follow tags over time. Writes CSV: time,tag,x,y,floor,radius,status."""
    from radiofix.engine.replay import track_parts
    from radiofix.model.file import load
    from radiofix.reads.writing import write_csv

    for number, part in enumerate(track_parts(load(model), reads, options, step_s=step, smooth=smooth)):
        write_csv(part, sys.stdout, header=not number)
