"""A request for posteriors, with whatever depends on all the rows together."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import attrs
import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from unsmear.arrays import Array
from unsmear.data.checking import CheckedInput, NanPolicy, check_lengths, check_seed
from unsmear.exceptions import InputError, refuse_rows, unknown_name
from unsmear.inference.claims import Claim
from unsmear.inference.error_rates import false_share
from unsmear.inference.own_answers import own_quantities
from unsmear.inference.own_nulls import about_own_nulls
from unsmear.inference.query import ABOUT_NULL, QUANTITIES, Query, spread
from unsmear.inference.ranks import RANKS, check_top, ranks
from unsmear.model.columns import Labels, as_numbers, labels_of, shared_labels
from unsmear.model.error_model import ErrorModel
from unsmear.options import check_number, check_threshold
from unsmear.priors.answered import Answered
from unsmear.priors.prior import Prior
from unsmear.quadrature.posteriors import SIDES
from unsmear.threads import one_blas_thread

DRAWS = "posterior_draws"
# 8 GB. More is a slip, which would otherwise end as a crash.
MOST_NUMBERS_DRAWN = 1_000_000_000


@attrs.frozen(eq=False)
class JointQuery:
    """The `query` answers for each row alone. This adds s-values, ranks, draws, rows' own nulls and a selection."""

    query: Query
    wanted: list[str]
    null: Array
    """One number, or one for each row."""
    null_labels: "Labels | None"
    top: float | None
    draws: int | None
    seed: int
    claim: Claim | None
    fit: xr.Dataset | Prior

    @classmethod
    def check(
        cls,
        fit: xr.Dataset | Prior,
        error: ErrorModel,
        *,
        quantities: Sequence[str] | None = None,
        level: float = 0.95,
        null: ArrayLike = 0.0,
        plug_in: bool = False,
        top: float | None = None,
        draws: int | None = None,
        seed: int = 0,
        claim: Claim | None = None,
        ranked: bool = False,
    ) -> Self:
        """Check the user's arguments. With `ranked`, the default quantities include the ranks."""
        listed = _check_quantities(quantities, top)
        if draws is not None:
            check_number("draws", draws, 1, np.inf, whole=True)
        by_row = np.ndim(null) > 0
        own = None if listed is None else [name for name in listed if name in QUANTITIES]
        own = [name for name in own if name not in ABOUT_NULL] if own and by_row else own
        query = Query.check(fit, error, own, level, 0.0 if by_row else null, plug_in)  # type: ignore[arg-type]
        if claim and claim.threshold is not None:
            check_threshold(claim.kind, claim.threshold, query.support)
        nulls = as_numbers("null", null)
        refuse_rows("null", nulls, np.isinf(nulls), "is infinite", "Give finite numbers.")
        if isinstance(query.prior, Answered):
            own_quantities(query.prior, ["lfsr"] * bool(claim) + ["rank"] * ranked, level, null)
            listed = own_quantities(query.prior, listed, level, null)
        elif listed is None:
            law = query.prior.overall()
            has_lfdr = np.isin(law.lower[law.is_atom], nulls).any() if by_row else "lfdr" in query.wanted
            listed = [name for name in QUANTITIES if name != "lfdr" or has_lfdr]
            listed.insert(listed.index("lfsr") + 1, "svalue")
            listed[-1:-1] = RANKS[:3] if ranked or top else ()
        added = ["prob_top"] * bool(top) + (claim.columns if claim else []) + [DRAWS] * bool(draws)
        wanted = list(dict.fromkeys([*listed, *added]))
        needed = {*wanted, *(["lfsr"] if "svalue" in wanted else []), *(ABOUT_NULL if claim else [])}
        own = [name for name in QUANTITIES if name in needed and not (by_row and name in ABOUT_NULL)]
        query = attrs.evolve(query, wanted=own)
        return cls(query, wanted, nulls, labels_of(null), top, draws, check_seed(seed), claim, fit)

    @property
    def works_in_parts(self) -> bool:
        """Whether the rows can be answered a part at a time, given a tally of `lfsr` for the s-values."""
        return self.null.ndim == 0 and {*self.wanted} <= {*QUANTITIES, "svalue"}

    @property
    def attributes(self) -> dict[str, Any]:
        """What a result records of the request."""
        found = {"level": self.query.level, "null": None if self.null.ndim else self.query.null}
        found |= {"top": self.top, **(self.claim.attributes if self.claim else {})}
        found |= {"seed": self.seed} if {*self.wanted} & {*RANKS, DRAWS} else {}
        return {name: value for name, value in found.items() if value is not None}

    def answer(self, checked: CheckedInput, nan_policy: NanPolicy) -> dict[str, np.ndarray]:
        """The wanted columns, and always `observed` and `extrapolated`."""
        self._check_against(checked, nan_policy)
        found = self.query.answer(checked)
        with one_blas_thread():
            if self.null.ndim and (self.claim or {*self.wanted} & {*ABOUT_NULL, "svalue"}):
                found |= about_own_nulls(self._query_at, checked, self.null)
            found |= self._from_predictive(checked)
        if "svalue" in self.wanted:
            found["svalue"] = false_share(found["lfsr"])
        return found | (self.claim.select(found, self.null) if self.claim else {})

    def _check_against(self, checked: CheckedInput, nan_policy: NanPolicy) -> None:
        x = checked.rows.x
        if x.ndim > 1 and (self.null.ndim or {*self.wanted} & {*RANKS}):
            raise InputError("Ranks, top and a null for each row need true values that are single numbers.")
        check_lengths({"x": x, "null": self.null})
        shared_labels({"x": checked.labels, "null": self.null_labels})
        if nan_policy == "raise":
            remedy = 'Fill them in, or leave such rows out with nan_policy="omit".'
            refuse_rows("null", self.null, np.isnan(self.null), "is missing (NaN)", remedy)
        if self.top and self.top > (present := np.count_nonzero(~checked.missing)) > 0:
            raise InputError(f"top is {self.top}, but there are only {present:,} rows. A tenth is top=0.1.")
        if self.draws and self.draws * x.size > MOST_NUMBERS_DRAWN:
            raise InputError(
                f"{self.draws:,} draws of {len(x):,} rows would take {self.draws * x.size * 8e-9:,.0f} GB. "
                "Ask for fewer draws, or pass fewer rows."
            )

    def _query_at(self, null: float) -> Query:
        query = self.query
        at_null = Query.check(self.fit, None, [], query.level, null, plug_in=query.doubt is None)  # type: ignore[arg-type]
        return attrs.evolve(at_null, wanted=list(ABOUT_NULL))

    def _from_predictive(self, checked: CheckedInput) -> dict[str, Array]:
        """Ranks, draws, and the chances about a claim's threshold."""
        is_ranked = bool({*self.wanted} & {*RANKS})
        threshold = self.claim.threshold if self.claim else None
        if not (is_ranked or self.draws or threshold is not None):
            return {}
        found: dict[str, Array] = {}
        present, prior = ~checked.missing, self.query.predictive
        rows = self.query.prepared(checked.rows.take(present))
        # Each has its own random numbers, so that asking for one does not change the other.
        for_ranks, for_draws = np.random.default_rng(self.seed).spawn(2)
        if is_ranked:
            found |= ranks(prior, rows, self.query.level, self.top, for_ranks)
        if self.draws:
            found[DRAWS] = prior.posterior_draws(rows, self.draws, for_draws)
        if threshold is not None:
            sides = prior.posterior(rows, {}, threshold)
            found |= {side: sides[side] for side in SIDES}
        return found if present.all() else {name: spread(column, present) for name, column in found.items()}


def _check_quantities(quantities: Any, top: float | None) -> list[str] | None:
    if top is not None:
        check_top(top)
    if quantities is None:
        return None
    is_several = isinstance(quantities, Iterable) and not isinstance(quantities, str)
    listed, known = list(quantities) if is_several else [quantities], (*QUANTITIES, "svalue", *RANKS)
    for name in listed:
        if name not in known:
            raise unknown_name("quantity", name, known, "For posterior_draws, give draws=.")
    if "prob_top" in listed and top is None:
        raise InputError("prob_top needs top=, which is a share of the rows, such as 0.1, or their number.")
    return listed
