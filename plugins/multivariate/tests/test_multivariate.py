import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import unsmear
from unsmear import MultivariateNormal, NormalComponents, Observations
from unsmear_multivariate import candidates
from unsmear_multivariate.chain import Chain
from unsmear_multivariate.likelihoods import log_likelihoods
from unsmear_multivariate.table import Table

ALL = pytest.mark.parametrize("name", ["auto", "vector-mixture", "sharing", "vector-npmle"])
BLOBS = NormalComponents.from_normals(
    [0.6, 0.4], [[1, 2, 3], [4, 0, 2]], [0.7 + 0.3 * np.eye(3), np.diag([0.1, 2, 1])]
)
PAIR = np.outer([1, 1, 0, 0], [1, 1, 0, 0])
TISSUES = NormalComponents.from_normals(
    [0.7, 0.15, 0.15], np.zeros((3, 4)), [0 * PAIR, 9 * PAIR, np.diag([0, 0, 9, 0])]
)


def sample(truth, n, seed=0):
    rng = np.random.default_rng(seed)
    theta = truth.sample(n, rng)
    error = MultivariateNormal(sd=rng.uniform(0.6, 1.4, theta.shape))
    return error.simulate(theta, rng), error, theta


def means(fit, x, error):
    return unsmear.posterior(fit, x, error, quantities=["posterior_mean"]).posterior_mean.values


@pytest.mark.parametrize(("size", "independent"), [(3, False), (3, True), (20, True)])
def test_the_samplers_likelihoods_are_normal_densities(size, independent):
    rng = np.random.default_rng(0)
    x, roots = rng.normal(size=(300, size)), rng.normal(size=(300, size, size + 2))
    x[:40, 1] = np.nan
    rows = Observations(x, MultivariateNormal(cov=roots @ roots.mT * (np.eye(size) if independent else 1)))
    table = Table.of(unsmear.Problem(rows))
    W = np.c_[rng.normal(size=(size, 2)), np.diag(rng.normal(size=size)), rng.normal(size=size)][None]
    found = log_likelihoods(W, np.array([1.0, 2.0]), table.pairs, table.entries)[0, 1] + table.log_peak
    prior = NormalComponents.from_normals(
        [1], *table.frame.restored(W[..., -1], 4 * W[..., :-1] @ W[..., :-1].mT)
    )
    assert_allclose(np.sort(found), np.sort(prior.log_marginal(rows)), atol=1e-6)


@pytest.mark.parametrize("sd", [0.01, 1.0])
def test_the_draws_of_one_normal_have_the_textbook_spread(sd):
    rng, n = np.random.default_rng(1), 400
    x = rng.multivariate_normal([3, 1], [[4, 2], [2, 3]], n) + sd * rng.normal(size=(n, 2))
    table = Table.of(unsmear.Problem(Observations(x, MultivariateNormal(sd=sd))))
    chain = Chain(
        np.array([[[0.5, 0.5, 0, 0], [0.5, 0, 0.5, 0]]]),
        np.ones((1, 1)),
        np.ones((1, 1)),
        np.ones(1),
        False,
        rng,
    )
    chain.advance(table, 100)
    W = chain.run(table, 2000).W[:, 0]
    (location, cov), total = table.frame.restored(W[..., -1], W[..., :-1] @ W[..., :-1].mT), np.cov(x.T)
    assert_allclose(location.mean(axis=0), x.mean(axis=0), atol=0.02)
    assert_allclose(location.std(axis=0), np.sqrt(total.diagonal() / n), rtol=0.15)
    assert_allclose(cov.mean(axis=0), total - sd**2 * np.eye(2), atol=0.15)
    assert_allclose(cov.std(axis=0), np.sqrt((total**2 + np.outer(*[total.diagonal()] * 2)) / n), rtol=0.2)


@pytest.mark.parametrize("runs", [1, candidates.MOST_RUNS])
def test_a_chain_that_still_climbs_runs_on_or_says_so(monkeypatch, runs):
    rng = np.random.default_rng(0)
    x = rng.normal(rng.choice([-2, 2], (2000, 1)), 1.1, (2000, 2))
    table = Table.of(unsmear.Problem(Observations(x, MultivariateNormal(sd=1))))
    W = np.array([[[0.1, 0.1, 0, mean], [0.1, 0, 0.1, mean]] for mean in (-3, -2.9)])
    chain = Chain(W, np.full((2, 1), 0.5), np.ones((2, 1)), np.ones(1), False, rng)
    monkeypatch.setattr(candidates, "MOST_RUNS", runs)
    estimate = candidates.average([candidates.Candidate("mixtures", table, None, 0, chain).finished(table)])
    if runs == 1:
        assert "still rising" in estimate.trouble
    else:
        assert estimate.trouble is None
        assert_allclose(np.sort(estimate.prior.location, axis=0), [[-2, -2], [2, 2]], atol=0.15)


