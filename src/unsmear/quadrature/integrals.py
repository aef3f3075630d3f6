"""Every row's likelihood integrated over every piece of a distribution.

A three-point rule does for nearly all pairs of piece and row. The few where it would not, because the
likelihood is narrow, steep or kinked there, are found and handed to `Pairs`.
"""

import attrs
import numpy as np

from unsmear.arrays import LOG_FLOOR, Array, Indices, Mask, blocks, gauss_rule
from unsmear.model.observations import Observations
from unsmear.model.pieces import Pieces
from unsmear.quadrature.pairs import Pairs

NODES = 3
# The rule's relative error is about 1e-5 when the log-likelihood changes by this much between nodes.
STEEP = 1.2
# That error is about change**6 / 4e5. This log allowance keeps it under 1e-7 of the row's heaviest piece.
NEGLIGIBLE = 3.5
# Up to this change, a finer rule on each half of the piece is enough.
MILD = 6.0


@attrs.frozen(eq=False)
class PieceIntegrals:
    """Arrays of shape (piece, row). The moments are theta's within the piece, given the row."""

    log_weight: Array
    """log(mass of the piece * mean likelihood over it)."""
    rough: Mask
    mean: Array
    variance: Array


def integrate(
    prior: Pieces, rows: Observations, *, moments: bool, exact_at: Mask | None = None
) -> PieceIntegrals:
    """Integrate a block of rows. Pieces marked `exact_at` are accurate however little they integrate."""
    log_mass = np.log(prior.mass)[:, None]
    if prior.is_atom.all():
        log_weight = rows.log_likelihood(prior.lower)
        log_weight += log_mass
        zero = np.broadcast_to(0.0, log_weight.shape)
        mean = np.broadcast_to(prior.lower[:, None], zero.shape)
        return PieceIntegrals(log_weight, np.broadcast_to(False, zero.shape), mean, zero)

    u, rule = gauss_rule(NODES)
    half = prior.width[:, None] / 2
    nodes = prior.lower + prior.width * (1 + u[:, None]) / 2
    log = rows.error.log_likelihood(rows.x, nodes.reshape(-1, 1)).reshape(NODES, len(prior), len(rows))
    top = log.max(axis=0)
    with np.errstate(invalid="ignore"):
        log -= top
    _floored(log)
    lowest = log.min(axis=0)
    share = np.exp(log, out=log)
    share *= (rule[:, None] * (1 + prior.tilt * u[:, None]))[:, :, None]
    outer = share[0] + share[2]
    total = outer + share[1]
    log_weight = np.log(total)
    log_weight += top
    log_weight += log_mass

    mean = variance = np.empty((0, 0))
    if moments:
        # In place, since these arrays are most of a posterior's cost.
        mean, variance = np.subtract(share[2], share[0], out=top), outer
        mean /= total
        variance /= total
        variance -= np.square(mean, out=total)
        np.abs(variance, out=variance)
        variance *= (half * u[-1]) ** 2
        mean *= half * u[-1]
        mean += prior.lower[:, None] + half

    steep = lowest < -STEEP
    rough = _steep_that_matter(steep, lowest, log_weight)
    if exact_at is not None:
        rough[exact_at] = steep[exact_at]
    unseen = _unseen(steep, prior, rows)
    rough |= unseen
    rough[prior.is_atom] = False
    pairs = np.flatnonzero(rough)
    is_mild = (lowest.take(pairs) > -MILD) & ~unseen.take(pairs)
    for in_halves, some in ((True, pairs[is_mild]), (False, pairs[~is_mild])):
        for block in blocks(some.size, 8 if in_halves else 32):
            at = np.divmod(some[block], len(rows))
            log_average, *within = pairs_of(prior, at[0], rows.take(at[1])).integrate(in_halves)
            log_weight[at] = log_average + log_mass[at[0], 0]
            if moments:
                mean[at], variance[at] = within
    return PieceIntegrals(log_weight, rough, mean, variance)


def pairs_of(prior: Pieces, piece: Indices, rows: Observations) -> Pairs:
    """Each row with its own piece of `prior`."""
    return Pairs(rows, prior.lower[piece], prior.upper[piece], prior.tilt[piece])


def _steep_that_matter(steep: Mask, lowest: Array, log_weight: Array) -> Mask:
    """Between the outer node and the piece's end, a steep likelihood rises by a further part of its change."""
    where = np.flatnonzero(steep)
    change, at_most = -lowest.take(where), np.full(steep.shape, -np.inf)
    at_most.ravel()[where] = log_weight.take(where) + 0.2 * change + 6 * np.log(change)
    return np.asarray(at_most > log_weight.max(axis=0) - NEGLIGIBLE)


def _unseen(steep: Mask, prior: Pieces, rows: Observations) -> Mask:
    """The pairs with a feature that the nodes could miss: a narrow peak, or a kink."""
    centre, resolution, rough = rows.centre, rows.resolution, np.zeros_like(steep)
    wide = np.flatnonzero(prior.width > resolution.min())
    if wide.size:
        distance = np.maximum(prior.lower[wide, None] - centre, centre - prior.upper[wide, None])
        rough[wide] |= prior.width[wide, None] > np.maximum(resolution, distance)
    # Far beyond a piece, the likelihood can be so steep that all three nodes miss the weight at its end.
    nearest = np.searchsorted(prior.lower, centre) - 1
    outside = np.flatnonzero((nearest < 0) | (centre > prior.upper[nearest]))
    for side in (0, 1):
        beside = np.clip(nearest[outside] + side, 0, len(prior) - 1), outside
        rough[beside] |= steep[beside]
    for kink in rows.error.kinks(rows.x):
        piece = np.maximum(np.searchsorted(prior.lower, kink) - 1, 0)
        inside = np.flatnonzero((kink > prior.lower[piece]) & (kink < prior.upper[piece]))
        rough[piece[inside], inside] = True
    return rough


def log_sum(log: Array) -> Array:
    """log(sum(exp(log))) over the first axis, which may be empty."""
    top = log.max(axis=0, initial=-np.inf)
    shifted = log - np.where(np.isfinite(top), top, 0)
    shifted.clip(LOG_FLOOR, np.inf, out=shifted)
    return np.asarray(top + np.log(np.exp(shifted, out=shifted).sum(axis=0) if len(log) else 1.0))


def normalised(log: Array) -> tuple[Array, Array]:
    """The log of each column's total weight, and the weights over it. `log` is overwritten."""
    top = log.max(axis=0)
    log -= np.where(np.isfinite(top), top, 0)
    weight = np.exp(_floored(log), out=log)
    total = weight.sum(axis=0)
    weight *= 1 / total
    return top + np.log(total), weight


def _floored(log: Array) -> Array:
    """In place, with NaN put at the floor too. numpy does this twice as quickly against a row as against a number."""
    return np.asarray(np.fmax(log, np.full(log.shape[-1], LOG_FLOOR), out=log))
