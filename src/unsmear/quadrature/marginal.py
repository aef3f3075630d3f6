"""The likelihood of rows under a whole distribution."""

import attrs
import numpy as np

from unsmear.arrays import LOG_FLOOR, Array, blocks, chunks
from unsmear.model.observations import Observations
from unsmear.model.pieces import Pieces
from unsmear.quadrature.blocking import FEWEST_PIECES, row_blocks
from unsmear.quadrature.integrals import integrate, log_sum
from unsmear.quadrature.smoothed import LEAST_SD, MOST_SD, bell, smoothed_summaries
from unsmear.quadrature.tiles import RowFunction, Tabulated, sample_of

# The highest Chebyshev terms of a tile may be this large. The error itself is far smaller, and averages out.
TOLERANCE = 1e-5
# Summing over this many atoms costs about as much as interpolating.
FEW_ATOMS = 32
# In sds. Normal likelihoods that are made by a matrix product keep ten digits over this range.
WIDEST_RANGE = 1000
# A plain sum under this may come from the floor under its terms.
FAINT = 1e-130


def log_marginal(prior: Pieces, rows: Observations) -> Array:
    """log of the integral of p(x[i] | theta) over `prior`, for each row."""
    sample = rows.take(sample_of(len(rows)))
    table = Tabulated.of(_LogMarginal(prior), sample, len(rows))
    return np.concatenate([np.empty(0), *(table(rows.take(part))[0] for part in chunks(len(rows)))])


def is_worth_interpolating(prior: Pieces, rows: Observations) -> bool:
    """Whether the marginal is smooth, and costs more than reading a tile. Atoms pass on the likelihood's kinks."""
    return not prior.is_atom.all() or (len(prior) > FEW_ATOMS and not rows.is_kinked)


@attrs.frozen(eq=False)
class _LogMarginal(RowFunction):
    prior: Pieces

    def directly(self, rows: Observations) -> Array:
        if not self.prior.is_atom.all() or len(self.prior) >= FEWEST_PIECES:
            return self._in_logs(rows)[None]
        # A plain sum is the quickest. Rows that it would underflow are done again.
        total, places, origin = np.empty(len(rows)), self.prior.lower, np.mean(self.prior.ends)
        x, sd, is_normal = rows.x - origin, rows.resolution, self._suits_bells(rows)
        for block in blocks(len(rows), len(self.prior)):
            if is_normal:
                likelihood = bell(places - origin, x[block], sd[block])
            else:
                log = rows.take(block).log_likelihood(places)
                likelihood = np.exp(log.clip(LOG_FLOOR, np.inf, out=log), out=log)
            total[block] = self.prior.mass @ likelihood
        faint = np.flatnonzero(total < FAINT)
        values = np.log(total / (np.sqrt(2 * np.pi) * sd) if is_normal else total)
        values[faint] = self._in_logs(rows.take(faint))
        return values[None]

    def can_interpolate(self, rows: Observations) -> bool:
        return is_worth_interpolating(self.prior, rows) and not (
            len(self.prior) < 2 * FEW_ATOMS and self._suits_bells(rows)
        )

    def _suits_bells(self, rows: Observations) -> bool:
        """Whether the errors are normal, and not so small beside the atoms' range that digits would be lost."""
        if rows.error.name != "normal" or not self.prior.is_atom.all():
            return False
        least, most = rows.resolution.min(initial=MOST_SD), rows.resolution.max(initial=0)
        return bool(least > max(np.ptp(self.prior.ends) / WIDEST_RANGE, LEAST_SD) and most < MOST_SD)

    def smoothly(self, rows: Observations) -> tuple[Array, Array]:
        return self.directly(rows), np.full((1, len(rows)), TOLERANCE)

    def _in_logs(self, rows: Observations) -> Array:
        values, is_left = np.empty(len(rows)), np.ones(len(rows), dtype=bool)
        for served, found in smoothed_summaries(self.prior, rows, np.empty((0, 1)), None, is_left):
            values[served] = found.log_marginal
        if (rest := np.flatnonzero(is_left)).size:
            for block, pieces in row_blocks(self.prior, rows.take(rest)):
                values[rest[block]] = log_sum(
                    integrate(pieces, rows.take(rest[block]), moments=False).log_weight
                )
        return values
