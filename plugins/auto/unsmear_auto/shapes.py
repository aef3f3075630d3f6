"""Textbook laws with skew, edges or heavy tails, alone and in small mixtures, weighted by marginal likelihood."""

from collections.abc import Iterator
from functools import cache
from typing import ClassVar

import attrs
import numpy as np

import unsmear
from unsmear.toolkit import Array
from unsmear_auto import kernels as k
from unsmear_auto.engine import (
    NORMAL_KERNEL,
    Average,
    Axis,
    Candidate,
    Fit,
    Grid,
    Growth,
    Kernel,
    Mixture,
    grid_of,
    sample_fits,
    search,
)

EITHER_WAY = (
    k.LAPLACE, k.LOGISTIC, k.STUDENT, k.EXPONENTIAL_POWER, k.UNIFORM, k.TRIANGLE, k.BETA, k.CUT_NORMAL,
    k.SKEW_LAPLACE, k.JOHNSON,
)  # fmt: skip
# For the log or logit of a bounded value. A log-gamma there is a gamma or Weibull law that starts at the bound.
IN_LOGS = (NORMAL_KERNEL, k.STUDENT, k.JOHNSON, k.LOG_GAMMA, k.MIRRORED[k.LOG_GAMMA])
# Components that may stand in for a normal mixture's.
PARTS = (k.LAPLACE, k.UNIFORM, k.GAMMA, k.MIRRORED[k.GAMMA])
# Such parts are free in shape, so their log scales are held closer together than those of normals.
PARTS_SCALE_SD = 0.4
# The log prior weight of each model, by its number of components. Chosen on random problems.
LOG_PRIOR = (0.3, -1.0, -2.0)
# Rates and proportions are more often simple in logs or logits than on their own scale.
LOG_BONUS_IN_LOGS = 1.5
# A mixture with a component for each of many modes may trail the best by this much for each, and still have other laws
# put in its places. That is generous, since the best of such mixtures often shares one sd.
PATIENCE_PER_MODE = 4.0
# A law with an edge cannot climb from a start that leaves rows outside it, so it is given a choice.
STARTS = 8
START_SD = {"location": 0.1, "log scale": 0.25, "shape": 0.8}


@attrs.frozen(kw_only=True)
class Shapes(unsmear.MixingEstimator):
    """Laws such as the gamma, beta, uniform and Student t, each weighted by its marginal likelihood."""

    name: ClassVar[str] = "shapes"
    honours: ClassVar[frozenset[str]] = frozenset({"selection", "support"})

    def estimate(self, problem: unsmear.Problem) -> unsmear.Estimate:
        grid = grid_of(problem)
        normals = attrs.evolve(_normals(grid, grid.axis, "", 0), also=mixed).first(2)
        average = Average(grid, sample_fits(grid, search(grid, [*candidates(grid), normals]), problem.seed))
        return average.estimate(problem.seed, average.weight_table("model"))


def candidates(grid: Grid) -> Iterator[Candidate]:
    """Each law alone, and those for the log or logit of a bounded value."""
    leaning = k.LEANING if grid.axis.leans_right else tuple(k.MIRRORED[law] for law in k.LEANING)
    for law in EITHER_WAY + leaning:
        starts = scattered_starts(law)[: 1 if grid.effort.is_brief else None]
        yield Candidate(Shapes.name, law.name, Mixture((law,)), grid.axis, LOG_PRIOR[0], [starts])
    if axis := grid.in_logs(grid.pilot):
        log_prior = LOG_PRIOR[0] + LOG_BONUS_IN_LOGS
        for law in IN_LOGS:
            yield Candidate(
                Shapes.name, f"{law.name} in logs", Mixture((law,)), axis, log_prior, [scattered_starts(law)]
            )
        yield _normals(grid, axis, " in logs", LOG_BONUS_IN_LOGS).first(2)


def mixed(grid: Grid, normals: Fit, behind: float) -> Iterator[Candidate]:
    """A mixture of normals, with other laws put in their places."""
    start = normals.components[np.argsort(normals.components[:, 1])]
    count = len(start)
    if behind > grid.effort.parts_within.get(count, PATIENCE_PER_MODE * count):
        return
    choices = [(part,) * count for part in PARTS]
    if count == 2:
        choices += [pair for part in PARTS for pair in ((NORMAL_KERNEL, part), (part, NORMAL_KERNEL))]
        choices.append((k.JOHNSON,) * 2)
    parent = normals.candidate
    member = parent.member if parent.model.atoms else Shapes.name
    log_odds = parent.model.log_odds(normals.mode.parameters)
    for kernels in choices:
        model = attrs.evolve(parent.model, kernels=kernels, scale_sd=PARTS_SCALE_SD)
        name = _name(kernels) + f" beside atoms {model.atoms}" * bool(model.atoms)
        starts = [model.packed(start[None], log_odds)]
        yield Candidate(member, name, model, parent.axis, LOG_PRIOR[min(count, 3) - 1], starts)


def _normals(grid: Grid, axis: Axis, suffix: str, log_bonus: float) -> Growth:
    log_priors = [log_prior + log_bonus for log_prior in LOG_PRIOR]
    return Growth(
        grid,
        Shapes.name,
        lambda count: _name((NORMAL_KERNEL,) * count) + suffix,
        Mixture(()),
        axis,
        log_priors,
        len(LOG_PRIOR),
    )


@cache
def scattered_starts(law: Kernel) -> Array:
    """The pilot's mean and sd, and for a law with an edge, a fixed scatter of starts near them."""
    sds = [0, START_SD["location"], START_SD["log scale"]] + [START_SD["shape"]] * law.shapes
    has_edge = np.isin(law.cdf(np.array([-4.0, 4.0]), *np.zeros(law.shapes)), (0, 1)).any()
    starts = np.random.default_rng(0).normal(0, sds, (STARTS if has_edge else 1, len(sds)))
    starts[0] = 0
    return starts


def _name(kernels: tuple[Kernel, ...]) -> str:
    return " + ".join(kernel.name for kernel in kernels)
