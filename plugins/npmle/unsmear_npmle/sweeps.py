"""Passes along the line, one segment of the grid at a time.

Ordinary data fit in one segment. Very precise rows can need thousands of atoms, and then memory and
time grow with the number of segments and not with its square.
"""

from collections.abc import Callable, Iterator
from typing import TypeVar

import attrs
import numpy as np

from unsmear.toolkit import Array, Indices, weight_step
from unsmear_npmle.objective import Atoms, Objective
from unsmear_npmle.pooling import pooled

T = TypeVar("T")

# A grid is one segment up to the first number of points. Beyond it, shorter segments are quicker.
MOST_POINTS, SEGMENT_POINTS = 640, 320
# A row whose likelihood in a segment is under exp(UNSEEN) of its peak cannot affect that segment.
UNSEEN = -50.0
# Rebalancing keeps this many likelihoods at most, which is 200 MB, and makes this many passes.
MOST_HELD, MOST_PASSES = 25_000_000, 50


def sweep(
    whole: Objective,
    atoms: Atoms,
    visit: Callable[[Objective, Atoms], tuple[Atoms, T]],
    shifted: bool = False,
) -> tuple[Atoms, list[T]]:
    """Let `visit` change each segment's atoms in turn. `shifted` moves the segments' ends, so atoms can cross them."""
    if whole.grid.size <= MOST_POINTS:
        atoms, outcome = visit(whole, atoms)
        return atoms, [outcome]
    marginal, outcomes = marginal_of(whole, atoms), []
    for part, seen in _segments(whole, shifted):
        inside = (atoms.location >= part.grid[0]) & (atoms.location <= part.grid[-1])
        own, rest = atoms.take(inside), atoms.take(~inside)
        part = attrs.evolve(part, background=np.maximum(marginal[seen] - part.marginal(own), 0))
        before, (own, outcome) = own, visit(pooled(part, own, marginal[seen]), own)
        if not np.array_equal(own.mass, before.mass):
            marginal[seen] = part.marginal(own)
        atoms = Atoms(np.concatenate([rest.location, own.location]), np.concatenate([rest.mass, own.mass]))
        outcomes.append(outcome)
    return atoms.tidy(), outcomes


def rebalanced(
    whole: Objective, atoms: Atoms, slack: float, shifted: bool, gradient: Array | None = None
) -> Array:
    """Masses for the same places that suit all the segments at once.

    Vague rows tie the segments together, which takes many passes. With the atoms held still, those are cheap.
    If the rows are bins, the raw rows' `gradient`, n D at the atoms, corrects their slope for one pass.
    """
    mass, start, parts, room = atoms.mass.copy(), np.zeros(len(whole.rows)), [], MOST_HELD
    for part, seen, own in _shared_out(whole, atoms, shifted):
        if mass[own].size:
            likelihood = part.likelihood(atoms.location[own])
            start[seen] += mass[own] @ likelihood
            room -= likelihood.size
            parts.append((part, seen, own, likelihood if room > 0 else None))
    marginal, lift = start.copy(), np.zeros(mass.size)
    for done in range(MOST_PASSES if gradient is None else 1):
        settled = True
        for part, seen, own, held in parts:
            if held is None and done:
                break
            likelihood = part.likelihood(atoms.location[own]) if held is None else held
            weights, before = part.rows.weights, marginal[seen]
            if gradient is not None:
                lift[own] = gradient[own] - likelihood @ (weights / start[seen])
            excess = (likelihood @ (weights / before) + lift[own]) / whole.n - 1
            if np.where(mass[own] > 0, np.abs(excess), excess).max() > slack:
                better = weight_step(likelihood, weights, mass[own], before, whole.n, lift[own])
                marginal[seen] += (better - mass[own]) @ likelihood
                mass[own], settled = better, False
        if settled:
            break
    return mass


def marginal_of(whole: Objective, atoms: Atoms) -> Array:
    """f, where each atom counts only for the rows that its segment affects."""
    marginal = np.zeros(len(whole.rows))
    for part, seen, own in _shared_out(whole, atoms):
        marginal[seen] += part.marginal(atoms.take(own))
    return marginal


def _shared_out(
    whole: Objective, atoms: Atoms, shifted: bool = False
) -> Iterator[tuple[Objective, Indices, slice]]:
    """The segments, each with its own atoms."""
    start = 0
    for part, seen in _segments(whole, shifted):
        end = part.grid[-1] if part.grid[-1] < whole.grid[-1] else np.inf
        stop = int(np.searchsorted(atoms.location, end, side="right"))
        yield part, seen, slice(start, stop)
        start = stop


def _segments(whole: Objective, shifted: bool) -> Iterator[tuple[Objective, Indices]]:
    """The objective over each part of the grid, and the rows that it affects."""
    rows, centre = whole.rows, whole.rows.centre
    for start in range(-SEGMENT_POINTS // 2 * shifted, max(whole.grid.size - 1, 1), SEGMENT_POINTS):
        span = slice(max(start, 0), start + SEGMENT_POINTS + 1)
        grid = whole.grid[span]
        nearest = rows.error.log_likelihood(rows.x, np.clip(centre, grid[0], grid[-1]))
        seen = np.flatnonzero(nearest - whole.log_peak > UNSEEN)
        own = rows.take(seen), whole.log_peak[seen], whole.background[seen]
        yield Objective(*own, whole.n, grid, whole.resolution[span]), seen
