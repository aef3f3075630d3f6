"""The default for directions: mixtures of von Mises-Fisher laws of several sizes, averaged."""

from typing import Any, ClassVar

import attrs
import numpy as np
from scipy.special import logsumexp, softmax

import unsmear
from unsmear.toolkit import Array, blocks, mean_length
from unsmear_directions.binning import binned

COUNTS = (1, 2, 3, 4, 6, 8, 11, 15, 20, 27, 36)
MOST_STEPS = 60
# Each component starts with this many rows.
PSEUDO_COUNT = 2.0
# The prior sds of the log concentrations: about their mean, and of that mean about the errors' own.
LIKENESS, VAGUENESS = 0.7, 3.0
# A model's score loses this much for each parameter, and its weight halves for each 2 or so that it loses.
PARAMETER_COST, TEMPERATURE, LEAST_WEIGHT = 1.0, 3.0, 0.02
# Sizes are compared on at most this many rows, and the good ones are then fitted to all.
SEARCH_ROWS = 10_000


@attrs.frozen(kw_only=True)
class DirectionMixture(unsmear.MixingEstimator):
    """For directions: mixtures of von Mises-Fisher laws, each weighted by how well it explains the data."""

    name: ClassVar[str] = "direction-mixture"
    variant_of: ClassVar[str] = "auto"
    needs: ClassVar[frozenset[str]] = frozenset({"directions", "von-mises-fisher"})

    def estimate(self, problem: unsmear.Problem) -> unsmear.SphericalComponents:
        sample, found = binned(problem.source.sampled(SEARCH_ROWS)), []
        for count in COUNTS:
            found.append(_fitted(_started(sample, count), sample))
            if len(found) > np.argmax([score for _, score in found]) + 2 or count >= len(sample):
                break
        if problem.extent.rows > SEARCH_ROWS:
            best, bins = int(np.argmax([score for _, score in found])), binned(problem.rows)
            found = [_fitted(law, bins) for law, _ in found[best : best + 2]]
        weights = softmax(np.array([score for _, score in found]) / TEMPERATURE)
        kept = [
            (w * law.mass, law.location, law.kappa)
            for w, (law, _) in zip(weights, found, strict=True)
            if w > LEAST_WEIGHT
        ]
        return unsmear.SphericalComponents.from_modes(*map(np.concatenate, zip(*kept, strict=True)))


def _started(rows: unsmear.Observations, count: int) -> unsmear.SphericalComponents:
    """By k-means from rows that lie far apart. Only angles between rows enter, so the start turns with them."""
    x, weights = rows.centre, rows.weights
    modes = x[[np.argmax(x @ (weights @ x))]]
    while len(modes) < count and (distance := 1 - (x @ modes.T).max(axis=1)).max() > 1e-12:
        # Not the very farthest row, which may be a stray.
        order = np.argsort(distance)
        running = np.cumsum((weights * distance)[order])
        modes = np.vstack([modes, x[order[np.searchsorted(running, 0.8 * running[-1])]]])
    for _ in range(10):
        member = ((x @ modes.T).argmax(axis=1) == np.arange(len(modes))[:, None]) * weights
        total = member @ x + 1e-9 * modes
        modes = total / np.linalg.norm(total, axis=1, keepdims=True)
    spread = (member * (1 - modes @ x.T)).sum() / rows.n + 0.01 * np.median(rows.resolution) ** 2
    mass = member.sum(axis=1) + PSEUDO_COUNT
    return unsmear.SphericalComponents.from_modes(mass, modes, np.full(len(modes), (x.shape[1] - 1) / spread))


def _fitted(
    start: unsmear.SphericalComponents, rows: unsmear.Observations
) -> tuple[unsmear.SphericalComponents, float]:
    """The mode of the posterior, and its score."""
    from scipy.optimize import minimize

    count, size = start.location.shape
    usual = -2 * np.log(np.median(rows.resolution))
    sharpness = np.repeat(1 / (1 / start.kappa + np.exp(-usual))[:, None], size, axis=1)
    # Each parameter is measured in about its own standard error.
    scale = np.sqrt(
        (rows.n * start.mass[:, None] + 1) * np.c_[np.ones(count), np.full(count, 0.3), sharpness]
    )
    origin = np.c_[np.log(start.mass), np.log(start.kappa), start.location]

    def law_at(step: Array) -> tuple[unsmear.SphericalComponents, Array]:
        point = origin + step.reshape(scale.shape) / scale
        length = np.linalg.norm(point[:, 2:], axis=1, keepdims=True)
        mass, kappa = softmax(point[:, 0]) + 1e-300, np.exp(point[:, 1].clip(-20, 45))
        return unsmear.SphericalComponents(mass, point[:, 2:] / length, kappa), length

    def loss(step: Array) -> tuple[float, Array]:
        law, length = law_at(step)
        value, counts, totals = _expectations(law, rows)
        log_kappa, along = np.log(law.kappa), (totals * law.location).sum(axis=1)
        apart, level = (log_kappa - log_kappa.mean()) / LIKENESS, (log_kappa.mean() - usual) / VAGUENESS
        value += PSEUDO_COUNT * np.log(count * law.mass).sum() - (apart @ apart + level**2) / 2
        slope = np.c_[
            counts + PSEUDO_COUNT - (rows.n + count * PSEUDO_COUNT) * law.mass,
            law.kappa * (along - counts * mean_length(law.kappa, size))
            - apart / LIKENESS
            - level / VAGUENESS / count,
            law.kappa[:, None] * (totals - along[:, None] * law.location) / length,
        ]
        return -value, -(slope / scale).ravel()

    options: Any = {"maxiter": MOST_STEPS, "ftol": 1e-3 / max(rows.n, 1e3), "gtol": 0}
    best = minimize(loss, np.zeros(scale.size), jac=True, method="L-BFGS-B", options=options)
    return law_at(best.x)[0], -float(best.fun) - PARAMETER_COST * count * (size + 1)


def _expectations(law: unsmear.SphericalComponents, rows: unsmear.Observations) -> tuple[float, Array, Array]:
    """The log-likelihood, and each component's expected number of rows and sum of true values."""
    value, counts, totals = 0.0, np.zeros_like(law.mass), np.zeros_like(law.location)
    for part in blocks(len(rows), len(law.mass)):
        log, mode, kappa = law.update(some := rows.take(part))
        log += np.log(law.mass)[:, None]
        marginal = logsumexp(log, axis=0)
        share = np.exp(log - marginal) * some.weights
        value += float(some.weights @ marginal)
        counts += share.sum(axis=1)
        totals += np.einsum("ki,kij->kj", share * mean_length(kappa, law.size), mode)
    return value, counts, totals
