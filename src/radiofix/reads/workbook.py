"""One sheet of an Excel workbook."""

import re
import zipfile
import zlib
from pathlib import Path

import fastexcel
import polars as pl

from radiofix.core.errors import InputError
from radiofix.reads import limits
from radiofix.reads.frames import frame_table
from radiofix.reads.header import SEARCHED_ROWS, find_header
from radiofix.reads.ids import listed
from radiofix.reads.table import Table


def open_workbook(path: Path, sheet: str | None, remembered_sheets: list[str]) -> Table:
    try:
        if zipfile.is_zipfile(path):
            _check_size(path)
        book = fastexcel.read_excel(path.read_bytes())
        chosen, among_several = _choose(path, book, sheet, remembered_sheets)
        cells = book.load_sheet(chosen, header_row=None, skip_rows=0, dtypes="string").to_polars()
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError):
        raise InputError(
            f"{path} is damaged, or is not an Excel workbook. Save it as .xlsx or CSV."
        ) from None
    name = f"{path}, sheet {chosen}"
    header = find_header(name, cells.head(SEARCHED_ROWS + 1).fill_null("").rows())
    body = cells.slice(header.n_rows).with_columns(pl.all().replace("", None))
    body.columns = header.columns
    return frame_table(
        name, body, first_row=header.n_rows + 1, path=path, sheet=chosen if among_several else None
    )


def _choose(
    path: Path, book: fastexcel.ExcelReader, sheet: str | None, remembered: list[str]
) -> tuple[str, bool]:
    sheets = book.sheet_names
    if sheet is not None:
        matches = [name for name in sheets if name.strip().casefold() == sheet.strip().casefold()]
        if not matches:
            raise InputError(f"{path} has no sheet {sheet!r}. Give --sheet with one of {listed(sheets, 20)}.")
        return matches[0], True
    loaded = (book.load_sheet(name, header_row=None, n_rows=1) for name in sheets if len(sheets) > 1)
    filled = [one.name for one in loaded if one.total_height and one.visible == "visible"] or sheets[:1]
    matches = [name for name in filled if name in remembered or len(filled) == 1]
    if len(matches) != 1:
        raise InputError(
            f"{path} has {len(filled)} sheets: {listed(filled, 20)}. Choose one with --sheet NAME."
        )
    return matches[0], len(filled) > 1


def _check_size(path: Path) -> None:
    """A sheet is loaded whole, as a rectangle out to its farthest cell, so measure it first."""
    name = str(path)
    with zipfile.ZipFile(path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        limits.check_expansion(name, unpacked, path.stat().st_size)
        limits.check(name, unpacked, limits.WORKBOOK_BYTES, "bytes unpacked", "Save the sheet as CSV.")
        for member in archive.infolist():
            height = width = 0
            with archive.open(member) as part:
                while block := part.read(1 << 22):
                    cells = re.findall(rb'[<:]c r="([A-Z]{1,3})(\d{1,9})"', block)
                    height = max([height, *(int(row) for _, row in cells[-1:])])
                    width = max([width, *map(_column_number, {letters for letters, _ in cells})])
                    remedy = "Delete stray cells far from the table, or save the sheet as CSV."
                    limits.check(name, height * width, limits.WORKBOOK_CELLS, "cells in a sheet", remedy)


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters)))
