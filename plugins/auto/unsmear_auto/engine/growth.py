"""Mixtures of more and more normals, each started from the one before."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, partial

import attrs
import numpy as np

from unsmear.toolkit import Array
from unsmear_auto.engine.grid import Axis, Grid
from unsmear_auto.engine.mixtures import LOG_WEIGHT, NORMAL_KERNEL, SHARED, Mixture
from unsmear_auto.engine.search import NEGLIGIBLE, Candidate, Fit

# Ways to split a component, as its halves' shift in sds, their narrowing, and the contrast in their log scales.
SPLITS = np.array([(0.5, 0.14, 0), (0.8, 0.5, 0), (0.05, 0.15, 0.4), (0.05, 0.4, 0.9)])
# Enough for a start.
EM_STEPS = 8
# More slices of equal mass than this seldom match the modes.
MOST_SLICES = 12
# A mixture that has gained grows only if this many such gains would bring it near the best, or it has few components.
MORE_GAINS = 2.0
FEW = 3
# A mode of the pilot counts if the density beside it dips by this share, and if it holds this many rows.
DIP, FEWEST_ROWS = 0.5, 15


@attrs.frozen(eq=False)
class Growth:
    """Mixtures of normals that are like the `model` but for their number."""

    grid: Grid
    member: str
    name: Callable[[int], str]
    model: Mixture
    axis: Axis
    log_priors: Sequence[float]
    """For one normal, for two, and so on. The last holds for any more."""
    most: int
    fewest: int = 1
    also: Callable[[Grid, Fit, float], Iterable[Candidate]] | None = None
    """Other successors of each fit."""

    def first(self, count: int, log_odds: float = 0.0) -> Candidate:
        """This many normals, started from the pilot. Two may also start one inside the other."""
        groups = [] if self._is_nested and count > 1 else [_clusters(count, self.axis)[None]]
        if count == 2 and self.model.scale_sd > SHARED:
            whole = np.array([[0, 0, -0.1]])
            groups.append(np.concatenate([_splits(whole)[2:], self._additions(whole)]))
        return self._candidate(groups, log_odds, None)

    def at_modes(self, log_odds: float = 0.0) -> list[Candidate]:
        """A normal for each of the pilot's modes, if they are more than a few."""
        # A slab's own pilot magnifies the ripples in the tails, so the whole pilot must show the modes too.
        if self._is_nested or len(_modes(self.grid.axis, self.grid.n)) <= FEW:
            return []
        if len(start := _modes(self.axis, self.grid.n)) <= FEW:
            return []
        growth = attrs.evolve(
            self, name=lambda count: f"{self.name(count)}, from modes", most=len(start) + FEW
        )
        return [growth._candidate([start[None]], log_odds, None)]

    @property
    def _is_nested(self) -> bool:
        return self.model.centred or self.model.location_sd <= SHARED

    def _additions(self, components: Array) -> Array:
        """The components with a light one added."""
        new = _light_components(self.axis, (6,) if self.grid.effort.is_brief else (16, 5))
        new = new + np.array([np.logaddexp.reduce(components[:, LOG_WEIGHT]), 0, 0])
        return np.concatenate([components[None].repeat(len(new), axis=0), new[:, None]], axis=1)

    def _candidate(self, groups: list[Array], log_odds: Array | float, to_beat: float | None) -> Candidate:
        count = groups[0].shape[1]
        model = attrs.evolve(self.model, kernels=(NORMAL_KERNEL,) * count)
        log_prior = self.log_priors[min(count, len(self.log_priors)) - 1]
        starts = [model.packed(group, log_odds) for group in groups]
        successors = partial(self._successors, to_beat) if count > 1 else None
        return Candidate(self.member, self.name(count), model, self.axis, log_prior, starts, successors)

    def _successors(self, to_beat: float | None, fit: Fit, behind: float) -> Iterator[Candidate]:
        components = fit.components
        count, model = len(components), fit.candidate.model
        log_odds = model.log_odds(fit.mode.parameters)
        is_first = to_beat is None
        if to_beat is None:
            # A standard normal stands in for the fit before the first.
            merged = model.packed(np.zeros((1, count, 3)), log_odds)
            to_beat = float(self.grid.log_likelihood(model.masses(self.axis, merged))[0])
        gain = fit.log_likelihood - to_beat
        is_young = count <= FEW and model.is_plain and not self._is_nested
        is_gaining = gain > self.grid.effort.least_gain and (
            is_young or behind < NEGLIGIBLE + MORE_GAINS * gain
        )
        is_near = count <= FEW and behind < self.grid.effort.near
        if count < self.most and (count < self.fewest or is_gaining or is_near):
            groups = [np.concatenate([_splits(components), self._additions(components)])]
            if not self._is_nested and count < MOST_SLICES and not self.grid.effort.is_brief:
                groups.append(_clusters(count + 1, self.axis)[None])
            yield self._candidate(groups, log_odds, fit.log_likelihood)
        # Of the larger mixtures, only the first from the pilot's modes has a component for each mode.
        if self.also and (count <= FEW or is_first):
            yield from self.also(self.grid, fit, behind)


