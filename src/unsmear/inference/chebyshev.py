"""Polynomials through tensor Chebyshev nodes, on the cube from -1 to 1."""

from functools import cache

import numpy as np
from numpy.polynomial.chebyshev import chebpts2, chebvander

from unsmear.arrays import Array, Indices

NODES = 7
# Points whose tensor basis fits in the processor's nearest caches.
POINTS_AT_ONCE = 2048


@cache
def rule(dimensions: int) -> tuple[Array, Array, Array]:
    """The nodes, the matrix from values there to coefficients, and each coefficient's part in the error."""
    points = chebpts2(NODES)
    degree = np.indices((NODES,) * dimensions).reshape(dimensions, -1)
    vandermonde = chebvander(points, NODES - 1)[degree[:, :, None], degree[:, None, :]].prod(axis=0)
    # The highest term alone vanishes for a feature of the opposite symmetry, so the next counts too.
    error_weight = np.r_[np.zeros(NODES - 2), 0.1, 1][degree.max(axis=0)]
    return points[degree], np.linalg.inv(vandermonde).T, error_weight


def evaluate(coefficients: Array, series: Indices, u: Array) -> Array:
    """Values of shape (quantity, point), from `coefficients` of shape (series, quantity, term).

    Each of the points `u`, of shape (dimension, point), has its own `series`. Equal ones must be adjacent.
    """
    values = np.empty((coefficients.shape[1], series.size))
    seams = np.union1d(np.flatnonzero(series[1:] != series[:-1]) + 1, range(0, series.size, POINTS_AT_ONCE))
    for start, stop in zip(seams.tolist(), [*seams[1:].tolist(), series.size], strict=False):
        if (offset := start % POINTS_AT_ONCE) == 0:
            basis = _basis(u[:, start : start + POINTS_AT_ONCE])
        terms = basis[:, offset : offset + stop - start]
        np.matmul(coefficients[series[start]], terms, out=values[:, start:stop])
    return values


def _basis(u: Array) -> Array:
    """Shape (term, point). numpy's `chebvander` takes twice as long."""
    powers, twice = np.empty((NODES, *u.shape)), 2 * u
    powers[0], powers[1] = 1, u
    for degree in range(2, NODES):
        np.multiply(powers[degree - 1], twice, out=powers[degree])
        powers[degree] -= powers[degree - 2]
    basis = powers[:, 0]
    for dimension in range(1, len(u)):
        basis = (basis[:, None] * powers[:, dimension]).reshape(-1, u.shape[1])
    return basis
