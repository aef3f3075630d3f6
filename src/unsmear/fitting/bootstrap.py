"""Bands for any estimator, by refitting it to resampled counts."""

from collections.abc import Callable, Sequence

import attrs
import numpy as np

from unsmear.arrays import Array, blocks
from unsmear.data.problem import Problem
from unsmear.fitting.islands import estimate_by_islands
from unsmear.interfaces.estimator import COVERAGE, Bands, Estimate, Limits, MixingEstimator
from unsmear.options import check_number
from unsmear.progress import tracking

# With fewer replicates, the 2.5% and 97.5% points lie outside all of them.
FEWEST_REPLICATES = 39
MOST_REPLICATES = 10_000


def check_replicates(replicates: int) -> int:
    """The number of bootstrap replicates, with zero for none."""
    check_number("bootstrap", replicates, 2, MOST_REPLICATES, whole=True, besides=(0,))
    return int(replicates)


def with_bootstrap(
    estimate: Estimate, estimator: MixingEstimator, problem: Problem, replicates: int
) -> Estimate:
    """The estimate, with percentile bands in place of any of its own."""
    rows = problem.resampling_rows()
    draws, rng = max(round(rows.n), 1), np.random.default_rng(problem.seed)
    laws, unconverged = [], 0
    with tracking("Bootstrap", replicates) as advance:
        for _ in range(replicates):
            counts = rng.multinomial(draws, rows.weights / rows.n).astype(np.float64) * (rows.n / draws)
            resampled = problem.resampled(rows.with_weights(counts), int(rng.integers(2**63)))
            replicate = estimate_by_islands(estimator, resampled)
            laws.append(replicate.distribution)
            unconverged += replicate.trouble is not None
            advance()
    has_density = not estimate.distribution.is_atom.all()
    density = _percentiles([law.pdf for law in laws]) if has_density else None
    notes = [f"{unconverged} of the {replicates} bootstrap fits did not converge."] if unconverged else []
    if replicates < FEWEST_REPLICATES:
        notes.append(f"{replicates} bootstrap replicates are too few for 95% bands, so these are too narrow.")
    bands = Bands(kind="bootstrap", density=density, cdf=_percentiles([law.cdf for law in laws]))
    return attrs.evolve(estimate, bands=bands, notes=(*estimate.notes, *notes))


def _percentiles(curves: Sequence[Callable[[Array], Array]]) -> Limits:
    levels = [(1 - COVERAGE) / 2, (1 + COVERAGE) / 2]

    def at(theta: Array) -> tuple[Array, Array]:
        limits = np.empty((2, theta.size))
        for block in blocks(theta.size, len(curves) // 100):
            limits[:, block] = np.quantile(
                [curve(theta[block]) for curve in curves], levels, axis=0, method="weibull"
            )
        return limits[0], limits[1]

    return at
