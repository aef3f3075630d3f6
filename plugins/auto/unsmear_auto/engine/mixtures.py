"""Mixtures of a few components, each a shifted and scaled kernel or an atom."""

from collections.abc import Callable, Sequence
from functools import cache, cached_property
from itertools import combinations
from typing import Self

import attrs
import numpy as np
from scipy.special import ndtr

from unsmear.toolkit import Array, Indices
from unsmear_auto.engine.grid import Axis
from unsmear_auto.engine.modes import Batch, Mode, NormalPrior

# A component's parameters. Up to two for its shape follow.
LOG_WEIGHT, LOCATION, LOG_SCALE = range(3)
SLOTS = np.arange(5)
SHARED = 0.03
"""The prior sd between components of a location or log scale that they have in common."""
# The prior sd of a location that is fixed.
FIXED = 1e-4
# Peaks this far apart, in squared posterior sds, overlap by 1/e: 4 for normal peaks, more for the sampler's tails.
OVERLAP = 5.5
# The prior for log scales, in units of the pilot, which is a little too wide. Components side by side
# divide its spread between them, so their scale falls as this power of their number.
LOG_SCALE_MEAN = {"together": -0.2, "apart": -0.1}
NARROWING = 0.8
COMMON_LOG_SCALE_SD = 0.7
# The prior for the log odds of an atom: most often it holds most of the mass, but it may hold 5% or 99.5%.
ATOM_MEAN, ATOM_SD = 1.0, 2.0
# Added to the mass inside the outer edges, which can be zero.
LEAST_TOTAL = 1e-12
# Numerical derivatives nudge each parameter by this much. The weight's derivative is exact.
DIFFERENCE = 1e-6
NUDGES = np.diag(DIFFERENCE * (SLOTS > 0))
# Beyond these the prior is negligible, and special functions would overflow.
LARGEST = np.array([50.0, np.inf, 25.0, 4.0, 4.0])


@attrs.frozen(eq=False)
class Kernel:
    """A law with mean 0 and sd 1, or about that, as `cdf(z, *shapes)`. Each shape is standard normal a priori."""

    name: str
    cdf: Callable[..., Array]
    shapes: int = 0


NORMAL_KERNEL = Kernel("normal", ndtr)


