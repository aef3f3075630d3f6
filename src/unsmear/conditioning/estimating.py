"""An estimate in which each row has its own prior: the effects first, and then the estimator on standardised rows."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import attrs
import numpy as np
from scipy.special import ndtr

from unsmear.arrays import Array, Indices, weighted_quantile
from unsmear.conditioning.choosing import choose
from unsmear.conditioning.levels import INFLUENTIAL, in_order, refitted
from unsmear.conditioning.regression import Regression
from unsmear.conditioning.screening import trends_of
from unsmear.conditioning.working_model import distribution_of, variance_of
from unsmear.data.problem import Problem
from unsmear.interfaces.estimator import Estimate, MixingEstimator
from unsmear.mixtures.grids import resolving_grid
from unsmear.mixtures.likelihoods import scaled_likelihood
from unsmear.mixtures.weights import mixture_weights
from unsmear.model.observations import Observations
from unsmear.model.precision import Precision
from unsmear.model.selection import unselected
from unsmear.model.standardising import Standardising
from unsmear.priors.conditional import Conditional
from unsmear.priors.dependence import Dependence, keys_of
from unsmear.priors.distribution import Distribution
from unsmear.priors.effects import Predictor
from unsmear.priors.prior import Prior

# Rows that the estimator is given. The effects' own error is larger than what more would gain.
MOST_STANDARDISED = 250_000
# The rows that stand for all: this many strata of equal weight, and more in the tails.
STRATA = np.union1d(np.linspace(0, 1, 385), ndtr(np.linspace(-3.8, 3.8, 39)[np.r_[:6, -6:0]]))
# A row that is surely null says nothing about the others' distribution.
LEAST_WEIGHT = 1e-3
# The rows on which the conditional prior must beat the pooled one.
CHECKED_ROWS = 8192
# Beyond this many rows, the quick stand-in for the pooled fit is made, on at most this many bins and points.
MANY_ROWS, GRID_BINS, GRID_POINTS = 10_000, 2000, 200


@attrs.frozen(eq=False)
class Conditioned(Estimate):
    """An estimate with a conditional prior, and the standardised problem and estimate that it rests on."""

    base_problem: Problem = attrs.field(kw_only=True)
    base: Estimate = attrs.field(kw_only=True)


def conditioned(
    estimator: MixingEstimator,
    problem: Problem,
    precision: Precision | None,
    run: Callable[[MixingEstimator, Problem], Estimate],
) -> Estimate:
    """The estimate that `run` makes of the standardised rows, or of the rows as they are if that serves as well."""
    pooled = cache(partial(run, estimator, problem))
    # With many rows, a quick stand-in spares the estimator a fit that strong effects would make useless.
    is_quick = problem.extent.rows > MANY_ROWS and set(estimator.location_options) <= {"null"}
    is_quick = is_quick and (bool(problem.sample.covariates) or _suits_a_grid(problem.bins))
    guide = _on_a_grid(problem) if is_quick else pooled().distribution
    if not (problem.sample.covariates or trends_of(guide, problem.bins).is_suggestive):
        return pooled()
    null = _null_of(estimator, guide, problem.support)
    if not (chosen := choose(problem, precision, guide, null)):
        return pooled()
    fit, precision = chosen
    prior, sd = _working_prior(fit, precision, problem)
    rows = _rows_to_standardise(fit, problem)
    effects, dependence = prior.effects(rows), prior.dependence
    exact = Standardising(dependence.link, dependence.pivot, effects.location, effects.scale)
    standard, _ = exact.widened(effects.doubt, dependence.pivot, sd**2).rows(rows)
    base_problem = Problem(standard, problem.support, problem.seed, rounding=None)
    null_stays = fit.form == "proportional" or (fit.form == "shifted" and null in problem.support)
    options: dict[str, Any] = {} if null_stays or "null" not in estimator.location_options else {"null": None}
    if not null_stays and dependence.location.terms and "mode" in estimator.location_options:
        # Standard values lie about the pivot, so a mode that was fixed moves there with them.
        is_fixed = getattr(estimator, "mode", None) is not None
        options["mode"] = float(dependence.link.inverse(np.array(dependence.pivot))) if is_fixed else None
    base = run(attrs.evolve(estimator, **options), base_problem)
    prior = attrs.evolve(prior, base=base.distribution, assumed_sd=sd)
    # The working model can mistake its own misfit for an effect of precision, as with a few sharp spikes.
    if not (
        rows.covariates
        or _beats(prior, guide, problem)
        or (is_quick and _beats(prior, pooled().distribution, problem))
    ):
        return pooled()
    known = base.trouble, base.notes, base.chosen, base.diagnostics
    return Conditioned(prior, *known, coverage=base.coverage, base_problem=base_problem, base=base)


def working_estimate(problem: Problem, pooled: Distribution) -> Prior:
    """The working model's own prior, which allows for rows that were not seen. It is `pooled` if nothing has an effect."""
    precision = Precision.of(unselected(problem.sample)) if problem.precision == "model" else None
    if not (chosen := choose(problem, precision, pooled, None)):
        return pooled
    fit, (prior, sd) = chosen[0], _working_prior(*chosen, problem)
    base = distribution_of(
        fit.mixture, fit.design.link, fit.location.intercept, np.exp(fit.log_scale.intercept)
    )
    return attrs.evolve(prior, base=base, assumed_sd=sd, dependence=_entangled(prior.dependence, fit))


