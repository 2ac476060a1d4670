"""`radiofix locate`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from radiofix.cli.reading import ModelFilter, reading_options
from radiofix.core.atomic import check_output
from radiofix.core.errors import InputError
from radiofix.reads.options import ReadOptions

_HEADER = b"sample,x,y,floor,radius,status"
_OTHER_FORMATS = (".xlsx", ".xls", ".parquet", ".json", ".jsonl", ".gz", ".rfx")


@reading_options("window")
def locate(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A file that `fit` wrote.")],
    reads: Annotated[list[Path], typer.Argument(metavar="READS...", help="Files or folders of reads.")],
    options: ReadOptions,
    filter: ModelFilter = "auto",
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="FILE", help="Write here, not to standard output."),
    ] = None,
) -> None:
    """Print a position for each sample, as CSV: sample,x,y,floor,radius,status."""
    from radiofix.model.file import load
    from radiofix.reads.writing import write_csv

    if output:
        check_output(output, inputs=[model, *reads])
        _check_takes_fixes(output)
    write_csv(load(model).locate(reads, filter=filter, **vars(options)), output or sys.stdout)


def _check_takes_fixes(output: Path) -> None:
    """Only earlier fixes are replaced: a slip of `-o` must not cost a log or a model."""
    if output.is_file():
        with output.open("rb") as file:
            if file.read(len(_HEADER)) not in (b"", _HEADER):
                raise InputError(f"{output} exists and holds no fixes. Give the output another name.")
    if output.suffix.lower() in _OTHER_FORMATS:
        raise InputError(f"{output}: fixes are written as CSV. Give a name that ends in .csv.")
