"""The priors under which rows' intervals and probabilities allow for what the fit leaves unknown."""

from __future__ import annotations

import attrs
import numpy as np
import xarray as xr

from unsmear.arrays import Array, weighted_quantile
from unsmear.data.spacing import FEWEST
from unsmear.mixtures.weights import mixture_weights
from unsmear.priors.conditional import Conditional
from unsmear.priors.distribution import Distribution
from unsmear.priors.prior import Prior
from unsmear.results.schema import conditional_of
from unsmear.uncertainty.bins import SavedBins
from unsmear.uncertainty.derived import model_draws

# After n rows, the next comes from somewhere new with a chance of about 1 / n. Adding this to n spares a few
# rows, whose draws have long tails already.
TAIL_ROWS = 20
# Fewer rows say nothing about each other. They get those tails alone, this many times as wide.
FEWEST_TO_SHRINK, FLAT = 3, 30
# The knots of those tails, as the asinh of their distance in spreads: close at first, and in all out to 1e15.
TAIL_KNOTS = np.r_[np.arange(0, 6, 0.5), np.arange(6, 12), np.arange(12, 36, 2)]
# A fit holds some lone rows to be real if it gives their place this share of their own weight.
HELD = 0.1
# The cautious prior is fitted as if this many more rows were known to be null.
IMAGINED_NULLS = 3.0
# It may move onto the null what lies within these distances of it, in errors of the rows there.
CLEARINGS = np.array([0.25, 0.5, 1.0])
# Its atoms stand for rings that end at these distances, in the same unit. Widths in proportion to the distance
# serve a row of any precision, since only one within a few of its own errors of the null has a doubtful sign.
RINGS = np.r_[np.geomspace(1e-3, 0.1, 8), np.geomspace(0.14, 12, 20), np.geomspace(20, 1e4, 8)]


@attrs.frozen(eq=False)
class RowPriors:
    """What stands in for the estimate in everything about a row but its posterior mean."""

    predictive: Prior
    """The law of a new true value, averaged over the distributions that the data allow."""
    cautious: Prior | None
    """The same, with as many values exactly at the null as the data cannot rule out. It serves only for signs."""
    lacks_null: bool = False
    """Whether the estimate has an atom at the null and `predictive` has not. Then `cautious` gives all probabilities."""
    typical_error: float = 0.0
    """Set where the effects can make exact nulls pass for small values. Signs then need a margin."""


def row_priors(fit: xr.Dataset, null: float) -> RowPriors | None:
    """From the variables of a fit, if they include its bins."""
    if conditional := conditional_of(fit):
        return _around_base(*conditional, SavedBins.of(fit), null)
    if (bins := SavedBins.of(fit)) is None:
        return None
    average = _level_at_lone_rows(model_draws(fit, bins).overall(), bins)
    predictive = _with_tails(average, bins)
    if not bins.support[0] <= null <= bins.support[1]:
        return RowPriors(predictive, None)
    lacks_null = has_atom(Distribution.from_variables(fit), null) and not has_atom(predictive, null)
    return RowPriors(predictive, _cautious(predictive, bins, null), lacks_null)


def _around_base(
    prior: Conditional, base: xr.Dataset, bins: SavedBins | None, null: float
) -> RowPriors | None:
    """The same effects around the base's own priors. An atom there is the null only if no row moves it."""
    if not (own := row_priors(base, null)):
        return None

    def around(law: Prior) -> Conditional:
        return attrs.evolve(prior, base=law.overall(), assumed_sd=np.nan)

    dependence, error = prior.dependence, 0.0
    stays = dependence.pivot == null and not dependence.location.terms
    # A covariate can also hide nulls by shrinking their spread to next to nothing.
    by_precision = {dependence.precision.name} if dependence.precision else set()
    hides_nulls = not stays or bool(set(dependence.names) - by_precision)
    if bins and hides_nulls and not (dependence.share and dependence.null == null):
        error = float(weighted_quantile(bins.resolution, bins.weights, 0.5))
    if not stays:
        return RowPriors(around(own.predictive).blurred(), None, False, error)
    return RowPriors(around(own.predictive), own.cautious and around(own.cautious), own.lacks_null, error)


def has_atom(law: Distribution, at: float) -> bool:
    """Whether some true values are exactly this one."""
    return bool(np.any(law.lower[law.is_atom] == at))


