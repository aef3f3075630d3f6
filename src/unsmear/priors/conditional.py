"""A prior for each row: one base distribution, with a location, a scale and a share of nulls that depend on the row."""

import json
from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar, Self

import attrs
import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import expit, ndtr

from unsmear.arrays import Array, weighted_quantile
from unsmear.model.additive import AdditiveError
from unsmear.model.covariates import as_covariate
from unsmear.model.observations import Observations
from unsmear.model.standardising import Standardising
from unsmear.priors.dependence import Dependence, RowEffects, keys_of
from unsmear.priors.distribution import Distribution
from unsmear.priors.effects import Features
from unsmear.priors.ensemble import Ensemble
from unsmear.priors.pooling import pooled
from unsmear.priors.prior import Prior, nested, unnested
from unsmear.quadrature.by_piece import piece_posteriors
from unsmear.quadrature.by_row import Blocks, blocks_of
from unsmear.quadrature.mapped import MappedPosterior
from unsmear.quadrature.posteriors import SIDES
from unsmear.quadrature.special_rows import SaysNothing, keep_own, kinds_of

BASE = "base"
# The base's variance is taken over its central 96%, since far tails say little about a typical row. A normal law
# has this share of its variance there.
LEVELS, TRIMMED_VARIANCE = np.linspace(0.02, 0.98, 97), 0.81
# The draws of the overall distribution are shared among this many draws of the effects.
EFFECT_DRAWS = 24
# One blurred base serves all rows, so it has the doubt of the row at this quantile. This share of its variance
# smooths any hump away, and more would only widen the rows that are not in doubt.
BLURRED_FOR, MOST_BLUR = 0.9, 0.15
# With fewer rows, a table of their posteriors costs more than it saves.
FEWEST_TABULATED = 20_000


