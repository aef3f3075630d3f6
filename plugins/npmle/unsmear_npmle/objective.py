"""The log-likelihood of a set of atoms, on the rows that they affect."""

from functools import cached_property
from typing import Self

import attrs
import numpy as np

import unsmear
from unsmear.toolkit import Array, Mask, blocks, scaled_likelihood

# Finite differences step this share of the local resolution.
DIFFERENCE_STEP = 1e-4


@attrs.frozen(eq=False)
class Atoms:
    """Locations in increasing order, with their masses."""

    location: Array
    mass: Array

    def take(self, which: Mask | slice) -> Self:
        """Some of the atoms."""
        return type(self)(self.location[which], self.mass[which])

    def tidy(self) -> Self:
        """In order, with twins joined and empty atoms dropped."""
        location, twin = np.unique(self.location, return_inverse=True)
        mass = np.bincount(twin, self.mass, location.size).astype(np.float64)
        return type(self)(location[mass > 0], mass[mass > 0])


@attrs.frozen(eq=False)
class Pool:
    """A row whose likelihood between the `ends` is a sum of Chebyshev polynomials."""

    ends: Array
    coefficients: Array
    weight: float

    def likelihood(self, theta: Array) -> Array:
        """L at these points."""
        u = 2 * (theta - self.ends[0]) / (self.ends[1] - self.ends[0]) - 1
        return np.asarray(np.polynomial.chebyshev.chebval(u, self.coefficients))


@attrs.frozen(eq=False)
class Objective:
    """sum(w log f) - n sum(mass), where f = background + mass @ L is each row's marginal likelihood.

    Its maximum is the NPMLE, whose masses sum to one with no constraint. So the atoms in one segment can be
    improved on their own, with all others held fixed as the `background`.
    """

    rows: unsmear.Observations
    log_peak: Array
    """The log of each row's highest likelihood, which is the unit of L and f."""
    background: Array
    n: float
    grid: Array
    """The segment, as points close enough to show every feature of the likelihoods."""
    resolution: Array
    """The scale of those features at each point of the grid."""
    pool: Pool | None = None
    """One more row, which stands for many that were left out. It comes last in every array over the rows."""

    @cached_property
    def weights(self) -> Array:
        """w, for each row."""
        return np.append(self.rows.weights, self.pool.weight) if self.pool else self.rows.weights

    @cached_property
    def smooth(self) -> bool:
        """Whether the likelihoods are free of kinks."""
        return not self.rows.is_kinked

    def likelihood(self, theta: Array) -> Array:
        """L, with shape (point, row)."""
        matrix, count = np.empty((theta.size, self.weights.size)), len(self.rows)
        for block in blocks(theta.size, count):
            scaled_likelihood(
                self.rows.log_likelihood(theta[block]), self.log_peak, out=matrix[block, :count]
            )
        if self.pool:
            matrix[:, count] = self.pool.likelihood(theta)
        return matrix

    def marginal(self, atoms: Atoms) -> Array:
        """f, for each row."""
        total = self.background.copy()
        for block in blocks(atoms.mass.size, len(self.rows)):
            total += atoms.mass[block] @ self.likelihood(atoms.location[block])
        return total

    def rise(self, before: Atoms, marginal_before: Array, after: Atoms, marginal_after: Array) -> float:
        """The objective's change, taken row by row since it is tiny beside the objective itself."""
        gain = self.weights @ np.log(marginal_after / marginal_before)
        return float(gain - self.n * (after.mass.sum() - before.mass.sum()))

    def resolution_at(self, theta: Array) -> Array:
        """The local scale of the likelihoods."""
        return np.asarray(np.interp(theta, self.grid, self.resolution))

    def derivatives(self, theta: Array) -> tuple[Array, Array, Array]:
        """L and its first two derivatives, per local resolution, by differences within the segment."""
        unit = self.resolution_at(theta)
        step = np.maximum(DIFFERENCE_STEP * unit, 4 * np.spacing(np.abs(theta)))
        step = (theta + step) - theta
        middle = np.clip(theta, *(self.rows.error.domain + np.array([1, -1]) * step[:, None]).T)
        points = np.concatenate([middle - step, middle, middle + step])
        below, at, above = self.likelihood(points).reshape(3, theta.size, -1)
        h = (step / unit)[:, None]
        slope, curvature = (above - below) / (2 * h), (above + below - 2 * at) / h**2
        if (moved := middle != theta).any():
            at[moved] = self.likelihood(theta[moved])
        return at, slope, curvature
