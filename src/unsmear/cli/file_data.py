"""Reads the file that the options name, as the arguments of `fit`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import xarray as xr

from unsmear.cli.decisions import needs_all_rows, null_column
from unsmear.cli.ratios import log_limit, logs
from unsmear.cli.replicated import join_replicates, replicate_settings
from unsmear.cli.stated_error import stated_error
from unsmear.cli.vectors import VectorError, is_for_vectors
from unsmear.cli.wrappers import Wrappers, in_options
from unsmear.exceptions import InputError, RowError
from unsmear.model.covariates import argument_for
from unsmear.model.error_model import ErrorModel
from unsmear.options import check_threshold
from unsmear.results.schema import provenance_of, to_json
from unsmear.tables.columns import Column, ParquetColumn, names_in, read_columns
from unsmear.tables.numbers import in_percent
from unsmear.tables.parquet import LargeParquet
from unsmear.tables.reading import read_table
from unsmear.tables.table import Table


@attrs.frozen(eq=False)
class FileData:
    """A file's rows, as the arguments of `fit`."""

    table: Any
    """A `Table`, or a `LargeParquet` whose columns are then lazy."""
    columns: dict[str, Column]
    """Where each of `values` came from."""
    values: dict[str, Any]
    error: ErrorModel
    options: dict[str, Any]
    notes: list[str]
    """What a reader of the result must know about the units."""

    @property
    def x(self) -> Any:
        """The observations."""
        return self.values["x"]

    @property
    def covariates(self) -> dict[str, Any] | None:
        """The covariates by name, if there are any."""
        names = (*self.options["covariate"], *self.options["category"])
        return {name: self.values[argument_for(name)] for name in names} or None

    @property
    def keywords(self) -> dict[str, Any]:
        """The keywords that `fit` and `compare` share."""
        support = self.options["support"]
        return {
            "covariates": self.covariates,
            "precision": self.options["precision"],
            "weights": self.values.get("weights"),
            "sampling_weights": self.values.get("sampling_weights"),
            "misfit": self.options["misfit"],
            "support": tuple(self.as_fitted(end, "--support") for end in support) if support else None,
            "nan_policy": "omit" if self.options["skip_missing"] else "raise",
            "seed": self.options["seed"],
        }

    @property
    def subject(self) -> str:
        """What was fitted, for a title."""
        logged = "the log of " if self.options["ratio"] else ""
        return f"{logged}{', '.join(np.atleast_1d(self.options['value']))} in {Path(self.table.source).name}"

    def as_fitted(self, value: float, option: str) -> float:
        """An option's value, which is on the scale of the file, on the scale of the fit."""
        return log_limit(value, option) if self.options["ratio"] else value

    @property
    def thresholds(self) -> list[float | None]:
        """--above and --below, on the scale of the fit."""
        given = {f"--{side}": self.options[side] for side in ("above", "below")}
        for option, value in given.items():
            if value is not None and self.options["ratio"]:
                # Checked here, so that a refusal speaks of ratios and not of their logs.
                check_threshold(option, value, self.options["support"] or (0, np.inf))
                logs(np.array(value), option)
        return [None if value is None else self.as_fitted(value, option) for option, value in given.items()]

    def annotate(self, fit: xr.Dataset) -> xr.Dataset:
        """The fit, with what its summary must say about the units."""
        record = provenance_of(fit) | ({"ratios": True} if self.options["ratio"] else {})
        return fit.assign(
            provenance=to_json(
                record | {"notes": self.notes + list(map(in_options, provenance_of(fit)["notes"]))}
            )
        )


def read_data(options: dict[str, Any], extra: dict[str, Column] | None = None) -> FileData:
    """Read the file that the options name, with any `extra` columns."""
    wrappers = Wrappers.of(options)
    columns = _columns(options) | wrappers.columns | (extra or {})
    read = _read_replicates if options["replicate"] or options["subject"] else _read_stated
    data = (_read_vectors if is_for_vectors(options) else read)(options, columns)
    with naming_lines(data.table, data.columns):
        return attrs.evolve(data, error=wrappers.around(data.error, data.values))


