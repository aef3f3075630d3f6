"""The Kiefer-Wolfowitz estimator (Laird 1978)."""

from functools import partial
from typing import ClassVar

import attrs
import numpy as np

import unsmear
from unsmear.toolkit import log_marginal, number
from unsmear_npmle.laplace import RawRows, polished
from unsmear_npmle.solver import solve, whole_line

# Up to this many rows are fitted as they are: it is quick, and the bound then holds for the raw rows.
FEW_ROWS = 1000
FEW_KINKED_ROWS = 3000
# A kinked likelihood puts its atoms on the rows themselves, so it needs narrower bins (in resolutions).
# Rows with unequal errors already spread over more places.
KINKED_BIN_WIDTH = {"equal": 1 / 32, "unequal": 1 / 8}
# The bound is n times a ratio's excess over one, which rounding limits to about this.
FINEST_RATIO = 1e-9
MOST_RESCUES = 20
# The tolerance for bins whose fit is only a start for the raw rows.
ROUGHLY = 30.0
OF_BINS = (
    "npmle was fitted to narrow bins, and `converged` is about those. This error's likelihood has corners, "
    "so the raw rows' log-likelihood may be several units below its maximum."
)


@attrs.frozen(kw_only=True)
class Npmle(unsmear.MixingEstimator):
    """The distribution of highest likelihood among all distributions. It is a set of atoms.

    Args:
        tolerance: Stop once the log-likelihood is certain to be within this of its maximum.
        max_rounds: Give up after this many rounds of adding and moving atoms.
    """

    name: ClassVar[str] = "npmle"
    honours: ClassVar[frozenset[str]] = frozenset({"support", "outliers"})

    tolerance: float = attrs.field(default=0.005, validator=number(1e-100))
    max_rounds: int = attrs.field(default=500, validator=number(1, whole=True))

    def estimate(self, problem: unsmear.Problem) -> unsmear.Estimate:
        rows = _rows_to_fit(problem)
        tolerance = max(self.tolerance, FINEST_RATIO * rows.n)
        is_merged = rows.is_kinked and problem.extent.size > FEW_KINKED_ROWS
        raw = RawRows.of(problem) if is_merged else None
        for _ in range(MOST_RESCUES):
            whole = whole_line(rows, problem.support)
            atoms, gap = solve(whole, max(tolerance, ROUGHLY) if raw else tolerance, self.max_rounds)
            if raw:
                atoms, gap = polished(raw, whole, atoms, tolerance, self.max_rounds)
            distribution = unsmear.Distribution.from_atoms(atoms.location, atoms.mass)
            if not (stranded := _stranded(problem, distribution)):
                break
            rows = unsmear.Observations.concatenate([rows, stranded])
        trouble = f"its log-likelihood may be up to {gap:.3g} below the maximum. Raise max_rounds."
        return unsmear.Estimate(
            distribution,
            trouble=None if gap <= tolerance else trouble,
            notes=(OF_BINS,) if is_merged and not raw and len(rows) < problem.extent.rows else (),
            chosen={"tolerance": tolerance},
            diagnostics={"gap": gap, "rows_fitted": problem.extent.rows if raw else len(rows)},
        )


def _rows_to_fit(problem: unsmear.Problem) -> unsmear.Observations:
    rows, size = problem.bins, problem.extent.size
    if not rows.error.varying and "counts" in rows.error.traits:
        return rows
    if not rows.is_kinked:
        return problem.rows if size <= FEW_ROWS else problem.bins
    width = KINKED_BIN_WIDTH["unequal" if rows.error.varying else "equal"]
    return problem.rows if size <= FEW_KINKED_ROWS else problem.binned(width)


def _stranded(problem: unsmear.Problem, atoms: unsmear.Distribution) -> unsmear.Observations | None:
    """Under a bounded error, atoms that serve all the bins can still leave a raw row out of reach."""
    row = problem.bins.take(slice(1))
    far = row.centre + np.array([-1e3, 1e3]) * row.resolution
    if not isinstance(row.error, unsmear.AdditiveError) or np.isfinite(row.log_likelihood(far)).all():
        return None
    return problem.reduce(partial(_out_of_reach, atoms), unsmear.Observations.concatenate)


def _out_of_reach(atoms: unsmear.Distribution, rows: unsmear.Observations) -> unsmear.Observations:
    return rows.take(np.isneginf(log_marginal(atoms, rows)))
