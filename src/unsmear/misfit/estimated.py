"""Tells standard errors that vary by chance from true values whose spread depends on precision.

Either can make precise rows scatter further than the others suggest. But chance also makes vague rows scatter
less than their errors, and by an amount that the standard errors' own distribution foretells.
"""

import numpy as np
from scipy.special import chdtri, digamma, polygamma

from unsmear.arrays import Array
from unsmear.mixtures.weights import mixture_weights
from unsmear.model.observations import Observations

# The models are compared only if precise rows lie far out more often than the rest, by this many standard errors.
SUSPECT = 3.0
DFS, TOLERANCE = (2, 4, 9), 0.3
# Chance must account for a share between these of the variance of the log standard errors.
BY_CHANCE = (0.2, 1.25)
# The true values' variance may also go as these powers of the error's.
POWERS = (0, -0.3, -1)
# Known errors may be misstated or heavy-tailed. These multiply their variances.
MISSTATED, TAILS = 0.85, np.array([[2.5], [6.0]])
# The median of chi-square on one degree of freedom.
MEDIAN_SQUARE = 0.455
# In typical errors. Squares of squares then stay finite.
FARTHEST = 1e12
LEVELS = (np.arange(7)[:, None, None] + 0.5) / 7


def gain_if_estimated(rows: Observations) -> float:
    """The log-likelihood that normal errors gain if their sds were estimated, over any dependence on known ones."""
    if rows.error.name != "normal" or not rows.error.varying:
        return 0.0
    sd, counts = rows.resolution, rows.weights
    unit = np.median(sd)
    known = np.clip(sd / unit, 1 / FARTHEST, FARTHEST) ** 2
    x = np.clip((rows.x - np.median(rows.x)) / unit, -FARTHEST, FARTHEST)
    log = np.log(known) - np.average(np.log(known), weights=counts)
    squares = _about_trend(x, log, counts, known) ** 2
    relative = squares / (known + max(float(np.median(squares / MEDIAN_SQUARE - known)), 0))
    if -2 * (counts * log) @ (relative > np.median(relative)) <= SUSPECT * np.sqrt(counts @ log**2):
        return 0.0
    true = np.r_[0, np.geomspace(np.quantile(known, 0.1) / 4, squares.max(), 12)][:, None]

    def highest(variances: Array) -> float:
        """Over mixtures along the last axis but one, of even mixtures along any before it."""
        variances = variances.reshape(-1, *variances.shape[-2:])
        likelihood = np.mean(np.exp(-squares / variances / 2) * np.sqrt(known / variances), axis=0) + 1e-100
        mass, _ = mixture_weights(likelihood / likelihood.max(axis=0), counts, TOLERANCE)
        return float(counts @ np.log(mass @ likelihood))

    possible = (_true_variances(known, log, counts, df) for df in DFS)
    estimated = max((highest(true + each) for each in possible if each is not None), default=-np.inf)
    rivals = [true * np.exp(power * log) + size * known for power in POWERS for size in (MISSTATED, 1)]
    return estimated - highest(np.vstack([*rivals, TAILS * known]))


def _about_trend(x: Array, log: Array, counts: Array, known: Array) -> Array:
    """x, whose median is zero, less a line in the log of the variance, which far rows do not set."""
    variance = known + np.median(x**2) / MEDIAN_SQUARE
    design = np.array([np.ones_like(log), log])
    weighted = design * counts / (variance + x**2 / 4)
    return np.asarray(x - np.linalg.lstsq(weighted @ design.T, weighted @ x)[0] @ design)


def _true_variances(known: Array, log: Array, counts: Array, df: int) -> Array | None:
    """Quantiles of each row's true variance, as in Smyth (2004). None if `df` does not suit their spread."""
    spread, chance = np.average(log**2, weights=counts), polygamma(1, df / 2)
    if not BY_CHANCE[0] < chance / spread < BY_CHANCE[1]:
        return None
    prior = 1 + 2 / max(spread - chance, 0.01)
    typical = known * np.exp(digamma(prior / 2) - digamma(df / 2) - log)
    return np.asarray(df * (typical + known) / chdtri(prior + df, LEVELS))
