"""Rows' posteriors piece by piece, for questions that differ from row to row and so cannot be tabulated.

The likelihood at each piece's mean is enough wherever a posterior spreads over many pieces. Precise rows get finer
pieces around them if they have neighbours to share those with, and are otherwise integrated in full.
"""

from collections.abc import Iterator
from functools import cached_property

import attrs
import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from unsmear.arrays import Array, Indices, Mask, chunks
from unsmear.model.observations import Observations
from unsmear.model.pieces import Pieces, share_of_mass, share_of_width
from unsmear.model.standardising import Standardising
from unsmear.quadrature.blocking import cuts_around, neighbours, row_blocks
from unsmear.quadrature.integrals import integrate, normalised, pairs_of
from unsmear.quadrature.pairs import find_level, running_sum

# The prior is cut at these of its quantiles, and at this many even steps across its bulk.
LEVELS, EVEN_STEPS = ndtr(np.linspace(-5.4, 5.4, 73)), 40
# One point for each piece will do if none holds more of the posterior than this. Means and quantiles are then
# within about 0.01 posterior sds.
HEAVIEST = 0.2
BLOCK_ROWS = 768
# This many precise rows that lie close together share finer cuts, this far apart in their resolutions.
FEWEST_NEIGHBOURS, LOCAL_STEP = 128, 0.4


@attrs.frozen(eq=False)
class PiecePosterior:
    """Some rows' posteriors, as arrays of shape (piece, row). An impossible row has `log_marginal` -inf."""

    prior: Pieces
    rows: Observations
    log_marginal: Array
    weight: Array
    mean: Array
    """Of the true value, given that it lies in the piece."""
    variance: Array | float
    rough: Mask | None
    """The pairs whose likelihood is far from linear across the piece. None if no pair was integrated."""

    @property
    def possible(self) -> Mask:
        """Which rows could have come from the prior."""
        return np.isfinite(self.log_marginal)

    def moments(self, mapping: Standardising) -> tuple[Array, Array]:
        """The mean and variance of the true values, where the pieces are of standard values."""
        if mapping.link.name != "identity":
            # Two points for each piece, with its mean and variance.
            sd = np.sqrt(self.variance)
            points = (
                [mapping.true(self.mean)]
                if self.rough is None
                else [mapping.true(self.mean + s * sd) for s in (-1, 1)]
            )
            mean = np.mean([np.einsum("kr,kr->r", self.weight, each) for each in points], axis=0)
            return mean, np.mean(
                [np.einsum("kr,kr->r", self.weight, (each - mean) ** 2) for each in points], axis=0
            )
        if self.rough is None:
            offset = self.mean[:, 0] - mapping.pivot
            first, second = np.array([offset, offset**2]) @ self.weight
            mean, variance = mapping.pivot + first, np.maximum(second - first**2, 0)
        else:
            mean = np.einsum("kr,kr->r", self.weight, self.mean)
            variance = np.einsum("kr,kr->r", self.weight, (self.mean - mean) ** 2 + self.variance)
        return mapping.true(mean), mapping.scale**2 * variance

    def sides(self, null: Array) -> Array:
        """The chances of lying below, at and above each row's own `null`."""
        prior, row = self.prior, np.arange(len(self.rows))
        piece, share = prior.locate(null)
        # The piece that begins at an atom is located in its place.
        piece -= (piece > 0) & (prior.lower[piece - 1] == null)
        own, at = self.weight[piece, row], prior.is_atom[piece] & (prior.lower[piece] == null)
        within = self._share_below(piece, share)
        # Each side is summed from its own end, so that a tiny chance keeps its digits.
        before = np.where(piece > 0, self._running[piece - 1, row], 0)
        after = np.where(piece < len(prior) - 1, self._running_back[len(prior) - 2 - piece, row], 0)
        return np.array([before + own * within * ~at, own * at, after + own * (1 - within) * ~at])

    def quantile(self, level: Array | float) -> tuple[Array, Array]:
        """The quantiles at each row's own levels, and the share of each one's piece that lies below it."""
        piece, within = find_level(self.weight, self._running, level)
        found: Array = self.prior.lower[piece]
        if self.rough is None:
            found += self.prior.width[piece] * share_of_width(within, self._tilt(piece))
        elif (spread := ~self.prior.is_atom[piece]).any():
            row = np.nonzero(spread)[-1]
            pairs = pairs_of(self.prior, piece[spread], self.rows.take(row))
            found[spread] = pairs.quantile(within[spread], self.rough[piece[spread], row])
        return found, within

    @cached_property
    def _running(self) -> Array:
        return running_sum(self.weight)

    @cached_property
    def _running_back(self) -> Array:
        return running_sum(self.weight[::-1])

    def _share_below(self, piece: Indices, share: Array) -> Array:
        """The share of the piece's posterior that lies in this share of its width."""
        if self.rough is None:
            return share_of_mass(share, self._tilt(piece))
        found = share.copy()
        if (cut := (share > 1e-9) & (share < 1 - 1e-9)).any():
            whole, s = pairs_of(self.prior, piece[cut], self.rows.take(np.nonzero(cut)[-1])), share[cut]
            height, upper = 1 - whole.tilt * (1 - s), whole.lower + s * (whole.upper - whole.lower)
            part = attrs.evolve(
                whole,
                upper=np.maximum(upper, np.nextafter(whole.lower, np.inf)),
                tilt=whole.tilt * s / height,
            )
            with np.errstate(invalid="ignore"):
                found[cut] = np.fmin(s * height * np.exp(part.integrate()[0] - whole.integrate()[0]), 1)
        return found

    def _tilt(self, piece: Indices) -> Array:
        """The posterior's tilt in a piece: the prior's, plus the likelihood's slope between the pieces beside it."""
        beside = np.array([np.maximum(piece - 1, 0), np.minimum(piece + 1, len(self.prior) - 1)])
        weight = self.weight.take(beside * len(self.rows) + np.arange(len(self.rows)))
        left, right = np.log(weight / self.prior.mass[beside])
        apart = np.diff(self.mean.take(beside), axis=0)[0]
        slope = (right - left) / np.where(apart > 0, apart, np.inf)
        return np.asarray(np.clip(self.prior.tilt[piece] + slope * self.prior.width[piece] / 2, -1, 1))


