"""Pools the rows that are too vague, or too far away, to show any detail within a segment.

Such rows affect every segment, and would be most of each one's cost. One row can have their total slope.
"""

import attrs
import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander

from unsmear.toolkit import Array
from unsmear_npmle.objective import Atoms, Objective, Pool

NODES = chebpts1(14)
TO_COEFFICIENTS = np.linalg.inv(chebvander(NODES, NODES.size - 1))
FEWEST_ROWS = 200
# In log-likelihood: the most by which all the pooled rows together may misstate n D.
ERROR = 1e-4


def pooled(part: Objective, atoms: Atoms, marginal: Array) -> Objective:
    """An objective with fewer rows, and the same gradient at these atoms. Their `marginal` includes the background."""
    rows, ends = part.rows, part.grid[[0, -1]]
    if len(rows) < FEWEST_ROWS or ends[0] == ends[1]:
        return part
    pull = rows.weights / marginal
    coefficients = TO_COEFFICIENTS @ part.likelihood(ends[0] + np.ptp(ends) * (1 + NODES) / 2) * pull
    # A narrow peak could lie between the nodes, and so could a kink.
    centre, kinks = rows.centre, rows.error.kinks(rows.x)
    is_clear = (np.abs(centre - ends.mean()) > np.ptp(ends)) | (rows.resolution > np.ptp(ends) / 4)
    is_clear &= ~((kinks >= ends[0]) & (kinks <= ends[1])).any(axis=0)
    is_pooled = is_clear & (np.abs(coefficients[-2:]).sum(axis=0) < ERROR / len(rows))
    if not len(rows) / 2 < np.count_nonzero(is_pooled) < len(rows):
        return part
    pool, average = Pool(ends, coefficients @ is_pooled, 0.0), coefficients[0, is_pooled] + 1e-100
    # This weight matches the rows' curvature in the segment's total mass. The row's marginal equals it.
    own = float(atoms.mass @ pool.likelihood(atoms.location))
    weight = max(average.sum() ** 2 / (average**2 / rows.weights[is_pooled]).sum(), 1.01 * own)
    return attrs.evolve(
        part,
        rows=rows.take(~is_pooled),
        log_peak=part.log_peak[~is_pooled],
        background=np.append(part.background[~is_pooled], weight - own),
        pool=attrs.evolve(pool, weight=weight),
    )
