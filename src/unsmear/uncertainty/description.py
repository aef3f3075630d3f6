"""`fit.unsmear.describe`: a distribution's mean, sd, quantiles and shares, each with its limits."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from typing import TypeAlias

import attrs
import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from unsmear.arrays import Array, weighted_quantile
from unsmear.data.checking import check_input
from unsmear.exceptions import InputError, UnsmearWarning
from unsmear.model.error_model import ErrorModel
from unsmear.model.observations import Observations
from unsmear.options import check_level, check_threshold
from unsmear.priors.bands import central_limits
from unsmear.priors.components import Components
from unsmear.priors.distribution import Distribution
from unsmear.priors.ensemble import Ensemble
from unsmear.results import schema
from unsmear.threads import one_blas_thread
from unsmear.uncertainty.bins import SavedBins
from unsmear.uncertainty.derived import derived_draws, model_draws
from unsmear.uncertainty.guaranteed import Localisation
from unsmear.uncertainty.of_vectors import coordinate_labels, described_vectors
from unsmear.uncertainty.predictive import has_atom, row_priors

Law: TypeAlias = Distribution | Ensemble


@attrs.frozen
class Quantity:
    """A function of a distribution, or of each of its draws, and its guaranteed limits."""

    of: Callable[[Law], ArrayLike]
    guaranteed: Callable[[Localisation], tuple[float, float]]
    is_moment: bool = False
    """Moments are fixed by the data whatever the shape, so their limits are the same for every estimator."""
    is_quantile: bool = False
    beyond: tuple[int, float] | None = None
    """For a share, its side (1 above, -1 below) and its threshold."""


def describe(
    fit: xr.Dataset,
    *,
    above: float | None = None,
    below: float | None = None,
    quantiles: Sequence[float] = (),
    at: ArrayLike | None = None,
    error: ErrorModel | None = None,
    level: float = 0.95,
    guaranteed: bool = False,
) -> xr.Dataset:
    """See `Accessor.describe`."""
    prior = schema.prior_of(fit)
    check_level(level)
    attributes = {**schema.header(), "level": level, "limits": "guaranteed" if guaranteed else "credible"}
    thresholds = {name: value for name, value in (("above", above), ("below", below)) if value is not None}
    for name, value in thresholds.items():
        check_threshold(name, value, schema.support_of(fit))
    attributes |= thresholds
    if isinstance(prior, Components):
        if guaranteed or at is not None:
            raise InputError("Guaranteed limits are for true values on a line. Fit one coordinate alone.")
        laws, labels = list(map(prior.overall, range(prior.size))), coordinate_labels(fit)
        estimates = {
            name: np.ravel([quantity.of(law) for law in laws])
            for name, quantity in _quantities(above, below, quantiles, None).items()
        }
        places = {"quantity": list(estimates), "coordinate": labels, "other_coordinate": labels}
        variables = described_vectors(prior, estimates, above, below, level, float(fit["n"]))
        return xr.Dataset(variables, places, attributes)
    law = prior.overall()
    rows = _check_rows(at, error, guaranteed)
    quantities = _quantities(above, below, quantiles, rows)
    with one_blas_thread():
        estimate = np.array([np.ravel(quantity.of(law))[0] for quantity in quantities.values()])
        if guaranteed:
            _warn_of_dependence(fit)
            special = np.r_[list(thresholds.values()), rows.centre if rows else []]
            allowed = Localisation.of(fit, level, special)
            lower, upper = np.transpose([quantity.guaranteed(allowed) for quantity in quantities.values()])
        else:
            lower, upper = _credible_limits(fit, law, list(quantities.values()), estimate, level)
            lower, upper = np.minimum(lower, estimate), np.maximum(upper, estimate)
    columns = {"estimate": estimate, "lower": lower, "upper": upper}
    return xr.Dataset(
        {name: ("quantity", values) for name, values in columns.items()},
        {"quantity": list(quantities)},
        attributes,
    )


def _warn_of_dependence(fit: xr.Dataset) -> None:
    if schema.conditional_of(fit) and not fit["equal_errors"]:
        warnings.warn(
            "Guaranteed limits take rows of every precision to share one distribution, and this fit does not. "
            "Where true values depend on precision, fit rows of similar precision on their own.",
            UnsmearWarning,
            stacklevel=4,
        )


def _check_rows(at: ArrayLike | None, error: ErrorModel | None, guaranteed: bool) -> Observations | None:
    if at is None and error is None:
        return None
    if at is None or error is None or not guaranteed:
        raise InputError(
            "at and error go together, with guaranteed=True, as in at=[3], error=Binomial(20). "
            "For a row's ordinary interval, use unsmear.posterior."
        )
    return check_input(np.atleast_1d(at), error).rows


def _quantities(
    above: float | None, below: float | None, levels: Sequence[float], rows: Observations | None
) -> dict[str, Quantity]:
    found = {
        "mean": Quantity(lambda law: law.mean(), Localisation.mean, is_moment=True),
        "sd": Quantity(_sd, Localisation.sd, is_moment=True),
        "median": _quantile(0.5),
    }
    for level in np.atleast_1d(levels).tolist():
        check_level(level, "quantiles")
        found[f"quantile_{level:g}"] = _quantile(level)
    if above is not None:
        found["share_above"] = _share(1, above)
    if below is not None:
        found["share_below"] = _share(-1, below)
    if rows:
        for j, x in enumerate(rows.x):
            name = f"posterior_mean_at_{x:.12g}"
            found[f"{name}_row_{j}" if name in found else name] = _posterior_mean(rows.take(slice(j, j + 1)))
    return found


def _share(side: int, threshold: float) -> Quantity:
    return Quantity(
        lambda law: 1 - law.cdf(threshold) if side > 0 else law.cdf(np.nextafter(threshold, -np.inf)),
        lambda allowed: allowed.share(side * allowed.theta > side * threshold),
        beyond=(side, threshold),
    )


def _quantile(level: float) -> Quantity:
    return Quantity(
        lambda law: law.quantile(level), lambda allowed: allowed.quantile(level), is_quantile=True
    )


def _posterior_mean(row: Observations) -> Quantity:
    return Quantity(
        lambda law: law.posterior(row, {}, None)["mean"], lambda allowed: allowed.posterior_mean(row)
    )


def _sd(law: Law) -> ArrayLike:
    """A draw whose sd is under the width of its pieces has no spread that they can show."""
    sd = law.sd()
    return np.where(sd < law.mass @ (law.upper - law.lower), 0, sd) if isinstance(law, Ensemble) else sd


def expected_range(fit: xr.Dataset, level: float = 0.95) -> tuple[float, float]:
    """The interval of a row that has not been observed, under the same prior as every other row's interval."""
    with one_blas_thread():
        doubt = row_priors(fit, null=np.nan)  # No sign is wanted.
        law = doubt.predictive.overall() if doubt else schema.distribution_of(fit)
    lower, upper = law.quantile([(1 - level) / 2, (1 + level) / 2])
    return float(lower), float(upper)


