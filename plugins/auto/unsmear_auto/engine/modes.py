"""Models' most probable parameters, and Laplace's approximation around them.

Many models are climbed at once, since on small problems the cost of a step is mostly that of calling numpy.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Self

import attrs
import numpy as np
from scipy.linalg import lapack

from unsmear.toolkit import Array, Indices, Mask
from unsmear_auto.engine.grid import Grid

# A search that creeps along a ridge is not worth finishing: the tolerance grows with the square of its steps.
USUAL_STEPS = 5
MOST_STEPS = 300
# A search is on a kink, where no step helps, once its step has shrunk to this share of Newton's.
SHORTEST_STEP = 1e-6
# A model may still gain this many times what Newton's next step promises, or what its last step gained.
OPTIMISM = 4.0
# This share of the diagonal is added to a curvature, which floating point could otherwise make indefinite.
RIDGE = 1e-12


class Batch(ABC):
    """Several families of distributions, each a map from its own parameters to the masses on a grid."""

    longest_step = 1.0
    """The most that a Newton step may change any parameter."""

    @abstractmethod
    def take(self, which: Indices) -> Self:
        """Some of the families."""

    @abstractmethod
    def linearised(self, parameters: Array) -> tuple[Array, Array]:
        """The masses, of shape (family, cell), and their derivatives, of shape (parameter, cell).

        The families' parameters lie end to end.
        """

    def extra_curvature(self, grid: Grid, mass: Array, derivative: Array, marginal: Array) -> Array | float:
        """What the families add to the outer product of their scores."""
        return 0.0


@attrs.frozen(eq=False)
class NormalPrior:
    """Parameters for which `root @ (parameters - mean)` is standard normal."""

    mean: Array
    root: Array
    log_determinant: float

    @classmethod
    def from_root(cls, mean: Array, root: Array) -> Self:
        """The prior with this square root of its precision."""
        return cls(mean, root, float(np.linalg.slogdet(root)[1]))

    @cached_property
    def precision(self) -> Array:
        """The inverse of the covariance."""
        return self.root.T @ self.root

    def log_density(self, parameters: Array) -> Array:
        """For parameters along the last axis, without the powers of 2 pi, which cancel in the evidence."""
        return np.asarray(
            self.log_determinant - 0.5 * np.square((parameters - self.mean) @ self.root.T).sum(-1)
        )


@attrs.frozen(eq=False)
class Mode:
    """A peak of the posterior, and the `curvature` of its log there."""

    parameters: Array
    curvature: Array
    log_posterior: float
    log_evidence: float
    settled: bool
    """False if the search was still climbing when it ran out of steps."""

    @cached_property
    def spread(self) -> Array:
        """The upper triangular S for which `parameters + S @ z` is nearly posterior, if z is standard normal."""
        return np.asarray(lapack.dtrtri(lapack.dpotrf(self.curvature)[0])[0])


def find_modes(
    grid: Grid,
    batch: Batch,
    priors: Sequence[NormalPrior],
    starts: Sequence[Array],
    most_steps: int = MOST_STEPS,
    hopeless: Callable[[Array, Array], Mask] | None = None,
) -> list[Mode]:
    """Climb from each start by Newton steps, with the scores' outer product as the likelihood's curvature.

    `hopeless` is given the models' log evidences so far and how much more each may gain, and says which to give up.
    """
    # Models with fewer parameters are padded with standard normal ones, which change nothing.
    sizes = np.array([start.size for start in starts])
    real = np.arange(sizes.max()) < sizes[:, None]
    parameters, mean, step = np.zeros((3, *real.shape))
    parameters[real], mean[real] = np.concatenate(starts), np.concatenate([prior.mean for prior in priors])
    identity = np.eye(sizes.max())
    precision = np.tile(identity, (sizes.size, 1, 1))
    for own, size, prior in zip(precision, sizes, priors, strict=True):
        own[:size, :size] = prior.precision
    constant, curvature = np.array([prior.log_determinant for prior in priors]), precision.copy()

    value, evidence = np.full((2, sizes.size), -np.inf)
    promised, gained = np.full((2, sizes.size), np.inf)
    length, settled = np.ones(sizes.size), np.zeros(sizes.size, dtype=bool)
    active, root_counts = np.arange(sizes.size), np.sqrt(grid.counts)
    for steps in range(most_steps + 1):
        trial, used = parameters[active] + length[active, None] * step[active], real[active]
        mass, derivative = batch.linearised(trial[used])
        marginal, offset = grid.marginal(mass), trial - mean[active]
        pull = (precision[active] @ offset[..., None])[..., 0]
        height = np.log(marginal) @ grid.counts + constant[active] - (offset * pull).sum(axis=1) / 2
        height -= grid.log_seen(mass)

        scores = np.zeros((*used.shape, grid.counts.size))
        scores[used] = derivative @ grid.likelihood[: mass.shape[1]]
        scores *= (root_counts / marginal)[:, None]
        if grid.seen:
            slope = grid.seen.slope(mass)[np.nonzero(used)[0]]
            scores[used] -= (derivative * slope).sum(axis=1)[:, None] * root_counts
        bend = (
            scores @ scores.mT + precision[active] + batch.extra_curvature(grid, mass, derivative, marginal)
        )
        higher = height > value[active]
        moved, bend = active[higher], bend[higher] * (1 + RIDGE * identity)
        gradient = (scores @ root_counts - pull)[higher]
        newton = np.linalg.solve(bend, gradient[..., None])[..., 0]

        gained[moved], promised[moved] = height[higher] - value[moved], (gradient * newton).sum(axis=1) / 2
        parameters[moved], value[moved], curvature[moved] = trial[higher], height[higher], bend
        evidence[moved], step[moved] = value[moved] - np.linalg.slogdet(bend)[1] / 2, newton
        excess = np.abs(newton).max(axis=1) / batch.longest_step
        length[moved] = np.minimum(3 * length[moved], 1 / np.maximum(excess, 1))
        failed = active[~higher]
        length[failed] /= 3
        promised[failed] /= 3 if grid.effort.is_brief else 1

        tolerance = grid.effort.tolerance * max(steps / USUAL_STEPS, 1) ** 2
        settled |= (np.minimum(promised, 5 * gained) < tolerance) | (length < SHORTEST_STEP)
        settled |= steps >= grid.effort.enough_steps
        if hopeless:
            settled |= hopeless(
                evidence, OPTIMISM * (promised if grid.effort.is_brief else np.maximum(promised, gained))
            )
        going = np.flatnonzero(~settled[active])
        if not going.size:
            break
        if going.size < active.size:
            active, batch = active[going], batch.take(going)
    return [
        Mode(parameters[m, :size], curvature[m, :size, :size], value[m], evidence[m], settled[m])
        for m, size in enumerate(sizes)
    ]
