"""The default: an average of three estimators, and of models with atoms where the data show one."""

from typing import Any, ClassVar

import attrs
import numpy as np

import unsmear
from unsmear.toolkit import number
from unsmear_auto import atoms, normal_mixture, shapes
from unsmear_auto.engine import Average, effort_for, grid_of, sample_fits, search
from unsmear_auto.spline.estimator import Spline

MEMBERS = ("normal-mixture", "shapes", "spline", atoms.MEMBER)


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
        grid = attrs.evolve(grid_of(problem, list(places)), effort=effort_for(problem.extent.n))
        plain = [*normal_mixture.candidates(grid, shapes.mixed), *shapes.candidates(grid)]
        fits = search(grid, [*plain, *atoms.candidates(grid, np.array(list(places.values())))])
        special = [fit for fit in fits if not fit.candidate.model.is_plain]
        models = sample_fits(grid, [fit for fit in fits if fit.candidate.model.is_plain], seed)
        best = max(models, key=lambda model: model.score)
        if grid.log_likelihood(grid.pilot) - grid.log_likelihood(best.mean) > grid.effort.unexplained:
            models += Spline().posteriors(grid, seed, best.score)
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
