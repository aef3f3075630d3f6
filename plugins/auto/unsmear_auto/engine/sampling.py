"""Draws from mixtures' posteriors, by adaptive importance sampling around their modes."""

import math
import zlib
from collections.abc import Sequence
from functools import partial

import numpy as np

from unsmear.toolkit import Array
from unsmear_auto.engine.grid import Grid
from unsmear_auto.engine.mixtures import Mixtures
from unsmear_auto.engine.modes import Batch, Mode
from unsmear_auto.engine.posterior import Posterior, resampled
from unsmear_auto.engine.search import Fit

# A model is sampled if it is within this many log units of the best, by Laplace's approximation.
WORTHWHILE, MOST_SAMPLED = 4.5, 14
# Each gets a first round of draws, and then more until it has its share of this many effective ones.
FEWEST_DRAWS, MOST_DRAWS, EFFECTIVE = 16, 192, 250
# With more parameters, one draw would get all the weight, and the normal approximation is the better one.
MOST_PARAMETERS = 40
# The proposal is a Student t, whose tails keep the weights bounded.
DEGREES = 8


def sample_fits(grid: Grid, fits: Sequence[Fit], seed: int, rivals: Sequence[float] = ()) -> list[Posterior]:
    """The posteriors of the fits that matter, beside other models with the scores `rivals`."""
    total = np.logaddexp.reduce([*rivals, *(fit.score for fit in fits)])
    best = max(rivals, default=-np.inf)
    posteriors = []
    for fit in sorted(fits, key=lambda fit: -fit.score)[:MOST_SAMPLED]:
        if fit.score < best - WORTHWHILE:
            break
        # Each model has its own random numbers, so that leaving one out changes no other.
        rng = np.random.default_rng([seed, zlib.crc32(fit.candidate.name.encode())])
        share = math.exp(fit.score - total)
        if fit.mode.parameters.size > MOST_PARAMETERS or share < grid.effort.least_share:
            posteriors.append(_by_laplace(fit, seed))
        else:
            posteriors.append(sample_posterior(grid, fit, rng, EFFECTIVE * share))
        best = max(best, posteriors[-1].score)
    return posteriors


def sample_posterior(grid: Grid, fit: Fit, rng: np.random.Generator, effective: float) -> Posterior:
    """About this many effective draws, and an evidence that does not assume that the posterior is normal."""
    candidate, mode = fit.candidate, fit.mode
    centre, spread, size = mode.parameters, mode.spread, mode.parameters.size
    masses, log_ratios, lacking = [], [], effective
    for _ in range(grid.effort.most_rounds):
        z, log_proposal = _opposite_pairs(
            round(min(max(1.5 * lacking, FEWEST_DRAWS), MOST_DRAWS) / 2), size, rng
        )
        parameters = centre + z @ spread.T
        masses.append(candidate.model.masses(candidate.axis, parameters))
        log_posterior = grid.log_likelihood(masses[-1]) + candidate.model.prior.log_density(parameters)
        log_ratios.append(log_posterior - log_proposal + np.linalg.slogdet(spread)[1])

        weights, log_evidence = _truncated(np.concatenate(log_ratios))
        lacking = effective - 1 / float(weights @ weights)
        if log_posterior.max() < mode.log_posterior - size - 3:
            # Every draw fell off the peak, as beside a hard edge that precise rows pin down.
            spread = spread / 2
        elif lacking > effective / 4:
            shift, scaling = _adapted(z, _truncated(log_ratios[-1])[0])
            centre, spread = centre + spread @ shift, spread @ scaling
        else:
            break
    draws, score = np.concatenate(masses), log_evidence + fit.log_relabellings + candidate.log_prior
    return Posterior(
        candidate.member,
        candidate.name,
        score,
        weights @ draws,
        lambda count: draws[resampled(weights, count)],
        mode.settled,
    )


def linear_draws(model: Batch, mode: Mode, seed: int, count: int) -> Array:
    """Normal draws of one model's masses around its mode, by the delta method."""
    mass, derivative = model.linearised(mode.parameters)
    z = np.random.default_rng([seed, count]).standard_normal((count, mode.parameters.size))
    return np.asarray(mass + z @ (mode.spread.T @ derivative))


def _by_laplace(fit: Fit, seed: int) -> Posterior:
    each, mode = fit.candidate, fit.mode
    draw = partial(linear_draws, Mixtures.of([each.model], [each.axis]), mode, seed)
    mean = each.model.masses(each.axis, mode.parameters[None])[0]
    return Posterior(each.member, each.name, fit.score, mean, draw, mode.settled)


def _opposite_pairs(pairs: int, size: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Student t draws, and their log density without the powers of 2 pi that priors also leave out."""
    half = rng.standard_normal((pairs, size))
    half /= np.sqrt(rng.chisquare(DEGREES, (pairs, 1)) / DEGREES)
    z = np.concatenate([half, -half])
    constant = math.lgamma((DEGREES + size) / 2) - math.lgamma(DEGREES / 2) - size / 2 * math.log(DEGREES / 2)
    return z, constant - (DEGREES + size) / 2 * np.log1p(np.square(z).sum(axis=1) / DEGREES)


def _adapted(z: Array, weights: Array) -> tuple[Array, Array]:
    """A shift and a scaling towards the weighted draws. A few say little, and then move it only a little."""
    trust = 1 / (1 + 2 * z.shape[1] * (weights @ weights))
    shift = trust * (weights @ z)
    scatter = ((z - shift).T * weights) @ (z - shift)
    return shift, np.asarray(
        np.linalg.cholesky(trust * scatter + (1 - trust) * np.eye(z.shape[1])), np.float64
    )


def _truncated(log_ratio: Array) -> tuple[Array, float]:
    """Weights that sum to one, capped as in Ionides (2008), and the log of the capped ratios' mean."""
    top = log_ratio.max()
    ratio = np.exp(np.maximum(log_ratio - top, -100))
    weight = np.minimum(ratio, ratio.mean() * np.sqrt(ratio.size))
    return weight / weight.sum(), float(top + np.log(weight.mean()))
