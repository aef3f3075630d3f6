"""Where to cut the line into cells: finely where the mass is, and ever more coarsely in the tails."""

import numpy as np

from unsmear.toolkit import Array, Mask

LEVELS = (np.arange(25) + 0.5) / 25
"""The quantiles that describe where the mass is."""
# Cells that follow the mass, cells for each e-fold of distance from its centre, and from a hard bound.
CELLS_BY_MASS = 70
CELLS_BY_DISTANCE = 24
CELLS_BY_BOUND = 4
FEWEST_CELLS, MOST_CELLS = 120, 300
# Halving fades out over this many cells on each side, so that the widths still change smoothly.
FADE = 4
# Where a step that is too wide is divided, as shares of it.
PARTS = np.arange(1, 8) / 8


def cell_edges(
    quantiles: Array, ends: tuple[float, float], finest: float, at_bounds: Array, detail: float
) -> Array:
    """Edges between `ends`, with smoothly changing widths, for mass with these `quantiles` at `LEVELS`.

    No feature is taken to be narrower than `finest`. Cells also shrink towards each end, down to about
    its entry in `at_bounds`, which is infinite for an end that is not a hard bound. `detail` multiplies their number.
    """
    origin = quantiles[len(quantiles) // 2]
    centres, (lower, upper) = quantiles - origin, np.subtract(ends, origin)
    padded = np.pad(centres, 2, mode="reflect", reflect_type="odd")
    widths = np.maximum(padded[4:] - padded[:-4], finest)
    middle, bulk = (centres[0] + centres[-1]) / 2, max(np.ptp(centres) / 2, finest)

    def cells_below(theta: Array) -> Array:
        by_mass = np.arctan((theta[:, None] - centres) / widths).sum(axis=1) / (np.pi * centres.size)
        by_bound = np.log1p((theta - lower) / at_bounds[0]) - np.log1p((upper - theta) / at_bounds[1])
        by_distance = np.arcsinh((theta - middle) / bulk)
        return np.asarray(
            CELLS_BY_MASS * by_mass + CELLS_BY_DISTANCE * by_distance + CELLS_BY_BOUND * by_bound
        )

    first, last = cells_below(np.array([lower, upper]))
    targets = np.linspace(first, last, int(detail * np.clip(last - first, FEWEST_CELLS, MOST_CELLS)) + 1)
    points = np.r_[lower, np.clip(centres, lower, upper), upper]
    counted = cells_below(points)
    # Divide every step that spans over half a cell, until it does not or floats cannot divide it.
    while True:
        wide = (counted[1:] - counted[:-1] > (targets[1] - targets[0]) / 2).nonzero()[0]
        start, end = points[wide, None], points[wide + 1, None]
        between = start + (end - start) * PARTS
        if not (new := between[(between > start) & (between < end)]).size:
            break
        order = np.argsort(points := np.concatenate([points, new]), kind="stable")
        points, counted = points[order], np.concatenate([counted, cells_below(new)])[order]
    inner = origin + np.interp(targets[1:-1], counted, points)
    return np.unique(np.clip(np.r_[ends[0], inner, ends[1]], *ends))


def halved(edges: Array, which: Mask) -> Array:
    """Edges with twice as many cells around these ones."""
    window = np.hanning(2 * FADE + 1)
    nearby = np.convolve(which, window, "same") > 0
    counted = np.r_[0, np.cumsum(1 + np.convolve(nearby, window / window.sum(), "same"))]
    return np.unique(np.interp(np.linspace(0, counted[-1], int(counted[-1] + 0.25) + 1), counted, edges))
