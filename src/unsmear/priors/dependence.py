"""How a row's prior depends on its covariates and its precision."""

import json
from collections.abc import Mapping
from typing import Any, Self

import attrs
import numpy as np
import pandas as pd
from scipy.special import expit

from unsmear.arrays import Array, Mask, chunks
from unsmear.exceptions import InputError
from unsmear.model.covariates import argument_for, as_categories
from unsmear.model.links import Link
from unsmear.model.observations import Observations
from unsmear.model.precision import Precision
from unsmear.priors.effects import Axis, Features, Predictor, Term

# No row's scale is further than this from the typical one, in log units, nor its log odds of being null from zero.
LARGEST_LOG_SCALE, LARGEST_LOGIT = 6.0, 12.0
# A row is beyond the fitted range once it is outside by this share of that range. New rows often pass it a little.
MARGIN = 0.05
# Where the level depends on precision, this factor makes the odds even that the spread does too.
ALSO_SPREAD = 4.0
# Rows whose effects are evaluated at once, so that their polynomials stay in cache.
BLOCK_ROWS = 8192


@attrs.frozen(eq=False)
class RowEffects:
    """Each row's location on the link's scale, the variance of that, its scale, and its chance of being null."""

    location: Array
    doubt: Array
    scale: Array
    share: Array


@attrs.frozen(eq=False)
class Dependence:
    """A true value is `null` with chance expit(share), and otherwise link(theta) = location + scale * (link(u) - pivot).

    The standard value u has one distribution for all rows. For a typical row, the location is the pivot and the
    scale is one, so u is in the data's own units.
    """

    link: Link
    precision: Precision | None
    axes: Mapping[str, Axis]
    location: Predictor
    log_scale: Predictor
    share: Predictor | None
    null: float

    @property
    def pivot(self) -> float:
        """The location of a typical row."""
        return self.location.intercept

    @property
    def predictors(self) -> dict[str, Predictor]:
        """Those that it has, by the name of their field."""
        return {"location": self.location, "log_scale": self.log_scale} | (
            {"share": self.share} if self.share else {}
        )

    @property
    def terms(self) -> list[Term]:
        """The terms of all the predictors."""
        return [term for predictor in self.predictors.values() for term in predictor.terms]

    @property
    def names(self) -> list[str]:
        """The columns that matter."""
        return list(dict.fromkeys(name for term in self.terms for name in term.names))

    @property
    def covariates(self) -> list[str]:
        """Those of them that the user gives."""
        return [name for name in self.names if not (self.precision and name == self.precision.name)]

    def features(self, rows: Observations) -> Features:
        """Those columns of these rows."""
        precision = self.precision
        return {
            name: precision.values(rows)
            if precision and name == precision.name
            else self.typed(name, rows.covariates[name])
            for name in self.names
        }

    def typed(self, name: str, column: Any) -> Any:
        """A column as numbers or as categories, whichever it was in the fit."""
        if name not in self.axes:
            return column if isinstance(column, pd.Categorical) else as_categories(column)
        if isinstance(column, pd.Categorical):
            raise InputError(f"{argument_for(name)} held numbers in the fit, and now holds text.")
        return column

    def at(self, features: Features) -> RowEffects:
        """The effects for these values of the columns."""
        size = len(next(iter(features.values())))
        location, doubt, scale, share = found = np.zeros((4, size))
        for block in chunks(size, BLOCK_ROWS):
            some, rows = {name: column[block] for name, column in features.items()}, len(location[block])
            location[block], doubt[block] = self.location.at(self.axes, some, rows)
            log_scale, _ = self.log_scale.at(self.axes, some, rows)
            scale[block] = np.exp(log_scale.clip(-LARGEST_LOG_SCALE, LARGEST_LOG_SCALE))
            if self.share:
                share[block] = expit(
                    self.share.at(self.axes, some, rows)[0].clip(-LARGEST_LOGIT, LARGEST_LOGIT)
                )
        return RowEffects(*found)

    def is_beyond(self, rows: Observations) -> Mask:
        """Which rows have a number outside its fitted range."""
        features = self.features(rows)
        beyond = [self.axes[name].is_beyond(features[name], MARGIN) for name in features if name in self.axes]
        ordinary = (rows.resolution > 0) & (rows.resolution < np.inf)
        return np.asarray(np.any(beyond, axis=0) & ordinary)

    def wary(self) -> Self:
        """For intervals, which a missed effect on the spread harms far more than a false one does."""
        names = (self.precision.name,) if self.precision else ()
        level = sum(term.probability for term in self.location.terms if term.names == names)
        terms = [t.likelier(ALSO_SPREAD**level) if t.names == names else t for t in self.log_scale.terms]
        return attrs.evolve(self, log_scale=attrs.evolve(self.log_scale, terms=terms))

    def drawn(self, rng: np.random.Generator) -> Self:
        """With a draw from the posterior of every term."""
        drawn: dict[str, Any] = {
            name: attrs.evolve(predictor, terms=[term.drawn(rng) for term in predictor.terms])
            for name, predictor in self.predictors.items()
        }
        return attrs.evolve(self, **drawn)

    def to_json(self) -> str:
        """Text that holds every number exactly."""
        return json.dumps(attrs.asdict(self), default=lambda values: values.tolist())

    @classmethod
    def from_json(cls, text: str) -> Self:
        """The inverse of `to_json`."""
        fields = json.loads(text)
        kinds = {
            "link": Link,
            "precision": Precision,
            "location": Predictor,
            "log_scale": Predictor,
            "share": Predictor,
        }
        built = {name: fields[name] and kind(**fields[name]) for name, kind in kinds.items()}
        return cls(
            axes={name: Axis(**axis) for name, axis in fields["axes"].items()}, null=fields["null"], **built
        )


def keys_of(x: Array, features: Features) -> Array:
    """A number for each row, by which one that was fitted is recognised later. It fits in a float."""
    table = pd.DataFrame(dict(enumerate([x, *features.values()])), copy=False)
    return np.asarray(
        pd.util.hash_pandas_object(table, index=False).to_numpy() >> np.uint64(12), dtype=np.float64
    )
