"""Fits many mixtures side by side, gives up the hopeless ones early, and follows up the promising ones."""

import math
from collections.abc import Callable, Iterable, Sequence

import attrs
import numpy as np

from unsmear.toolkit import Array, Mask
from unsmear_auto.engine.grid import Axis, Grid
from unsmear_auto.engine.mixtures import Mixture, Mixtures
from unsmear_auto.engine.modes import Mode, find_modes

NEGLIGIBLE = 6.0
"""A model this many log units behind the best would have next to no weight."""
# Models are climbed together only with those of about their size, since each is padded to the largest.
SMALL = 16


@attrs.frozen(eq=False)
class Candidate:
    """A mixture to fit, with the log of its prior weight."""

    member: str
    name: str
    model: Mixture
    axis: Axis
    log_prior: float
    starts: Sequence[Array]
    """Groups of parameters, each of shape (set, parameter). A climb starts from the best of each group."""
    successors: Callable[["Fit", float], Iterable["Candidate"]] | None = None
    """What to try next, given the fit and how far it is behind the best."""


@attrs.frozen(eq=False)
class Fit:
    """A candidate at its highest peak."""

    candidate: Candidate
    mode: Mode
    log_relabellings: float

    @property
    def log_evidence(self) -> float:
        """By Laplace's approximation."""
        return self.mode.log_evidence + self.log_relabellings

    @property
    def score(self) -> float:
        """The log of its posterior weight, up to a constant."""
        return self.log_evidence + self.candidate.log_prior

    @property
    def log_likelihood(self) -> float:
        """At the peak."""
        return self.mode.log_posterior - float(self.candidate.model.prior.log_density(self.mode.parameters))

    @property
    def components(self) -> Array:
        """Log weight, location and log scale, with one row for each component."""
        return self.candidate.model.components(self.mode.parameters)


def search(grid: Grid, candidates: Iterable[Candidate]) -> list[Fit]:
    """The fits of the candidates and of their successors."""
    fits: list[Fit] = []
    waiting = list(candidates)
    while waiting:
        by_size: dict[int, list[Candidate]] = {}
        for each in waiting:
            by_size.setdefault((each.model.slots.size // SMALL).bit_length(), []).append(each)
        done = len(fits)
        for group in by_size.values():
            fits += _fit_together(grid, group, fits)
        behind = _behind(*_standings(fits))
        waiting = [
            successor
            for fit, gap in zip(fits[done:], behind[done:], strict=True)
            if fit.candidate.successors
            for successor in fit.candidate.successors(fit, gap)
        ]
    return fits


def _standings(fits: Sequence[Fit]) -> tuple[Array, Mask]:
    scores = np.array([fit.score for fit in fits])
    return scores, np.array([fit.candidate.model.is_plain for fit in fits], dtype=bool)


def _behind(scores: Array, is_plain: Mask) -> Array:
    """How far each model is behind the best. Plain ones race only each other, since the rest may yet be left out."""
    best_plain = scores.max(where=is_plain, initial=-np.inf)
    return np.asarray(np.where(is_plain, best_plain, scores.max()) - scores)


def _fit_together(grid: Grid, candidates: list[Candidate], earlier: Sequence[Fit]) -> list[Fit]:
    climbs = [(each, _best_start(grid, each, group)) for each in candidates for group in each.starts]
    models = [each.model for each, _ in climbs]
    log_prior = np.array([each.log_prior for each, _ in climbs])
    most_relabellings = np.array([math.lgamma(len(model.kernels) + 1) for model in models])
    patience = np.array([grid.effort.parent_patience if each.successors else 1 for each, _ in climbs])
    scores, is_plain = _standings(earlier)
    is_plain = np.r_[[model.is_plain for model in models], is_plain]

    def hopeless(evidence: Array, hope: Array) -> Mask:
        behind = _behind(np.concatenate([evidence + log_prior, scores]), is_plain)[: hope.size]
        behind -= most_relabellings
        return np.asarray(patience * hope < np.maximum(behind - NEGLIGIBLE, grid.effort.roughly * behind))

    batch = Mixtures.of(models, [each.axis for each, _ in climbs])
    starts = [start for _, start in climbs]
    modes = iter(find_modes(grid, batch, [model.prior for model in models], starts, hopeless=hopeless))
    peaks = [max((next(modes) for _ in each.starts), key=lambda m: m.log_posterior) for each in candidates]
    return [
        Fit(each, mode, each.model.log_relabellings(mode))
        for each, mode in zip(candidates, peaks, strict=True)
    ]


def _best_start(grid: Grid, candidate: Candidate, group: Array) -> Array:
    if len(group) == 1:
        return np.asarray(group[0])
    height = grid.log_likelihood(candidate.model.masses(candidate.axis, group))
    return np.asarray(group[np.argmax(height + candidate.model.prior.log_density(group))])
