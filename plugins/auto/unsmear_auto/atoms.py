"""Models in which many true values are exactly equal: to the null, to a bound, or all to each other.

The part of such a model beside its atom is called its slab.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import compress

import attrs
import numpy as np
from scipy.special import logit, ndtr, softmax

import unsmear
from unsmear.toolkit import Array, Mask, weighted_quantile
from unsmear_auto import kernels as k
from unsmear_auto.engine import (
    NORMAL_KERNEL,
    Axis,
    Candidate,
    Fit,
    Grid,
    Growth,
    Kernel,
    Mixture,
    Posterior,
    resampled,
    sample_fits,
)
from unsmear_auto.normal_mixture import MOST_COMPONENTS
from unsmear_auto.shapes import mixed, scattered_starts

MEMBER = "atoms"
# An atom is looked for where at least this many rows, and this share of them, lie within `NEAR` resolutions.
FEWEST_ROWS, LEAST_SHARE, NEAR = 2, 0.01, 2
# Log prior weights, on the scale of those of the other members. Lists are by the number of normals.
LOG_PRIOR = {"one value": 3.0, "no slab": 4.0, "shape": 1.5, "one side": 2.0, "in logs": 2.0}
LOG_PRIOR_OF_NORMALS = {"centred": (3.0, 1.5, 0.5), "free": (2.0, 1.0, 0.0)}
# A slab's prior is at least this many resolutions wide, since a narrower one could not be told from the atom.
NARROWEST_SLAB = {"centred": 2.0, "free": 1.0}
# Normals in the place of other laws seldom cost more log-likelihood than this for each row.
SHAPE_COST = 0.005
# The log odds that an atom needs to be shown, by its least plausible share. A smooth density with a narrow peak
# can pass for an atom of half the mass, but hardly for one of nine tenths.
SHARES, LOG_ODDS_NEEDED = (0.5, 0.85), (4.3, 0.0)
# Few rows fit an atom and a narrow density alike, so this / sqrt(rows) is needed on top.
FEW_ROWS = 10.0
PLAUSIBLE, SHARE_DRAWS = 0.1, 100


def places(problem: unsmear.Problem, null: float | None) -> dict[float, float]:
    """The places that may hold an atom, each with the resolution of the rows near it."""
    rows, (lower, upper) = problem.bins, problem.support
    centre, found = np.clip(rows.centre, lower, upper), {}
    resolution = np.hypot(rows.resolution, problem.rounding.step / 4 if problem.rounding else 0)
    for place in dict.fromkeys([lower, upper] if null is None else [float(null), lower, upper]):
        near = np.abs(centre - place) <= NEAR * resolution
        if lower <= place <= upper and rows.weights @ near > FEWEST_ROWS - 0.5 + LEAST_SHARE * rows.n:
            found[place] = float(weighted_quantile(resolution[near], rows.weights[near], 0.5))
    return found


def one_value(grid: Grid) -> Posterior:
    """The model in which all the true values are the same. A priori, that value is standard normal on the axis."""
    prior = np.diff(ndtr(grid.axis.edges)) + 1e-300
    log = np.log(grid.likelihood[: prior.size]) @ grid.counts + np.log(prior)
    log -= grid.log_seen(np.eye(prior.size)) if grid.seen else 0.0
    evidence = float(np.logaddexp.reduce(log))
    chance = np.exp(log - evidence)
    return Posterior(
        MEMBER,
        "one value",
        evidence + LOG_PRIOR["one value"],
        chance,
        lambda count: np.eye(chance.size)[resampled(chance, count)],
        is_one_value=True,
    )


def weigh(
    grid: Grid, fits: Sequence[Fit], rivals: Sequence[float], seed: int
) -> tuple[list[Posterior], list[Posterior]]:
    """The models whose atoms the data clearly show, and the rest. `rivals` are the scores of the plain models."""
    if not grid.atoms.size:
        return [], []
    alone = [_no_slab(grid, atom) for atom in range(grid.atoms.size)]
    with_atoms = [fit for fit in fits if fit.candidate.model.atoms]
    rivals = [*rivals, *(fit.score for fit in fits if not fit.candidate.model.atoms)]
    models = alone + sample_fits(grid, with_atoms, seed, [*rivals, *(each.score for each in alone)])
    centred = {fit.candidate.name: fit.candidate.axis for fit in with_atoms if fit.candidate.model.centred}
    models = [
        _leaning(grid, each, centred[each.name], seed) if each.name in centred else each for each in models
    ]
    has_atom = np.array([model.mean[grid.pilot.size :] > 0 for model in models])
    is_shown = np.array([_is_shown(grid, atom, models, has, rivals) for atom, has in enumerate(has_atom.T)])
    is_doubted = (has_atom & ~is_shown).any(axis=1)
    return list(compress(models, ~is_doubted)), list(compress(models, is_doubted))


def _leaning(grid: Grid, model: Posterior, axis: Axis, seed: int) -> Posterior:
    """With draws that lean to either side as far as the data allow. Centred ones would leave the mean in no doubt."""
    lever = np.r_[np.tanh(axis.middles / 2), np.zeros(axis.atoms)]
    lever -= lever @ model.mean
    scores = (model.mean * lever) @ grid.likelihood / grid.marginal(model.mean)
    scores -= (model.mean * lever) @ grid.seen.slope(model.mean) if grid.seen else 0.0
    information = grid.counts @ scores**2 + 1

    def draw(count: int) -> Array:
        z = np.random.default_rng([seed, count]).standard_normal((count, 1))
        lean = (grid.counts @ scores + z * np.sqrt(information)) / information
        return np.asarray(model.draw(count) * np.maximum(1 + lean * lever, 0.01))

    return attrs.evolve(model, draw=draw)


def _is_shown(
    grid: Grid, atom: int, models: list[Posterior], has_atom: Mask, rivals: Sequence[float]
) -> bool:
    """Whether the models that have this atom are clearly better than all the others."""
    scores = np.array([model.score for model in models])
    log_odds = np.logaddexp.reduce(scores[has_atom]) - np.logaddexp.reduce([*rivals, *scores[~has_atom]])
    counts = np.bincount(resampled(softmax(np.where(has_atom, scores, -np.inf)), SHARE_DRAWS))
    shares = [models[m].draw(count)[:, grid.pilot.size + atom] for m, count in enumerate(counts) if count]
    needed = np.interp(np.quantile(np.concatenate(shares), PLAUSIBLE), SHARES, LOG_ODDS_NEEDED)
    return bool(log_odds > needed + FEW_ROWS / np.sqrt(grid.n))


def _no_slab(grid: Grid, atom: int) -> Posterior:
    mass = 1.0 * (np.arange(len(grid.likelihood)) == grid.pilot.size + atom)
    score = float(grid.log_likelihood(mass)) + LOG_PRIOR["no slab"]
    return Posterior(MEMBER, f"atom {atom}", score, mass, lambda count: np.tile(mass, (count, 1)))


def candidates(grid: Grid, resolutions: Array) -> Iterator[Candidate]:
    """Slabs beside each atom, and beside all of them at once."""
    each = tuple(range(grid.atoms.size))
    middles = (grid.edges[1:] + grid.edges[:-1]) / 2
    for atoms in [(atom,) for atom in each] + [each] * (len(each) > 1):
        # The slab's pilot is the part of the pilot that the rows can tell from the atoms.
        distance = (np.abs(middles - grid.atoms[atoms, None]) / resolutions[atoms, None]).min(axis=0)
        pilot = grid.pilot * np.expm1(-(distance**2) / 2) ** 4 + 1e-30
        log_odds = float(logit(np.clip(1 - 2 * pilot.sum(), 0.2, 0.995)))
        resolution, pilot = resolutions[atoms,].min(), pilot / pilot.sum()
        axis = grid.standardised(grid.edges, pilot)
        free = axis.moved(axis.origin, max(axis.unit, NARROWEST_SLAB["free"] * resolution))
        yield from _free_slabs(Slabs(grid, atoms, free, log_odds))
        if len(atoms) == 1 and (place := grid.atoms[atoms[0]]) not in grid.support:
            unit = max(np.hypot(axis.unit, axis.origin - place), NARROWEST_SLAB["centred"] * resolution)
            yield from _centred_slabs(Slabs(grid, atoms, axis.moved(place, unit), log_odds))


@attrs.frozen(eq=False)
class Slabs:
    """Makes candidates on one axis, beside these atoms. Their `log_odds` are where a search starts."""

    grid: Grid
    atoms: tuple[int, ...]
    axis: Axis
    log_odds: float
    centred: bool = False
    note: str = ""

    def of(self, log_prior: float, kernel: Kernel) -> Candidate:
        """A slab of one kernel."""
        model, scattered = (
            Mixture((kernel,), centred=self.centred, atoms=self.atoms),
            scattered_starts(kernel),
        )
        starts = model.packed(scattered[: 1 if self.centred else None, None, :3], self.log_odds)
        return Candidate(MEMBER, self._name(kernel.name), model, self.axis, log_prior, [starts])

    def of_normals(self, log_priors: Sequence[float], most: int) -> list[Candidate]:
        """Slabs of one normal and of two, which may grow."""
        model = Mixture((), scale_sd=0.9 if self.centred else 0.6, centred=self.centred, atoms=self.atoms)
        growth = Growth(
            self.grid,
            MEMBER,
            lambda count: self._name(f"{count} normals"),
            model,
            self.axis,
            log_priors,
            most,
        )
        growth = growth if self.centred else attrs.evolve(growth, also=_other_laws)
        return [
            growth.first(1, self.log_odds),
            growth.first(2, self.log_odds),
            *growth.at_modes(self.log_odds),
        ]

    def _name(self, slab: str) -> str:
        return f"{'centred ' * self.centred}{slab}{self.note} beside atoms {self.atoms}"


def _other_laws(grid: Grid, normals: Fit, behind: float) -> Iterable[Candidate]:
    """Other laws in the place of a slab's normals, if the wrong shape could explain why those trail."""
    return () if behind > SHAPE_COST * grid.n else mixed(grid, normals, 0)


