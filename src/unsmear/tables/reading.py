"""Reads CSV, TSV, Parquet and Excel files, told apart by their content."""

import io
import sys
from collections.abc import Sequence
from pathlib import Path

import attrs
import numpy as np
import pyarrow as pa

from unsmear.exceptions import InputError
from unsmear.tables.delimited import as_utf8, read_delimited
from unsmear.tables.parquet import read_parquet
from unsmear.tables.table import HEADER_ROWS_SEARCHED, Table, header_score, text_columns

PARQUET_SIGNATURE = b"PAR1"
WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_table(path: str, wanted: Sequence[str], sheet: str | None = None) -> Table:
    """The table that holds the `wanted` columns. The path "-" is standard input."""
    source = "standard input" if path == "-" else path
    try:
        content = sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    try:
        if content.startswith(PARQUET_SIGNATURE):
            table = read_parquet(pa.BufferReader(content), source)
        elif content.startswith(WORKBOOK_SIGNATURES):
            table = _read_workbook(content, source, wanted, sheet)
        else:
            content, from_spreadsheet = as_utf8(content)
            table = attrs.evolve(read_delimited(content, source, wanted), from_spreadsheet=from_spreadsheet)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"Cannot read {source}: {error}") from None
    for name in wanted:
        table.find(name)
    if len(table.places) == 0:
        raise InputError(f"{source} has a header but no rows.")
    return table


def _read_workbook(content: bytes, source: str, wanted: Sequence[str], sheet: str | None) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        if sheet is not None and sheet not in book.sheet_names:
            raise InputError(f"{source} has no sheet {sheet!r}. It has {', '.join(book.sheet_names)}.")
        names = book.sheet_names if sheet is None else [sheet]
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            for name in names
        }
    except CalamineError as error:
        raise InputError(f"Cannot read {source} as a workbook: {error}") from None
    headers = {
        name: max(
            (header_score(map(str, row), wanted), -j) for j, row in enumerate(rows[:HEADER_ROWS_SEARCHED])
        )
        for name, rows in sheets.items()
        if rows
    }
    if not headers:
        raise InputError(f"{source} is empty.")
    complete = [name for name, ((matches, _), _) in headers.items() if matches == len(wanted)]
    if len(complete) > 1:
        raise InputError(
            f"{source} has these columns on the sheets {', '.join(complete)}. Choose with --sheet."
        )
    name = max(headers, key=lambda name: headers[name][0])
    start = -headers[name][1]
    header, *rows = ([_as_typed(cell) for cell in row] for row in sheets[name][start:])
    places = np.arange(len(rows)) + start + 2
    return Table(source, text_columns(rows, header), places, "row", from_spreadsheet=True).without_blanks()


def _as_typed(cell: object) -> str:
    """A spreadsheet stores every number as a float, but shows whole ones without a point."""
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
