"""A request for posteriors, checked once and then answered for any rows."""

from collections.abc import Iterable, Sequence

import attrs
import numpy as np
import xarray as xr

from unsmear.arrays import Array, Mask
from unsmear.data.checking import CheckedInput
from unsmear.data.rounding import Rounding
from unsmear.data.sources import InMemory
from unsmear.error_models.variance_mixture import Variances
from unsmear.error_models.variances import moderated
from unsmear.exceptions import InputError, unknown_name
from unsmear.inference.own_answers import own_answers, own_quantities
from unsmear.model.censored import uncensored
from unsmear.model.error_model import ErrorModel
from unsmear.model.observations import Observations
from unsmear.model.selection import unselected
from unsmear.options import check_level, check_number
from unsmear.priors.answered import Answered
from unsmear.priors.components import Components
from unsmear.priors.conditional import Conditional
from unsmear.priors.prior import Prior
from unsmear.results import schema
from unsmear.threads import one_blas_thread
from unsmear.uncertainty.predictive import RowPriors, has_atom, row_priors

ABOUT_NULL = ("prob_above", "lfsr", "lfdr")
QUANTITIES = (
    "posterior_mean",
    "posterior_sd",
    "posterior_median",
    "lower",
    "upper",
    *ABOUT_NULL,
    "extrapolated",
)
EVERYWHERE = (-np.inf, np.inf)
# Beyond the data, the estimator's mean is kept only within this many sds of the mean under the predictive prior.
PINNED = 1.0
# Smooth effects place exact nulls a little to one side. True values within this many errors of the null may be such.
MARGIN = 0.6


