"""Turns the models' draws into an ensemble whose limits keep their promise."""

import numpy as np

from unsmear import Distribution, Ensemble
from unsmear.toolkit import Array, Mask
from unsmear_auto.engine.grid import LEAST_MASS, Grid

# The draws are spread this much wider than the posterior, which cannot know of shapes that all its models lack.
# That matters more for counts, which reveal only a few moments.
WIDENING, WIDENING_FOR_COUNTS = 1.1, 1.4
# Priors are centred on the pilot, so a few rows count twice. To undo that, the draws' means and log sds are
# spread wider by 1 + this / (n + 2), which brings their limits near those of Student's t and of chi-square.
FEW_ROWS, MANY_ROWS = 4.0, 200


def ensemble_of(grid: Grid, mean: Array, tilts: Array, draws: Array, is_one_value: Mask) -> Ensemble:
    """From masses of shape (draw, cell or atom) around their `mean`. Some stand for an atom in a cell's middle."""
    cells, widening = grid.pilot.size, WIDENING_FOR_COUNTS if grid.of_counts else WIDENING
    draws = np.maximum(mean + widening * grid.effort.widening * (draws - mean), 0)
    is_smooth = ~is_one_value & ~draws[:, cells:].any(axis=1)
    if grid.n < MANY_ROWS and is_smooth.any():
        draws[is_smooth, :cells] = _scattered(grid, draws[is_smooth, :cells])
    return _with_atoms(grid, tilts, draws, is_one_value)


def _scattered(grid: Grid, draws: Array) -> Array:
    """Each draw shifted and rescaled away from the typical one. Bounded values are moved on the axis of logs."""
    axis, extra = grid.in_logs(grid.pilot) or grid.axis, FEW_ROWS / (grid.n + 2)
    mass = draws / draws.sum(axis=1, keepdims=True)
    mean = (mass @ axis.middles)[:, None]
    variance = (mass * ((axis.middles - mean) ** 2 + np.diff(axis.edges) ** 2 / 12)).sum(
        axis=1, keepdims=True
    )
    shift, scaling = extra * (mean - np.median(mean)), (variance / np.median(variance)) ** (extra / 2)
    position = np.interp(mean + (axis.edges - mean - shift) / scaling, axis.edges, np.arange(axis.edges.size))
    cell, draw = np.minimum(position.astype(np.intp), mass.shape[1] - 1), np.arange(len(mass))[:, None]
    cdf = np.cumsum(mass, axis=1)[draw, cell] - (cell + 1 - position) * mass[draw, cell]
    return np.asarray(np.maximum(np.diff(cdf), 0) + LEAST_MASS * mass)


def _with_atoms(grid: Grid, tilts: Array, draws: Array, is_one_value: Mask) -> Ensemble:
    """The draws on the cells, which are cut in two wherever some draw has an atom."""
    edges, cells = grid.edges, grid.pilot.size
    places = np.r_[(edges[1:] + edges[:-1]) / 2, grid.atoms]
    at_places = draws.copy()
    at_places[~is_one_value, :cells] = 0
    draws[is_one_value] = 0
    used = np.flatnonzero(at_places.any(axis=0))
    pieces = Distribution(edges[:-1], edges[1:], np.ones(cells), tilts).split(places[used])
    cell = np.searchsorted(edges, pieces.lower, side="right") - 1
    return Ensemble.from_masses(
        np.r_[pieces.lower, places[used]],
        np.r_[pieces.upper, places[used]],
        np.hstack([draws[:, cell] * pieces.mass, at_places[:, used]]),
        np.r_[pieces.tilt, np.zeros(used.size)],
    )
