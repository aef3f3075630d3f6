"""The fewest weighted rows that can stand for a problem's, without passing for structure in the true values."""

import numpy as np

from unsmear import AdditiveError, Observations, Problem, Rounded
from unsmear_auto.engine.counting import SPACING
from unsmear_auto.engine.merging import MOST_ROWS

# In resolutions. At that many rows, binning this coarsely adds about a quarter of the sampling error. What bins
# lose grows as the fourth power of their width, so their width may go as the eighth root of 1 / rows.
BIN_WIDTH, TRUSTED_ROWS = 0.7, 1.5e6
# Under kinked errors, bins are narrowed until there would be about this many.
KINKED_ROWS = 600
# That is enough for only so many observations. More are counted at evenly spaced points.
FEWEST_COUNTED = 1500
# In resolutions. Smooth errors blur away finer rounding than this.
FINEST_ROUNDING = 0.45


def bins_of(problem: Problem) -> Observations:
    """Coarse bins, unless the likelihood has kinks: spikes placed on such bins would fit them too well."""
    bins = problem.bins
    if is_counted(problem):
        # Bins that merge two or three rounded values by turns would leave a ripple in the counts.
        return problem.binned(SPACING / (16 if problem.rounding and not bins.error.varying else 2))
    coarse = problem.coarse_bins
    coordinates = 1 + any(np.ptp(values) > 0 for values in coarse.error.varying.values())
    if coarse.is_kinked:
        return problem.binned(BIN_WIDTH * min((len(coarse) / KINKED_ROWS) ** (1 / coordinates), 1))
    if coarse.n <= TRUSTED_ROWS or len(coarse) == len(bins):
        return coarse
    # Very many rows get narrower bins, which count as no more observations than they can stand for.
    affordable = BIN_WIDTH * min((len(coarse) / MOST_ROWS) ** (1 / coordinates), 1)
    width = max(_trusted_width(coarse.n), affordable)
    narrow = problem.binned(width)
    return narrow.with_weights(narrow.weights * min((_trusted_width(narrow.n) / width) ** 8, 1))


def is_counted(problem: Problem) -> bool:
    """Whether the rows must be counted at evenly spaced points, because their ties would favour spikes."""
    bins, rounding = problem.bins, problem.rounding
    if isinstance(bins.error, Rounded) and rounding is None:
        return False  # Such rows are intervals already, as in a histogram.
    if isinstance(bins.error, AdditiveError) and bins.is_kinked:
        return round(bins.n) >= FEWEST_COUNTED or rounding is not None
    return rounding is not None and bool(rounding.step > FINEST_ROUNDING * bins.resolution.min())


def _trusted_width(n: float) -> float:
    return float(BIN_WIDTH * (TRUSTED_ROWS / n) ** (1 / 8))