@attrs.frozen(eq=False)
class Query:
    """The prior, the data that it was fitted to, and what is wanted of each row."""

    prior: Prior
    wanted: list[str]
    level: float = 0.95
    null: float = 0.0
    unseen: Array = attrs.field(factory=lambda: np.empty((2, 0)))
    """The lower and upper ends of the intervals that held no data, in order."""
    support: tuple[float, float] = EVERYWHERE
    doubt: RowPriors | None = None
    """The priors that carry the fit's uncertainty. Without them, `prior` is taken as true."""
    rounding: Rounding | None = None
    variances: Variances | None = None

    @classmethod
    def check(
        cls,
        fit: xr.Dataset | Prior,
        error: ErrorModel,
        quantities: Sequence[str] | None,
        level: float,
        null: float,
        plug_in: bool = False,
    ) -> "Query":
        """Check the user's arguments."""
        prior = fit if isinstance(fit, Prior) else schema.prior_of(fit)
        check_level(level)
        check_number("null", null, -np.inf, np.inf)
        if isinstance(error, ErrorModel) and bool(error.value_axes) != isinstance(prior, Components):
            raise InputError(
                f"The fit is of {'single values' if error.value_axes else 'vectors'}, which {error.name} errors "
                "are not. Use the kind of error model that it was fitted with."
            )
        if isinstance(prior, Answered):
            variances = None if isinstance(fit, Prior) else Variances.saved(schema.provenance_of(fit))
            return cls(
                prior, own_quantities(prior, quantities, level, null), level, null, variances=variances
            )
        if isinstance(error, ErrorModel) and not prior.overall().lies_within(error.domain):
            raise InputError(
                f"The distribution reaches outside {error.domain}, the domain of {error.name} errors. "
                "Use the kind of error model that it was fitted with."
            )
        wanted = _check_quantities(
            quantities,
            prior.has_atom(null) if isinstance(prior, Components) else has_atom(prior.overall(), null),
            null,
        )
        if isinstance(fit, Prior) or "gap_lower" not in fit:
            return cls(prior, wanted, level, null)
        gaps = np.array([fit.variables[name].values for name in ("gap_lower", "gap_upper")])
        lowest, highest, *support = (
            float(fit.variables[name])
            for name in ("observed_min", "observed_max", "support_lower", "support_upper")
        )
        unseen = np.c_[[-np.inf, lowest], gaps[:, np.isfinite(gaps[0])], [highest, np.inf]]
        with one_blas_thread():
            doubt = None if plug_in else row_priors(fit, null)
        return cls(
            prior,
            wanted,
            level,
            null,
            unseen,
            (support[0], support[1]),
            doubt,
            schema.rounding_of(fit),
            Variances.saved(schema.provenance_of(fit)),
        )

    @property
    def predictive(self) -> Prior:
        """The prior behind intervals, probabilities, ranks and draws."""
        return self.doubt.predictive if self.doubt else self.prior

    @property
    def types(self) -> dict[str, type]:
        """The columns of an answer."""
        return {**dict.fromkeys(self.wanted, float), "observed": float, "extrapolated": bool}

    def answer(self, checked: CheckedInput) -> dict[str, np.ndarray]:
        """The wanted columns, and always `observed` and `extrapolated`."""
        present = ~checked.missing
        rows = checked.rows if present.all() else checked.rows.take(present)
        with one_blas_thread():
            found = self._answer(self.prepared(rows))
        columns = {
            name: found[name] if present.all() else spread(found[name], present) for name in self.types
        }
        return {**columns, "observed": uncensored(checked.rows).centre}

    def prepared(self, rows: Observations) -> Observations:
        """The rows, with what the fit learnt about their errors."""
        if len(rows):
            rows = InMemory(rows).simplified().loaded()
        rows = unselected(moderated(self.variances, rows))
        if self.rounding and self.rounding.describes(rows.x):
            rows = self.rounding.added_to(rows)
        return rows

    def _answer(self, rows: Observations) -> dict[str, np.ndarray]:
        if isinstance(self.prior, Answered):
            return own_answers(self.prior, rows)
        levels = {"posterior_median": 0.5, "lower": (1 - self.level) / 2, "upper": (1 + self.level) / 2}
        quantiles = {name: level for name, level in levels.items() if name in self.wanted}
        null = self.null if set(self.wanted) & set(ABOUT_NULL) else None
        found = self._predicted(rows, quantiles, null)
        own = self.prior.posterior(rows, {}, None) if self.doubt else found
        extrapolated = own["impossible"] | self._is_beyond(rows)
        pinned = (extrapolated & (np.abs(own["mean"] - found["mean"]) > PINNED * found["sd"]).T).T
        mean = np.where(pinned, found["mean"], own["mean"])
        if isinstance(self.prior, Conditional):
            extrapolated |= self.prior.dependence.is_beyond(rows)
        if null is not None:
            found |= self._about_null(rows, found)
        return {
            **found,
            "posterior_mean": mean,
            "posterior_sd": np.hypot(found["sd"], mean - found["mean"]),
            "extrapolated": extrapolated,
            "observed": rows.centre,
        }

    def _about_null(self, rows: Observations, sides: dict[str, Array]) -> dict[str, Array]:
        """From the chances of lying below, at and above the null. Signs are called under the cautious prior too."""
        doubt, lfsr = self.doubt, np.maximum(false_sign(sides), sides.get("unclear", 0))
        if doubt and doubt.cautious and (doubt.lacks_null or "lfsr" in self.wanted):
            cautious = doubt.cautious.posterior(rows, {}, self.null)
            sides, lfsr = cautious if doubt.lacks_null else sides, np.maximum(lfsr, false_sign(cautious))
        return {"prob_above": sides["above"], "lfdr": sides["at"], "lfsr": lfsr}

    def _predicted(
        self, rows: Observations, quantiles: dict[str, float], null: float | None
    ) -> dict[str, np.ndarray]:
        """The posteriors under the predictive prior, with a margin about the null where signs need one."""
        prior, (lowest, highest) = self.predictive, rows.error.domain
        typical_error = self.doubt.typical_error if self.doubt and "lfsr" in self.wanted else 0
        # At an end of the domain, as with a rate of zero, one event rules the null out.
        if isinstance(prior, Conditional) and typical_error and lowest < self.null < highest:
            return prior.posterior(rows, quantiles, null, MARGIN * np.minimum(rows.resolution, typical_error))
        return prior.posterior(rows, quantiles, null)

    def _is_beyond(self, rows: Observations) -> Mask:
        """Rows more than their own resolution into an interval that held no data."""
        centre, beyond = np.clip(rows.centre, *self.support), np.zeros(len(rows), dtype=bool)
        for lower, upper in self.unseen.T:
            if (inside := np.flatnonzero((centre > lower) & (centre < upper))).size:
                # Data beyond the support count as lying on its edge.
                ends = [end if np.isinf(end) else np.clip(end, *self.support) for end in (lower, upper)]
                beyond[inside] = (
                    np.minimum(centre[inside] - ends[0], ends[1] - centre[inside]) > rows.resolution[inside]
                )
        return beyond


def false_sign(sides: dict[str, Array]) -> Array:
    """The chance that the likelier sign is wrong. Either sign is wrong for a value at the null."""
    return np.asarray(np.minimum(np.minimum(sides["below"], sides["above"]) + sides["at"], 1))


def spread(values: np.ndarray, present: Mask) -> np.ndarray:
    """The values of the rows that are present, with NaN or False for the others."""
    column = np.full((present.size, *values.shape[1:]), False if values.dtype == bool else np.nan)
    column[present] = values
    return column


def _check_quantities(quantities: Sequence[str] | None, has_null_atom: bool, null: float) -> list[str]:
    if quantities is None:
        return [name for name in QUANTITIES if name != "lfdr" or has_null_atom]
    wanted = (
        list(quantities)
        if isinstance(quantities, Iterable) and not isinstance(quantities, str)
        else [quantities]
    )
    for name in wanted:
        if name not in QUANTITIES:
            raise unknown_name("quantity", name, QUANTITIES)
    if "lfdr" in wanted and not has_null_atom:
        raise InputError(f"lfdr needs a distribution with an atom at {null:g}, and this has none. Use lfsr.")
    return wanted