@attrs.frozen(eq=False)
class Conditional(Prior):
    """The `base` is the distribution of the standard value in `dependence`.

    Doubt about a row's location widens its scale, by just enough to add that variance.
    """

    kind: ClassVar[str] = "conditional"

    base: Distribution
    dependence: Dependence
    typical: Features
    """The columns of a few hundred rows that stand for all those that were fitted."""
    typical_weights: Array
    influential: Array = attrs.field(factory=lambda: np.empty((3, 0)))
    """For fitted rows that moved their own location: their keys in order, how far, and the doubt without them."""
    _overall: Distribution | None = None
    assumed_sd: float = attrs.field(default=np.nan, kw_only=True)
    """The sd on the link's scale that the base was fitted under. Its own, used if this is NaN, would move far rows."""

    def effects(self, rows: Observations) -> RowEffects:
        """Each row's effects. For a row that was fitted, they are what the other rows say."""
        features = self.dependence.features(rows)
        effects, (keys, pull, doubt) = self.dependence.at(features), self.influential
        if keys.size:
            place = pd.Index(keys).get_indexer(pd.Index(keys_of(rows.x, features)))
            fitted = place >= 0
            effects.location[fitted] -= pull[place[fitted]]
            effects.doubt[fitted] = doubt[place[fitted]]
        return effects

    def standardising(self, effects: RowEffects) -> Standardising:
        """The map between true values and standard ones, for rows with these effects."""
        exact = Standardising(self.dependence.link, self.dependence.pivot, effects.location, effects.scale)
        return exact.widened(effects.doubt, *self._moments)

    def log_marginal(self, rows: Observations) -> Array:
        effects = self.effects(rows)
        standard, log_jacobian = self.standardising(effects).rows(rows)
        if _can_tabulate(standard):
            log = self._base.log_marginal(standard)
        else:
            log = np.empty(len(rows))
            for block, posterior in piece_posteriors(self._base, standard):
                log[block] = posterior.log_marginal
        if not self.dependence.share:
            return log + log_jacobian
        return np.logaddexp(
            np.log1p(-effects.share) + log + log_jacobian, np.log(effects.share) + self._log_at_null(rows)
        )

    def posterior(
        self,
        rows: Observations,
        quantiles: Mapping[str, float],
        null: float | None,
        margin: Array | None = None,
    ) -> dict[str, np.ndarray]:
        """With a `margin` for each row, "unclear" is the chance of a false sign if values within it count as null."""
        if (
            not (quantiles or self.dependence.share)
            and null is None
            and self.dependence.link.name == "identity"
            and _can_tabulate(rows)
        ):
            mapping = self.standardising(self.effects(rows))
            moments = self._base.posterior(mapping.rows(rows)[0], {}, None)
            return moments | {"mean": mapping.true(moments["mean"]), "sd": mapping.scale * moments["sd"]}
        names = ["mean", "sd", *quantiles, *(() if null is None else SIDES)]
        levels = np.array([*quantiles.values()])[:, None]
        values, keeps_own = np.empty((len(names), len(rows))), np.zeros(len(rows), dtype=bool)
        unclear = np.zeros(len(rows))
        for block, posterior in self.posteriors_by_block(rows):
            if isinstance(posterior, MappedPosterior):
                values[:, block] = [
                    *posterior.mean_and_sd(),
                    *(posterior.quantile(levels.repeat(block.size, axis=1))[0] if quantiles else ()),
                    *(() if null is None else posterior.sides(np.full(block.size, null))),
                ]
                if margin is not None and null is not None:
                    sign = np.where(values[-1, block] > values[-3, block], 1, -1)
                    below, at, above = posterior.sides(null + sign * margin[block])
                    unclear[block] = np.minimum(np.where(sign > 0, below, above) + at, 1)
            else:
                keeps_own[block] = True
        found = dict(zip(names, values, strict=True))
        keep_own(found, rows, keeps_own, null)
        return {**found, "unclear": unclear, "impossible": keeps_own & kinds_of(rows)[0]}

    def posteriors_by_block(self, rows: Observations) -> Blocks:
        return blocks_of(rows, self._integrated)

    def sample(self, size: int, seed: int | np.random.Generator = 0) -> Array:
        return self.overall().sample(size, seed)

    def sample_for(self, rows: Observations, rng: np.random.Generator) -> Array:
        effects = self.dependence.at(self.dependence.features(rows))
        theta = self.standardising(effects).true(self._base.sample(len(rows), rng))
        return np.where(rng.random(len(rows)) < effects.share, self.dependence.null, theta)

    def overall(self, coordinate: int = 0) -> Distribution:
        return self._overall or self._of_typical_rows

    def given(self, values: Features) -> Distribution:
        """The distribution for rows with these values of some columns. The others are as in the fitted rows."""
        size = self.typical_weights.size if set(self.typical) - set(values) else 1
        fixed = {
            name: self.dependence.typed(name, as_covariate(name, [v] * size))
            for name, v in values.items()
            if name in self.typical
        }
        effects = self.dependence.at({**self.typical, **fixed})
        base = Ensemble.from_masses(self._base.lower, self._base.upper, self._base.mass, self._base.tilt)
        return pooled(
            base,
            [(self.standardising(effects), effects.share)],
            self.typical_weights[:size],
            self.dependence.null,
        ).overall()

    def overall_draws(self, base: Ensemble) -> Ensemble:
        """Draws of the overall distribution, from draws of the base and of the effects."""
        rng, dependence = np.random.default_rng(0), self.dependence
        drawn = (dependence.drawn(rng).at(self.typical) for _ in range(EFFECT_DRAWS))
        maps = [
            (Standardising(dependence.link, dependence.pivot, e.location, e.scale), e.share) for e in drawn
        ]
        return pooled(base, maps, self.typical_weights, dependence.null)

    def blurred(self) -> Self:
        """For intervals: with the base smoothed by the doubt about a row's effects, as widening leaves humps sharp."""
        dependence, law, variance = self.dependence.wary(), self.base, self._moments[1]
        effects, smooth, link = dependence.at(self.typical), law.take(~law.is_atom), dependence.link
        _, of_scale = dependence.log_scale.at(dependence.axes, self.typical, self.typical_weights.size)
        share = effects.doubt / (effects.doubt + variance * effects.scale**2) + of_scale
        blur = variance * min(float(weighted_quantile(share, self.typical_weights, BLURRED_FOR)), MOST_BLUR)
        if not 0 < blur < np.inf:
            return self
        edges = np.r_[-np.inf, link(smooth.upper[:-1]), np.inf]
        middle = link(smooth.lower + smooth.mean_offset).clip(-1e200, 1e200)
        mass = law.mass.copy()
        mass[~law.is_atom] = smooth.mass @ np.diff(ndtr((edges - middle[:, None]) / np.sqrt(blur)))
        base = Distribution.from_pieces(law.lower, law.upper, mass, law.tilt)
        return attrs.evolve(self, base=base, dependence=dependence)

    def variables(self) -> dict[str, Any]:
        return {
            **self.overall().variables(),
            **nested(BASE, self.base.variables()),
            "base_assumed_sd": self.assumed_sd,
            "dependence": self.dependence.to_json(),
            "typical_rows": json.dumps(
                [self.typical_weights.tolist(), {n: np.asarray(v).tolist() for n, v in self.typical.items()}]
            ),
            "influential_rows": (("influential_field", "influential_row"), self.influential),
        }

    @classmethod
    def from_variables(cls, result: xr.Dataset) -> Self:
        weights, columns = json.loads(result["typical_rows"].item())
        influential = result.variables["influential_rows"].values
        return cls(
            Distribution.from_variables(unnested(BASE, result)),
            Dependence.from_json(result["dependence"].item()),
            {name: as_covariate(name, values) for name, values in columns.items()},
            np.array(weights),
            influential[:, np.isfinite(influential[0])],
            Distribution.from_variables(result),
            assumed_sd=float(result["base_assumed_sd"]),
        )

    @cached_property
    def _of_typical_rows(self) -> Distribution:
        return self.given({})

    @cached_property
    def _base(self) -> Distribution:
        """The base. A single atom cannot be widened, so it is replaced by a normal far narrower than any doubt."""
        link, doubt = self.dependence.link, self.dependence.at(self.typical).doubt.max()
        at = link(self.base.quantile(LEVELS[[0, -1]]))
        if at[0] < at[1] or doubt == 0 or np.isinf(at[0]):
            return self.base
        scores = np.linspace(-7, 7, 113)
        sd = max(1e-3 * np.sqrt(doubt), 1e3 * np.spacing(abs(at[0])))
        return Distribution.from_histogram(link.inverse(at[0] + sd * scores), np.diff(ndtr(scores)))

    @cached_property
    def _moments(self) -> tuple[float, float]:
        """The base's mean and variance on the link's scale."""
        if self.assumed_sd > 0 and self._base is self.base:
            return self.dependence.pivot, self.assumed_sd**2
        values = self.dependence.link(self._base.quantile(LEVELS))
        values = values[np.isfinite(values)]
        return (
            (float(values.mean()), float(values.var() / TRIMMED_VARIANCE) or np.inf)
            if values.size
            else (self.dependence.pivot, np.inf)
        )

    def _log_at_null(self, rows: Observations) -> Array:
        return np.asarray(rows.log_likelihood(np.array([self.dependence.null]))[0])

    def _integrated(self, rows: Observations, seen: Observations) -> Blocks:
        effects = self.effects(rows)
        mapping, share = self.standardising(effects), effects.share
        standard, log_jacobian = (seen, 0.0) if isinstance(seen.error, SaysNothing) else mapping.rows(seen)
        log_odds = (
            np.log(share / (1 - share)) + self._log_at_null(seen) - log_jacobian
            if self.dependence.share
            else None
        )
        for block, slab in piece_posteriors(self._base, standard):
            with np.errstate(invalid="ignore"):
                at_null = None if log_odds is None else expit(log_odds[block] - slab.log_marginal)
            yield block, MappedPosterior(slab, mapping.take(block), at_null, self.dependence.null)


def _can_tabulate(rows: Observations) -> bool:
    """Whether standardised rows like these are many, and differ only in their value and their precision."""
    return (
        len(rows) >= FEWEST_TABULATED and isinstance(rows.error, AdditiveError) and bool(rows.error.lengths)
    )
