"""The stand-in for the estimator's distribution while effects are fitted: a mixture of fixed normals.

On the link's scale a row's true value is location + scale * xi, where xi has this mixture's law. That is
flexible enough to weigh heavy tails and humps rightly, and each step costs a few operations for each row.
"""

from typing import Self

import attrs
import numpy as np

from unsmear.arrays import Array, blocks
from unsmear.model.censored import is_censored
from unsmear.model.links import Link
from unsmear.model.observations import Observations
from unsmear.model.selection import Selective
from unsmear.model.wrapped import layer
from unsmear.priors.distribution import Distribution

# The components: the standard normal, narrower and wider ones, and some on either side.
MEANS = np.array([0, 0, 0, 0, 0, 0, -0.5, 0.5, -1, 1, -1.7, 1.7, -3, 3])[:, None]
SDS = np.array([1, 0.15, 0.5, 2.2, 5, 13, 0.35, 0.35, 0.35, 0.35, 0.5, 0.5, 1, 1])[:, None]
# Observations' worth of belief in each. A handful of rows then get the textbook normal model.
PRIOR_COUNTS = np.r_[6.0, np.full(13, 0.1)]
FIRST_WEIGHTS = np.r_[0.48, np.full(13, 0.04)]
EM_STEPS = 8
# Errors that are not normal are integrated over these values of xi, which are 0.09 apart at the centre.
NODES = np.sinh(np.linspace(-4.8, 4.8, 105))
_SPACING = np.gradient(NODES)
_SCORES = (NODES - MEANS) / SDS
_DENSITY = np.exp(-(_SCORES**2) / 2) * _SPACING
_MOMENTS = (
    np.concatenate([_DENSITY * _SCORES**power for power in range(3)])
    / np.tile(_DENSITY.sum(axis=1), 3)[:, None]
)
# A row is ignored once its likelihood is this much under that of a typical row, in log units beyond log n.
OUTLYING = 8.0
# In its own spread. A row is ignored long before this, but from much further its scores would outweigh that.
FARTHEST = 1e12


@attrs.frozen(eq=False)
class Components:
    """What each component says about each row, with shape (component, row), in units of the row's scale."""

    log_likelihood: Array
    slope: Array
    """The derivative of the log-likelihood in the component's mean."""
    curvature: Array
    """Minus its second derivative."""
    log_typical: Array
    """For each row, about the log-likelihood that it would have if it lay at its location."""

    @classmethod
    def of(
        cls, rows: Observations, link: Link, location: Array, scale: Array, doubt: Array | float = 0.0
    ) -> Self:
        """In closed form for normal errors, and for rows too precise for the nodes. `doubt` is the location's variance."""
        centre = np.clip(rows.centre, link.lower, link.upper)
        estimate, se = link.normal_approximation(rows.centre, rows.resolution)
        offset, variance = (estimate - location) / scale, (se / scale) ** 2
        farthest = FARTHEST * (1 + se / scale)
        offset = offset.clip(-farthest, farthest)
        widening = np.sqrt(1 + doubt / scale**2)
        curvature = 1 / (SDS**2 + variance + doubt / scale**2)
        slope = (offset - MEANS) * curvature
        is_normal = link.name == "identity" and rows.error.name == "normal"
        log_peak = rows.error.log_likelihood(rows.x, centre)
        if not is_normal:
            # Beside the centre too, as a density with a pole is infinite at the centre itself.
            beside = np.clip(centre + rows.resolution * np.array([[-1], [1]]), link.lower, link.upper)
            log_peak = np.fmin(log_peak, rows.error.log_likelihood(rows.x, beside).max(axis=0) + 1.5)
        log = log_peak + (np.log(variance * curvature) - slope * (offset - MEANS)) / 2
        log_typical = log_peak - np.log1p(widening**2 / variance) / 2
        if not is_normal:
            finest = _SPACING.min() ** 2 * (widening**2 + np.minimum(np.abs(offset), 1e6) ** 2)
            # However precise its error, a row at a limit is nothing like an observation there.
            blurred = np.flatnonzero((variance > finest) | is_censored(rows))
            for some in (blurred[block] for block in blocks(blurred.size, NODES.size)):
                theta = link.inverse(location[some] + (scale * widening)[some] * NODES[:, None])
                at_nodes = rows.error.take(some).log_likelihood(rows.x[some], theta) - log_peak[some]
                total, first, second = np.split(_MOMENTS @ np.exp(at_nodes.clip(-200, 3)), 3)
                log[:, some], slope[:, some] = (
                    np.log(total) + log_peak[some],
                    first / total / SDS / widening[some],
                )
                curvature[:, some] = slope[:, some] ** 2 + (1 - second / total) / (SDS * widening[some]) ** 2
        return cls(log, slope, curvature, log_typical)

    @property
    def signal(self) -> Array:
        """The share of each row's variance that is its true value's, under the standard normal."""
        return np.asarray(np.abs(self.curvature[0]).clip(1e-12, 1))


