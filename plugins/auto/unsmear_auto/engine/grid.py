"""A problem made finite: cells that cover the true values, and every row's likelihood in each."""

from functools import cached_property
from typing import Self

import attrs
import numpy as np

from unsmear.toolkit import Array
from unsmear_auto.engine.effort import THOROUGH, Effort

LEAST_MASS = 1e-10
"""Every model keeps this mass in every cell, so that no row is impossible, even in floating point."""
# The pilot's sd ignores this share of each tail.
TRIMMED = 0.005
# The sd of n rows may be far under the true one by chance, so priors are wider than the pilot by 1 + this / n.
FEW_ROWS = 2.0


@attrs.frozen(eq=False)
class Axis:
    """The cells' `edges` in the units of a prior, where z stands for `origin + unit * z`."""

    edges: Array
    pilot: Array
    origin: float
    unit: float
    atoms: int
    """The number of the grid's atoms."""

    @property
    def middles(self) -> Array:
        """The middle of each cell."""
        return (self.edges[1:] + self.edges[:-1]) / 2

    @property
    def leans_right(self) -> bool:
        """Whether the pilot does, outliers aside. Exact symmetry must not be left to floating point."""
        return bool(self.pilot @ np.clip(self.middles, -3, 3) ** 3 > -1e-4)

    def moved(self, origin: float, unit: float) -> Self:
        """The same cells in other units."""
        edges = (self.edges * self.unit + (self.origin - origin)) / unit
        return attrs.evolve(self, edges=edges, origin=origin, unit=unit)


@attrs.frozen(eq=False)
class Seen:
    """Under truncation or selection: the `chance` of being seen, of shape (cell, class), and each class's share."""

    chance: Array
    share: Array

    def log(self, mass: Array) -> Array:
        """The rows' average log chance of being seen, for masses along the last axis."""
        return np.asarray(np.log((mass + LEAST_MASS) @ self.chance[: mass.shape[-1]]) @ self.share)

    def slope(self, mass: Array) -> Array:
        """Its derivative in each mass."""
        chance = self.chance[: mass.shape[-1]]
        return np.asarray((self.share / ((mass + LEAST_MASS) @ chance)) @ chance.T)


@attrs.frozen(eq=False)
class Grid:
    """Cells between `edges`, with a `likelihood` of shape (cell, row) for rows seen `counts` times.

    The likelihood goes on with the `atoms`, the places where a model may put a point mass. `pilot` holds the
    cells' masses in a rough, oversmoothed estimate. It places the cells and gives priors their units.
    """

    edges: Array
    atoms: Array
    likelihood: Array
    counts: Array
    pilot: Array
    support: tuple[float, float]
    of_counts: bool
    """Whether the observations are counts."""
    seen: Seen | None = None
    effort: Effort = THOROUGH

    @cached_property
    def n(self) -> float:
        """The number of observations."""
        return float(self.counts.sum())

    @cached_property
    def axis(self) -> Axis:
        """The true values, in units of the pilot."""
        return self.standardised(self.edges, self.pilot)

    def marginal(self, mass: Array) -> Array:
        """Each row's likelihood, for masses along the last axis. Those of the atoms may be left off."""
        return (mass + LEAST_MASS) @ self.likelihood[: mass.shape[-1]]

    def log_likelihood(self, mass: Array) -> Array:
        """The log-likelihood of masses along the last axis, up to a constant."""
        marginal = self.marginal(mass)
        return np.asarray(np.log(marginal, out=marginal) @ self.counts - self.log_seen(mass))

    def log_seen(self, mass: Array) -> Array | float:
        """The log chance that all the rows were seen, by which their likelihood is divided."""
        return self.n * self.seen.log(mass) if self.seen else 0.0

    def standardised(self, values: Array, pilot: Array) -> Axis:
        """An increasing function's `values` at the edges, in units of its mean and sd under these masses."""
        origin = values[np.argmax(pilot)]
        ends = np.interp([TRIMMED, 1 - TRIMMED], np.r_[0, np.cumsum(pilot)], values - origin)
        clipped = np.clip(values - origin, *ends)
        middles = (clipped[1:] + clipped[:-1]) / 2
        mean = pilot @ middles
        sd = np.sqrt(pilot @ ((middles - mean) ** 2 + np.diff(clipped) ** 2 / 12)) * allowance(self.n)
        return Axis((values - origin - mean) / sd, pilot, float(origin + mean), float(sd), self.atoms.size)

    def in_logs(self, pilot: Array) -> Axis | None:
        """The axis of logs or logits, which send the support's ends to infinity. None if it has no ends."""
        (lower, upper), edges = self.support, self.edges
        if np.isinf([lower, upper]).all():
            return None
        width = np.diff(edges)
        above = np.log(np.maximum(edges - lower, width[0] / 8)) if np.isfinite(lower) else 0.0
        below = np.log(np.maximum(upper - edges, width[-1] / 8)) if np.isfinite(upper) else 0.0
        values = np.asarray(above - below)
        # Seen from a bound that is very far away, the cells cannot be told apart.
        return self.standardised(values, pilot) if np.diff(values).min() > 1e-9 else None


def allowance(n: float) -> float:
    """How much wider the true values may be than n rows suggest."""
    return 1 + FEW_ROWS / max(n, 2)
