"""Joins the neighbours that stand for one atom, and slides the joined atoms to their best places."""

import numpy as np
from scipy.linalg import lapack

from unsmear.toolkit import Array
from unsmear_npmle.objective import Atoms, Objective

# In resolutions: atoms this close are joined, taking the first distance that costs no more than allowed.
MERGE_DISTANCES = (0.4, 0.15, 0.05, 0.015, 0.005)
MOST_STEPS = 4
# Added to the scaled Hessian's diagonal, in turn, until the step goes uphill.
DAMPING = (1e-11, 1e-7, 1e-4, 1e-1)
# In resolutions: further than this, the quadratic model says little.
LONGEST_MOVE = 0.5


def simplify(objective: Objective, atoms: Atoms, allowance: float) -> tuple[Atoms, float]:
    """Fewer atoms whose objective is at most `allowance` lower, and the objective's rise."""
    marginal, tried = objective.marginal(atoms), set()
    for distance in MERGE_DISTANCES if objective.smooth and atoms.mass.size else ():
        merged = _merge(objective, atoms, distance)
        if merged.mass.size in tried:
            continue
        tried.add(merged.mass.size)
        for step in range(MOST_STEPS):
            merged, after, progress = _newton_step(objective, merged)
            rise = objective.rise(atoms, marginal, merged, after)
            settled, hopeless = progress < allowance / 100, rise + progress < -allowance
            if settled or (step and hopeless):
                break
        if rise >= -allowance:
            return merged, rise
    return atoms, 0.0


def _merge(objective: Objective, atoms: Atoms, within: float) -> Atoms:
    """Join neighbours closer than `within` resolutions, keeping their mass and mean."""
    location = atoms.location
    resolution = objective.resolution_at(location)
    apart = np.diff(location) > within * np.minimum(resolution[1:], resolution[:-1])
    first = np.flatnonzero(np.concatenate([[True], apart]))
    mass = np.add.reduceat(atoms.mass, first)
    offset = location - location[first][np.concatenate([[0], np.cumsum(apart)])]
    return Atoms(location[first] + np.add.reduceat(atoms.mass * offset, first) / mass, mass)


def _newton_step(objective: Objective, atoms: Atoms) -> tuple[Atoms, Array, float]:
    """A step in masses and locations together. Gives the atoms, their marginal and the rise."""
    size, weights = atoms.mass.size, objective.weights
    lowest, highest = objective.grid[[0, -1]]
    value, slope, curvature = objective.derivatives(atoms.location)
    marginal = objective.background + atoms.mass @ value
    pull = weights / marginal
    push = slope @ pull
    blocked = np.where(push < 0, atoms.location <= lowest, atoms.location >= highest)
    slope[blocked], push[blocked] = 0, 0

    # The variables are each mass, and each mass times its atom's move: in these f is nearly linear.
    root = np.concatenate([value, slope]) * (np.sqrt(weights) / marginal)
    hessian = root @ root.T
    gradient = np.concatenate([value @ pull - objective.n, push])
    moves = np.arange(size, 2 * size)
    hessian[moves, moves] += np.where(blocked, objective.n, np.abs(curvature @ pull) / atoms.mass)
    scale = np.sqrt(np.maximum(hessian.diagonal(), DAMPING[0] * objective.n))
    hessian /= np.outer(scale, scale)

    for damping in DAMPING:
        np.fill_diagonal(hessian, 1 + damping)
        _, solution, failed = lapack.dposv(hessian, gradient / scale)
        step = solution / scale
        mass = atoms.mass + step[:size]
        if failed or mass.min() <= 0:
            continue
        move = np.clip(step[size:] / mass, -LONGEST_MOVE, LONGEST_MOVE) * objective.resolution_at(
            atoms.location
        )
        moved = Atoms(np.clip(atoms.location + move, lowest, highest), mass)
        after = objective.marginal(moved)
        if (rise := objective.rise(atoms, marginal, moved, after)) > 0:
            return moved.tidy(), after, rise
        if gradient @ step < 1e-15 * objective.n:
            break
    return atoms, marginal, 0.0
