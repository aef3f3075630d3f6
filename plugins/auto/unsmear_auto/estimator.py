"""The default: an average of three estimators, and of models with atoms where the data show one."""

from typing import Any, ClassVar

import attrs
import numpy as np

import unsmear
from unsmear.toolkit import Array, number
from unsmear_auto import atoms, normal_mixture, shapes
from unsmear_auto.engine import BRIEF, Average, Fit, Grid, grid_of, sample_fits, search
from unsmear_auto.spline.estimator import Spline

MEMBERS = ("normal-mixture", "shapes", "spline", atoms.MEMBER)
# Between these numbers of rows, a brief search with no splines comes first. It costs about 1% in accuracy on random
# problems. With fewer rows the limits are the main answer, and those need every model to be sampled.
FEWEST_BRIEF, MOST_BRIEF = 50, 3000
# It is enough if its best model comes this near to the pilot's log-likelihood.
UNEXPLAINED = 20.0


@attrs.frozen(kw_only=True)
class Auto(unsmear.MixingEstimator):
    """Normal mixtures, textbook shapes and smooth splines, each weighted by how well it explains the data.

    Args:
        null: Where a share of the true values may lie exactly. None allows an atom only at a bound.
    """

    name: ClassVar[str] = "auto"
    honours: ClassVar[frozenset[str]] = frozenset({"selection", "support", "precision"})
    location_options: ClassVar[tuple[str, ...]] = ("null",)

    null: float | None = attrs.field(default=0.0, validator=number(-np.inf, np.inf, besides=(None,)))

    def estimate(self, problem: unsmear.Problem) -> unsmear.Estimate:
        places, seed = atoms.places(problem, self.null), problem.seed
        grid, resolutions = grid_of(problem, list(places)), np.array(list(places.values()))
        brief = attrs.evolve(grid, effort=BRIEF)
        if FEWEST_BRIEF < grid.n <= MOST_BRIEF and _explains(brief, fits := _searched(brief, resolutions)):
            grid = brief
        else:
            fits = _searched(grid, resolutions)
        special = [fit for fit in fits if not fit.candidate.model.is_plain]
        models = sample_fits(grid, [fit for fit in fits if fit.candidate.model.is_plain], seed)
        if not grid.effort.is_brief:
            models += Spline().posteriors(grid, seed, max(model.score for model in models))
        models.append(atoms.one_value(grid))
        shown, doubts = atoms.weigh(grid, special, [each.score for each in models], seed)
        average = Average(grid, models + shown, doubts)
        shares = dict.fromkeys(MEMBERS, 0.0)
        for model, share in zip(average.models, average.shares, strict=True):
            shares[model.member] += share
        estimate = average.estimate(seed, average.weight_table("member", shares))
        return attrs.evolve(estimate, diagnostics={**estimate.diagnostics, **self._null_share(estimate)})

    def _null_share(self, estimate: unsmear.Estimate) -> dict[str, Any]:
        """The mass at the null, with limits that allow for an atom even where the estimate has none."""
        if self.null is None or estimate.draws is None:
            return {}
        share, drawn = (
            law.mass @ ((law.lower == self.null) & (law.upper == self.null))
            for law in (estimate.distribution, estimate.draws)
        )
        lower, upper = np.quantile(drawn, [0.025, 0.975])
        return {
            "null_share": share,
            "null_share_lower": min(lower, share),
            "null_share_upper": max(upper, share),
        }


def _searched(grid: Grid, resolutions: Array) -> list[Fit]:
    """The fits of all the mixtures. `resolutions` are those of the rows near each of the grid's atoms."""
    plain = [*normal_mixture.candidates(grid, shapes.mixed), *shapes.candidates(grid)]
    return search(grid, [*plain, *atoms.candidates(grid, resolutions)])


def _explains(grid: Grid, fits: list[Fit]) -> bool:
    """Whether the fits leave nothing unexplained. The pilot overfits precise rows, so those get a thorough search."""
    best = max(fits, key=lambda fit: fit.score)
    return bool(grid.log_likelihood(grid.pilot) - best.log_likelihood < UNEXPLAINED)
