"""Distances between the estimate and the true distribution."""

from collections.abc import Callable
from typing import ClassVar

import attrs
import numpy as np

from unsmear.arrays import Array, gauss_rule
from unsmear.interfaces.metric import Metric, Trial
from unsmear.options import number

NODES = 3
OF_DENSITIES = frozenset({"truth", "density"})


def _integrate(function: Callable[[Array], Array], breaks: Array) -> float:
    """The integral of a function that is smooth between neighbouring `breaks`."""
    u, weight = gauss_rule(NODES)
    width = np.diff(breaks)
    return float(width @ (function(breaks[:-1, None] + width[:, None] * (1 + u) / 2) @ weight))


def _ends(trial: Trial) -> Array:
    """The points between which both distributions are polynomial."""
    laws = (trial.estimate, trial.truth)
    return np.unique(np.concatenate([ends for law in laws for ends in (law.lower, law.upper)]))


def _absolute_power(difference: Callable[[Array], Array], breaks: Array, p: float) -> float:
    """The integral of |difference|**p, with further breaks near where the difference changes sign."""
    width = np.diff(breaks)
    first, second = difference(breaks[:-1] + width * np.array([[0.25], [0.75]]))
    root = 0.25 + 0.5 * first / np.where(first == second, np.nan, first - second)
    crossings = (breaks[:-1] + width * root)[(root > 0) & (root < 1)]
    return _integrate(lambda t: np.abs(difference(t)) ** p, np.union1d(breaks, crossings))


def _density_gap(trial: Trial) -> Callable[[Array], Array]:
    return lambda theta: trial.estimate.pdf(theta) - trial.truth.pdf(theta)


def _cdf_gap(trial: Trial) -> Callable[[Array], Array]:
    return lambda theta: trial.estimate.cdf(theta) - trial.truth.cdf(theta)


@attrs.frozen
class IntegratedSquaredError(Metric):
    """The integral of the squared difference between the densities."""

    name: ClassVar[str] = "ise"
    needs: ClassVar[frozenset[str]] = OF_DENSITIES

    def score(self, trial: Trial) -> float:
        return _integrate(lambda theta: _density_gap(trial)(theta) ** 2, _ends(trial))


@attrs.frozen
class Lp(Metric):
    """The Lp distance between the densities."""

    name: ClassVar[str] = "lp"
    needs: ClassVar[frozenset[str]] = OF_DENSITIES

    p: float = attrs.field(default=2.0, validator=number(1, 16))

    def score(self, trial: Trial) -> float:
        return float(_absolute_power(_density_gap(trial), _ends(trial), self.p) ** (1 / self.p))


@attrs.frozen
class L1(Metric):
    """The area between the densities, which is twice the total variation distance."""

    name: ClassVar[str] = "l1"
    needs: ClassVar[frozenset[str]] = OF_DENSITIES

    def score(self, trial: Trial) -> float:
        return Lp(1).score(trial)


@attrs.frozen
class SquaredError(Metric):
    """The squared error of the density at the point `at`, by default the true median."""

    name: ClassVar[str] = "squared-error"
    needs: ClassVar[frozenset[str]] = OF_DENSITIES

    at: float | None = attrs.field(default=None, validator=number(besides=(None,)))

    def score(self, trial: Trial) -> float:
        return float(
            _density_gap(trial)(trial.truth.quantile(0.5) if self.at is None else np.array(self.at)) ** 2
        )


@attrs.frozen
class Wasserstein(Metric):
    """Wasserstein-1: the area between the distribution functions."""

    name: ClassVar[str] = "wasserstein"

    def score(self, trial: Trial) -> float:
        return _absolute_power(_cdf_gap(trial), _ends(trial), 1)


@attrs.frozen
class Wasserstein2(Metric):
    """Wasserstein-2: the root mean squared difference between the quantile functions."""

    name: ClassVar[str] = "wasserstein-2"

    def score(self, trial: Trial) -> float:
        levels = np.concatenate(
            [np.cumsum(trial.estimate.mass), np.cumsum(trial.truth.mass), np.linspace(0, 1, 257)]
        )
        squared = _integrate(
            lambda p: (trial.estimate.quantile(p) - trial.truth.quantile(p)) ** 2,
            np.unique(levels.clip(0, 1)),
        )
        return float(np.sqrt(squared))


@attrs.frozen
class Kolmogorov(Metric):
    """The largest difference between the distribution functions."""

    name: ClassVar[str] = "kolmogorov"

    def score(self, trial: Trial) -> float:
        ends = _ends(trial)
        inside = ends[:-1] + np.diff(ends) * np.linspace(0, 1, 17)[1:-1, None]
        theta = np.concatenate([ends, np.nextafter(ends, -np.inf), inside.ravel()])
        return float(np.abs(_cdf_gap(trial)(theta)).max())
