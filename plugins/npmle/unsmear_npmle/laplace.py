"""Takes a fit to bins on to the maximum for the raw rows, under Laplace errors.

Between rows the gradient is convex, so the atoms lie on the rows themselves, and bins hide which rows are best. But
exp(-rate * distance) can be summed over all the rows, at all of them, by one recursion in each direction.
"""

from typing import Self

import attrs
import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander
from scipy.linalg import lapack

import unsmear
from unsmear.toolkit import Array
from unsmear_npmle.objective import Atoms, Objective
from unsmear_npmle.peaks import local_maxima
from unsmear_npmle.sweeps import rebalanced

# Unequal errors are interpolated between a few rates, to about this share of a likelihood's peak.
ACCURACY = 1e-9
# Rows times rates. Each takes 24 bytes.
MOST_ENTRIES = 60_000_000
# Rows that are read in parts may not fit in memory, so no more than this many are loaded.
MOST_LOADED = 250_000
# A step is shortened if its slope has reversed by more than one over this.
OVERSHOOT = 3.0


@attrs.frozen(eq=False)
class RawRows:
    """Rows in order. Their likelihoods are in units of their peaks, and mass may lie only at their `places`."""

    places: Array
    weights: Array
    shares: Array
    """How much of each rate's likelihood makes up each row's, with shape (rate, row)."""
    factors: list[tuple[Array, Array]]
    """For each rate, the inverse of the matrix exp(-rate * distance) is tridiagonal. These are its LDL' factors."""

    @classmethod
    def of(cls, problem: unsmear.Problem) -> Self | None:
        """The rows of a problem with Laplace errors, unless they are too many to hold."""
        extent = problem.extent
        if extent.example.error.name != "laplace":
            return None
        half = np.log(extent.highest["sd"] / extent.lowest["sd"]) / 2 if extent.example.error.varying else 0
        # Chebyshev interpolation in the log of the rate gains this arcsinh in log accuracy with each node.
        count = 1 + int(-np.log(ACCURACY) / np.arcsinh(np.pi / 2 / half)) if half else 1
        if count * extent.rows > MOST_ENTRIES or (problem.is_streamed and extent.rows > MOST_LOADED):
            return None
        rows = problem.rows.take(np.argsort(problem.rows.x))
        # A row beyond the support has the likelihood of one on its edge, times a constant.
        places, log_rate = np.clip(rows.x, *problem.support), np.log(np.sqrt(2) / rows.resolution)
        middle, nodes = (log_rate.min() + log_rate.max()) / 2, chebpts1(count)
        to_nodes = np.linalg.inv(chebvander(nodes, count - 1)).T
        shares = to_nodes @ chebvander((log_rate - middle) / (half or 1), count - 1).T
        factors = []
        for rate in np.exp(middle + half * nodes):
            fall = np.minimum(rate * np.diff(places), 300)
            # Tied rows make the matrix singular. The tiny term keeps its factors finite.
            factors.append((np.append(1 / (1e-200 - np.expm1(-2 * fall)), 1), -np.exp(-fall)))
        return cls(places, rows.weights, shares, factors)

    def marginal(self, mass: Array) -> Array:
        """f, for these masses at the places. At the maximum it is at least the row's share of the weight."""
        parts = zip(self.shares, self.factors, strict=True)
        total = sum(share * lapack.dpttrs(*factors, mass)[0] for share, factors in parts)
        return np.asarray(np.maximum(total, self.weights / self.weights.sum() / 1000))

    def gradient(self, marginal: Array) -> Array:
        """n D at each place."""
        pull, parts = self.weights / marginal, zip(self.shares, self.factors, strict=True)
        return np.asarray(sum(lapack.dpttrs(*factors, share * pull)[0] for share, factors in parts))


def polished(
    raw: RawRows, bins: Objective, atoms: Atoms, tolerance: float, max_rounds: int
) -> tuple[Atoms, float]:
    """The atoms, and a bound on how far the raw rows' log-likelihood is below its maximum.

    Each step takes its slope from the raw rows, and its curvature from the bins.
    """
    places, n = raw.places, float(raw.weights.sum())
    nearest = np.rint(np.interp(atoms.location, places, np.arange(places.size))).astype(np.intp)
    mass: Array = np.bincount(nearest, atoms.mass, places.size) / atoms.mass.sum()
    marginal = raw.marginal(mass)
    for done in range(max_rounds + 1):
        gradient = raw.gradient(marginal)
        gap = n * float(np.log(gradient.max() / n))
        if gap <= tolerance or done == max_rounds:
            break
        peaks = local_maxima(gradient / n)
        peaks = peaks[gradient[peaks] > n + tolerance / 2]
        # Of the many little peaks between two atoms, only the highest is tried.
        peaks, held = peaks[np.argsort(-gradient[peaks])], np.flatnonzero(mass)
        active = np.union1d(held, peaks[np.unique(np.searchsorted(held, peaks), return_index=True)[1]])
        better = rebalanced(
            bins,
            Atoms(places[active], mass[active]),
            max(gap / 20, tolerance / 4) / n,
            done % 2 == 1,
            gradient[active],
        )
        step = np.bincount(active, better / better.sum(), places.size) - mass
        change = raw.marginal(mass + step) - marginal
        # The bins' curvature can be too low. The step then ends where the slope along it is about zero.
        first, last = (raw.weights @ (change / at) for at in (marginal, marginal + change))
        size = first / (first - last) if 0 < first < -OVERSHOOT * last else 1.0
        mass, marginal = mass + size * step, marginal + size * change
    return Atoms(places[mass > 0], mass[mass > 0]).tidy(), max(gap, 0.0)