@attrs.frozen(eq=False)
class Scores:
    """The derivatives of each row's log-likelihood in its location (per scale) and its log scale."""

    log_likelihood: Array
    location: Array
    log_scale: Array
    null: Array
    """The chance that the row is null."""


def chances_seen(rows: Observations, link: Link, location: Array, scale: Array) -> Array:
    """P(seen) and its derivatives in the location (per scale) and the log scale, each with shape (component, row)."""
    if not (selective := layer(rows.error, Selective)):
        return np.array([np.full(MEANS.shape, value) for value in (1.0, 0.0, 0.0)])
    at_nodes = np.exp(selective.log_seen(link.inverse(location + scale * NODES[:, None])))
    total, first, second = np.split(_MOMENTS @ np.nan_to_num(at_nodes), 3)
    return np.array([total + 1e-12, first / SDS, first / SDS * MEANS + second - total])


def improved(
    weights: Array,
    components: Components,
    seen: Array,
    counts: Array,
    share: Array | float,
    log_at_null: Array | float,
) -> tuple[Array, Scores]:
    """The mixture's weights after some EM steps, and the scores under them.

    Each row is null with chance `share`, and then has the log-likelihood `log_at_null`.
    The likelihood is that of the rows given that they were `seen`, which needs a share of zero if some were not.
    """
    unit = components.log_typical
    likelihood = np.exp(np.clip(components.log_likelihood - unit, -200, 50)) * (1 - share)
    at_null = share * np.exp(np.clip(log_at_null - unit, -200, 50))
    others = at_null + np.exp(-OUTLYING) / counts.sum()
    chance_seen = weights @ seen[0]
    for _ in range(EM_STEPS):
        weights = weights * (likelihood @ (counts / (weights @ likelihood + others))) + PRIOR_COUNTS
        if seen.shape[-1] > 1:
            weights /= seen[0] @ (counts / chance_seen) + PRIOR_COUNTS.sum()
        weights /= weights.sum()
        chance_seen = weights @ seen[0]
    total = weights @ likelihood + others
    responsibility, slope = likelihood * weights[:, None] / total, components.slope
    of_scale = slope * MEANS + SDS**2 * (slope**2 - components.curvature)
    location, log_scale = (np.einsum("kr,kr->r", responsibility, each) for each in (slope, of_scale))
    location, log_scale = np.array([location, log_scale]) - weights @ seen[1:] / chance_seen
    return weights, Scores(np.log(total / chance_seen) + unit, location, log_scale, at_null / total)


def distribution_of(weights: Array, link: Link, location: float, scale: float) -> Distribution:
    """The mixture as atoms at the nodes, for a row with this location and scale."""
    return Distribution.from_atoms(link.inverse(location + scale * NODES), weights @ _MOMENTS[: len(MEANS)])


def variance_of(weights: Array) -> float:
    """The mixture's variance, with no component counted as wider than a few sds."""
    return float(weights @ (MEANS**2 + np.minimum(SDS, 2.2) ** 2)[:, 0] - (weights @ MEANS[:, 0]) ** 2)
