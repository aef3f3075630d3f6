"""Builds the grid: a rough one that follows the rows, then one that follows its pilot, refined at sharp features."""

from collections.abc import Sequence

import numpy as np

from unsmear import Observations, Problem
from unsmear.toolkit import (
    Array,
    Mask,
    chance_seen,
    interval_log_likelihood,
    scaled_likelihood,
    weighted_quantile,
)
from unsmear_auto.engine.binning import bins_of, is_counted
from unsmear_auto.engine.counting import counted
from unsmear_auto.engine.edges import LEVELS, cell_edges, halved
from unsmear_auto.engine.grid import LEAST_MASS, Grid, Seen, allowance
from unsmear_auto.engine.merging import alike_groups
from unsmear_auto.engine.tails import without_explained_tails

# The pilot is sharp enough by then, however many rows there are.
MOST_PILOT_STEPS = 300
# The cells reach this many pilot sds past the rows, and at least twice as far from the pilot's mean.
MARGIN = 4.0
# Cells at a hard bound are this much narrower than the rows there can resolve singly.
BOUND_REFINEMENT = 30
# A cell spans at least this many floating-point numbers, so that its width is accurate.
FLOAT_STEPS = 256
# A row this many times wider than the pilot may lie far out by its error alone. It needs cells there only
# if its log-likelihood is higher there than at the pilot's mean by log(n) and this much more.
VAGUE, SURPRISE = 5, 8
# Fewer rows than this resolve less, and get fewer cells, down to this share of them.
FULL_DETAIL_ROWS, LEAST_DETAIL = 30_000, 0.4
# Cells are halved where the pilot's second difference is this share of its mass, and this many times what chance gives.
SHARP_BEND, SURE_BEND = 0.25, 4.0
# That goes on while smoothing the pilot costs this much log-likelihood for each cell: far more than noise would.
BLUR_COST, MOST_HALVINGS, MOST_CELLS = 1.0, 5, 1000
# The pilot dies out where true values are seen less than this share as often as the average one.
LEAST_SEEN = 0.1
# The log prior falls by about the second number times the mass whose chance of being seen is under the first.
HARDLY_SEEN, HIDDEN_COST = 0.02, 20.0


def grid_of(problem: Problem, atoms: Sequence[float] = ()) -> Grid:
    """The grid that suits the problem. Evidences can be compared only on the same grid."""
    rows, support = bins_of(problem), problem.support
    centre = np.clip(rows.centre, *support)
    resolution = np.maximum(rows.resolution, FLOAT_STEPS * np.spacing(np.abs(centre)))
    near_bound = [resolution[np.abs(centre - bound) <= 3 * resolution] for bound in support]
    at_bounds = np.array([near.min(initial=np.inf) for near in near_bound]) / BOUND_REFINEMENT

    def edges(quantiles: Array, lowest: float, highest: float, finest: float, detail: float) -> Array:
        ends = max(lowest, support[0]), min(highest, support[1])
        return cell_edges(
            quantiles, ends, finest, np.where(np.equal(ends, support), at_bounds, np.inf), detail
        )

    finest, quantiles = float(resolution.min()), weighted_quantile(centre, rows.weights, LEVELS)
    detail = float(np.clip((rows.n / FULL_DETAIL_ROWS) ** 0.25, LEAST_DETAIL, 1))
    reach = (centre - 3 * resolution).min(), (centre + 3 * resolution).max()
    rough = _between(edges(quantiles, *reach, finest, detail), np.empty(0), rows, problem)

    mean = rough.axis.origin
    sd = max(rough.axis.unit, FLOAT_STEPS * float(np.spacing(abs(mean))))
    vague = resolution > VAGUE * max(sd, finest)
    with np.errstate(invalid="ignore"):
        surprise = rows.error.log_likelihood(rows.x, centre) - rows.log_likelihood(np.array([mean]))[0]
    reached = np.r_[
        centre[~vague | (surprise > SURPRISE + np.log1p(rows.n))], mean - MARGIN * sd, mean + MARGIN * sd
    ]
    margin = MARGIN * allowance(rows.n) * max(sd, finest / 2) + 0.1 * np.ptp(reached)
    quantiles = np.interp(LEVELS, np.r_[0, np.cumsum(rough.pilot)], rough.edges)
    fine = edges(quantiles, reached.min() - margin, reached.max() + margin, min(finest, sd) / 2, detail)
    for _ in range(MOST_HALVINGS + 1):
        grid = _between(fine, np.array(atoms, dtype=np.float64), rows, problem)
        is_coarse = _is_too_coarse(grid)
        if not is_coarse.any() or is_coarse.size > MOST_CELLS:
            break
        fine = halved(fine, is_coarse)
    return grid


