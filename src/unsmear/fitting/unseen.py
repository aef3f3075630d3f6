"""Estimates of all the true values from rows that were truncated or selected.

An estimator that honours "selection" uses the likelihood of being seen itself. Any other is given the rows
together with the unseen ones that the default expects, which is one EM step from the default's answer.
"""

from collections.abc import Callable
from typing import cast

import attrs
import numpy as np

from unsmear.arrays import even_picks
from unsmear.conditioning.estimating import working_estimate
from unsmear.data.problem import Problem
from unsmear.data.resampling import rows_to_resample
from unsmear.fitting.clusters import estimate_by_clusters
from unsmear.fitting.unseen_doubt import moved, no_surer
from unsmear.interfaces.estimator import Estimate, MixingEstimator
from unsmear.mixtures.seen import before_selection, log_seen
from unsmear.model.observations import Observations
from unsmear.model.selection import Selective, unselected
from unsmear.model.wrapped import layer
from unsmear.priors.conditional import Conditional
from unsmear.priors.prior import Prior
from unsmear.registry.discovery import installed

PILOT = "auto"
# Rows that are simulated to find the unseen ones: this many for each observation, within these limits.
DRAWS_EACH, FEWEST_DRAWS, MOST_DRAWS = 4, 8000, 400_000
# A row that is seen more rarely than this stands for no more unseen ones than if it were this.
RAREST = 0.005


def estimate_with_unseen(
    estimator: MixingEstimator, problem: Problem, run: Callable[[MixingEstimator, Problem], Estimate]
) -> Estimate:
    """`run` gives an estimate where nothing is unseen."""
    is_conditional = bool(problem.extent.example.covariates) or problem.precision == "model"
    is_able = "selection" in estimator.honours
    pilot = estimate_by_clusters(
        estimator if is_able else installed().estimators.resolve(PILOT), before_selection(problem)
    )
    if is_able and not is_conditional:
        return pilot
    filler = working_estimate(problem, pilot.distribution) if is_conditional else pilot.prior
    whole = _completed(problem.sample if is_conditional else rows_to_resample(problem), filler, problem.seed)
    estimate = run(
        estimator, Problem(whole, problem.support, problem.seed, precision=problem.precision or "ignore")
    )
    note = (
        "The rows that were not seen were simulated from a first fit. "
        "Where few rows are seen, the shape comes mostly from that fit."
    )
    # Its own draws and variances would take the rows that were filled in for observed ones.
    prior, draws = estimate.prior, pilot.draws
    if isinstance(prior, Conditional):
        draws = draws and moved(draws, pilot.distribution, prior, problem.sample)
        if isinstance(filler, Conditional):
            prior = no_surer(prior, filler.dependence)
    return attrs.evolve(estimate, distribution=prior, draws=draws, bands=None, notes=(*estimate.notes, note))


def _completed(rows: Observations, prior: Prior, seed: int) -> Observations:
    """The rows with their plain error, and simulated ones that stand for those not seen."""
    rng, draws = np.random.default_rng(seed), int(np.clip(DRAWS_EACH * rows.n, FEWEST_DRAWS, MOST_DRAWS))
    # Each row stands for 1 / P(seen) rows like it, and gets a share of the draws in proportion.
    alike = rows.weights / np.maximum(np.exp(log_seen(prior, rows)), RAREST)
    like = rows.take(even_picks(alike, draws))
    plain = unselected(like)
    x = plain.error.simulate(prior.sample_for(plain, rng), rng)
    lost = -np.expm1(cast(Selective, layer(like.error, Selective)).log_kept(x))
    unseen = attrs.evolve(plain, x=x).with_weights(lost * alike.sum() / draws)
    return Observations.concatenate([unselected(rows), unseen])
