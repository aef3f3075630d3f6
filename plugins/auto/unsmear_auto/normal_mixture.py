"""Extreme deconvolution (Bovy, Hogg and Roweis 2011) in one dimension, averaged over the number of components."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, ClassVar

import attrs
import numpy as np
from scipy.special import softmax

import unsmear
from unsmear.toolkit import number
from unsmear_auto.engine import (
    SHARED,
    Average,
    Candidate,
    Fit,
    Grid,
    Growth,
    Mixture,
    grid_of,
    sample_fits,
    search,
)

MOST_COMPONENTS = 12
# What the components may have in common. Sharing saves parameters, where the data allow it.
STRUCTURES = {
    "": Mixture(()),
    " of one sd": Mixture((), scale_sd=SHARED),
    " of one mean": Mixture((), location_sd=SHARED, scale_sd=0.9),
}
# The log prior weights of one, two, three, and four or more normals. Chosen on random problems.
LOG_PRIOR = (4.0, 2.0, 1.4, 0.9)


@attrs.frozen(kw_only=True)
class NormalMixture(unsmear.MixingEstimator):
    """Mixtures of normals, each weighted by its marginal likelihood.

    Args:
        components: How many normals, each with its own mean and sd. None averages over their number.
    """

    name: ClassVar[str] = "normal-mixture"
    honours: ClassVar[frozenset[str]] = frozenset({"selection", "support"})

    components: int | None = attrs.field(
        default=None, validator=number(1, MOST_COMPONENTS, whole=True, besides=(None,))
    )

    def estimate(self, problem: unsmear.Problem) -> unsmear.Estimate:
        grid = grid_of(problem)
        fits = search(grid, candidates(grid) if self.components is None else _exactly(grid, self.components))
        fits = [fit for fit in fits if self.components in (None, len(fit.components))]
        average = Average(grid, sample_fits(grid, fits, problem.seed))
        name = average.models[int(average.shares.argmax())].name
        likeliest = next(fit for fit in fits if fit.candidate.name == name)
        return average.estimate(problem.seed, average.weight_table("model") | _described(likeliest))


def candidates(
    grid: Grid, also: Callable[[Grid, Fit, float], Iterable[Candidate]] | None = None
) -> Iterator[Candidate]:
    """The first mixtures of each structure. `also` gives further successors to those with free components."""
    for structure in STRUCTURES:
        growth = _growth(grid, structure)
        if not structure:
            growth = attrs.evolve(growth, also=also)
            yield growth.first(1)
        yield growth.first(2)
        yield from growth.at_modes()


def _exactly(grid: Grid, count: int) -> list[Candidate]:
    """A mixture that grows to this many normals, whether or not they help."""
    return [attrs.evolve(_growth(grid, ""), fewest=count, most=count).first(min(count, 2))]


def _growth(grid: Grid, structure: str) -> Growth:
    name = partial(_label, structure=structure)
    return Growth(
        grid, NormalMixture.name, name, STRUCTURES[structure], grid.axis, LOG_PRIOR, MOST_COMPONENTS
    )


def _label(count: int, structure: str) -> str:
    return "1 normal" if count == 1 else f"{count} normals{structure}"


def _described(fit: Fit) -> dict[str, Any]:
    """The components in the data's units, from left to right."""
    mean, sd = fit.candidate.axis.origin, fit.candidate.axis.unit
    log_weight, location, log_scale = fit.components[np.argsort(fit.components[:, 1])].T
    return {
        "components": location.size,
        "weight": ("component", softmax(log_weight)),
        "mean": ("component", mean + sd * location),
        "sd": ("component", sd * np.exp(log_scale)),
    }
