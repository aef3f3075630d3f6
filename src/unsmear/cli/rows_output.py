"""`--posterior`: the input's rows, with their posteriors added."""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from unsmear.cli.file_data import FileData
from unsmear.cli.ratios import as_ratios
from unsmear.cli.vectors import by_coordinate
from unsmear.data.sources import Stream
from unsmear.files import replacing
from unsmear.inference.in_parts import tally_of, warn_of_extrapolation
from unsmear.inference.joint_query import DRAWS, JointQuery
from unsmear.tables.table import Table
from unsmear.tables.writing import with_columns, write_table


def all_at_once(data: FileData, posteriors: xr.Dataset) -> Iterator[Any]:
    """The output as one part."""
    yield _joined(data, data.table, {str(name): column.values for name, column in posteriors.items()})


def in_batches(data: FileData, stream: Stream, request: JointQuery) -> Iterator[Any]:
    """The output of a large file, a part at a time. The s-values need every row's lfsr first."""
    tally, extrapolated = tally_of(request.query, stream) if "svalue" in request.wanted else None, 0
    for batch in data.table.batches():
        checked = stream.parts.check(int(batch.places[0]) - 1, data.x.values_in(batch, stream.columns))
        answer = request.query.answer(checked)
        if tally:
            answer["svalue"] = tally.false_share(answer["lfsr"])
        extrapolated += int(answer["extrapolated"].sum())
        yield _joined(data, batch, {name: answer[name] for name in request.wanted})
    warn_of_extrapolation(extrapolated, data.table.rows)


def _joined(data: FileData, table: Table, posteriors: dict[str, Any]) -> Any:
    columns = as_ratios(posteriors) if data.options["ratio"] else posteriors
    draws = {
        f"draw_{j}": draw for j, draw in enumerate(np.swapaxes(columns.pop(DRAWS, np.empty((0, 0))), 0, 1), 1)
    }
    names = data.options["value"]
    return with_columns(
        table, by_coordinate(columns | draws, names) if isinstance(names, tuple) else columns | draws
    )


def write_rows(parts: Iterable[Any], path: str, byte_order_mark: bool) -> None:
    """Write the parts to a file, or to standard output for "-"."""
    if path == "-":
        write_table(parts, sys.stdout.buffer, ".csv")
        return
    with replacing(path) as draft, draft.open("wb") as file:
        write_table(parts, file, Path(path).suffix, byte_order_mark)
