"""Keeps the outliers of heavy-tailed errors out of the pilot, whose spread gives every model its units."""

import numpy as np

from unsmear import AdditiveError, Observations
from unsmear.toolkit import Array, ErrorClasses

# Tails matter if the pilot's central 99% is this many times as wide as its central 80%.
LONG = 8.0
MOST_ERRORS = 12
# The errors explain the rows beyond a point if those are at most this many times as many as expected, but for chance.
EXCESS = 1.5
# The pilot is kept out to this many times the distance of the last point that they do not explain.
LEEWAY = 2.0


def without_explained_tails(pilot: Array, edges: Array, rows: Observations) -> Array:
    """The pilot's masses, less those of far cells that hold no more rows than the errors alone would put there."""
    first, low, middle, high, last = np.interp(
        [0.005, 0.1, 0.5, 0.9, 0.995], np.r_[0, np.cumsum(pilot)], edges
    )
    if last - first < LONG * (high - low) or not isinstance(rows.error, AdditiveError):
        return pilot
    below = np.cumsum(rows.counts(np.append(-np.inf, edges)))
    chance = ErrorClasses.of(rows, MOST_ERRORS).cdf(edges - middle)
    observed = np.where(edges < middle, below, rows.n - below)
    expected = rows.n * np.where(edges < middle, chance, 1 - chance).clip(0)
    is_unexplained = observed > EXCESS * expected + 3 * np.sqrt(expected) + 3 * (expected > 0.001)
    reach = LEEWAY * max(np.abs(edges - middle).max(where=is_unexplained, initial=0), high - low)
    return np.where((edges[:-1] < middle + reach) & (edges[1:] > middle - reach), pilot, 1e-20)
