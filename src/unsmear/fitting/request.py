"""Checked data, and what an estimator makes of them. No Dataset is built here."""

import time
from functools import partial
from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike

from unsmear.data.checking import NanPolicy, Support, check_input, check_seed, check_support
from unsmear.data.problem import Problem
from unsmear.data.sources import Source, Stream, as_source
from unsmear.exceptions import InputError, unknown_name
from unsmear.fitting.bootstrap import with_bootstrap
from unsmear.fitting.estimating import estimate_of
from unsmear.fitting.learning import Learnt, learnt_from
from unsmear.fitting.running import suited
from unsmear.fitting.unseen_doubt import over_odds
from unsmear.interfaces.estimator import Estimate, MixingEstimator
from unsmear.misfit.checking import misfit_of
from unsmear.misfit.symptoms import funnel
from unsmear.misfit.weights import effective, naming_sampling_weights, not_frequencies
from unsmear.model.error_model import ErrorModel
from unsmear.priors.answered import Answered
from unsmear.priors.prior import Prior
from unsmear.threads import one_blas_thread

PRECISIONS, MISFITS = ("model", "ignore"), ("raise", "allow")


@attrs.frozen(eq=False)
class Run:
    """What one estimator made of a request."""

    estimator: MixingEstimator
    estimate: Estimate
    seconds: float
    bootstrap: int

    def noting(self, *notes: str) -> "Run":
        """With more for the reader of its summary."""
        estimate = attrs.evolve(self.estimate, notes=(*self.estimate.notes, *notes))
        return attrs.evolve(self, estimate=estimate)


@attrs.frozen(eq=False)
class Request:
    """Checked data, ready for any number of estimators."""

    problem: Problem
    nan_policy: NanPolicy
    rows_given: int
    rows_missing: int
    learnt: Learnt
    is_sampled: bool
    """Whether the weights came as `sampling_weights`."""
    misfit: str
    notes: tuple[str, ...]

    @classmethod
    def check(
        cls,
        x: ArrayLike,
        error: ErrorModel,
        weights: ArrayLike | None,
        support: Support | None,
        nan_policy: NanPolicy,
        seed: int,
        covariates: Any = None,
        precision: str | None = None,
        sampling_weights: ArrayLike | None = None,
        misfit: str = "allow",
    ) -> "Request":
        """Check the user's arguments."""
        if precision not in (None, *PRECISIONS):
            raise unknown_name("precision", precision, PRECISIONS)
        if getattr(error, "value_axes", 0) and (covariates is not None or precision == "model"):
            raise InputError(
                "Vectors cannot have covariates or depend on precision, since effects move a value along one line. "
                "Fit each coordinate alone, or each group of rows."
            )
        if getattr(error, "value_axes", 0) and support is not None:
            raise InputError(
                "Vectors cannot have a support, since normal components have no bounds. Leave it out."
            )
        if misfit not in MISFITS:
            raise unknown_name("misfit", misfit, MISFITS)
        is_sampled = sampling_weights is not None
        if is_sampled and weights is not None:
            raise InputError("Give weights, which are frequencies, or sampling_weights, but not both.")
        with naming_sampling_weights(is_sampled):
            given_weights = sampling_weights if is_sampled else weights
            source, given, missing = _source(x, error, given_weights, nan_policy, covariates)
        problem_of = partial(
            Problem, support=check_support(support, error), seed=check_seed(seed), precision=precision
        )
        problem, learnt = learnt_from(effective(source) if is_sampled else source, problem_of)
        notes = learnt.notes()
        if is_sampled:
            notes.append(
                f"With their sampling weights, the rows are worth {problem.extent.n:,.0f} of equal weight."
            )
        elif weights is not None and (reason := not_frequencies(problem)):
            notes.append(_refused_unless_allowed(reason, misfit))
        return cls(problem, nan_policy, given, missing, learnt, is_sampled, misfit, tuple(notes))

    def judge(self, prior: Prior | None) -> list[str]:
        """Refuse data that no distribution explains, or note a lesser misfit. A `prior` that fits saves the search."""
        if self.problem.extent.example.error.value_axes:
            return []
        with one_blas_thread():
            found = misfit_of(self.problem, None if isinstance(prior, Answered) else prior, self.is_sampled)
        notes = [funnel(self.problem.sample)]
        if found and found.is_grave:
            reason = f"No distribution of true values could have given these data. {found.message}"
            notes.append(_refused_unless_allowed(reason, self.misfit))
        elif found:
            notes.append(found.message)
        return [note for note in notes if note]

    def run(self, estimator: MixingEstimator, bootstrap: int = 0) -> Run:
        """Estimate, and time it."""
        estimator = suited(estimator, self.problem)
        estimator.prepare()
        start = time.perf_counter()
        with one_blas_thread():
            estimate = estimate_of(estimator, self.problem)
            if (odds := self.learnt.odds) and odds.lower > 0 and estimate.draws:
                estimate = attrs.evolve(estimate, draws=over_odds(estimate.draws, odds, self.problem))
            if bootstrap:
                estimate = with_bootstrap(estimate, estimator, self.problem, bootstrap)
        own = estimate.prior.seconds if isinstance(estimate.prior, Answered) and not bootstrap else None
        seconds = time.perf_counter() - start if own is None else own
        return Run(estimator, estimate, seconds, bootstrap)


def _source(
    x: ArrayLike, error: ErrorModel, weights: ArrayLike | None, nan_policy: NanPolicy, covariates: Any
) -> tuple[Source, int, int]:
    """The informative rows, how many rows were given, and how many of those were missing."""
    if stream := Stream.of(x, error, weights, nan_policy, covariates):
        return stream.simplified(), stream.leader.size, stream.count_missing()
    checked = check_input(x, error, weights, nan_policy, covariates)
    return (
        as_source(checked.informative()).simplified(),
        len(checked.rows),
        int(np.count_nonzero(checked.missing)),
    )


def _refused_unless_allowed(reason: str, misfit: str) -> str:
    if misfit == "raise":
        raise InputError(f'{reason} To go ahead regardless, pass misfit="allow".')
    return f"This misfit was allowed, so do not trust the result. {reason}"
