"""What is not known about true values whose rows were not all seen. Rows that were filled in would hide it."""

from typing import Any, cast

import attrs
import numpy as np
import pandas as pd
from scipy.special import ndtri

from unsmear.arrays import even_picks
from unsmear.data.problem import Problem
from unsmear.fitting.odds import Odds
from unsmear.model.observations import Observations
from unsmear.model.selection import Selected
from unsmear.model.wrapped import layer
from unsmear.priors.conditional import Conditional
from unsmear.priors.dependence import Dependence
from unsmear.priors.distribution import Distribution
from unsmear.priors.effects import Term
from unsmear.priors.ensemble import Ensemble

# This many rows' errors stand for all.
STAND_INS = 32
# The most that other odds may change the log of a mass.
STEEPEST = 4.0
# In standard errors, a correlation that is not chance.
CLEAR = 3.0


def moved(draws: Ensemble, pooled: Distribution, prior: Conditional, rows: Observations) -> Ensemble:
    """Draws about the prior's overall distribution, from those of a fit that left the covariates out.

    That fit is sound unless the rows' priors go with their errors or limits. Then only its spread is kept.
    """
    effects = prior.effects(rows)
    columns = [effects.location, effects.scale, *rows.error.varying.values()]
    correlations = pd.DataFrame(np.transpose(columns)).rank().corr().iloc[:2, 2:]
    if not (correlations.abs() > CLEAR / np.sqrt(len(rows))).any(axis=None):
        return draws
    ends = np.where(draws.lower == draws.upper, draws.upper, np.nextafter(draws.upper, -np.inf))[:-1]
    below = np.sort(
        np.cumsum(draws.mass[:, :-1], axis=1) + prior.overall().cdf(ends) - pooled.cdf(ends)
    ).clip(0, 1)
    return attrs.evolve(draws, mass=np.diff(below, prepend=0, append=1))


def no_surer(prior: Conditional, seen: Dependence) -> Conditional:
    """With each effect's band as wide as in `seen`, which was fitted to the rows that were seen alone."""

    def variance(term: Term, dependence: Dependence) -> float:
        return term.inflation * float(prior.typical_weights @ term.at(dependence.axes, prior.typical)[1])

    def inflated(term: Term, others: tuple[Term, ...]) -> Term:
        own = variance(term, prior.dependence)
        wanted = max([own, *(variance(other, seen) for other in others if other.names == term.names)])
        return attrs.evolve(term, inflation=term.inflation * wanted / own) if own > 0 else term

    parts: dict[str, Any] = {
        name: attrs.evolve(own, terms=[inflated(term, seen.predictors[name].terms) for term in own.terms])
        for name, own in prior.dependence.predictors.items()
        if name in seen.predictors
    }
    return attrs.evolve(prior, dependence=attrs.evolve(prior.dependence, **parts))


def over_odds(draws: Ensemble, odds: Odds, problem: Problem) -> Ensemble:
    """Each draw with odds of its own, drawn within their limits.

    To first order, a posterior moves with a parameter by its covariance with that parameter's score.
    """
    rows, n = problem.sample, problem.extent.n
    selected = cast(Selected, layer(rows.error, Selected)).take(even_picks(rows.weights, STAND_INS))
    middles = (draws.lower + draws.upper)[:, None] / 2
    inside = draws.mass @ np.exp(selected.windowed.log_chance(*selected.window, middles))
    score = -n * np.mean(odds.estimate * inside / (1 - (1 - odds.estimate) * inside), axis=1)
    response = (score - score.mean()) @ draws.mass / (draws.mass.sum(axis=0) + 1e-100)
    reach = np.random.default_rng(0).permutation(ndtri((np.arange(len(draws)) + 0.5) / len(draws))) / 1.96
    change = np.abs(reach) * np.log(np.where(reach < 0, odds.lower, odds.upper) / odds.estimate)
    mass = draws.mass * np.exp(np.outer(change, response).clip(-STEEPEST, STEEPEST))
    return attrs.evolve(draws, mass=mass / mass.sum(axis=1, keepdims=True))
