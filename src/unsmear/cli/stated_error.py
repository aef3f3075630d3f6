"""The error model that the options state, and the columns that its parameters come from."""

from functools import partial
from typing import Any

import attrs
import numpy as np
from scipy import special

from unsmear.arrays import Array
from unsmear.cli.ratios import logs
from unsmear.cli.settings import names_column, parse_value, split_settings
from unsmear.exceptions import InputError, refuse_rows
from unsmear.model.error_model import ErrorModel
from unsmear.registry.discovery import installed
from unsmear.tables.columns import Column, read_columns
from unsmear.tables.reading import read_table

# Options that are named for the parameter which they give.
SHORTCUTS = ("sd", "scale", "df", "cv", "exposure", "trials")
# Giving one of these implies an error model.
IMPLIED = {
    "cv": "lognormal",
    "trials": "binomial",
    "exposure": "poisson",
    "noise": "noise-sample",
    "law": "scipy",
}
# Limits whose middle is typically off the value by this share of their half-width are more than rounded.
LOPSIDED = 0.05


@attrs.frozen(eq=False)
class StatedError:
    """An error model, before its columns are read."""

    name: str
    constants: dict[str, Any]
    columns: dict[str, Column]

    def create(self, values: dict[str, Any]) -> ErrorModel:
        """The model, given the values of its columns."""
        per_row = {key: values[key] for key in self.columns}
        return installed().error_models.create(self.name, self.constants | per_row)


def given_parameters(options: dict[str, Any]) -> dict[str, str]:
    """The text of each parameter, by name."""
    given = {name: options[name] for name in SHORTCUTS if options[name] is not None}
    return given | split_settings(options["error_option"])


def stated_error(options: dict[str, Any]) -> StatedError:
    """The error that the options describe. A parameter that can vary by row may name a column."""
    given = given_parameters(options)
    if ("sd" in given) + (options["variance"] is not None) + bool(options["limits"]) > 1:
        raise InputError("--sd, --variance and --limits each give the error's size. Give only one.")
    constants = {key: parse_value(text) for key, text in given.items()}
    if options["noise"]:
        constants["noise"] = _read_noise(options)
    name = options["error"] or next((model for key, model in IMPLIED.items() if key in constants), "normal")
    per_row = installed().error_models.find(name).parameter_names()
    columns = {key: Column((text,)) for key, text in given.items() if key in per_row and names_column(text)}
    if options["limits"]:
        derive = partial(_sd_from_limits, level=options["limits_level"], ratio=options["ratio"])
        columns["sd"] = Column((*options["limits"], options["value"]), derive=derive)
    elif options["variance"] is not None:
        if names_column(options["variance"]):
            columns["sd"] = Column((options["variance"],), derive=_sd_from_variance)
        else:
            constants["sd"] = float(_sd_from_variance(np.array(parse_value(options["variance"]), float)))
    return StatedError(name, constants, columns)


def _sd_from_variance(variance: Array) -> Array:
    refuse_rows("--variance", variance, variance < 0, "is negative", "Give the square of the standard error.")
    return np.sqrt(variance)


def _sd_from_limits(low: Array, high: Array, value: Array, level: float, ratio: bool) -> Array:
    """The sd for which these are the limits of a normal confidence interval."""
    refuse_rows("the lower limit", low, low > high, "is above the upper", "Give --limits as LOW, then HIGH.")
    outside = (value < low) | (value > high)
    refuse_rows("the value", value, outside, "is outside its limits", "Give the limits on the value's scale.")
    if ratio:
        low, high = logs(low, "the lower limit"), logs(high, "the upper limit")
    elif not np.any(np.array([low, high, value]) <= 0):
        offset, log_offset = _offset(low, high, value), _offset(*np.log([low, high, value]))
        if offset > max(LOPSIDED, 2 * abs(log_offset)):
            raise InputError(
                "The limits lie evenly about the values only on a log scale, as those of ratios do. "
                "Add --ratio, or give the standard errors with --sd."
            )
    with np.errstate(invalid="ignore"):
        return np.asarray((high - low) / (2 * special.ndtri((1 + level) / 2)))


def _offset(low: Array, high: Array, value: Array) -> float:
    """How far the limits' middle typically is above the value, in half-widths."""
    with np.errstate(invalid="ignore", divide="ignore"):
        offsets = (low + high - 2 * value) / (high - low)
    known = offsets[np.isfinite(offsets)]
    return float(np.median(known)) if known.size else 0.0


def _read_noise(options: dict[str, Any]) -> Array:
    """The column without its blanks, since it may be shorter than others beside it."""
    file, name = options["noise"]
    table = read_table(file, [name], encoding=options["encoding"])
    values = read_columns(table, {"noise": Column((name,))}, options["decimal"])["noise"]
    return np.asarray(values[~np.isnan(values)])
