"""The `-o` option of the commands that write fixes."""

from pathlib import Path
from typing import Annotated

import typer

from radiofix.core.atomic import check_output
from radiofix.core.errors import InputError

Output = Annotated[
    Path | None, typer.Option("-o", "--output", metavar="FILE", help="Write here, not to standard output.")
]

_OTHER_FORMATS = (".xlsx", ".xls", ".parquet", ".json", ".jsonl", ".gz", ".rfx")


def check_takes_fixes(output: Path, first_columns: str, inputs: list[Path]) -> None:
    """Only earlier fixes are replaced: a slip of `-o` must not cost a log, a model or a column of remarks."""
    check_output(output, inputs)
    if output.is_file():
        with output.open("rb") as file:
            header = file.readline(200).decode(errors="replace")
        usual = header.rstrip().removesuffix(",zone,probability").removesuffix(",building")
        if header and usual != f"{first_columns},x,y,floor,radius,status":
            raise InputError(
                f"{output} exists and holds no fixes, or more than those. Give the output another name."
            )
    if output.suffix.lower() in _OTHER_FORMATS:
        raise InputError(f"{output}: fixes are written as CSV. Give a name that ends in .csv.")
