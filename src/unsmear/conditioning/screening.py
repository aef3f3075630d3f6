"""A quick test of whether true values depend on their rows' precision, under a prior that assumes they do not.

If they do not, a feature's posterior mean averages to its prior mean at every level of precision. That difference
is the score for tilting the distribution along the feature, so it can be regressed on the precision, whatever the
error model.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from unsmear.arrays import Array
from unsmear.mixtures.likelihoods import scaled_likelihood
from unsmear.model.observations import Observations
from unsmear.priors.distribution import Distribution

ATOMS = 40
# In resolutions. A row further than this from every atom lies in a tail that they leave out.
FARTHEST = 3.0
# For each shape, the z below which the regression would find no effect worth keeping.
HINTS = np.array([2.0, 2.3, 2.5, 2.6, 2.7])


class Trends(NamedTuple):
    """Arrays of shape (change, shape). The first two changes tilt the prior upwards and outwards.

    The shapes are a line in the log of the error's size, a valley, and then ever shorter waves.
    """

    z: Array
    tilt: Array
    """In prior sds of the feature, for each sd of the shape."""

    @property
    def is_suggestive(self) -> bool:
        """Whether a regression on precision is worth fitting. Most data with no dependence are spared it."""
        return not np.all(np.abs(self.z) < HINTS)


def trends_of(prior: Distribution, rows: Observations) -> Trends:
    """How the prior would have to change to suit rows of each precision."""
    theta = prior.quantile((np.arange(ATOMS) + 0.5) / ATOMS)
    middle = theta[ATOMS // 2]
    features = np.array([theta - middle, np.abs(theta - middle)])
    features -= features.mean(axis=1, keepdims=True)
    features /= features.std(axis=1, keepdims=True) + 1e-6 * np.ptp(theta) + 1e-300
    # A row that is impossible at every point says nothing.
    joint = scaled_likelihood(np.maximum(rows.log_likelihood(theta), -1e100))
    *tilts, mean = np.vstack([features, theta - middle]) @ joint / joint.sum(axis=0)
    # Tilting cannot move mass to where the prior has none, so shifting and widening it are tested too.
    offset, resolution = rows.centre - middle, rows.resolution
    residual = np.clip((offset - mean) / resolution, -FARTHEST, FARTHEST) * resolution.min() / resolution
    distance = (offset + middle - prior.mean()) / np.hypot(prior.sd(), resolution)
    return _regressed(np.array([*tilts, residual, np.minimum(np.abs(distance), 1e6) ** 2 - 1]), rows)


def _regressed(scores: Array, rows: Observations) -> Trends:
    # A count's own resolution depends on x, which would bias the test, so all rows are given the same x.
    size = np.log(rows.error.resolution(np.full_like(rows.x, rows.x.min())))
    size = size - np.average(size, weights=rows.weights)
    size /= np.sqrt(np.average(size**2, weights=rows.weights)) + 1e-9
    information = rows.weights * scores**2 + 1e-300
    shapes = np.vstack(
        [size, np.sqrt(2) * np.cos(np.pi * np.arange(2, len(HINTS) + 1)[:, None] * ndtr(size))]
    )
    # A tilt that all rows share is no dependence.
    centred = shapes - (information @ shapes.T / information.sum(axis=1, keepdims=True))[..., None]
    score = np.einsum("fr,fsr->fs", rows.weights * scores, centred)
    variance = np.einsum("fr,fsr->fs", information, centred**2) + 1e-9
    return Trends(score / np.sqrt(variance), score / variance)