@attrs.frozen(slots=False)
class Mixture:
    """A mixture of `kernels` on a standardised axis, cut off at its ends, and of some of the grid's `atoms`.

    A priori, the components' locations differ by about `location_sd`, and their log scales by `scale_sd`.
    If it is `centred`, every location is zero. The atoms' log weights are the last parameters.
    """

    kernels: tuple[Kernel, ...]
    location_sd: float = 1.2
    scale_sd: float = 0.6
    centred: bool = False
    atoms: tuple[int, ...] = ()

    @property
    def is_plain(self) -> bool:
        """Whether it treats no value as special."""
        return not (self.centred or self.atoms)

    @cached_property
    def slots(self) -> Indices:
        """Which of its component's parameters each parameter is."""
        own = (slot for kernel in self.kernels for slot in range(3 + kernel.shapes))
        return np.array([*own, *(LOG_WEIGHT for _ in self.atoms)])

    @cached_property
    def firsts(self) -> Indices:
        """Where each kernel's parameters start."""
        return np.flatnonzero(self.slots == LOG_WEIGHT)[: len(self.kernels)]

    @cached_property
    def prior(self) -> NormalPrior:
        """The prior of the parameters."""
        return _prior(self)

    def log_relabellings(self, mode: Mode) -> float:
        """The log of the number of peaks that equal this one, because they only relabel its components.

        Swapping two components that are nearly the same leads to no new peak, and counts only in part.
        """
        if not (twins := _swaps(self.kernels, self.slots.size)):
            return 0.0
        swaps, is_later = twins
        change = mode.parameters[swaps] - mode.parameters
        overlap = np.exp(((change @ mode.curvature) * change).sum(axis=1) / -OVERLAP)
        return float(np.log((1 + is_later.sum(axis=1)) / (1 + is_later @ overlap)).sum())

    def packed(self, components: Array, log_odds: Array | float = 0.0) -> Array:
        """Parameters with typical shapes, from log weights, locations and log scales of shape (..., component, 3).

        The components are made to share what this mixture's do. `log_odds` are those of each atom against them.
        """
        log_weight = components[..., LOG_WEIGHT]
        log_weight = log_weight - log_weight.sum(axis=-1, keepdims=True) / len(self.kernels)
        weight = np.exp(log_weight)
        total = weight.sum(axis=-1, keepdims=True)
        parameters = np.zeros((*components.shape[:-2], self.slots.size))
        parameters[..., self.firsts] = log_weight
        for slot, sd in ((LOCATION, self.location_sd), (LOG_SCALE, self.scale_sd)):
            own = components[..., slot]
            if not (self.centred and slot == LOCATION):
                shared = (weight * own).sum(axis=-1, keepdims=True) / total if sd <= SHARED else own
                parameters[..., self.firsts + slot] = shared
        if self.atoms:
            parameters[..., -len(self.atoms) :] = np.log(total) + log_odds
        return parameters

    def components(self, parameters: Array) -> Array:
        """The components in one set of parameters, as `packed` takes them."""
        return np.asarray(parameters[self.firsts[:, None] + SLOTS[:3]])

    def log_odds(self, parameters: Array) -> Array:
        """The atoms' log odds in one set of parameters, as `packed` takes them."""
        log_weights = parameters[parameters.size - len(self.atoms) :]
        return np.asarray(log_weights - np.logaddexp.reduce(parameters[self.firsts]))

    def masses(self, axis: Axis, parameters: Array) -> Array:
        """Shape (set, cell), with the grid's atoms last, from parameters of shape (set, parameter)."""
        largest, cells = LARGEST[self.slots], axis.pilot.size
        bounded, cdf = (
            np.minimum(np.maximum(parameters, -largest), largest).T,
            np.zeros((len(parameters), cells + 1)),
        )
        for kernel, places in self._places.items():
            own = bounded[places, :, None]
            z = (axis.edges - own[LOCATION]) * np.exp(-own[LOG_SCALE])
            cdf += (np.exp(own[LOG_WEIGHT]) * kernel.cdf(z, *own[3:])).sum(axis=0)
        mass = np.zeros((len(parameters), cells + axis.atoms))
        mass[:, :cells] = np.maximum(cdf[:, 1:] - cdf[:, :-1], 0)
        for back, atom in enumerate(reversed(self.atoms), 1):
            mass[:, cells + atom] = np.exp(bounded[-back])
        mass /= mass.sum(axis=1, keepdims=True) + LEAST_TOTAL
        return mass

    @cached_property
    def _places(self) -> dict[Kernel, Indices]:
        """Where each kernel's parameters are, with shape (slot, component)."""
        return {
            kernel: self.firsts[[each is kernel for each in self.kernels]] + SLOTS[: 3 + kernel.shapes, None]
            for kernel in dict.fromkeys(self.kernels)
        }


@cache
def _swaps(kernels: tuple[Kernel, ...], size: int) -> tuple[Indices, Array] | None:
    """The parameters' order once each pair of like components is swapped, and which component is its later one."""
    firsts = np.cumsum([0, *(3 + kernel.shapes for kernel in kernels)])
    if not (pairs := [(j, k) for j, k in combinations(range(len(kernels)), 2) if kernels[j] is kernels[k]]):
        return None
    swaps = np.tile(np.arange(size), (len(pairs), 1))
    for order, (j, k) in zip(swaps, pairs, strict=True):
        one, other = np.arange(*firsts[j : j + 2]), np.arange(*firsts[k : k + 2])
        order[one], order[other] = other, one
    return swaps, np.equal.outer(np.arange(len(kernels)), [k for _, k in pairs]) * 1.0


@cache
def _prior(model: Mixture) -> NormalPrior:
    """More components are narrower ones, unless they share their location."""
    count, size = len(model.kernels), model.slots.size
    mean, covariance, own = np.zeros(size), np.eye(size), np.eye(count)
    location, log_scale = model.firsts + LOCATION, model.firsts + LOG_SCALE
    mean[log_scale] = LOG_SCALE_MEAN["together"]
    if model.centred:
        covariance[location, location] = FIXED**2
    elif count > 1 and model.location_sd > SHARED:
        mean[log_scale] = LOG_SCALE_MEAN["apart"] - NARROWING * np.log(count)
        covariance[location, location] = model.location_sd**2
    else:
        covariance[np.ix_(location, location)] = 1 + (count > 1) * model.location_sd**2 * own
    covariance[np.ix_(log_scale, log_scale)] = COMMON_LOG_SCALE_SD**2 + model.scale_sd**2 * own
    atoms = np.arange(size - len(model.atoms), size)
    mean[atoms], covariance[atoms, atoms] = ATOM_MEAN + np.log(count), ATOM_SD**2
    return NormalPrior.from_root(mean, np.linalg.inv(np.linalg.cholesky(covariance)))