def _entangled(dependence: Dependence, fit: Regression) -> Dependence:
    """With variances that allow for all the other terms. Where rows go unseen, level and spread mimic each other."""
    of_part = fit.scores.location / fit.priors()[1], fit.scores.log_scale
    shapes = [[each.values for each in additive.candidates] for additive in fit.predictors[:2]]
    scores = np.array(
        [score * each for score, own in zip(of_part, shapes, strict=True) for each in own] + [*of_part]
    )
    information = (scores * fit.design.rows.weights) @ scores.T
    size = np.sqrt(information.diagonal()) + 1e-100
    factors = iter(np.linalg.inv(information / np.outer(size, size) + 0.01 * np.eye(size.size)).diagonal())
    location, log_scale = (
        attrs.evolve(own, terms=[attrs.evolve(term, inflation=float(next(factors))) for term in own.terms])
        for own in (dependence.location, dependence.log_scale)
    )
    return attrs.evolve(dependence, location=location, log_scale=log_scale)


def _suits_a_grid(bins: Observations) -> bool:
    """Whether the grid can resolve nearly all the rows. If not, any smooth prior would beat it, and pass for an effect."""
    low, high = weighted_quantile(bins.centre, bins.weights, np.array([0.25, 0.75]))
    return bool(weighted_quantile(bins.resolution, bins.weights, 0.01) > 4 * (high - low) / GRID_POINTS)


def _on_a_grid(problem: Problem) -> Distribution:
    """About the likeliest distribution of all."""
    bins = problem.bins_at_most(GRID_BINS)
    grid = resolving_grid(bins, problem.support, 2, GRID_POINTS)
    likelihood = scaled_likelihood(np.maximum(bins.log_likelihood(grid), -1e100))
    return Distribution.from_atoms(grid, mixture_weights(likelihood, bins.weights, tolerance=1.0)[0])


def _beats(prior: Conditional, pooled: Distribution, problem: Problem) -> bool:
    """Whether the rows are likelier under their own priors. No one row may decide it."""
    rows = problem.source.sampled(CHECKED_ROWS)
    rows = problem.rounding.added_to(rows) if problem.rounding else rows
    return bool(rows.weights @ np.clip(prior.log_marginal(rows) - pooled.log_marginal(rows), -30, 30) > 0)


def _null_of(estimator: MixingEstimator, pooled: Distribution, support: tuple[float, float]) -> float | None:
    """The estimator's `null`, or another place among its options at which it found an atom."""
    for option in estimator.location_options:
        place = getattr(estimator, option)
        if (
            place is not None
            and support[0] <= place <= support[1]
            and (option == "null" or place in pooled.lower[pooled.is_atom])
        ):
            return float(place)
    return None


def _working_prior(
    fit: Regression, precision: Precision | None, problem: Problem
) -> tuple[Conditional, float]:
    """The prior but for its base, and the working model's sd for a typical row."""
    design, rows = fit.design, fit.design.rows
    for additive in fit.predictors:
        additive.prune()
    location = Predictor(fit.null) if fit.form == "proportional" else fit.location.predictor()
    log_scale = attrs.evolve(fit.log_scale.predictor(), intercept=0.0)
    share = fit.share.predictor() if fit.form == "null" else None
    dependence = Dependence(design.link, precision, design.axes, location, log_scale, share, fit.null)
    sd = float(np.exp(fit.log_scale.intercept) * np.sqrt(variance_of(fit.mixture)))
    features = {name: design.features[name] for name in dependence.names}
    if problem.extent.rows > len(rows) and any(term.categories for term in location.terms):
        dependence, influential = refitted(dependence, problem, sd)
    else:
        which = fit.leverage > INFLUENTIAL
        keys = keys_of(rows.x[which], {name: column[which] for name, column in features.items()})
        influential = in_order(np.array([keys, fit.own_pull[which], fit.doubt[which]]))
    effects = dependence.at(features)
    picked, weights = _typical(
        effects.location if location.terms else effects.scale + effects.share, rows.weights
    )
    typical = {name: column[picked] for name, column in features.items()}
    return Conditional(Distribution.from_atoms(0, 1), dependence, typical, weights, influential), sd


def _typical(values: Array, weights: Array) -> tuple[Indices, Array]:
    """Rows at the middles of strata of these values, and the strata's weights."""
    if values.size <= STRATA.size:
        return np.arange(values.size), weights / weights.sum()
    order = np.argsort(values, kind="stable")
    middles = (STRATA[1:] + STRATA[:-1]) / 2
    return order[np.searchsorted(np.cumsum(weights[order]), middles * weights.sum())], np.diff(STRATA)


def _rows_to_standardise(fit: Regression, problem: Problem) -> Observations:
    """Standardised rows bin only if their errors are additive, so fewer are used otherwise."""
    if fit.form == "null":
        rows = fit.design.rows
        weights = rows.weights * (1 - fit.scores.null)
        return rows.with_weights(weights * (1 - fit.scores.null > LEAST_WEIGHT))
    is_additive = fit.design.link.name == "identity" and "additive" in problem.sample.error.traits
    rows = problem.source.sampled(MOST_STANDARDISED) if is_additive else problem.sample
    return problem.rounding.added_to(rows) if problem.rounding else rows
