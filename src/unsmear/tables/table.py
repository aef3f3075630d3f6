"""A user's table as it was typed, with the place of each row in its file."""

import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

import attrs
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from unsmear.arrays import Indices
from unsmear.exceptions import InputError, unknown_name

# Titles and comments above a header are never longer than this.
HEADER_ROWS_SEARCHED = 200
COMMENT = r"^#(\s|#|$|[A-Za-z]{2})"


@attrs.frozen(eq=False)
class Table:
    """Columns of text, or typed ones from Parquet."""

    source: str
    cells: Any
    """A pyarrow table."""
    places: Indices
    """Each row's number in the file, counted from one as an editor or a spreadsheet does."""
    unit: str = "line"
    separator: str | None = None
    from_spreadsheet: bool = False
    """Whether its owner will probably open the output in one, which then needs a byte-order mark."""

    def find(self, name: str) -> int:
        """The column with this name, or else with this name apart from case and spaces."""
        names = self.cells.column_names
        exact = [j for j, other in enumerate(names) if other == name]
        matches = exact or [j for j, other in enumerate(names) if plain(other) == plain(name)]
        if not matches:
            raise unknown_name(f"column in {self.source}:", name, [other for other in names if other.strip()])
        if len(matches) > 1:
            found = " and ".join(f"{names[j]!r} (column {j + 1})" for j in matches)
            raise InputError(f"{self.source} has several columns called {name!r}: {found}. Rename one.")
        return matches[0]

    def at(self, row: int, column: int) -> str:
        """Where a cell is, for a message."""
        return f"{self.source}, {self.unit} {self.places[row]}, column {self.cells.column_names[column]!r}"

    def without_blanks(self) -> "Table":
        """Without rows that hold nothing, or only a comment, and without empty, nameless columns."""
        filled = np.array(
            [
                pc.and_not(pc.not_equal(column, ""), pc.utf8_is_space(column)).to_numpy()
                for column in self.cells.columns
            ]
        )
        rows = np.asarray(filled[1:].any(axis=0))
        alone = filled[0] & ~rows
        first = pc.utf8_trim_whitespace(self.cells[0].filter(alone))
        rows[alone] = ~pc.match_substring_regex(first, COMMENT).to_numpy()
        columns = [j for j, name in enumerate(self.cells.column_names) if name.strip() or filled[j].any()]
        cells = self.cells.select(columns)
        if rows.all():
            return attrs.evolve(self, cells=cells)
        return attrs.evolve(self, cells=cells.filter(rows), places=self.places[rows])


def plain(name: str) -> str:
    """A column's name without what people vary in typing it."""
    return "".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


def header_score(row: Iterable[str], wanted: Sequence[str]) -> tuple[int, bool]:
    """How much a row looks like the header: it holds the wanted names, and is not a comment."""
    names = [plain(cell) for cell in row]
    return sum(plain(name) in names for name in wanted), any(names) and not names[0].startswith("#")


def text_columns(rows: Sequence[Sequence[str]], names: Sequence[str]) -> Any:
    """A pyarrow table of text, from rows of equal length."""
    return pa.table(
        [pa.array([row[j] for row in rows], pa.string()) for j in range(len(names))], names=list(names)
    )
