"""The prior that keeps a log-spline smooth."""

from typing import Self

import attrs
import numpy as np

from unsmear.toolkit import Array
from unsmear_auto.engine import Axis, NormalPrior
from unsmear_auto.spline.log_spline import spline_peaks

# The prior for the log-density's level, slope and curvature, in units of the pilot: about a standard normal.
TREND_MEAN = np.array([0.0, 0.0, -0.5])
TREND_SD = np.array([1.0, 1.0, 0.7])
# Knots that are further apart than is typical may differ more, by up to this many e-folds.
MOST_LEEWAY = 3.0
# In pilot sds. Knots further out are drawn in by their logs, since their squares would swamp floating point.
FARTHEST = 50.0


@attrs.frozen(eq=False)
class Roughness:
    """`differences` of the coefficients vanish for a polynomial log-density, and `trend` measures that polynomial."""

    differences: Array
    trend: Array
    mean: Array
    log_determinant: float
    """That of the prior's root, for a penalty of one."""

    @classmethod
    def of(cls, basis: Array, axis: Axis, order: int) -> Self:
        """Second differences pull towards exponential tails, and third differences towards a normal."""
        place, weight = spline_peaks(axis.edges, len(basis)), basis @ axis.pilot + 1e-12
        near = place.clip(-FARTHEST, FARTHEST)
        place = near * (1 + np.log(np.maximum(np.abs(place) / FARTHEST, 1)))
        differences = np.eye(place.size)
        for step in range(1, order + 1):
            differences = np.diff(differences, axis=0) / (place[step:] - place[:-step])[:, None]
            # Rescaling as a whole keeps extreme spacings from overflowing.
            differences /= np.abs(differences).max()
        differences /= np.linalg.norm(differences, axis=1, keepdims=True)
        log_span = np.log(place[order:] - place[:-order])
        log_span -= np.average(log_span, weights=weight[1 : 1 + log_span.size])
        differences *= np.exp(-(order - 2) * log_span.clip(-MOST_LEEWAY, MOST_LEEWAY))[:, None]

        powers = place[:, None] ** np.arange(order)
        trend = np.linalg.pinv(np.sqrt(weight)[:, None] * powers) * np.sqrt(weight)
        trend /= TREND_SD[:order, None]
        log_determinant = np.linalg.slogdet(np.vstack([trend, differences]))[1]
        return cls(differences, trend, powers @ TREND_MEAN[:order], float(log_determinant))

    def prior(self, penalty: float | Array) -> NormalPrior:
        """Independent normal differences, whose precision is the penalty: one for all, or one for each."""
        root = np.sqrt(np.broadcast_to(penalty, len(self.differences)))
        stacked = np.concatenate([self.trend, root[:, None] * self.differences])
        return NormalPrior(self.mean, stacked, self.log_determinant + float(np.log(root).sum()))
