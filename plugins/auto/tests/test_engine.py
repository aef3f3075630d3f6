import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp, softmax

import unsmear
from unsmear.toolkit import log_marginal
from unsmear_auto import engine
from unsmear_auto.engine.merging import MOST_ROWS
from unsmear_auto.engine.mixtures import Mixtures
from unsmear_auto.engine.sampling import sample_posterior


def grid_of(theta, error, rng):
    rows = unsmear.Observations(error.simulate(theta, rng), error)
    return engine.grid_of(unsmear.Problem(rows)), rows


def normals(grid, count):
    growth = engine.Growth(grid, "", str, engine.Mixture(()), grid.axis, [0], most=count, fewest=count)
    return engine.search(grid, [growth.first(min(count, 2))])[-1]


@pytest.mark.parametrize(("count", "apart"), [(1, 0), (2, 0), (2, 2.5), (3, 0)])
def test_evidence_and_mean_agree_with_plain_draws_from_the_prior(count, apart):
    """With components that coincide, and with ones so distinct that each relabelling is a peak of its own."""
    rng = np.random.default_rng(0)
    grid, _ = grid_of(rng.normal(size=20) + apart * np.resize([-1, 1], 20), unsmear.Normal(0.7), rng)
    fit = normals(grid, count)
    model = fit.candidate.model
    prior = model.prior
    mass = model.masses(
        grid.axis, prior.mean + np.linalg.solve(prior.root, rng.normal(size=(3 * count, 40_000))).T
    )
    log = grid.log_likelihood(mass)

    runs = [sample_posterior(grid, fit, rng, effective=1000) for _ in range(6)]
    found = np.mean([run.score for run in runs])
    # Overlapping peaks are counted only roughly. Miscounting a relabelling would be out by log(2) or more.
    assert found == pytest.approx(logsumexp(log) - np.log(log.size), abs=0.5 if count > 2 else 0.2)
    assert np.abs(np.mean([run.mean for run in runs], axis=0) - softmax(log) @ mass).sum() < 0.05


def test_a_search_that_is_cut_short_is_reported():
    rng = np.random.default_rng(0)
    grid, _ = grid_of(rng.normal(size=500), unsmear.Normal(0.5), rng)
    candidate = normals(grid, 1).candidate
    batch, start = Mixtures.of([candidate.model], [grid.axis]), np.array([0, 3.0, 1])
    for steps, troubled in ((1, True), (100, False)):
        (mode,) = engine.find_modes(grid, batch, [candidate.model.prior], [start], steps)
        average = engine.Average(grid, engine.sample_fits(grid, [engine.Fit(candidate, mode, 0)], seed=0))
        assert bool(average.estimate(0, {}).trouble) == troubled


def test_derivatives_of_the_masses_of_several_mixtures_at_once():
    skewed = engine.Kernel("skewed", lambda z, slant: stats.skewnorm.cdf(z, slant), shapes=1)
    models = [engine.Mixture((skewed, engine.NORMAL_KERNEL), atoms=(1,)), engine.Mixture((skewed,))]
    axes = [engine.Axis(np.linspace(-2, end, 40), np.full(39, 1 / 39), 0, 1, atoms=2) for end in (3, 1)]
    parameters = [np.array([0.3, -0.5, -0.2, 1.0, -0.1, 1.0, -0.7, 0.4]), np.array([0.1, 0.2, 0.3, -1])]
    masses, derivatives = Mixtures.of(models, axes).linearised(np.concatenate(parameters))
    for model, axis, own, mass, derivative in zip(
        models, axes, parameters, masses, np.split(derivatives, [8]), strict=True
    ):
        steps = 1e-4 * np.eye(own.size)
        np.testing.assert_allclose(mass, model.masses(axis, own[None])[0], atol=1e-12)
        central = (model.masses(axis, own + steps) - model.masses(axis, own - steps)) / 2e-4
        np.testing.assert_allclose(derivative, central, atol=1e-5)


def test_models_climb_together_as_they_do_alone():
    rng = np.random.default_rng(0)
    grid, _ = grid_of(rng.gamma(3, size=500), unsmear.Normal(0.5), rng)
    models = [normals(grid, count).candidate.model for count in (1, 2)]
    starts = [np.zeros(3), np.array([0, -0.5, -0.5, 0, 0.5, -0.3])]

    def climbed(models, starts):
        batch = Mixtures.of(models, [grid.axis] * len(models))
        return [
            mode.log_evidence for mode in engine.find_modes(grid, batch, [m.prior for m in models], starts)
        ]

    alone = [climbed([model], [start])[0] for model, start in zip(models, starts, strict=True)]
    np.testing.assert_allclose(climbed(models, starts), alone, atol=1e-4)


@pytest.mark.parametrize(
    "error",
    [
        unsmear.Normal(0.1),
        unsmear.Laplace(0.1),
        unsmear.Laplace(np.linspace(0.05, 0.15, 20_000)),
        unsmear.Normal(np.geomspace(1e-5, 10, 20_000)),
        unsmear.Binomial(np.arange(20_000) % 1000 + 1),
        unsmear.Poisson(np.geomspace(1, 1e6, 20_000)),
    ],
    ids=["normal", "laplace", "unequal laplace", "six decades", "binomial", "poisson"],
)
def test_the_grid_keeps_the_raw_rows_likelihood_ratios(error):
    """Both for a smooth rival to the truth and for a rippled one, which coarse groups could favour."""
    rng = np.random.default_rng(1)
    grid, rows = grid_of(rng.beta(3, 5, 20_000), error, rng)
    assert grid.counts.size <= MOST_ROWS
    assert grid.n == pytest.approx(20_000)
    truth = np.diff(stats.beta(3, 5).cdf(grid.edges))
    rivals = [
        np.diff(stats.beta(3.1, 5).cdf(grid.edges)),
        truth * (1 + 0.05 * np.sin(60 * grid.edges[1:])),
    ]
    masses = np.array([mass / mass.sum() for mass in (truth, *rivals)])
    raw = np.array(
        [log_marginal(unsmear.Distribution.from_histogram(grid.edges, m), rows).sum() for m in masses]
    )
    np.testing.assert_allclose(np.diff(grid.log_likelihood(masses)), np.diff(raw), atol=0.5, rtol=0.05)
