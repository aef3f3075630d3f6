"""The prior from a marginal that is known exactly, as in the paper's section 5."""

from collections.abc import Callable

import numpy as np

import unsmear
from unsmear.toolkit import Array, ErrorClasses
from unsmear_haar.cells import Cells
from unsmear_haar.estimator import MOST_DENSE_CELLS, Haar
from unsmear_haar.inverses import TruncatedInverse
from unsmear_haar.system import crossing_chances


def reconstruct(
    marginal_cdf: Callable[[Array], Array],
    error: unsmear.AdditiveError,
    *,
    level: float,
    window: int,
    origin: float = 0.0,
    rule: str = "exact",
    regularisation: float = 1e-3,
) -> tuple[Array, Array]:
    """The cells' edges and the prior's density in each (equation 12), with options as for `Haar`.

    Even an exact marginal needs some regularisation, since the system takes the prior to be flat in each cell.
    """
    Haar(level=level, window=window, origin=origin, rule=rule, regularisation=regularisation)
    if not isinstance(error, unsmear.AdditiveError) or error.varying:
        raise unsmear.InputError("error must be an additive error with one value for each parameter.")
    cells = Cells.about(origin, 2.0**-level, window)
    cells.check(MOST_DENSE_CELLS, "for a truncated inverse")
    errors = ErrorClasses.of(unsmear.Observations(np.zeros(1), error))
    chances = crossing_chances(errors, cells.width, range(1 - cells.count, cells.count), rule)
    shares = np.diff(marginal_cdf(cells.edges + error.mode()))
    return cells.edges, TruncatedInverse.of(chances, regularisation).apply(shares) / cells.width