def _free_slabs(slabs: Slabs) -> Iterator[Candidate]:
    yield from slabs.of_normals(LOG_PRIOR_OF_NORMALS["free"], MOST_COMPONENTS)
    leaning = k.GAMMA if slabs.axis.leans_right else k.MIRRORED[k.GAMMA]
    yield from (slabs.of(LOG_PRIOR["shape"], kernel) for kernel in (k.UNIFORM, leaning))
    if axis := slabs.grid.in_logs(slabs.axis.pilot):
        in_logs = attrs.evolve(slabs, axis=axis, note=" in logs")
        yield from (in_logs.of(LOG_PRIOR["in logs"], kernel) for kernel in (NORMAL_KERNEL, k.LOG_GAMMA))


def _centred_slabs(slabs: Slabs) -> Iterator[Candidate]:
    """Slabs that are symmetric about the null, or that start at it."""
    slabs = attrs.evolve(slabs, centred=True)
    right = slabs.axis.pilot @ (slabs.axis.middles > 0)
    yield slabs.of(LOG_PRIOR["one side"], k.POSITIVE_GAMMA if right > 0.5 else k.MIRRORED[k.POSITIVE_GAMMA])
    # Being centred on the null is no sign of an atom, so each symmetric slab is also tried without one.
    for each in (slabs, attrs.evolve(slabs, atoms=())):
        yield from each.of_normals(LOG_PRIOR_OF_NORMALS["centred"], 3)
        yield from (each.of(LOG_PRIOR["shape"], kernel) for kernel in (k.LAPLACE, k.JOHNSON_SYMMETRIC))
