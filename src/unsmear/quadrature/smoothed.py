"""A short cut for many rows with normal errors, which integrates the prior once for them all.

A normal error is the sum of two smaller ones. The first is the same for all the rows, so the prior is smoothed by it
at evenly spaced points. What is left for each row is a sum over those points, and the trapezoid rule makes that exact
to about seven digits. Rows for which that is not certain are left to the general method.
"""

from collections.abc import Iterator
from typing import Self

import attrs
import numpy as np

from unsmear.arrays import Array, Indices, Mask, blocks, gauss_rule
from unsmear.model.observations import Observations
from unsmear.model.pieces import Pieces
from unsmear.quadrature.blocking import sides_of
from unsmear.quadrature.integrals import NODES
from unsmear.quadrature.summary import Summary

# Rows share points if their sds are within this factor, and they lie in a stretch this many of the least sd long.
ALIKE, STRETCH = 3.5, 90
# Fewer rows do not repay the smoothing.
FEWEST_ROWS = 64
# In the rows' least sd: the first error, the spacing of the points, and the widest piece.
BLUR, SPACING, WIDEST = np.sqrt(0.5), 0.55, 0.4
# The likelihood is steep where it decides a tiny chance of lying beyond the null, so pieces there are narrower.
NEAR_NULL = np.array([0.06, 0.15, 0.3])
# In a row's own sds: how far the points reach, and the distance beyond which a chance is zero in floating point.
REACH, UNREACHABLE = 7.5, 40.0
# A product of two factors above this does not underflow.
LOG_FLOOR, LOG_2 = -345.0, np.log(2)
# A sum is trusted if what it may have left out is under this share of it.
TOLERANCE = 1e-6
# A posterior under this share of its row's peak likelihood may lie where that is too steep for the pieces.
FAINT = 1e-6
# The way from a row to the values below the null never leads up, and that to those above it never down.
LEAST_WAY, MOST_WAY = np.array([[[-np.inf], [-np.inf], [0]], [[0], [np.inf], [np.inf]]])
# Quantiles are first looked for at every so many pieces.
STRIDE = 12
# A quantile with a smaller chance beyond it than this needs sums that are surer in proportion.
ORDINARY_TAIL = 0.01
# Outside these sds, the squares that make a `bell` could overflow or underflow.
LEAST_SD, MOST_SD = 1e-140, 1e140


@attrs.frozen(eq=False)
class Smoothed:
    """The `pieces` of a prior near some rows, and what they give at the `points` after an error of sd `blur`."""

    pieces: Pieces
    origin: float
    points: Array
    """Measured from the origin."""
    blur: float
    weight: Array
    """With shape (piece, point)."""
    totals: Array
    """At each point: the weight, two moments about the origin, and the weight on each side of any null."""

    @classmethod
    def of(cls, prior: Pieces, ends: Array, least_sd: float, null: float | None, cuts: Array) -> Self:
        """Between these ends. Beyond them the prior is left out."""
        even = np.arange(ends[0], ends[1], WIDEST * least_sd)
        pieces = prior.split(
            np.concatenate([even[prior.width[prior.locate(even)[0]] > WIDEST * least_sd], ends, cuts])
        )
        pieces = pieces.take((pieces.lower >= ends[0]) & (pieces.upper <= ends[1]))

        origin, blur, (u, rule) = float(ends.mean()), BLUR * least_sd, gauss_rule(NODES)
        points = np.arange(ends[0] - origin, ends[1] - origin, SPACING * least_sd)
        nodes = (pieces.lower - origin)[:, None] + pieces.width[:, None] * (1 + u) / 2
        mass = (
            pieces.mass[:, None]
            * rule
            * (1 + pieces.tilt[:, None] * u)
            * (SPACING / BLUR / np.sqrt(2 * np.pi))
        )
        powers = np.stack([mass, mass * nodes, mass * nodes**2])
        weight, moments = np.empty((len(pieces), points.size)), np.zeros((3, points.size))
        for block in blocks(len(pieces), NODES * points.size):
            near = bell(nodes[block].ravel(), points, blur)
            np.matmul(mass[block, None], near.reshape(-1, NODES, points.size), out=weight[block, None])
            moments += powers[:, block].reshape(3, -1) @ near
        return cls(
            pieces, origin, points, blur, weight, np.vstack([moments, sides_of(pieces, null) @ weight])
        )

    def sums(self, x: Array, sd: Array, levels: Array) -> tuple[Array, Indices, Array]:
        """For rows in order of x, whose second error has this sd: their totals, and where their quantiles lie.

        That is the piece which holds each level, with the row's weight before it and through it.
        """
        totals, piece = np.empty((len(self.totals), x.size)), np.empty((levels.size, x.size), dtype=np.intp)
        around = np.empty((2, *piece.shape))
        running = np.cumsum(np.vstack([0 * self.points, self.weight]), axis=0) if levels.size else self.weight
        for block in blocks(x.size, self.points.size):
            kernel = bell(self.points, x[block] - self.origin, sd[block])
            totals[:, block] = self.totals @ kernel
            if levels.size:
                target = levels * totals[0, block]
                # A first look at every few pieces leaves out those that hold no quantile of these rows.
                coarse = running[::STRIDE] @ kernel
                first = STRIDE * max(int((coarse < target.min(axis=0)).all(axis=1).sum()) - 1, 0)
                last = STRIDE * max(int((coarse < target.max(axis=0)).any(axis=1).sum()), 1)
                fine = running[first : last + 1] @ kernel
                entry = (fine[1:-1, None] < target).sum(axis=0, dtype=np.uint32)
                piece[:, block] = first + entry
                around[:, :, block] = fine[[entry, entry + 1], np.arange(kernel.shape[1])]
        return totals, piece, around


