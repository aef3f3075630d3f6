"""What the rows themselves say about their error: its true variances, its rounding, and the odds of selection."""

from collections.abc import Callable
from functools import partial
from typing import Any

import attrs
import numpy as np

from unsmear.data.problem import Problem
from unsmear.data.rounding import Rounding
from unsmear.data.sources import Source
from unsmear.error_models.variance_mixture import Variances
from unsmear.error_models.variances import moderated
from unsmear.fitting.odds import Odds, estimated_odds, with_odds
from unsmear.model.additive import AdditiveError
from unsmear.model.observations import Observations
from unsmear.model.rounded import Stepped
from unsmear.model.selection import Selected
from unsmear.model.wrapped import layer, unwrapped

# In resolutions. Estimators cope with finer rounding of an additive error themselves.
COARSE = 2.0


@attrs.frozen
class Learnt:
    """Each is None if there was nothing to learn."""

    variances: Variances | None = None
    rounding: Rounding | None = None
    odds: Odds | None = None

    def variables(self) -> dict[str, Any]:
        """Those that a result shows."""
        return dict(zip(("odds", "odds_lower", "odds_upper"), self.odds or (), strict=False))

    def notes(self) -> list[str]:
        """What a reader of the result must know."""
        if not self.odds:
            return []
        estimate, lower, upper = (f"{odds:.{int(0 < odds < 0.01)}%}" for odds in self.odds)
        return [
            f"A result that is not significant has {estimate} of a significant one's chance of being seen "
            f"(95% limits {lower} to {upper})."
        ]


def learnt_from(source: Source, problem_of: Callable[[Source], Problem]) -> tuple[Problem, Learnt]:
    """The problem, with all that was learnt put into its rows' error."""
    selected = layer(source.extent.example.error, Selected)
    lacks_odds = selected is not None and selected.odds is None
    if lacks_odds:
        source = source.mapped(partial(with_odds, 1.0))
    if variances := Variances.of(source.sample):
        source = source.mapped(partial(moderated, variances)).simplified()
    problem, odds = problem_of(source), None
    if rounding := _coarse_rounding(problem):
        problem = problem_of(source.mapped(rounding.added_to))
    if lacks_odds:
        odds = estimated_odds(problem)
        problem = problem_of(problem.source.mapped(partial(with_odds, odds.estimate)))
    return problem, Learnt(variances, rounding, odds)


def _coarse_rounding(problem: Problem) -> Rounding | None:
    """Rounding that has to be in the error: coarse, or hidden from the estimator inside another wrapper."""
    rows = problem.sample
    inner = unwrapped(rows.error)
    if layer(rows.error, Stepped) or not isinstance(inner, AdditiveError):
        return None
    if inner is not rows.error:
        return Rounding.of(Observations(rows.x, inner, rows.weights))
    rounding = problem.rounding
    is_coarse = (
        rounding and rounding.step >= COARSE * np.median(rows.resolution) and rounding.describes(rows.x)
    )
    return rounding if is_coarse else None
