"""How a prior and its provenance are laid out in a Dataset. docs/results.md describes it."""

import json
from typing import Any

import numpy as np
import xarray as xr

from unsmear.data.rounding import Rounding
from unsmear.exceptions import InputError
from unsmear.priors.answered import Answered
from unsmear.priors.conditional import BASE, Conditional
from unsmear.priors.distribution import Distribution
from unsmear.priors.ensemble import Ensemble
from unsmear.priors.prior import KINDS, Prior, unnested

FORMAT_VERSION = 2
FORMAT_ATTRIBUTE = "unsmear_format"


def header() -> dict[str, Any]:
    """The attributes that mark a Dataset as a result."""
    return {FORMAT_ATTRIBUTE: FORMAT_VERSION}


def prior_variables(prior: Prior) -> dict[str, Any]:
    """The variables that hold a prior, with the name of its kind."""
    return {"prior_kind": prior.kind, **prior.variables()}


def check_fit(fit: object) -> xr.Dataset:
    """Refuse anything that is not a single fit."""
    if not isinstance(fit, xr.Dataset) or not {"n", "provenance"} <= set(fit.variables):
        raise InputError("This is not a fit. Pass the Dataset that unsmear.fit or unsmear.load returned.")
    if "estimator" in fit.dims:
        example = str(fit["estimator"].values[0])
        raise InputError(f"This holds several estimators. Choose one, as in .sel(estimator={example!r}).")
    if "status" in fit and fit["status"].item() != "ok":
        raise InputError(f"This estimator gave no fit: {fit['status'].item()}")
    return fit


def prior_of(fit: xr.Dataset) -> Prior:
    """The prior that a fit holds. In format version 1 it is always a `Distribution`, and has no stated kind."""
    kind = str(fit.variables["prior_kind"].values) if "prior_kind" in check_fit(fit) else Distribution.kind
    return KINDS[kind].from_variables(fit)


def has_distribution(fit: xr.Dataset) -> bool:
    """False for the fit of a rule that has none."""
    is_rule = "prior_kind" in fit and fit.variables["prior_kind"].values == Answered.kind
    return not is_rule or Answered.from_variables(fit).has_distribution


def distribution_of(fit: xr.Dataset) -> Distribution:
    """The distribution of all the true values of a fit's rows together."""
    return prior_of(fit).overall()


def support_of(fit: xr.Dataset) -> tuple[float, float]:
    """Where the true values were allowed to lie. Vectors may lie anywhere."""
    return float(fit.get("support_lower", -np.inf)), float(fit.get("support_upper", np.inf))


def conditional_of(fit: xr.Dataset) -> tuple[Conditional, xr.Dataset] | None:
    """If each row has its own prior: that, and the variables of the fit to the standardised rows."""
    is_conditional = "prior_kind" in fit and fit.variables["prior_kind"].values == Conditional.kind
    return (Conditional.from_variables(fit), unnested(BASE, fit)) if is_conditional else None


def ensemble_of(fit: xr.Dataset) -> Ensemble | None:
    """The draws of that distribution. Format version 1 has none."""
    has_draws = "ensemble_mass" in fit and np.isfinite(fit.variables["ensemble_mass"].values[0, 0])
    return Ensemble.from_variables(fit) if has_draws else None


def rounding_variables(rounding: Rounding | None) -> dict[str, float]:
    """The variables that say how the measurements were rounded, if they were."""
    return {"rounding_value": rounding.value, "rounding_step": rounding.step} if rounding else {}


def rounding_of(fit: xr.Dataset) -> Rounding | None:
    """The rounding of the measurements that were fitted."""
    if "rounding_step" not in fit:
        return None
    return Rounding(float(fit["rounding_value"]), float(fit["rounding_step"]))


def provenance_of(result: xr.Dataset) -> dict[str, Any]:
    """How a result was made."""
    text = result["provenance"].item() if "provenance" in result else result.attrs.get("provenance", "{}")
    if not isinstance(record := json.loads(text), dict):
        raise InputError("This result's provenance is damaged.")
    return record


def to_json(record: Any) -> str:
    """JSON text, which netCDF can store where it cannot store None, a dict or a long integer."""
    return json.dumps(
        record, default=lambda value: value.tolist() if hasattr(value, "tolist") else repr(value)
    )