@pytest.mark.parametrize(("truth", "family"), [(BLOBS, "mixtures"), (TISSUES, "sharing")])
def test_auto_is_near_the_oracle_and_calibrated(truth, family):
    x, error, theta = sample(truth, 2000)
    fit = unsmear.fit(x, error)
    rows = unsmear.posterior(fit, x, error)
    assert fit[f"vector_auto_weight_{family}"] > 0.9
    assert ((rows.posterior_mean - means(truth, x, error)) ** 2).mean() < 0.008
    assert 0.93 < ((rows.lower <= theta) & (theta <= rows.upper)).mean() < 0.99
    lfsr, wrong = rows.lfsr.values.ravel(), (np.sign(rows.posterior_mean.values) != np.sign(theta)).ravel()
    order = np.argsort(lfsr)
    assert wrong[order[np.cumsum(lfsr[order]) <= 0.05 * np.arange(1, lfsr.size + 1)]].mean() < 0.07


def test_the_atoms_satisfy_the_condition_for_a_maximum():
    x, error, _ = sample(NormalComponents.from_normals([1], [[0, 0]], [2 * np.eye(2)]), 300)
    prior = NormalComponents.from_variables(unsmear.fit(x, error, "npmle"))
    grid = np.stack(np.meshgrid(*[np.linspace(-6, 6, 61)] * 2), axis=-1).reshape(-1, 1, 2)
    likelihood = stats.norm.pdf(x, grid, error.sd).prod(axis=2)
    assert (likelihood / np.exp(prior.log_marginal(Observations(x, error)))).mean(axis=1).max() < 1.01


@ALL
def test_rescaling_and_reordering_carry_through(name):
    x, error, _ = sample(BLOBS, 300)
    order, unit = [2, 0, 1], np.array([1e6, -3, 1e-4])
    moved, moved_error = x[::-1, order] * unit, MultivariateNormal(sd=error.sd[::-1, order] * np.abs(unit))
    found = means(unsmear.fit(moved, moved_error, name), moved, moved_error)
    assert_allclose(found / unit, means(unsmear.fit(x, error, name), x, error)[::-1, order], atol=1e-3)


def test_weights_are_repeated_rows():
    x, counts = sample(BLOBS, 150)[0], np.arange(150) % 3
    error = MultivariateNormal(sd=1)
    repeated = unsmear.fit(x.repeat(counts, axis=0), error)
    assert_allclose(
        means(unsmear.fit(x, error, weights=counts), x, error), means(repeated, x, error), atol=1e-3
    )


def test_one_coordinate_agrees_with_the_scalar_path():
    rng = np.random.default_rng(0)
    sd = rng.uniform(0.5, 1.5, 3000)
    x = rng.normal(rng.choice([1, 5], 3000), np.hypot(0.8, sd))
    error, scalar = MultivariateNormal(sd=sd[:, None]), unsmear.Normal(sd)
    difference = means(unsmear.fit(x[:, None], error), x[:, None], error)[:, 0] - means(
        unsmear.fit(x, scalar), x, scalar
    )
    assert np.sqrt((difference**2).mean()) < 0.04
    likeliest = unsmear.fit(x[:, None], error, "npmle").log_likelihood
    assert likeliest.item() == pytest.approx(unsmear.fit(x, scalar, "npmle").log_likelihood.item(), abs=0.2)


def test_a_missing_coordinate_is_predicted_from_the_others():
    x, error, _ = sample(BLOBS, 2000)
    x[np.random.default_rng(1).random(x.shape) < [0, 0.4, 0.4]] = np.nan
    assert ((means(unsmear.fit(x, error), x, error) - means(BLOBS, x, error)) ** 2).mean() < 0.02


def test_an_exact_null_beside_a_cluster_is_found():
    truth = NormalComponents.from_normals(
        [0.7, 0.3], [[0, 0, 0], [3, 2, -2]], [np.zeros((3, 3)), BLOBS.cov[0]]
    )
    x, error, _ = sample(truth, 1500)
    law = unsmear.fit(x + 5, error, unsmear.estimator("vector-auto", null=5)).unsmear.marginal(0)
    assert law.mass[law.is_atom & (law.lower == 5)] == pytest.approx([0.7], abs=0.08)


def test_a_far_row_harms_no_other():
    x, error, _ = sample(BLOBS, 1000)
    best = means(BLOBS, x, error)
    x[0, 1] = 1e7
    found = means(unsmear.fit(x, error), x, error)
    assert ((found - best)[1:] ** 2).mean() < 0.02
    assert found[0, 1] == pytest.approx(1e7, abs=10)


def test_rows_far_from_zero_lose_nothing():
    x, error, _ = sample(BLOBS, 300)
    found = means(unsmear.fit(x + 1e9, error), x + 1e9, error) - 1e9
    assert ((found - means(BLOBS, x, error)) ** 2).mean() < 0.04


def awkward():
    rng = np.random.default_rng(0)
    a, b = 3 * rng.normal(size=(2, 80))
    yield from (np.c_[a, 0 * a + 7], np.c_[a, 2 * a, b], np.zeros((20, 2)), np.c_[a, b][:1], np.c_[a, b][:2])
    yield from (np.c_[a, a * np.nan], 1e4 + np.c_[a, b], 1e5 * np.c_[a, b], rng.normal(size=(5, 12)))


@ALL
@pytest.mark.parametrize("x", list(awkward()))
def test_awkward_tables_give_means_near_their_rows(name, x):
    error = MultivariateNormal(sd=1)
    found = means(unsmear.fit(x, error, name), x, error)
    assert np.isfinite(found).all()
    assert np.nanmax(np.abs(found - x)) < 4