def _with_tails(law: Distribution, bins: SavedBins) -> Distribution:
    """With a little of Student's t on 3 degrees of freedom added, so that a row far from all others is left where it is."""
    too_few = bins.n < FEWEST_TO_SHRINK
    middle, spread = bins.mode, bins.spans.spread * (FLAT if too_few else 1)
    knots = np.unique(np.clip(middle + spread * np.sinh(np.r_[-TAIL_KNOTS, TAIL_KNOTS]), *bins.support))
    tails = Distribution.from_density(knots, (1 + ((knots - middle) / spread) ** 2) ** -2)
    return tails if too_few else Distribution.mixture([law, tails], [bins.n + TAIL_ROWS, 1])


def _level_at_lone_rows(law: Distribution, bins: SavedBins) -> Distribution:
    """Flat around a few rows far from the rest. A peak there would be their own likelihood, counted twice."""
    spans = bins.spans
    lone = (spans.count < FEWEST) & (spans.count.max() >= FEWEST)
    # Where the fit has put no true values, it has explained the rows by the tails of their errors.
    lone &= law.cdf(spans.upper) - law.cdf(np.nextafter(spans.lower, -np.inf)) > HELD * spans.count / bins.n
    if not lone.any():
        return law
    lower, upper = spans.lower[lone], spans.upper[lone]
    law = law.split(np.r_[lower, upper])
    inside = (law.lower >= lower[:, None]) & (law.upper <= upper[:, None])
    rest, mass = law.take(~inside.any(axis=0)), np.maximum(inside @ law.mass, spans.count[lone] / bins.n)
    return Distribution.from_pieces(
        np.r_[rest.lower, lower], np.r_[rest.upper, upper], np.r_[rest.mass, mass], np.r_[rest.tilt, 0 * mass]
    )


def _cautious(law: Distribution, bins: SavedBins, null: float) -> Distribution:
    """The likeliest mixture of an atom at the null and of `law`, cleared from around it to various distances.

    Values very near the null cannot be told from it, and the imagined nulls break that tie in its favour.
    """
    middle = bins.edges[:-1] + bins.width / 2
    at_null = _likelihood_at(bins, middle, null)
    error = np.average(bins.resolution, weights=bins.weights * at_null / bins.resolution**2)

    def kept(theta: Array) -> Array:
        distance = np.abs(theta - null) / error
        return np.vstack([distance > 0, -np.expm1(-((distance / CLEARINGS[:, None]).clip(0, 10) ** 2) / 2)])

    # The first of an edge's two copies lies below the atom there.
    below = law.cdf(
        np.where(np.append(bins.width == 0, False), np.nextafter(bins.edges, -np.inf), bins.edges)
    )
    slabs = kept(middle) * np.diff(below) + 1e-100
    totals = slabs.sum(axis=1)
    likelihood = np.vstack([at_null, slabs / totals[:, None] @ bins.likelihood])
    imagined = np.eye(len(likelihood), 1) + 1e-100
    mass, _ = mixture_weights(np.c_[likelihood, imagined], np.append(bins.weights, IMAGINED_NULLS))
    location, share = _atoms_around(law, null, error)
    # One row's worth of the original is kept, so that no true value is ruled out.
    factor = mass[1:] / totals @ kept(location) + 1 / (bins.n + 1)
    return Distribution.from_atoms(np.append(location, null), np.append(share * factor, mass[0]))


def _atoms_around(law: Distribution, null: float, error: float) -> tuple[Array, Array]:
    """The means and masses of rings around the null. They do for a row's sign, and are much quicker than pieces."""
    cuts = null + error * np.r_[-RINGS[::-1], 0, RINGS]
    law = law.split(cuts)
    law = law.take((law.lower != null) | (law.upper != null))
    offset = law.lower - null + law.mean_offset
    _, ring = np.unique(np.searchsorted(cuts, null + offset), return_inverse=True)
    mass = np.bincount(ring, law.mass)
    return null + np.bincount(ring, law.mass * offset) / mass, mass.astype(np.float64)


def _likelihood_at(bins: SavedBins, middle: Array, theta: float) -> Array:
    """Each bin's likelihood at a point, between those of the pieces beside it."""
    place = np.interp(theta, middle, np.arange(middle.size))
    return np.asarray(np.maximum(1 - np.abs(np.arange(middle.size) - place), 0) @ bins.likelihood)
