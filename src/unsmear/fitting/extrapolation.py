"""How much of a distribution lies so far beyond a limit that the data say nothing of where."""

import numpy as np

from unsmear.arrays import even_picks
from unsmear.data.problem import Problem
from unsmear.mixtures.seen import log_seen
from unsmear.model.censored import Censored
from unsmear.model.selection import Selective
from unsmear.model.wrapped import layer
from unsmear.priors.prior import Prior

# A true value is extrapolated if it gives a value within the limits less often than this.
RARELY = 0.02
LEVELS, ROWS = (np.arange(400) + 0.5) / 400, 32


def limit_variables(problem: Problem, prior: Prior) -> dict[str, float]:
    """The shares that are `extrapolated` and `unseen`, where the error has limits."""
    rows = problem.sample
    censored, selective = layer(rows.error, Censored), layer(rows.error, Selective)
    if not (censored or selective):
        return {}
    some = even_picks(rows.weights, ROWS)
    theta, log, variables = prior.overall().quantile(LEVELS)[:, None], np.zeros(()), {}
    if censored:
        limited = censored.take(some)
        log = log + limited.error.log_chance(limited.floor, limited.ceiling, theta)
    if selective:
        log = log + selective.take(some).log_seen(theta)
        like = rows if rows.covariates else problem.bins
        variables["share_unseen"] = float(1 - like.n / (like.weights @ np.exp(-log_seen(prior, like))))
    return variables | {"share_extrapolated": float(np.mean(np.exp(log).mean(axis=1) < RARELY))}


def limit_notes(variables: dict[str, float]) -> list[str]:
    """Those shares in words."""
    notes = []
    if (unseen := variables.get("share_unseen")) is not None:
        notes.append(
            "The distribution is of all true values. Under 1% of them were not seen."
            if unseen < 0.01
            else f"The distribution is of all true values, including the {unseen:.0%} not seen."
        )
    if variables.get("share_extrapolated", 1) < 0.01:
        notes.append("Under 1% of the distribution is extrapolated.")
    elif variables:
        notes.append(
            f"{variables['share_extrapolated']:.0%} of the distribution is extrapolated: "
            "its values are so rarely observed that the data say next to nothing about its shape."
        )
    return notes
