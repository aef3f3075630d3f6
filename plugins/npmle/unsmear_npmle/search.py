"""Optimises the atoms in one segment, by adding atoms at the gradient's peaks and reweighting (Wang 2007)."""

import numpy as np

from unsmear.toolkit import Array, weight_step
from unsmear_npmle.objective import Atoms, Objective
from unsmear_npmle.peaks import Interpolator, climb, local_maxima, neighbours

# Caps the matrix of kinks by rows at about 100 MB. Up to 3,000 rows, every kink is a candidate.
MOST_ENTRIES = 12_000_000
# A revisited segment ends this many times inside the slack, or its neighbours would upset it again.
SPARE = 4


class Search:
    """The search over one objective's segment."""

    def __init__(self, objective: Objective) -> None:
        self.objective = objective
        self.candidates, self.thinned = (
            (objective.grid, False) if objective.smooth else _with_kinks(objective)
        )
        self.likelihood = objective.likelihood(self.candidates)
        self.interpolator = Interpolator(objective.grid, objective.resolution) if objective.smooth else None

    def improve(self, atoms: Atoms, slack: float, rounds: int, careful: bool) -> tuple[Atoms, float, int]:
        """Work until D <= 1 + slack. Gives the atoms, the largest D, and the number of rounds it took.

        `careful` climbs to the peaks from the first round, as suits atoms that may be optimal already.
        """
        objective, weights = self.objective, self.objective.weights
        location, mass, likelihood = atoms.location, atoms.mass, objective.likelihood(atoms.location)
        guessed, revisited = np.inf, careful
        for done in range(rounds + 1):
            marginal = objective.background + mass @ likelihood
            pull = weights / marginal / objective.n
            gradient = self.likelihood @ pull
            if self.interpolator is None:
                peak, height = self._kinked_peaks(gradient, pull)
            else:
                # Guesses serve until they find nothing or stop helping. Only a climb can end the search.
                peak, height = self.interpolator.peaks(gradient)
                careful |= (
                    height.max() <= 1 + slack or 0.9 < (height.max() - 1) / guessed <= 1 or done == rounds
                )
                guessed = max(height.max() - 1, slack)
                if careful:
                    peak, height = self._climb_from(peak, pull)
            # The atoms' own gradients must not be under one either, or they hold too much mass.
            balanced = mass @ (likelihood @ pull) >= (1 - slack) * mass.sum()
            if (height.max() <= 1 + slack and balanced) or done == rounds:
                break
            if revisited and done == 0:
                slack /= SPARE
            new = peak[height > 1 + slack / 2]
            location, mass = np.concatenate([location, new]), np.concatenate([mass, np.zeros_like(new)])
            likelihood = np.concatenate([likelihood, objective.likelihood(new)])
            mass = weight_step(likelihood, weights, mass, marginal, objective.n)
            location, likelihood, mass = location[mass > 0], likelihood[mass > 0], mass[mass > 0]
        return Atoms(location, mass).tidy(), float(height.max()), done

    def _climb_from(self, start: Array, pull: Array) -> tuple[Array, Array]:
        grid, reach = self.candidates, self.objective.resolution_at(start) / 4
        return climb(
            self.objective,
            pull,
            start,
            np.maximum(start - reach, grid[0]),
            np.minimum(start + reach, grid[-1]),
        )

    def _kinked_peaks(self, gradient: Array, pull: Array) -> tuple[Array, Array]:
        """A peak on a kink is exact. One between kinks shows as a rise beside the best candidate."""
        top = local_maxima(gradient)
        peak, height = self.candidates[top], gradient[top]
        if self.thinned:
            return peak, height
        lower, upper = neighbours(self.candidates, top)
        beside = (
            self.objective.likelihood(np.concatenate([peak + (end - peak) / 64 for end in (lower, upper)]))
            @ pull
        )
        rises = beside.reshape(2, -1).max(axis=0) > height * (1 + 1e-12)
        higher, top_height = climb(self.objective, pull, peak[rises], lower[rises], upper[rises])
        peak[rises], height[rises] = higher, top_height
        return peak, height


def _with_kinks(objective: Objective) -> tuple[Array, bool]:
    """The grid and the rows' kinks, and whether there were so many that crowds of them were thinned."""
    rows, grid = objective.rows, objective.grid
    kinks = np.unique(rows.error.kinks(rows.x))
    kinks = kinks[(kinks > grid[0]) & (kinks < grid[-1])]
    position = np.interp(kinks, grid, np.arange(grid.size))
    per_step, count = 64, kinks.size
    while kinks.size * len(rows) > MOST_ENTRIES and per_step >= 1:
        _, kept = np.unique(np.floor(position * per_step), return_index=True)
        kinks, position, per_step = kinks[kept], position[kept], per_step // 2
    return np.union1d(grid, kinks), kinks.size < count
