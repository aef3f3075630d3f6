"""`describe` for vectors: each coordinate's mean, sd, quantiles and shares, and the correlations."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr
from scipy.special import stdtrit

from unsmear.arrays import Array
from unsmear.exceptions import InputError, unknown_name
from unsmear.priors.component_draws import ComponentDraws
from unsmear.priors.components import Components
from unsmear.priors.distribution import Distribution
from unsmear.quadrature.mixture_quantiles import NormalMixtures
from unsmear.results import schema

# A sampler's draws are few and correlated, so their spread is taken to have only these degrees of freedom.
DEGREES_OF_FREEDOM = 10
PAIRS = ("coordinate", "other_coordinate")


def coordinate_labels(result: xr.Dataset) -> list[Any]:
    """The labels of the coordinates, which are their places if they had none."""
    return list(result["coordinate"].values.tolist())


def marginal_of(fit: xr.Dataset, coordinate: Any) -> Distribution:
    """The distribution of the coordinate that has this label."""
    if not isinstance(prior := schema.prior_of(fit), Components):
        raise InputError("This fit has only one coordinate. Use .unsmear.distribution.")
    if coordinate not in (labels := coordinate_labels(fit)):
        raise unknown_name("coordinate", coordinate, map(str, labels))
    return prior.overall(labels.index(coordinate))


def described_vectors(
    prior: Components,
    estimates: Mapping[str, Array],
    above: float | None,
    below: float | None,
    level: float,
    n: float,
) -> dict[str, Any]:
    """The variables of a description. `estimates` has each quantity for each coordinate."""
    estimate, correlation = np.array(list(estimates.values())), _correlation(prior.covariance())
    margin, z_margin = np.full(estimate.shape, np.nan), np.full(correlation.shape, np.nan)
    if draws := prior.draws:
        t = stdtrit(DEGREES_OF_FREEDOM, (1 + level) / 2)
        margin = t * np.array([_drawn(draws, name, above, below).std(axis=0, ddof=1) for name in estimates])
        # A model that is symmetric about the null has one mean in every draw, yet n rows cannot fix it so well.
        mean = list(estimates).index("mean")
        margin[mean] = np.maximum(margin[mean], t * estimates["sd"] / np.sqrt(n))
        z_margin = t * _fisher(_correlation(draws.covariance)).std(axis=0, ddof=1)
    is_share = np.array([[name.startswith("share_")] for name in estimates])
    lowest = np.where(is_share | np.array([[name == "sd"] for name in estimates]), 0, -np.inf)
    columns = {
        "estimate": estimate,
        "lower": np.maximum(estimate - margin, lowest),
        "upper": np.minimum(estimate + margin, np.where(is_share, 1, np.inf)),
    }
    return {name: (("quantity", "coordinate"), values) for name, values in columns.items()} | {
        "correlation": (PAIRS, correlation),
        "correlation_lower": (PAIRS, np.minimum(np.tanh(_fisher(correlation) - z_margin), correlation)),
        "correlation_upper": (PAIRS, np.maximum(np.tanh(_fisher(correlation) + z_margin), correlation)),
    }


def _drawn(draws: ComponentDraws, name: str, above: float | None, below: float | None) -> Array:
    """A quantity of each draw, with shape (draw, coordinate)."""
    if name == "mean":
        return np.asarray(np.einsum("tk,tkj->tj", draws.mass, draws.location))
    if name == "sd":
        return np.asarray(np.sqrt(np.einsum("tjj->tj", draws.covariance)))
    parts = np.broadcast_arrays(draws.mass[..., None], draws.location, draws.sd)
    mixtures = NormalMixtures.of(*(part.swapaxes(0, 1).reshape(part.shape[1], -1) for part in parts))
    if (side := name.removeprefix("share_")) != name:
        values = mixtures.chances(np.full(mixtures.count, above if side == "above" else below))[side]
    else:
        values = mixtures.quantile(0.5 if name == "median" else float(name.removeprefix("quantile_")))
    return values.reshape(len(draws.mass), -1)


def _correlation(cov: Array) -> Array:
    """NaN where a coordinate does not vary."""
    sd = np.sqrt(np.einsum("...jj->...j", cov))
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.asarray((cov / sd[..., :, None] / sd[..., None, :]).clip(-1, 1))


def _fisher(correlation: Array) -> Array:
    return np.asarray(np.arctanh(correlation.clip(-1 + 1e-12, 1 - 1e-12)))
