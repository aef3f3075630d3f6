"""Turns a table's columns into numbers, and stops at whatever could be read in two ways."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Literal, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from unsmear.arrays import Array
from unsmear.exceptions import InputError
from unsmear.tables.table import Table
from unsmear.tables.totals import refuse_totals

DecimalMark: TypeAlias = Literal["point", "comma"]

NUMBER = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$"
MISSING = r"(?i)^(|na|n/a|#n/a|nan|null|none|\.)$"
MARKS: dict[DecimalMark, str] = {"point": ".", "comma": ","}
# Enough rows of the other columns to see which decimal mark the file uses.
EVIDENCE_ROWS = 1000


def _grouped(mark: str) -> str:
    """The pattern of a whole number with thousands set apart by `mark`."""
    return rf"^[+-]?[1-9]\d{{0,2}}([{mark}]\d{{3}})+"


def read_numbers(
    table: Table, names: Sequence[str], decimal: DecimalMark | None = None, *, totals: bool = True
) -> dict[str, Array]:
    """The named columns, with NaN where a value is missing. `totals` looks for a totals row."""
    columns = {name: table.find(name) for name in names}
    text = {j: _tidy(table.cells[j]) for j in columns.values() if _is_text(table.cells[j])}
    mark = decimal or _decimal_mark(table, text)
    numbers = {
        name: _parse(table, j, text[j], mark, decimal is not None) if j in text else _typed(table, j)
        for name, j in columns.items()
    }
    if totals:
        refuse_totals(table, {columns[name]: values for name, values in numbers.items()})
    return numbers


def _is_text(column: Any) -> bool:
    return column.type in (pa.string(), pa.large_string())


def _tidy(column: Any) -> Any:
    text = pc.utf8_trim_whitespace(pc.fill_null(column, ""))
    if pc.all(pc.string_is_ascii(text)).as_py():
        # Most columns are tidy already, and need no second copy.
        return column if text.equals(column) else text
    return pc.replace_substring(pc.utf8_normalize(text, "NFC"), "\N{MINUS SIGN}", "-")


def _first(mask: Any) -> int | None:
    row: int = pc.index(mask, True).as_py()
    return None if row < 0 else row


def _matches(text: Any, pattern: str) -> Any:
    return pc.match_substring_regex(text, pattern)


def _decimal_mark(table: Table, text: dict[int, Any]) -> DecimalMark:
    """The mark that the numbers show to be decimal. 1,234 shows nothing, nor does 1.234 beside semicolons."""
    doubtful: list[DecimalMark] = ["comma", "point"] if table.separator == ";" else ["comma"]
    others = [_tidy(column[:EVIDENCE_ROWS]) for column in table.cells.columns if _is_text(column)]
    # Other columns are evidence only where decimal commas are usual, and only if they hold just numbers.
    others = [
        cells
        for cells in others
        if table.separator != "," and pc.all(_matches(cells, r"^[-+\d.,]*$")).as_py()
    ]
    for name in doubtful:
        mark = MARKS[name]
        found = ((j, _first(pc.match_substring(cells, mark))) for j, cells in text.items())
        column, row = next(((j, row) for j, row in found if row is not None), (0, None))
        if row is None:
            continue
        for cells in [*text.values(), *others]:
            decimal = pc.and_not(
                _matches(cells, rf"(?i)^[+-]?\d*[{mark}]\d+(e[+-]?\d+)?$"),
                _matches(cells, _grouped(mark) + "$"),
            )
            if pc.any(decimal).as_py():
                return name
        cell = text[column][row]
        if _matches(cell, _grouped(mark)).as_py():
            raise InputError(
                f"{table.at(row, column)}: in {cell.as_py()!r} the {name} could mark decimals or thousands. "
                "Say which mark is decimal, with --decimal point or --decimal comma."
            )
    return "point"


def _parse(table: Table, column: int, text: Any, decimal: DecimalMark, stated: bool) -> Array:
    thousands = "." if decimal == "comma" else ","
    if stated:
        grouped = _matches(text, _grouped(thousands) + rf"([{MARKS[decimal]}]\d*)?$")
        text = pc.if_else(grouped, pc.replace_substring(text, thousands, ""), text)
    cells = text
    if decimal == "comma":
        # A point left among decimal commas must not pass for a decimal mark.
        cells = pc.replace_substring(pc.replace_substring(text, ".", "?"), ",", ".")
    with suppress(pa.ArrowInvalid):
        return _floats(cells)
    is_number = _matches(cells, NUMBER)
    if (row := _first(pc.invert(pc.or_(is_number, _matches(text, MISSING))))) is not None:
        cell = table.cells[column][row].as_py()
        marks = f" The other numbers use a decimal {decimal}; see --decimal." if thousands in cell else ""
        raise InputError(
            f"{table.at(row, column)}: {cell!r} is not a number. "
            f"Correct it, or delete the {table.unit} if it is not data (units, a note or a total).{marks}"
        )
    return _floats(pc.if_else(is_number, cells, "nan"))


def _typed(table: Table, column: int) -> Array:
    kind = table.cells[column].type
    if not any(
        test(kind)
        for test in (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean)
    ):
        raise InputError(
            f"{table.source}, column {table.cells.column_names[column]!r} holds {kind}, not numbers."
        )
    return _floats(table.cells[column])


def _floats(column: Any) -> Array:
    return np.asarray(pc.cast(column, pa.float64(), safe=False).to_numpy())
