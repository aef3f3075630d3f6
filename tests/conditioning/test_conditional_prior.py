"""The conditional prior's arithmetic, against sums over a fine grid of each row's own prior."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

import unsmear
from unsmear.model.links import Link
from unsmear.priors.conditional import Conditional
from unsmear.priors.dependence import Dependence
from unsmear.priors.effects import Axis, Predictor, Term

Z = np.linspace(-1, 1, 12)
AXES = {"z": Axis(-1, 1, 0, 1, 0, 1e6, -1, 1, 1)}
U = stats.norm.ppf((np.arange(400_000) + 0.5) / 400_000)
CASES = {
    "normal": (unsmear.Normal(np.geomspace(0.02, 3, 12)), Link(-np.inf, np.inf)),
    "laplace": (unsmear.Laplace(0.5), Link(-np.inf, np.inf)),
    "rounded": (unsmear.Rounded(unsmear.Normal(0.4), 1), Link(-np.inf, np.inf)),
    "bounded": (unsmear.Normal(0.5), Link(0, np.inf)),
    "poisson": (unsmear.Poisson(np.geomspace(0.5, 300, 12)), Link(0, np.inf)),
    "binomial": (unsmear.Binomial(np.geomspace(1, 900, 12).round()), Link(0, 1)),
}


def line(intercept, slope):
    return Predictor(intercept, [Term(["z"], [], 1.0, [slope, 0], np.zeros((2, 2)), [0, 0])])


def prior_with(link, has_nulls):
    edges = np.linspace(-7, 7, 1401)
    base = unsmear.Distribution.from_histogram(link.inverse(0.3 + edges), np.diff(stats.norm.cdf(edges)))
    dependence = Dependence(
        link, None, AXES, line(0.3, 1), line(0, -0.5), line(-1, 2) if has_nulls else None, 0.0
    )
    return Conditional(base, dependence, {"z": Z}, np.full(12, 1 / 12))


@pytest.mark.parametrize("has_nulls", [False, True])
@pytest.mark.parametrize("case", CASES)
def test_posteriors_and_likelihoods_are_those_of_each_rows_own_prior(case, has_nulls):
    error, link = CASES[case]
    prior, rng = prior_with(link, has_nulls), np.random.default_rng(0)
    x = error.simulate(link.inverse(0.3 + Z + 0.7 * np.exp(-Z / 2) * rng.normal(size=12)), rng)
    found = unsmear.posterior(prior, x, error, covariates={"z": Z}, null=0.6)
    marginal = prior.log_marginal(unsmear.Observations(x, error, np.ones(12), {"z": Z}))
    for i, z in enumerate(Z):
        share = expit(2 * z - 1) * has_nulls
        theta = np.append(link.inverse(0.3 + z + np.exp(-z / 2) * U), 0)
        joint = np.exp(error.take([i]).log_likelihood(x[[i]], theta[:, None])[:, 0])
        joint *= np.append(np.full(U.size, (1 - share) / U.size), share)
        weight, row = joint / joint.sum(), found.isel(obs=i)
        mean = weight @ theta
        sd = np.sqrt(weight @ (theta - mean) ** 2)
        limits = np.quantile(theta, [0.025, 0.5, 0.975], weights=weight, method="inverted_cdf")
        assert marginal[i] == pytest.approx(np.log(joint.sum()), abs=0.01)
        assert [row.posterior_mean, row.posterior_sd] == pytest.approx([mean, sd], abs=0.01 * sd)
        assert [row.lower, row.posterior_median, row.upper] == pytest.approx(limits, abs=0.04 * sd)
        assert row.prob_above == pytest.approx(weight @ (theta > 0.6), abs=0.005)


def test_the_overall_distribution_is_the_mixture_of_the_rows_priors():
    prior, theta = prior_with(Link(-np.inf, np.inf), True), np.linspace(-5, 5, 41)
    share = expit(2 * Z - 1)
    each = (1 - share) * stats.norm.cdf(theta[:, None], 0.3 + Z, np.exp(-Z / 2)) + share * (
        theta[:, None] >= 0
    )
    np.testing.assert_allclose(prior.overall().cdf(theta), each.mean(axis=1), atol=2e-4)


def test_a_row_that_says_nothing_gets_its_own_prior_and_an_exact_one_its_value():
    prior = prior_with(Link(-np.inf, np.inf), False)
    rows = unsmear.posterior(prior, [9, 9], unsmear.Normal([np.inf, 0]), covariates={"z": [1, 1]})
    assert rows.posterior_mean.values == pytest.approx([1.3, 9], abs=1e-3)
    assert rows.posterior_sd.values == pytest.approx([np.exp(-0.5), 0], abs=2e-3)


def test_doubt_about_a_log_rate_does_not_raise_far_rates_to_a_power():
    base = unsmear.Distribution.from_histogram([0.95, 1.05, 19, 21], [0.999, 0, 0.001])
    doubted = Predictor(0.0, [Term(["z"], [], 1.0, [0, 0], np.diag([0.04, 0]), [0, 0])])
    dependence = Dependence(Link(0, np.inf), None, AXES, doubted, Predictor(0.0), None, np.nan)
    prior, error = Conditional(base, dependence, {"z": Z}, np.full(12, 1 / 12)), unsmear.Poisson(1e-6)
    found = unsmear.posterior(prior, [0], error, covariates={"z": [1.0]})
    theta = base.quantile(stats.norm.cdf(U)) * np.random.default_rng(0).lognormal(0, 0.2, U.size)
    assert found.posterior_sd.item() == pytest.approx(theta.std(), rel=0.8)


def test_higher_odds_of_an_effect_give_the_moments_of_the_reweighted_mixture():
    def term(chance):
        draws = np.where(np.arange(U.size) % 10 < 10 * chance, 2 + U, 0)
        return Term(["z"], [], chance, [draws.mean()], [[draws.var()]], [0])

    found, even = term(0.2).likelier(4), term(0.5)
    assert found.probability == pytest.approx(0.5)
    assert found.coefficients == pytest.approx(even.coefficients, abs=1e-3)
    assert found.covariance == pytest.approx(even.covariance, abs=1e-3)