def piece_posteriors(prior: Pieces, rows: Observations) -> Iterator[tuple[Indices, PiecePosterior]]:
    """Blocks of the rows, with their posteriors. The rows' errors must be neither zero nor infinite."""
    coarse, is_left = _coarsened(prior), np.ones(len(rows), dtype=bool)
    if coarse.is_atom.all() or not rows.is_kinked:
        blurred = np.flatnonzero(rows.resolution > coarse.width[coarse.locate(rows.centre)[0]])
        for chunk in chunks(blurred.size, BLOCK_ROWS):
            yield from _at_points(coarse, rows, blurred[chunk], is_left)
        if (precise := np.flatnonzero(is_left)).size >= FEWEST_NEIGHBOURS:
            for block in (precise[near] for near in neighbours(rows.take(precise))):
                cuts = cuts_around(rows.take(block), LOCAL_STEP * rows.resolution[block].min())
                if cuts is not None and block.size >= FEWEST_NEIGHBOURS:
                    yield from _at_points(_coarsened(prior, cuts), rows, block, is_left)
    if (rest := np.flatnonzero(is_left)).size:
        for where, near in row_blocks(prior, rows.take(rest)):
            some = rows.take(rest[where])
            exact = integrate(near, some, moments=True)
            found = normalised(exact.log_weight)
            yield rest[where], PiecePosterior(near, some, *found, exact.mean, exact.variance, exact.rough)


def _at_points(
    pieces: Pieces, rows: Observations, block: Indices, is_left: Mask
) -> Iterator[tuple[Indices, PiecePosterior]]:
    """Those rows of the block for which one point in each piece will do. They are struck from `is_left`."""
    points = pieces.lower + pieces.mean_offset
    log = rows.take(block).log_likelihood(points)
    log += np.log(pieces.mass)[:, None]
    log_marginal, weight = normalised(log)
    good = np.max(weight, axis=0, where=~pieces.is_atom[:, None], initial=0) <= HEAVIEST
    if not good.all():
        block, log_marginal, weight = block[good], log_marginal[good], weight.compress(good, axis=1)
    if block.size:
        is_left[block] = False
        yield (
            block,
            PiecePosterior(pieces, rows.take(block), log_marginal, weight, points[:, None], 0.0, None),
        )


def _coarsened(prior: Pieces, cuts: ArrayLike = ()) -> Pieces:
    """About a hundred pieces, each with the mass and mean of those that it replaces. Atoms and gaps stay."""
    if prior.is_atom.all():
        return prior
    first, last = prior.quantile([0.001, 0.999])
    edges = np.union1d(prior.quantile(LEVELS), np.append(np.linspace(first, last, EVEN_STEPS), cuts))
    cut = prior.split(edges)
    interval = np.searchsorted(edges, cut.lower, side="right")
    is_new = (np.diff(interval) > 0) | cut.is_atom[1:] | cut.is_atom[:-1] | (cut.lower[1:] > cut.upper[:-1])
    starts = np.flatnonzero(np.r_[True, is_new])
    lower, upper = cut.lower[starts], np.maximum.reduceat(cut.upper, starts)
    offset = cut.lower - lower.repeat(np.diff(starts, append=len(cut))) + cut.mean_offset
    mass = np.add.reduceat(cut.mass, starts)
    share = np.add.reduceat(cut.mass * offset, starts) / mass / np.where(upper > lower, upper - lower, np.inf)
    # The end pieces may reach very far. They are shortened to where a straight density has their mean.
    first_piece = slice(starts[1] if starts.size > 1 else None)
    inward = (upper[0] - cut.upper + cut.width * (3 - cut.tilt) / 6)[first_piece]
    lower[0] = max(lower[0], upper[0] - 3 * np.average(inward, weights=cut.mass[first_piece]))
    upper[-1] = lower[-1] + (upper[-1] - lower[-1]) * min(3 * share[-1], 1)
    return Pieces(lower, upper, mass, np.where(upper > lower, np.clip(6 * share - 3, -1, 1), 0))
