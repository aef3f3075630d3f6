"""The likelihood of rows under a whole distribution."""

import attrs
import numpy as np

from unsmear.arrays import Array, blocks, chunks
from unsmear.data.observations import Observations
from unsmear.distributions.distribution import Distribution
from unsmear.inference.blocking import FEWEST_PIECES, cut_to_resolution, row_blocks
from unsmear.inference.tiles import RowFunction, Tabulated, sample_of
from unsmear.inference.weighing import LOG_FLOOR, log_sum, weigh
from unsmear.interfaces.additive import AdditiveError

# The highest Chebyshev terms of a tile may be this large. The error itself is far smaller, and averages out.
TOLERANCE = 1e-5
# Summing over this many atoms costs about as much as interpolating.
FEW_ATOMS = 32
# This many neighbouring rows are summed as two, if they lie within this many resolutions.
RUN, RUN_WIDTH = 128, 1 / 16
# Rows to hand `log_likelihood_of` at once: enough that its tiles cost little.
SUMMED_ROWS = 1 << 20


def log_marginal(prior: Distribution, rows: Observations) -> Array:
    """log of the integral of p(x[i] | theta) over `prior`, for each row."""
    sample = rows.take(sample_of(len(rows)))
    table = Tabulated.of(_LogMarginal(cut_to_resolution(prior, sample)), sample, len(rows))
    return np.concatenate([np.empty(0), *(table(rows.take(part))[0] for part in chunks(len(rows)))])


def log_likelihood_of(prior: Distribution, rows: Observations) -> float:
    """The weighted sum of `log_marginal`."""
    rows = rows if _has_kinks(prior, rows) else _paired(rows)
    return float(np.einsum("i,i", rows.weights, log_marginal(prior, rows)))


def is_worth_interpolating(prior: Distribution, rows: Observations) -> bool:
    """Whether the marginal is smooth, and costs more than reading a tile."""
    return not (_has_kinks(prior, rows) or (prior.is_atom.all() and len(prior) <= FEW_ATOMS))


def _has_kinks(prior: Distribution, rows: Observations) -> bool:
    """Atoms pass on the likelihood's kinks."""
    return bool(prior.is_atom.all()) and rows.is_kinked


def _paired(rows: Observations) -> Observations:
    """Under equal errors, two rows stand for each run of near neighbours. A sum changes by under 1e-8 a row."""
    error, weights = rows.error, rows.weights
    if (
        len(rows) < RUN**2
        or error.varying
        or not isinstance(error, AdditiveError)
        or weights.min() < weights.max()
    ):
        return rows
    x = np.sort(rows.x)
    runs = x[: x.size - x.size % RUN].reshape(-1, RUN)
    first, tight = runs[:, 0].copy(), runs[:, -1] - runs[:, 0] < RUN_WIDTH * error.spread()
    loose = np.concatenate([runs[~tight].ravel(), x[runs.size :]])
    runs -= first[:, None]
    mean, square = np.einsum("ij->i", runs)[tight] / RUN, np.einsum("ij,ij->i", runs, runs)[tight] / RUN
    pairs = first[tight] + mean + np.sqrt(np.maximum(square - mean**2, 0)) * np.array([[-1], [1]])
    counts = np.concatenate([np.full(pairs.size, RUN / 2), np.ones(loose.size)])
    return Observations(np.concatenate([pairs.ravel(), loose]), error, counts * weights[0])


@attrs.frozen(eq=False)
class _LogMarginal(RowFunction):
    prior: Distribution

    def directly(self, rows: Observations) -> Array:
        if not self.prior.is_atom.all() or len(self.prior) >= FEWEST_PIECES:
            return self._in_logs(rows)[None]
        # A plain sum is the quickest. Rows that it would underflow are done again.
        total = np.empty(len(rows))
        for block in blocks(len(rows), len(self.prior)):
            log = rows.take(block).log_likelihood(self.prior.lower)
            total[block] = self.prior.mass @ np.exp(np.maximum(log, LOG_FLOOR, out=log), out=log)
        values = np.log(total, out=total)
        faint = np.flatnonzero(values < LOG_FLOOR + 50)
        values[faint] = self._in_logs(rows.take(faint))
        return values[None]

    def can_interpolate(self, rows: Observations) -> bool:
        return is_worth_interpolating(self.prior, rows)

    def smoothly(self, rows: Observations) -> tuple[Array, Array]:
        return self.directly(rows), np.full((1, len(rows)), TOLERANCE)

    def _in_logs(self, rows: Observations) -> Array:
        values = np.empty(len(rows))
        for block, pieces in row_blocks(self.prior, rows):
            values[block] = log_sum(
                weigh(self.prior.take(pieces), rows.take(block), moments=False).log_weight
            )
        return values