@attrs.frozen(eq=False)
class Mixtures(Batch):
    """Mixtures on their own axes. Each kernel is evaluated once for them all. Arrays have a row for each parameter."""

    kernels: Sequence[Kernel]
    kind: Indices
    """The place of the parameter's kernel among the `kernels`, or for an atom, minus one less its number."""
    slots: Indices
    owner: Indices
    edges: Array
    atoms: int

    @classmethod
    def of(cls, models: Sequence[Mixture], axes: Sequence[Axis]) -> Self:
        """The batch of these models."""
        kernels, kind = list(dict.fromkeys(kernel for model in models for kernel in model.kernels)), []
        for model in models:
            kind += [kernels.index(kernel) for kernel in model.kernels for _ in range(3 + kernel.shapes)]
            kind += [-1 - atom for atom in model.atoms]
        owner = np.repeat(np.arange(len(models)), [model.slots.size for model in models])
        slots, edges = np.concatenate([model.slots for model in models]), np.array([a.edges for a in axes])
        return cls(kernels, np.array(kind), slots, owner, edges[owner], axes[0].atoms)

    def take(self, which: Indices) -> Self:
        place = np.full(self.owner[-1] + 1, -1)
        place[which] = np.arange(which.size)
        kept = place[self.owner] >= 0
        kind, slots, owner, edges = self.kind[kept], self.slots[kept], self.owner[kept], self.edges[kept]
        return type(self)(self.kernels, kind, slots, place[owner], edges, self.atoms)

    def linearised(self, parameters: Array) -> tuple[Array, Array]:
        slots, owner, cells = self.slots, self.owner, self.edges.shape[1] - 1
        first = np.arange(slots.size) - slots
        own = np.minimum(np.maximum(parameters.take(first[:, None] + SLOTS, mode="clip"), -LARGEST), LARGEST)
        own = (own + NUDGES[slots]).T[..., None]
        offset = self.edges - own[LOCATION]
        z, cdf = offset * np.exp(-own[LOG_SCALE]), np.zeros_like(offset)
        for kernel, rows in self._evaluated:
            cdf[rows] = kernel.cdf(z[rows], *own[3 : 3 + kernel.shapes, rows])
        nudged, of_scale = np.flatnonzero(slots), np.flatnonzero(slots == LOG_SCALE)
        cdf[nudged] -= cdf[first[nudged]]
        # Stretching a law moves each part of it by its offset, so the nudge of the location serves for the scale.
        cdf[of_scale] = cdf[of_scale - 1] * offset[of_scale]
        change = np.empty((slots.size, cells + self.atoms))
        np.subtract(cdf[:, 1:], cdf[:, :-1], out=change[:, :cells])
        change[:, cells:] = self.kind[:, None] == -1 - np.arange(self.atoms)
        change *= np.exp(own[LOG_WEIGHT])
        mass = np.maximum(self._membership @ change, 0)
        total = mass.sum(axis=1, keepdims=True) + LEAST_TOTAL
        mass /= total
        change -= change.sum(axis=1, keepdims=True) * mass[owner]
        change /= total[owner] * np.where(slots, DIFFERENCE, 1)[:, None]
        return mass, change

    @cached_property
    def _evaluated(self) -> list[tuple[Kernel, Indices]]:
        kind = np.where(self.slots == LOG_SCALE, -1, self.kind)
        return [(self.kernels[k], (kind == k).nonzero()[0]) for k in set(kind.tolist()) if k >= 0]

    @cached_property
    def _membership(self) -> Array:
        is_own = self.owner == np.arange(self.owner[-1] + 1)[:, None]
        return np.asarray(is_own & (self.slots == LOG_WEIGHT), dtype=np.float64)