def _read_stated(options: dict[str, Any], columns: dict[str, Column]) -> FileData:
    stated = stated_error(options)
    columns |= stated.columns
    table: Any = None if needs_all_rows(options) else LargeParquet.open(options["file"])
    if table:
        notes = _notes(next(table.batches(names_in(columns))), columns, options)
        values: dict[str, Any] = {
            key: ParquetColumn(table, column, options["decimal"], table.rows)
            for key, column in columns.items()
        }
    else:
        table, values, notes = _read_whole(options, columns)
    with naming_lines(table, columns):
        return FileData(table, columns, values, stated.create(values), options, notes)


def _read_vectors(options: dict[str, Any], columns: dict[str, Column]) -> FileData:
    stated = VectorError.of(options)
    columns |= stated.columns
    table = read_table(options["file"], names_in(columns), options["sheet"], options["encoding"])
    values = read_columns(table, columns, options["decimal"])
    notes = [
        note
        for value, size in zip(options["value"], stated.sizes, strict=False)
        for note in _notes(table, {"x": Column((value, *{size} & set(names_in(columns))))}, options)
    ]
    with naming_lines(table, columns):
        x, error = stated.create(values)
    notes = ["Columns with percent signs are in percentage points."] if notes else []
    return FileData(table, columns, values | {"x": x}, error, options, notes)


def _columns(options: dict[str, Any]) -> dict[str, Column]:
    """What to read besides the error's parameters, by the name of the argument that it becomes."""
    columns = {"x": Column((options["value"],), derive=logs if options["ratio"] else np.asarray)}
    columns |= {name: Column((options[name],)) for name in ("weights", "sampling_weights") if options[name]}
    columns |= {argument_for(name): Column((name,), "either") for name in options["covariate"]}
    columns |= {argument_for(name): Column((name,), "labels") for name in options["category"]}
    if null := null_column(options):
        columns["null"] = Column((null,), derive=columns["x"].derive)
    if options.get("label"):
        columns["label"] = Column((options["label"],), "labels")
    if options["subject"]:
        columns["subjects"] = Column((options["subject"],), "labels")
    return columns


def _read_whole(
    options: dict[str, Any], columns: dict[str, Column]
) -> tuple[Table, dict[str, Any], list[str]]:
    table = read_table(options["file"], names_in(columns), options["sheet"], options["encoding"])
    return table, read_columns(table, columns, options["decimal"]), _notes(table, columns, options)


def _read_replicates(options: dict[str, Any], columns: dict[str, Column]) -> FileData:
    settings, each = replicate_settings(options), columns["x"].derive
    measured = (options["value"], *options["replicate"])
    columns["x"] = Column(measured, derive=lambda *values: np.column_stack(list(map(each, values))))
    table, values, notes = _read_whole(options, columns)
    if len({table.find(name) for name in measured}) < len(measured):
        raise InputError("--value and each --replicate must name different columns.")
    with naming_lines(table, columns):
        table, values, error = join_replicates(table, values, settings)
    return FileData(table, columns, values, error, options, notes)


def _notes(table: Table, columns: dict[str, Column], options: dict[str, Any]) -> list[str]:
    """Says what the units are, having checked that the values and their errors share them."""
    names = names_in({key: columns[key] for key in ("x", "sd", "scale") if key in columns})
    percent = [name for name in names if in_percent(table, name)]
    if percent and (bare := [name for name in names if name not in percent]):
        raise InputError(
            f"{table.source}: column {percent[0]!r} has percent signs and column {bare[0]!r} has none, "
            "so their units may differ. Write both in one way."
        )
    if percent and options["ratio"]:
        raise InputError(
            f"{table.source}: column {percent[0]!r} has percent signs. --ratio needs plain ratios."
        )
    if options["ratio"]:
        return [
            "The ratios were fitted as natural logs. The distribution is plotted and saved on that scale."
        ]
    return ["The file has percent signs, so all values are in percentage points."] if percent else []


@contextmanager
def naming_lines(table: Table, columns: dict[str, Column]) -> Iterator[None]:
    """Reword complaints about rows and arguments as complaints about the file's lines and columns."""
    try:
        yield
    except RowError as error:
        names = columns[error.argument].names if error.argument in columns else (error.argument,)
        listed = ", ".join(map(repr, names))
        subject = f"column {listed}" if len(names) == 1 else f"{error.argument}, from columns {listed},"
        message = error.describe(f"{table.source}: {subject}", table.unit, table.places[error.rows])
        raise InputError(message.replace('nan_policy="omit"', "--skip-missing")) from None
    except InputError as error:
        raise InputError(in_options(str(error))) from None
