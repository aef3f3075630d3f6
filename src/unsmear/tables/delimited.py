"""Text tables: finds the header and the separator from the columns that were asked for."""

import csv
import io
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from bs4.dammit import UnicodeDammit

from unsmear.exceptions import InputError
from unsmear.tables.table import HEADER_ROWS_SEARCHED, Table, header_score, text_columns

# Tried in order, after any byte-order mark. Guessing from letter frequencies misreads short tables.
ENCODINGS = ["utf-8", "windows-1252"]
# A file of one column takes the first of these, which leaves any decimal commas whole.
SEPARATORS = ";,\t|"


def as_utf8(content: bytes) -> tuple[bytes, bool]:
    """The text in UTF-8, and whether its encoding suggests that a spreadsheet saved it."""
    decoded = UnicodeDammit(content, user_encodings=ENCODINGS)
    from_spreadsheet = decoded.detector.sniffed_encoding is not None or decoded.original_encoding != "utf-8"
    return (decoded.unicode_markup or "").encode() if content else b"", from_spreadsheet


def read_delimited(content: bytes, source: str, wanted: Sequence[str]) -> Table:
    """The table under the first line of UTF-8 `content` that names the `wanted` columns."""
    if b"\0" in content[:16]:
        raise InputError(f"{source} is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV (UTF-8).")
    lines = io.TextIOWrapper(io.BytesIO(content), "utf-8", newline="")
    head = list(itertools.islice(lines, HEADER_ROWS_SEARCHED))
    if not "".join(head).strip():
        raise InputError(f"{source} is empty.")
    end, separator, names = _find_header(head, wanted)
    start = len("".join(head[:end]).encode())
    cells, places = _parse(content, start, separator, len(names), f"{source}, line", end + 1)
    return Table(source, cells.rename_columns(names), places, "line", separator).without_blanks()


def _find_header(head: list[str], wanted: Sequence[str]) -> tuple[int, str, list[str]]:
    """The number of lines down to the header's end, its separator and its names."""
    best: tuple[Any, tuple[int, str, list[str]]] | None = None
    for start, separator in itertools.product(range(len(head)), SEPARATORS):
        reader = csv.reader(head[start : start + 3], delimiter=separator, skipinitialspace=True)
        try:
            names = next(reader)
        except csv.Error:
            continue
        score = (
            *header_score(names, wanted),
            sum(bool(name.strip()) for name in names) > 1,
            -start,
            len(names),
        )
        if best is None or score > best[0]:
            best = score, (start + reader.line_num, separator, names)
    return best[1] if best else (1, ",", [""])


def _parse(
    content: bytes, start: int, separator: str, width: int, place: str, first_line: int
) -> tuple[Any, np.ndarray]:
    """The cells from byte `start` on, as text, and the line on which each row starts."""
    ragged: dict[int, str] = {}

    def set_aside(row: Any) -> str:
        ragged[row.number - 1] = row.text
        return "skip"

    names = [str(j) for j in range(width)]
    cells = pyarrow.csv.read_csv(
        pa.BufferReader(memoryview(content)[start:] or b"\n"),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 24),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
    split = {row: [] if text.startswith("# ") else _fields(text, separator) for row, text in ragged.items()}
    if split:
        padded = text_columns([[*fields, *[""] * width][:width] for fields in split.values()], names)
        regular = np.delete(np.arange(len(cells) + len(split)), list(split))
        cells = pa.concat_tables([cells, padded]).take(np.argsort(np.r_[regular, list(split)]))
    lines = np.arange(first_line, first_line + len(cells))
    if content.find(b'"', start) >= 0:
        inner_breaks = sum(pc.count_substring(column, "\n").to_numpy() for column in cells.columns)
        lines += np.cumsum(inner_breaks) - inner_breaks
        _refuse_open_quote(cells, separator, place, lines)
    for row, fields in split.items():
        if "".join(fields[width:]).strip():
            raise InputError(
                f"{place} {lines[row]} has {len(fields)} fields, but the header has {width}. "
                f"Put quotes around any value that holds {separator!r}, such as a number with a comma."
            )
    return cells, lines


def _fields(line: str, separator: str) -> list[str]:
    csv.field_size_limit(max(csv.field_size_limit(), len(line)))
    return next(csv.reader(io.StringIO(line, newline=""), delimiter=separator, skipinitialspace=True), [])


def _refuse_open_quote(cells: Any, separator: str, place: str, lines: np.ndarray) -> None:
    """A quote that is never closed swallows the rows after it, which would be lost in silence."""
    field, number = rf"[^\n\{separator}]*", r"[ +-]*[\d.,]*\d[\d.,eE+ -]*"
    # A line inside a cell looks like a row if it has some separators and a number between them.
    separators = rf"\n({field}\{separator}){{{min(cells.num_columns - 1, 2)}}}"
    has_number = rf"\n([^\n]*\{separator})?{number}(\{separator}|\r?\n|$)"
    for column in cells.columns:
        looks_like_rows = pc.and_(
            *(pc.match_substring_regex(column, pattern) for pattern in (separators, has_number))
        )
        if (row := pc.index(looks_like_rows, True).as_py()) >= 0:
            raise InputError(f"{place} {lines[row]} opens a quote that runs on over the next rows. Close it.")
