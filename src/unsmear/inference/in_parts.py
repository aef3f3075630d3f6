"""Posteriors of rows that come a part at a time."""

import warnings
from functools import partial
from typing import Any

import attrs
import numpy as np

from unsmear.arrays import Array
from unsmear.data.checking import CheckedInput
from unsmear.data.sources import Parts, Stream, fold
from unsmear.exceptions import UnsmearWarning
from unsmear.inference.error_rates import Tally
from unsmear.inference.joint_query import JointQuery
from unsmear.inference.query import Query
from unsmear.model.lazy import DaskColumn
from unsmear.model.observations import Observations


def warn_of_extrapolation(count: int, rows: int) -> None:
    """Warn if `count` of the `rows` are beyond the fit."""
    if count:
        warnings.warn(
            f"{count:,} of {rows:,} rows lie beyond what the distribution was fitted to, so their posteriors "
            "cannot be trusted. They are marked `extrapolated`. Refit with them included.",
            UnsmearWarning,
            stacklevel=4,
        )


def lazy_columns(request: JointQuery, stream: Stream) -> dict[str, Any]:
    """The answer as dask arrays."""
    import dask.array

    leader, query = stream.leader, request.query
    if not isinstance(leader, DaskColumn):
        raise TypeError("Only a dask array can give a lazy result.")

    def joined(parts: list[Any], kind: type) -> Any:
        sized = zip(parts, leader.array.chunks[0], strict=True)
        return dask.array.concatenate(
            [dask.array.from_delayed(p, (size,), kind) for p, size in sized if size]
        )

    answers = leader.delayed(partial(_answer, query, stream.parts), stream.columns)
    columns = {name: joined([part[name] for part in answers], kind) for name, kind in query.types.items()}
    if "svalue" in request.wanted:
        # These wait for every part. They have tasks of their own, so that the other columns need not be held.
        chances = leader.delayed(partial(_lfsr, query, stream.parts), stream.columns)
        tally = dask.delayed(Tally.merge)([dask.delayed(Tally.of)(part, leader.size) for part in chances])
        columns["svalue"] = joined([tally.false_share(part) for part in chances], float)
    return columns


def tally_of(query: Query, stream: Stream) -> Tally:
    """A pass over the rows for their `lfsr` alone, from which each part's s-values follow."""
    chances = stream.leader.map(partial(_lfsr, query, stream.parts), stream.columns)
    tally = fold((Tally.of(part, stream.leader.size) for part in chances), Tally.merge)
    assert tally
    return tally


def loaded(stream: Stream) -> CheckedInput:
    """All the rows at once, with the missing ones."""
    parts = [part for part in stream.leader.map(partial(_checked, stream.parts), stream.columns) if part]
    rows = Observations.concatenate([part.rows for part in parts])
    return CheckedInput(rows, np.concatenate([part.missing for part in parts]), stream.labels)


def _checked(parts: Parts, start: int, columns: dict[str, Any]) -> CheckedInput | None:
    return parts.check(start, columns) if len(columns["x"]) else None


def _answer(query: Query, parts: Parts, start: int, columns: dict[str, Any]) -> dict[str, np.ndarray]:
    answer = query.answer(parts.check(start, columns))
    warn_of_extrapolation(int(answer["extrapolated"].sum()), len(columns["x"]))
    return answer


def _lfsr(query: Query, parts: Parts, start: int, columns: dict[str, Any]) -> Array:
    checked = _checked(parts, start, columns)
    return attrs.evolve(query, wanted=["lfsr"]).answer(checked)["lfsr"] if checked else np.empty(0)
