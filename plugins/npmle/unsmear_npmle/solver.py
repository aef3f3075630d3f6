"""The NPMLE over the whole line: a start, a search, and then as few atoms as the tolerance allows."""

from functools import partial

import numpy as np

import unsmear
from unsmear.toolkit import EDGE_OFFSET, resolving_grid
from unsmear_npmle.objective import Atoms, Objective
from unsmear_npmle.search import Search
from unsmear_npmle.sliding import simplify
from unsmear_npmle.sweeps import MOST_POINTS, marginal_of, rebalanced, sweep

POINTS_PER_RESOLUTION = 4
# With several segments, polishing one is wasted while its neighbours still move.
ROUNDS_PER_VISIT = 20
# In resolutions. Counted in full, the gap to a wild row could leave no digits for the places after it.
LONGEST_GAP = 1e6


def solve(whole: Objective, tolerance: float, max_rounds: int) -> tuple[Atoms, float]:
    """The atoms, and a bound on how far their log-likelihood is below the maximum."""
    atoms, highest = _search(whole, tolerance / whole.n / 3, max_rounds)
    # The search's atoms prove a ceiling on the objective. Joining them can only use up the room left.
    total = atoms.mass.sum()
    gap = whole.n * float(np.log(highest) + total - 1)
    allowance = max(tolerance - gap, 0) / 2 / atoms.mass.size
    atoms, rises = sweep(whole, atoms, lambda part, own: simplify(part, own, allowance * own.mass.size))
    return atoms, max(gap - sum(rises), 0.0)


def _search(whole: Objective, slack: float, max_rounds: int) -> tuple[Atoms, float]:
    """Atoms with a gradient of at most 1 + slack, if the rounds suffice, and that gradient's maximum."""
    atoms = _first_atoms(whole)
    one_segment = whole.grid.size <= MOST_POINTS
    sweeps, rounds = (1, max_rounds) if one_segment else (max_rounds, ROUNDS_PER_VISIT)
    for done in range(sweeps + 1):
        visit = partial(_improve, slack=slack, rounds=rounds if done < sweeps else 0, careful=done > 0)
        atoms, outcomes = sweep(whole, atoms, visit, shifted=done % 2 == 1)
        highest, rounds_taken = np.max(outcomes, axis=0)
        # Over several segments, the maximum holds only for a sweep that changed nothing.
        if one_segment or rounds_taken == 0:
            break
        atoms = Atoms(atoms.location, rebalanced(whole, atoms, slack / 4, shifted=False)).tidy()
    return atoms, float(highest)


def _improve(
    part: Objective, atoms: Atoms, slack: float, rounds: int, careful: bool
) -> tuple[Atoms, tuple[float, int]]:
    better, highest, done = Search(part).improve(atoms, slack, rounds, careful)
    return better, (highest, done)


def whole_line(rows: unsmear.Observations, support: tuple[float, float]) -> Objective:
    """The objective over all the values at which these rows could put an atom."""
    log_peak = rows.error.log_likelihood(rows.x, np.clip(rows.centre, *support))
    if np.any(log_peak == np.inf) or (
        isinstance(rows.error, unsmear.AdditiveError) and rows.error.has_pole()
    ):
        raise unsmear.InputError(
            "The error's density is unbounded, so the likelihood has no maximum. Choose a smooth estimator."
        )
    if np.any(log_peak == -np.inf):
        example = rows.x[np.argmin(log_peak)]
        raise unsmear.InputError(
            f"No value within support {support} can give x = {example:g}. Widen the support."
        )
    grid = resolving_grid(rows, support, POINTS_PER_RESOLUTION)
    spacing = np.concatenate([[np.inf], np.diff(grid), [np.inf]])
    # An end of the grid can fall very near its neighbour, so the shortest step is the most precise row's.
    resolution = np.maximum(
        POINTS_PER_RESOLUTION * np.minimum(spacing[1:], spacing[:-1]), rows.resolution.min()
    )
    resolution = np.minimum(resolution, rows.resolution.max())
    return Objective(rows, log_peak, np.zeros(len(rows)), rows.n, grid, resolution)


def _first_atoms(whole: Objective) -> Atoms:
    """The rows' own estimates, pooled over about a resolution, so that every row has an atom nearby."""
    rows, grid = whole.rows, whole.grid
    centre = np.clip(rows.centre, grid[0], grid[-1])
    steps = np.diff(grid) / np.minimum(whole.resolution[1:], whole.resolution[:-1])
    position = np.concatenate([[0], np.cumsum(np.minimum(steps, LONGEST_GAP))])
    _, member, pool = np.unique(
        np.interp(centre, grid, position + EDGE_OFFSET) // 1, return_index=True, return_inverse=True
    )
    weight = np.bincount(pool, rows.weights)
    location = centre[member] + np.bincount(pool, rows.weights * (centre - centre[member][pool])) / weight
    pooled = Atoms(np.clip(location, grid[0], grid[-1]), weight / whole.n)
    if whole.smooth:
        return pooled
    # A one-sided error can make a row impossible from its pool's mean, so such a row starts with its own atom.
    starved = marginal_of(whole, pooled) < 1e-6 / whole.n
    return Atoms(np.r_[location, centre[starved]], np.r_[pooled.mass, rows.weights[starved] / whole.n]).tidy()
