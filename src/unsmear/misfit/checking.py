"""Judges a misfit by whether it is certain, and by its size: the log-likelihood that it costs each row."""

from typing import Self

import attrs
import numpy as np
from scipy.special import chdtrc

from unsmear.arrays import Array, thinning, weighted_quantile
from unsmear.data.problem import Problem
from unsmear.data.rounding import Rounding
from unsmear.misfit.cells import Cells, levels
from unsmear.misfit.estimated import gain_if_estimated
from unsmear.misfit.symptoms import (
    BY_CHANCE,
    estimated_errors,
    is_computed_from_x,
    isolated_ties,
    outside,
    symptom,
)
from unsmear.model.error_model import ErrorModel
from unsmear.model.observations import Observations
from unsmear.model.precision import Precision
from unsmear.model.rounded import Stepped
from unsmear.model.wrapped import layer, unwrapped
from unsmear.priors.distribution import Distribution
from unsmear.priors.prior import Prior

# These many rows settle any misfit that is large enough to mention.
MOST_ROWS = 4000
# The chance that a right model looks as bad, and the size, from which a misfit is mentioned.
NOTABLE = (1e-4, 0.004)
# It is refused only at this chance, and at a size that depends on its symptom.
CERTAIN = 1e-7
# One level of precision is judged alone at this many times those sizes.
ALONE = 4.0
# An estimator is said to misfit if it does this much worse than the best distribution.
AVOIDABLE = 0.01
# Estimated standard errors are mentioned, and refused, if they gain this much log-likelihood over known ones.
AS_ESTIMATED = (4.0, 12.0)
# Values are taken for continuous if this share of them are distinct.
UNTIED = 0.9


@attrs.frozen
class Misfit:
    """What was seen, and the call that would model it."""

    message: str
    is_grave: bool


@attrs.frozen(eq=False)
class Deviances:
    """Those of some tables of cells, with their degrees of freedom and their observations."""

    deviance: Array
    df: Array
    n: Array

    @classmethod
    def of(cls, tables: list[Cells], law: Distribution | None = None) -> Self:
        """Under this distribution, or under the best one for each table."""
        deviance = [table.deviance_of(law) if law else table.least_deviance() for table in tables]
        # Each outer edge was placed at a row, which adds one more.
        df = [table.counts.size + 1 for table in tables]
        return cls(np.array(deviance), np.array(df), np.array([table.counts.sum() for table in tables]))

    def reach(self, chance: float, size: float) -> bool:
        """Whether the tables together, or any one, show a misfit as certain and as large."""
        deviance, df, n = (np.append(values, values.sum()) for values in (self.deviance, self.df, self.n))
        least = size * np.append(np.full(self.n.size, ALONE), 1)
        return bool(np.any((chdtrc(df, deviance.clip(0)) < chance) & (deviance - df > 2 * n * least)))


def misfit_of(problem: Problem, prior: Prior | None, is_sampled: bool = False) -> Misfit | None:
    """Any misfit worth a word. A `prior` that explains the rows settles it, and no other is sought.

    The weights are not frequencies if `is_sampled`.
    """
    error = problem.extent.example.error
    stepped, inner = layer(error, Stepped), unwrapped(error)
    if type(inner).chance_below is ErrorModel.chance_below or (stepped and stepped.step.ndim):
        return None
    rows, grid = _rows_and_grid(problem, is_sampled)
    precision = Precision.of(rows)
    many, rows = rows, rows.take(thinning(len(rows), MOST_ROWS / len(rows)))
    if precision and (found := estimated_errors(rows, many)) and not is_computed_from_x(many, precision):
        return Misfit(found, True)
    other, gain = _in_cells(problem, prior, rows, grid, precision), gain_if_estimated(rows)
    if other and other.is_grave:
        return other
    if precision and gain > AS_ESTIMATED[0] and not is_computed_from_x(many, precision):
        return Misfit(BY_CHANCE, gain > AS_ESTIMATED[1])
    return other


def _in_cells(
    problem: Problem,
    prior: Prior | None,
    rows: Observations,
    grid: Rounding | None,
    precision: Precision | None,
) -> Misfit | None:
    """Any misfit of the rows' histograms."""
    if (
        grid is None
        and (found := isolated_ties(rows))
        and not (precision and is_computed_from_x(rows, precision))
    ):
        return Misfit(found, True)
    groups = levels(precision.values(rows), rows.weights) if precision else []
    parts = [rows.take(group) for group in groups] or [rows]
    tables = [Cells.of(part, grid, problem.support) for part in parts]
    if prior and not Deviances.of(tables, prior.overall()).reach(*NOTABLE):
        return None
    if precision and is_computed_from_x(rows, precision):
        # Estimates from small counts pile up and leave gaps, and no normal error of any size would do that.
        if np.unique(rows.x).size < UNTIED * len(rows) and not outside(rows, problem.support):
            return None
        parts, prior = [_as_precise_rows(rows)], None
        tables = [Cells.of(parts[0], grid, problem.support)]
    least = Deviances.of(tables)
    if least.reach(*NOTABLE):
        seen = symptom(rows, parts[np.argmax((least.deviance - least.df) / least.n)], problem.support)
        is_grave = least.reach(CERTAIN, seen.grave)
        return Misfit(
            seen.message if is_grave else f"The data misfit the stated error somewhat. {seen.message}",
            is_grave,
        )
    if isinstance(prior, Distribution) and _is_avoidable(Cells.of(rows, grid, problem.support), prior):
        return Misfit(
            "This estimator's distribution explains the data clearly worse than another would. "
            "Try the default, or compare several with unsmear.compare.",
            False,
        )
    return None


def _is_avoidable(table: Cells, law: Distribution) -> bool:
    own, least = Deviances.of([table], law), Deviances.of([table])
    return attrs.evolve(own, deviance=own.deviance - least.deviance).reach(NOTABLE[0], AVOIDABLE)


def _rows_and_grid(problem: Problem, is_sampled: bool) -> tuple[Observations, Rounding | None]:
    """A sample whose weights say how sure its shares are, and the values that it can take if they are discrete."""
    rows = problem.sample
    grid = problem.rounding
    if stepped := layer(rows.error, Stepped):
        grid = Rounding(float(weighted_quantile(rows.x, rows.weights, 0.5)), float(stepped.step))
    elif "counts" in unwrapped(rows.error).traits:
        grid = Rounding(0.0, 1.0)
    is_table = grid is not None and problem.extent.rows <= MOST_ROWS and not is_sampled
    # Rows of unequal weight are worth fewer independent ones. The heaviest count most, as they may share a cell.
    unit = 1.0 if is_table else float(np.sqrt(rows.weights @ rows.weights**2 / rows.n))
    return Observations(rows.x, rows.error, rows.weights / unit), grid


def _as_precise_rows(rows: Observations) -> Observations:
    """The rows, all with the error of a precise one."""
    row = np.argsort(rows.resolution)[len(rows) // 10]
    precise = {name: np.asarray(values[row]) for name, values in rows.error.varying.items()}
    return attrs.evolve(rows, error=rows.error.with_parameters(precise))