def _is_too_coarse(grid: Grid) -> Mask:
    """The cells where the pilot bends sharply, if the rows can resolve detail as fine as a cell."""
    mass, bend = grid.pilot, np.diff(np.pad(grid.pilot, 1, mode="edge"), 2)
    matters = grid.log_likelihood(mass) - grid.log_likelihood(mass + bend / 4) > BLUR_COST * mass.size
    chance = np.sqrt(6 * (mass + 1 / grid.n) / grid.n)
    return np.asarray(matters & (np.abs(bend) > SHARP_BEND * mass + SURE_BEND * chance))


def _between(edges: Array, atoms: Array, rows: Observations, problem: Problem) -> Grid:
    """The grid with these edges and atoms, for rows that stand for those of the problem."""
    cells = edges.size - 1
    if is_counted(problem) and (at_points := counted(rows, edges, atoms, problem.rounding)):
        by_row, counts = at_points
        place = np.arange(counts.size)[None]
    else:
        members, counts = alike_groups(rows, edges)
        used, place = np.unique(members, return_inverse=True)
        place, by_row = place.reshape(members.shape), _likelihood(rows.take(used), edges, atoms)

    def by_group(mass: Array) -> Array:
        """The likelihood of falling somewhere in each group. Near `mass`, its slope is that of the rows'."""
        ratio = by_row / ((mass + LEAST_MASS) @ by_row[:cells])
        total = np.sum([ratio[:, each] for each in place], axis=0)
        return np.ascontiguousarray(total / np.max(total[:cells], axis=0))

    seen = _seen(problem.seen, edges, atoms) if problem.seen else None
    # EM steps sharpen a flat start. After sqrt(n) of them it is about as sharp as the data can justify.
    mass = np.full(cells, 1 / cells)
    likelihood, share = by_group(mass)[:cells], counts / counts.sum()
    for _ in range(round(np.clip(np.sqrt(counts.sum()), 1, MOST_PILOT_STEPS))):
        rarity = np.maximum(seen.slope(mass), LEAST_SEEN) if seen else 1.0
        mass *= likelihood @ (share / (mass @ likelihood + LEAST_MASS)) / rarity
        mass = np.maximum(mass, LEAST_MASS**2)
    of_counts = "counts" in rows.error.traits
    pilot = without_explained_tails(mass / mass.sum(), edges, rows)
    return Grid(edges, atoms, by_group(mass), counts, pilot / pilot.sum(), problem.support, of_counts, seen)


def _seen(classes: Observations, edges: Array, atoms: Array) -> Seen:
    """Mass that is hardly ever seen costs no likelihood, so one more class acts as a prior against it."""
    chance, share = chance_seen(classes, edges, atoms), classes.weights / classes.n
    hidden = np.exp(-(chance @ share) / HARDLY_SEEN)
    return Seen(np.c_[chance, 1 + hidden], np.append(share, HIDDEN_COST / classes.n))


def _likelihood(rows: Observations, edges: Array, atoms: Array) -> Array:
    """Each row's likelihood in each cell and at each atom, in units of its largest in a cell."""
    in_cells = interval_log_likelihood(rows, edges)
    log = np.vstack([in_cells, rows.log_likelihood(atoms)]) if atoms.size else in_cells
    # A row that no cell can explain, as under bounded errors and a wrong support, says nothing.
    log[:, ~np.isfinite(in_cells.max(axis=0))] = 0
    return scaled_likelihood(log, log[: len(in_cells)].max(axis=0))