def _splits(components: Array) -> Array:
    """Each component in turn as two, side by side or one inside the other."""
    count, (shift, narrowing, contrast) = len(components), SPLITS.T
    starts, each = np.empty((count, len(SPLITS), count + 1, 3)), np.arange(count)
    starts[:, :, :count] = components
    log_weight, location, log_scale = components.T[..., None]
    for half, sign in ((each, -1), (count, 1)):
        starts[each, :, half, 0] = log_weight - np.log(2)
        starts[each, :, half, 1] = location + sign * shift * np.exp(log_scale)
        starts[each, :, half, 2] = log_scale - narrowing + sign * contrast
    return starts.reshape(-1, count + 1, 3)


@lru_cache(maxsize=8)
def _light_components(axis: Axis, divisions: tuple[int, ...]) -> Array:
    """A broad one for heavy tails, and then one on each part of the pilot, for each number of parts."""
    cells, below = axis.pilot.size, np.r_[0, np.cumsum(axis.pilot)]
    added = [np.array([[-3, 0.0, 1.0]])]
    for span in (cells // parts + 1 for parts in divisions):
        first = np.arange(0, cells - span + 1, span)
        lower, upper = axis.edges[first], axis.edges[first + span]
        share = np.maximum(below[first + span] - below[first], 1e-12) / 3
        added.append(np.column_stack([np.log(share), (lower + upper) / 2, np.log((upper - lower) / 3)]))
    return np.concatenate(added)


@lru_cache(maxsize=8)
def _clusters(count: int, axis: Axis) -> Array:
    """Components fitted to the pilot by a few EM steps, from slices of equal mass."""
    if count == 1:
        return np.zeros((1, 3))
    middle, blur, pilot = axis.middles, np.diff(axis.edges) ** 2 / 4, axis.pilot
    level = np.cumsum(pilot) - pilot / 2
    share = np.exp(-2 * np.square(level * count - 0.5 - np.arange(count)[:, None])) + 1e-12
    for _ in range(EM_STEPS):
        share *= pilot / share.sum(axis=0)
        weight = share.sum(axis=1)
        location = share @ middle / weight
        square = np.square(middle - location[:, None])
        variance = (share * (square + blur)).sum(axis=1) / weight
        share = np.exp(np.maximum(square / (-2 * variance[:, None]), -200))
        share *= (weight / np.sqrt(variance))[:, None]
    return np.column_stack([np.log(weight * count), location, np.log(variance) / 2])


@lru_cache(maxsize=8)
def _modes(axis: Axis, n: float) -> Array:
    """Components with the mass, mean and sd of the pilot between its dips."""
    width, cuts = np.diff(axis.edges), [0]
    density, below = axis.pilot / width, np.r_[0, np.cumsum(axis.pilot)] * n
    peak, trough = 0.0, 0
    for cell, height in enumerate(density.tolist()):
        is_dip = density[trough] < (1 - DIP) * min(peak, height)
        if is_dip and min(below[trough] - below[cuts[-1]], n - below[trough]) > FEWEST_ROWS:
            cuts.append(trough)
            peak, trough = height, cell
        elif height > peak:
            peak, trough = height, cell
        elif height < density[trough]:
            trough = cell
    weight = np.add.reduceat(axis.pilot, cuts)
    location = np.add.reduceat(axis.pilot * axis.middles, cuts) / weight
    offset = axis.middles - location.repeat(np.diff([*cuts, width.size]))
    variance = np.add.reduceat(axis.pilot * (offset**2 + width**2 / 4), cuts) / weight
    return np.column_stack([np.log(weight * len(cuts)), location, np.log(variance) / 2])
