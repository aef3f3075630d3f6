"""`fit.unsmear.given`: the distribution of the true values of one kind of row."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from unsmear.exceptions import InputError, UnsmearWarning, unknown_name
from unsmear.model.covariates import as_covariate
from unsmear.options import check_number
from unsmear.priors.components import Components
from unsmear.priors.conditional import Conditional
from unsmear.priors.dependence import MARGIN
from unsmear.priors.distribution import Distribution
from unsmear.results.schema import prior_of, provenance_of

SIZES = ("sd", "scale", "trials", "exposure")


def distribution_given(fit: xr.Dataset, values: Mapping[str, Any]) -> Distribution:
    """The distribution for rows with these values of some covariates, or of the error's size."""
    prior, covariates = prior_of(fit), provenance_of(fit).get("covariates", [])
    if isinstance(prior, Components):
        raise InputError(
            "Vectors share one distribution, whatever their row. Use .distribution or .marginal."
        )
    precision = prior.dependence.precision if isinstance(prior, Conditional) else None
    known, columns = [*covariates, *([precision.parameter] if precision else SIZES)], {}
    for name, value in values.items():
        if name not in known:
            raise unknown_name("covariate", name, known)
        if np.ndim(value) or pd.isna(value):
            raise InputError(f"{name} must be one number or one label, not {value!r:.60}.")
        if name not in covariates:
            check_number(name, value, 0, np.inf)
        columns[precision.name if precision and name not in covariates else name] = value
    if not isinstance(prior, Conditional):
        return prior.overall()
    if precision and precision.formula and precision.name in columns:
        # The standard error of a typical true value, by the formula that the data's own follow.
        se = np.array(float(columns[precision.name]))
        columns[precision.name] = float(se / precision.factor(prior.overall().quantile(0.5), se))
    for name in columns.keys() & prior.dependence.axes.keys() & prior.typical.keys():
        value = prior.dependence.typed(name, as_covariate(name, [columns[name]]))
        if prior.dependence.axes[name].is_beyond(value, MARGIN).any():
            given = precision.parameter if precision and name == precision.name else name
            warnings.warn(
                f"{given} is beyond the fitted range, where its effect is held constant.", UnsmearWarning, 3
            )
    return prior.given(columns)