def smoothed_summaries(
    prior: Pieces, rows: Observations, levels: Array, null: float | None, is_left: Mask
) -> Iterator[tuple[Indices, Summary]]:
    """Blocks of the rows that the short cut serves. They are struck from `is_left`."""
    if rows.error.name != "normal" or len(rows) < FEWEST_ROWS or prior.is_atom.all():
        return
    nearest = _nearest(prior, null)
    tail = np.minimum(levels, 1 - levels).min(initial=ORDINARY_TAIL) / ORDINARY_TAIL
    for near in _stretches(rows.x, rows.resolution):
        x, sd = rows.x[near], rows.resolution[near]
        # From each row to each side of the null, in its sds. It is zero for the side that the row is on.
        way = np.clip((nearest - x) / sd, LEAST_WAY[: len(nearest)], MOST_WAY[: len(nearest)])
        is_reached = np.abs(way) < UNREACHABLE
        way[~is_reached | (way**2 > -2 * LOG_FLOOR)] = 0
        # A tiny chance comes from just beyond the null, so the points reach past it.
        down, up = (np.hypot(REACH, end(way, axis=0, initial=0)) * sd for end in (np.min, np.max))
        ends, least_sd = np.array([np.min(x - down), np.max(x + up)]), float(sd.min())
        cuts = (nearest[::2] + least_sd * np.array([-NEAR_NULL, NEAR_NULL])[: len(nearest)]).ravel()
        smoothed = Smoothed.of(prior, ends, least_sd, null, cuts)
        if not smoothed.pieces:
            continue
        rest_sd = np.sqrt(sd**2 - smoothed.blur**2)
        totals, piece, (before, through) = smoothed.sums(x, rest_sd, levels)

        # The most that can have been lost beyond each end, or to the floor.
        low, high = np.exp(np.maximum(((ends[:, None] - x) / sd) ** 2 / -2, LOG_FLOOR)) / TOLERANCE
        total, first, second = totals[:3]
        is_enough = totals[3:] > np.array([low, np.minimum(low, high), high])[: len(nearest)]
        sure = np.flatnonzero(
            (tail * total > np.maximum(low + high, FAINT))
            & (is_enough | ~is_reached).all(axis=0)
            # The variance is a difference, which needs digits to spare.
            & (first**2 < (1 - 1e-9) * total * second)
        )
        if sure.size:
            is_left[near[sure]] = False
            total, before, weight = total[sure], before[:, sure], (through - before)[:, sure] + 1e-300
            shares = totals[1:, sure] / total
            yield (
                near[sure],
                Summary(
                    smoothed.pieces,
                    np.log(total / (np.sqrt(2 * np.pi) * rest_sd[sure])),
                    smoothed.origin + shares[0],
                    np.sqrt(shares[1] - shares[0] ** 2),
                    shares[2:] * is_reached[:, sure],
                    piece[:, sure],
                    weight / total,
                    np.clip((levels * total - before) / weight, 0, 1),
                    np.zeros(weight.shape, dtype=bool),
                ),
            )


def _stretches(x: Array, sd: Array) -> Iterator[Indices]:
    """Sets of rows that can share their points, each in order of x."""
    order = np.argsort(x)
    order = order[((sd > LEAST_SD) & (sd < MOST_SD))[order]]
    kind = np.floor(np.log(sd[order] / sd[order].min(initial=np.inf)) / np.log(ALIKE))
    for each in np.unique(kind):
        alike = order[kind == each]
        own, length = x[alike], STRETCH * sd[alike].min()
        # Far from zero, points this close would be unevenly spaced in floating point.
        place = np.where(np.abs(own) < 1e7 * length, np.round((own - own[own.size // 2]) / length), np.nan)
        starts = np.flatnonzero(np.r_[True, place[1:] != place[:-1], True])
        for k in np.flatnonzero(np.diff(starts) >= FEWEST_ROWS):
            yield alike[starts[k] : starts[k + 1]]


def _nearest(prior: Pieces, null: float | None) -> Array:
    """A column of the values below, at and above any null that are nearest to it. A missing one is infinite."""
    if null is None:
        return np.empty((0, 1))
    below, at, above = sides_of(prior, null)
    lower, upper = prior.upper[below].max(initial=-np.inf), prior.lower[above].min(initial=np.inf)
    return np.array([[lower], [null if at.any() else np.inf], [upper]])


def bell(first: Array, second: Array, sd: Array | float) -> Array:
    """exp(-z**2 / 2) with shape (first, second), where z is their distance in the second's `sd`."""
    # The exponent is a quadratic, so one matrix product makes it. Both are near zero, so little cancels.
    curvature = np.broadcast_to(-0.5 / LOG_2 / np.square(sd), second.shape)
    log = np.array([first**2, -2 * first, np.ones_like(first)]).T @ (
        curvature * second ** np.arange(3)[:, None]
    )
    # These two are twice as quick as maximum and exp.
    return np.asarray(np.exp2(log.clip(LOG_FLOOR / LOG_2, np.inf, out=log), out=log))