def _sources(fit: xr.Dataset) -> list[Ensemble]:
    """The derived draws, which take all rows to share one prior and none to go unseen, and then the estimator's own."""
    if (bins := SavedBins.of(fit)) is None:
        return [own] if (own := schema.ensemble_of(fit)) else []
    shared = fit.variables["prior_kind"].values == Distribution.kind and "share_unseen" not in fit
    return [derived_draws(bins), model_draws(fit, bins)] if shared else [model_draws(fit, bins)]


def _credible_limits(
    fit: xr.Dataset, law: Distribution, quantities: list[Quantity], estimate: Array, level: float
) -> Array:
    """Limits that are wide enough for all the sources, or for a moment the first. Format version 1 has none."""
    limits, sources = np.full((2, len(quantities)), np.nan), _sources(fit)
    for j, quantity in enumerate(quantities if sources else []):
        used = sources[:1] if quantity.is_moment else sources
        if quantity.is_quantile and has_atom(sources[-1].overall(), estimate[j]):
            used = sources[-1:]  # Derived draws are smooth, so they would blur the atom.
        each = np.array([central_limits(np.ravel(quantity.of(draws)), level) for draws in used])
        limits[:, j] = each.min(), each.max()
        if clear := _clear_of_atom(quantity, fit, law, sources[-1]):
            limits[0, j] = min(limits[0, j], central_limits(np.ravel(clear.of(sources[-1])), level)[0])
    return limits


def _clear_of_atom(
    quantity: Quantity, fit: xr.Dataset, law: Distribution, draws: Ensemble
) -> Quantity | None:
    """For a share that starts at an atom which the draws lack, the share that starts a typical error further on.

    Such draws spread the atom over both sides of the threshold, so they alone would overstate the share.
    """
    if not quantity.beyond:
        return None
    side, threshold = quantity.beyond
    if (
        not has_atom(law, threshold)
        or has_atom(draws.overall(), threshold)
        or not (bins := SavedBins.of(fit))
    ):
        return None
    return _share(side, threshold + side * float(weighted_quantile(bins.resolution, bins.weights, 0.5)))
