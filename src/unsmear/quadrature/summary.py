"""What a block of rows' posteriors say, and the general method of working that out."""

from typing import Self

import attrs
import numpy as np

from unsmear.arrays import Array, Indices, Mask
from unsmear.model.observations import Observations
from unsmear.model.pieces import Pieces
from unsmear.quadrature.blocking import sides_of
from unsmear.quadrature.integrals import PieceIntegrals, integrate, normalised, pairs_of
from unsmear.quadrature.pairs import find_level, running_sum

# A quantile with a smaller chance beyond it than this may lie in a piece that is otherwise too light to need care.
FAR_TAIL = 1e-4


@attrs.frozen(eq=False)
class Summary:
    """The last axis of every array runs over the rows. An impossible row has a `log_marginal` that is not finite."""

    prior: Pieces
    log_marginal: Array
    mean: Array
    sd: Array
    sides: Array
    """The chances of lying below, at and above the null, if there is one."""
    piece: Indices
    """The piece that holds each level's quantile."""
    weight: Array
    """That piece's posterior chance."""
    within: Array
    """The share of that chance which lies below the quantile."""
    rough: Mask
    """Whether the likelihood is far from linear across that piece."""

    @classmethod
    def of(cls, prior: Pieces, rows: Observations, levels: Array, null: float | None) -> Self:
        """By integrating every row over every piece. The `levels` are a column."""
        sides = sides_of(prior, null)
        exact_at = None if null is None else _near_null(*sides)
        if np.any(np.minimum(levels, 1 - levels) < FAR_TAIL):
            exact_at = np.ones(len(prior), dtype=bool)
        integrals = integrate(prior, rows, moments=True, exact_at=exact_at)
        log_marginal, weight = normalised(integrals.log_weight)
        piece, within = np.empty((0, len(rows)), dtype=np.intp), np.empty((0, len(rows)))
        if levels.size:
            piece, within = find_level(weight, running_sum(weight), levels)
        mean, sd = _moments(prior, rows, integrals, weight)
        held = piece, np.arange(len(rows))
        return cls(
            prior, log_marginal, mean, sd, sides @ weight, piece, weight[held], within, integrals.rough[held]
        )

    def quantiles(self, rows: Observations) -> Array:
        """By level and row."""
        found: Array = self.prior.lower[self.piece]
        if (spread := ~self.prior.is_atom[self.piece]).any():
            pairs = pairs_of(self.prior, self.piece[spread], rows.take(np.nonzero(spread)[1]))
            found[spread] = pairs.quantile(self.within[spread], self.rough[spread])
        return found


def _near_null(below: Mask, _: Mask, above: Mask) -> Mask:
    """The pieces beside the null, which decide a tiny probability of lying beyond it."""
    return np.asarray((below & (np.cumsum(below) > below.sum() - 2)) | (above & (np.cumsum(above) <= 2)))


def _moments(
    prior: Pieces, rows: Observations, integrals: PieceIntegrals, weight: Array
) -> tuple[Array, Array]:
    """The mean and sd, measured from near each row so that nothing cancels."""
    origin = np.clip(rows.centre, *prior.ends)
    offset = integrals.mean - origin
    shift = np.einsum("kr,kr->r", weight, offset)
    offset -= shift
    offset *= offset
    offset += integrals.variance
    return origin + shift, np.sqrt(np.einsum("kr,kr->r", weight, offset))
