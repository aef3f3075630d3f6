"""`--later`: a second measurement of the same rows, from other columns of the file."""

from typing import Any

import attrs
import numpy as np

from unsmear.cli.file_data import FileData
from unsmear.cli.ratios import logs
from unsmear.cli.settings import names_column, parse_value, split_settings
from unsmear.exceptions import InputError, RowError, unknown_name
from unsmear.model.error_model import ErrorModel
from unsmear.model.wrapped import unwrapped
from unsmear.tables.columns import Column

PREFIX = "later "


def later_columns(options: dict[str, Any]) -> dict[str, Column]:
    """What must be read besides the first measurement."""
    if not options["later"] and not options["later_error"]:
        return {}
    if not (options["later"] and options["later_error"]):
        raise InputError(
            "--later and --later-error go together, as in --later hits2 --later-error trials=at_bats2."
        )
    if options["replicate"] or options["subject"]:
        raise InputError("--later needs one stated error for each row, so it cannot go with replicates.")
    given = split_settings(options["later_error"])
    columns = {name: Column((text,)) for name, text in given.items() if names_column(text)}
    columns["x"] = Column((options["later"],), derive=logs if options["ratio"] else np.asarray)
    return {PREFIX + name: column for name, column in columns.items()}


def later_of(data: FileData) -> tuple[Any, ErrorModel] | None:
    """The values, and an error of the same kind as the first. A parameter that differs by row must be stated again."""
    if not data.options["later"]:
        return None
    error, given = unwrapped(data.error), split_settings(data.options["later_error"])
    for name in given:
        if name not in error.parameters:
            raise unknown_name("parameter in --later-error:", name, error.parameters)
    if absent := [name for name in error.varying if name not in given]:
        raise InputError(
            f"Give the later measurement's own {absent[0]}, with --later-error {absent[0]}=COLUMN."
        )
    parameters = {name: data.values.get(PREFIX + name, parse_value(text)) for name, text in given.items()}
    try:
        return data.values[PREFIX + "x"], attrs.evolve(error, **parameters)
    except RowError as fault:
        raise RowError(PREFIX + fault.argument, *fault.args[1:]) from None
