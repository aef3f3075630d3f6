"""Likelihood matrices, with shape (component, row)."""

import numpy as np
from scipy.special import ndtr

from unsmear.arrays import Array, blocks
from unsmear.model.observations import Observations
from unsmear.model.pieces import Pieces
from unsmear.quadrature.integrals import integrate

# Products of two scaled likelihoods stay normal numbers. Subnormal ones slow BLAS down many times over.
LOG_FLOOR = -300.0
# In a normal error's sds: the limits within which a difference of its cdf has six digits.
NARROWEST, FARTHEST = 1e-9, 20.0


def scaled_likelihood(
    log_likelihood: Array, log_unit: Array | None = None, out: Array | None = None
) -> Array:
    """Likelihoods in units of each row's largest (or of `log_unit`), so that none underflows."""
    scaled: Array = np.subtract(
        log_likelihood, log_likelihood.max(axis=0) if log_unit is None else log_unit, out=out
    )
    scaled.clip(LOG_FLOOR, np.inf, out=scaled)
    return np.exp(scaled, out=scaled)


def interval_log_likelihood(rows: Observations, edges: Array) -> Array:
    """log p(x[i]) when theta is uniform between `edges[j]` and `edges[j + 1]`, however wide that is.

    Entries over 1e5 times smaller than their row's largest are only roughly right.
    """
    if rows.error.name == "normal" and (log := _under_normal_errors(rows, edges)) is not None:
        return log
    ones = np.ones(len(edges) - 1)
    intervals = Pieces(edges[:-1], edges[1:], ones, 0 * ones)
    parts = [
        integrate(intervals, rows.take(block), moments=False) for block in blocks(len(rows), len(intervals))
    ]
    return np.hstack([part.log_weight for part in parts])


def _under_normal_errors(rows: Observations, edges: Array) -> Array | None:
    """In closed form, unless some row is so vague or so far away that floating point cannot hold its chances."""
    sd, width = rows.resolution, np.diff(edges)[:, None]
    z = (edges[:, None] - rows.x) / sd
    if not (width.min() > NARROWEST * sd.max(initial=0) and np.all((z[0] < FARTHEST) & (z[-1] > -FARTHEST))):
        return None
    # The cdf, less one above the row, so that both tails keep their digits.
    is_above = ~np.signbit(z)
    cdf = np.copysign(ndtr(-np.abs(z)), -z)
    chance = np.diff(cdf, axis=0) + np.diff(is_above, axis=0)
    return np.asarray(np.log(np.maximum(chance, 1e-300, out=chance), out=chance) - np.log(width))
