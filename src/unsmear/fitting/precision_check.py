"""Checks that true values do not depend on their rows' precision, for a fit that assumes so."""

import numpy as np

from unsmear.conditioning.choosing import choose
from unsmear.conditioning.screening import trends_of
from unsmear.data.problem import Problem
from unsmear.model.precision import Precision
from unsmear.priors.distribution import Distribution

# The log Bayes factor that confirms an alarm.
CONFIRMED = 5.0
FEWEST_OBSERVATIONS = 30
# Four trends are tested, so this gives a false alarm less than once in a thousand fits.
SIGNIFICANT = 3.8
# For each feature, the tilt that is too small to matter however certain it is.
NEGLIGIBLE = np.array([[0.11], [0.22]])
# By the feature, and by whether the tilt is upwards.
WORDS = np.array([["higher", "lower"], ["more spread", "less spread"]])
WHERE = ("in precise rows than in vague ones", "in rows of middling precision than in the others")


def dependence_on_precision(prior: Distribution, problem: Problem) -> str | None:
    """A note on the dependence, if there is clear evidence of one."""
    rows = problem.bins
    if not rows.error.varying or problem.sample.covariates or rows.n < FEWEST_OBSERVATIONS:
        return None
    z, tilt = (values[: len(WORDS), : len(WHERE)] for values in trends_of(prior, rows))
    if not (clear := np.argwhere((np.abs(z) > SIGNIFICANT) & (np.abs(tilt) > NEGLIGIBLE)).tolist()):
        return None
    # That test is quick, but a prior that fits badly also sets the rows apart. The regression must agree.
    chosen = choose(problem, Precision.of(problem.sample), prior, None)
    if not chosen or max(c.log_bayes_factor for c in chosen[0].candidates) <= CONFIRMED:
        return None
    feature, shape = min(clear, key=lambda trend: trend[1])
    return (
        f"The true values seem to depend on precision: they are {WORDS[feature, int(z[feature, shape] > 0)]} "
        f"{WHERE[shape]} (z = {abs(z[feature, shape]):.1f}). The fit assumes that they do not, so it shrinks "
        'some rows the wrong way. Use precision="model", or the default estimator.'
    )
