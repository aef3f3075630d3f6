"""`unsmear.posterior`: what each row's true value probably was."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from unsmear.data.checking import NanPolicy, check_input
from unsmear.data.sources import Stream
from unsmear.exceptions import InputError
from unsmear.inference.in_parts import lazy_columns, loaded, warn_of_extrapolation
from unsmear.inference.joint_query import DRAWS, JointQuery
from unsmear.inference.query import QUANTITIES
from unsmear.model.columns import Labels
from unsmear.model.covariates import fitted_columns
from unsmear.model.error_model import ErrorModel
from unsmear.model.lazy import DaskLabels
from unsmear.model.vectors import coordinates_of
from unsmear.priors.conditional import Conditional
from unsmear.priors.prior import Prior
from unsmear.results import schema


def posterior(
    fit: xr.Dataset | Prior,
    x: ArrayLike,
    error: ErrorModel,
    *,
    covariates: Any = None,
    quantities: Sequence[str] | None = None,
    level: float = 0.95,
    null: ArrayLike = 0.0,
    top: float | None = None,
    draws: int | None = None,
    seed: int = 0,
    nan_policy: NanPolicy | None = None,
    plug_in: bool = False,
) -> xr.Dataset:
    """The posterior of each row's true value, with the fitted distribution as its prior.

    Args:
        fit: A result of `fit`, one estimator's slice of a comparison, or a known `Distribution`.
        x: The rows that were fitted, or new ones. With dask arrays, the result is lazy too, unless it has ranks,
            draws or a null for each row. For those, the rows are loaded.
        error: Their error model.
        covariates: Theirs, if the fit had any. Other columns are ignored.
        quantities: The variables to compute. By default, all that apply except the ranks.
        level: The probability between `lower` and `upper`.
        null: The value that `prob_above`, `lfsr`, `svalue` and `lfdr` are about, or one for each row.
        top: A share of the rows, or their number. It adds `prob_top`, and by default the ranks too.
        draws: Add `posterior_draws`, with this many for each row.
        seed: Fixes the draws, and the simulation behind the ranks.
        nan_policy: "omit" gives NaN for a missing row, and "raise" refuses it. By default, the fit's.
        plug_in: Take the fitted distribution as true, as textbooks do. By default, all but `posterior_mean`
            allow for its uncertainty.

    Returns:
        A Dataset on the dimension `obs`, labelled as the input was.
    """
    request = JointQuery.check(
        fit,
        error,
        quantities=quantities,
        level=level,
        null=null,
        plug_in=plug_in,
        top=top,
        draws=draws,
        seed=seed,
    )
    return answered(request, x, error, covariates, nan_policy)


def answered(
    request: JointQuery, x: ArrayLike, error: ErrorModel, covariates: Any, nan_policy: NanPolicy | None
) -> xr.Dataset:
    """The answer for these rows, as a Dataset."""
    fit = request.fit
    provenance = {} if isinstance(fit, Prior) else schema.provenance_of(fit)
    policy = nan_policy or provenance.get("nan_policy", "raise")
    covariates = fitted_columns(
        covariates,
        fit.dependence.covariates if isinstance(fit, Conditional) else provenance.get("covariates", []),
    )
    fitted = None if isinstance(fit, Prior) else fit.indexes.get("coordinate")
    named = coordinates_of(x, error, fitted)
    stream = Stream.of(x, error, None, policy, covariates)
    if stream and request.works_in_parts:
        columns, labels = lazy_columns(request, stream), stream.labels
    else:
        checked = loaded(stream) if stream else check_input(x, error, None, policy, covariates)
        columns, labels = request.answer(checked, policy), checked.labels
        warn_of_extrapolation(int(columns["extrapolated"].sum()), len(checked.rows))
    carried = {"observed": columns["observed"]} | ({"null": request.null} if request.null.ndim else {})
    variables = {name: _on_rows(name, columns[name]) for name in request.wanted}
    others = {name: _on_rows(name, column) for name, column in carried.items()} | named
    index = _index(labels, len(columns["observed"]), {*QUANTITIES, *variables, *carried, "obs"})
    coordinates = index.assign(others) if isinstance(index, xr.Coordinates) else {"obs": index, **others}
    attributes = {**schema.header(), **request.attributes, "provenance": schema.to_json(provenance)}
    if isinstance(name := getattr(labels, "name", None), str):
        attributes["label"] = name
    return xr.Dataset(variables, coordinates, attributes)


def _on_rows(name: str, column: Any) -> tuple[tuple[str, ...], Any]:
    return ("obs", *["draw"] * (name == DRAWS), "coordinate")[: column.ndim], column


def _index(labels: "Labels | None", rows: int, reserved: set[str]) -> "xr.Coordinates | pd.Index[Any]":
    if isinstance(labels, DaskLabels):
        labels = labels.load()
    if isinstance(labels, pd.MultiIndex):
        # xarray makes each level a coordinate, whose name must be text and its own.
        names = [f"obs_level_{j}" if name is None else str(name) for j, name in enumerate(labels.names)]
        if len(set(names)) < len(names):
            raise InputError(f"The index has levels of the same name, {names}. Rename them.")
        labels = labels.set_names(names)
        if taken := reserved & set(names):
            raise InputError(
                f"The index has a level named {taken.pop()!r}, as a posterior has a variable. Rename it."
            )
        return xr.Coordinates.from_pandas_multiindex(labels, "obs")
    return pd.RangeIndex(rows) if labels is None else labels.rename("obs")
