"""The exact likelihood of rows that are rounded to the teeth of a regular comb.

Tied rows, such as rounded measurements or bins under an error with kinks, favour spikes at their own places. With
enough observations those outscore every smooth density. Rounding to a comb is instead part of a true model.
"""

import numpy as np

from unsmear.arrays import Array, weighted_quantile
from unsmear.data.observations import Observations
from unsmear.data.rounding import Rounding
from unsmear.interfaces.additive import AdditiveError
from unsmear.toolkit.bayes.thinning import REPRESENTATIVES

# The comb's spacing in resolutions, and the range of log resolutions that share a comb.
SPACING = 0.3
CLASS_WIDTH = 0.25
# Rows that need more teeth are mostly far more precise than the cells, and leave no room for false spikes.
MOST_TEETH = 2500
SHARP_SHIFTS = 16
# Differences of a cdf that are smaller than this are rounding error.
LEAST_CHANCE = 1e-13


def combed(rows: Observations, edges: Array, rounding: Rounding | None) -> tuple[Array, Array] | None:
    """The likelihood, of shape (cell, tooth), and each tooth's weight. None if rounding does not suit the rows."""
    # No comb needs to be finer than the cells.
    resolution, origin = np.hypot(rows.resolution, np.diff(edges).min() / SPACING), edges[len(edges) // 2]
    step = rounding.step if rounding else 0.0
    if rounding:
        origin = rounding.near(origin).value
    kind = np.floor(np.log(resolution / resolution.min()) / CLASS_WIDTH + 0.01)
    likelihoods, counts = [], []
    for each in np.unique(kind):
        alike = rows.take(kind == each)
        spacing = SPACING * np.sqrt(np.average(resolution[kind == each] ** 2, weights=alike.weights))
        if step:
            spacing = step * max(np.round(spacing / step), 1)
        position = np.round((alike.centre - origin) / spacing, 6)
        below = np.floor(position)
        teeth, tooth = np.unique(np.r_[below, np.ceil(position)], return_inverse=True)
        counts.append(
            np.bincount(tooth, np.r_[1 + below - position, position - below] * np.tile(alike.weights, 2))
        )
        if sum(map(len, counts)) > MOST_TEETH:
            return None
        likelihoods.append(_chances(alike, spacing * teeth, spacing, step, edges - origin))
    likelihood = np.hstack(likelihoods)
    return np.maximum(likelihood, LEAST_CHANCE), np.concatenate(counts).astype(np.float64)


def _chances(rows: Observations, teeth: Array, spacing: float, step: float, edges: Array) -> Array:
    """The chance that a row from each cell is rounded to each tooth."""
    width = np.diff(edges)[:, None]
    offset = teeth - (edges[:-1, None] + width / 2)
    # Windows of whole spacings make the chances sum to one over the teeth, wherever the cell lies.
    windows = np.maximum(np.round(width / spacing), 1)
    # Shifts supply the rest of the variance: that of the cell, of rounding to the rows' own `step`, and of
    # sharing those values between the teeth on either side.
    shift = np.sqrt(np.maximum(width**2 + (2 - windows**2) * spacing**2 - step**2, 0) / 12)
    levels = weighted_quantile(rows.resolution, rows.weights, REPRESENTATIVES)
    # The representatives are stretched to have exactly the rows' mean variance.
    stretch = np.sqrt(np.mean(levels**2) / np.average(rows.resolution**2, weights=rows.weights))
    # Errors far under the step leave the chances a jump, which two shifts would misplace within its cell.
    shifts = np.linspace(-1, 1, SHARP_SHIFTS if levels.min() < step / 4 else 2)
    chance = np.zeros_like(offset)
    for level in levels:
        error = rows.error.take(np.flatnonzero(rows.resolution == level)[:1])
        assert isinstance(error, AdditiveError)
        for middle in (offset + shift * each for each in shifts / shifts.std()):
            chance += error.cdf(error.mode() + stretch * (middle + windows * spacing / 2))
            chance -= error.cdf(error.mode() + stretch * (middle - windows * spacing / 2))
    return np.asarray(chance / (len(shifts) * len(levels) * windows))
