"""A table from any source, read in batches whose rows know their place in the file."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NoReturn, Self

import numpy as np
import polars as pl

from radiofix.core.arrays import Bools, Ints
from radiofix.core.errors import InputError
from radiofix.reads import limits

UNNAMED = "unnamed column "


@dataclass(frozen=True)
class Rows:
    """One batch. A column is text, or numbers where the source could give them at once."""

    frame: pl.DataFrame
    lines: range | Ints
    source: str  # as in "survey.csv, line"
    decimal_comma: bool = False

    def __len__(self) -> int:
        return len(self.lines)

    def keep(self, marked: Bools) -> Self:
        if marked.all():
            return self
        lines = np.arange(self.lines.start, self.lines.stop) if isinstance(self.lines, range) else self.lines
        return replace(self, frame=self.frame.filter(marked), lines=lines[marked])

    def where(self, row: int) -> str:
        return f"{self.source} {self.lines[row]}"

    def fail(self, row: int, message: str) -> NoReturn:
        raise InputError(f"{self.where(row)}: {message}")


@dataclass(frozen=True)
class Table:
    """`head` holds the first rows, to judge the columns by. `read` yields every row, once."""

    name: str
    head: Rows
    read: Callable[[Collection[str]], Iterator[Rows]]  # takes the columns that should hold numbers
    path: Path | None = None
    sheet: str | None = None  # where one was chosen among several
    notes: list[str] = field(default_factory=list)

    @property
    def columns(self) -> list[str]:
        return self.head.frame.columns

    def batches(self, numeric: Collection[str] = ()) -> Iterator[Rows]:
        return filter(len, map(without_fillers, self.read(numeric)))


def column_names(where: str, cells: Sequence[object]) -> list[str]:
    limits.check(where, len(cells), limits.COLUMNS, "columns", "Use the long layout: sample,anchor,rssi.")
    names = [" ".join(str(cell).split()) or f"{UNNAMED}{k}" for k, cell in enumerate(cells, 1)]
    limits.check(where, max(map(len, names), default=0), limits.ID_CHARACTERS, "characters in a name", "")
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"{where}: {count} columns are called {name!r}. Give each its own name.")
    return names


def head_rows(n_columns: int) -> int:
    return min(2000, max(20, 200_000 // max(1, n_columns)))


def batch_rows(n_columns: int) -> int:
    return max(1, 4_000_000 // max(1, n_columns))


def without_fillers(rows: Rows) -> Rows:
    """Drop empty rows, and the header where it comes again, as in logs that were joined."""
    frame = rows.frame
    if not frame.width:
        return rows
    if frame.to_series(frame.width - 1).has_nulls():
        columns = [column for column in frame if column.null_count() < len(rows)]
        if all(column.has_nulls() for column in columns[1:]):
            filled = [c.str.strip_chars() != "" if c.dtype == pl.String else c.is_not_null() for c in columns]
            marked = pl.DataFrame(filled).select(pl.any_horizontal(False, pl.all())).to_series()
            rows = rows.keep(marked.fill_null(False).to_numpy() if filled else np.zeros(len(rows), bool))
    named = [name for name in frame.columns if not name.startswith(UNNAMED)][:3]
    if len(named) > 1 and all(dtype == pl.String for dtype in frame.dtypes):
        again = pl.all_horizontal(
            pl.col(f"^{pl.escape_regex(n)}$").str.strip_chars(" \ufeff") == n for n in named
        )
        rows = rows.keep(~rows.frame.select(again.fill_null(False)).to_series().to_numpy())
    return rows
