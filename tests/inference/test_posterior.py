import tracemalloc

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import logsumexp
from support.estimators import Fixed
from support.samples import two_humps

import unsmear
from unsmear import Distribution, Laplace, Normal
from unsmear.toolkit import log_marginal


def assert_matches(rows, law, null, tolerance=2e-5):
    for name, expected in [
        ("posterior_mean", law.mean()),
        ("posterior_sd", law.std()),
        ("posterior_median", law.median()),
        ("lower", law.ppf(0.025)),
        ("upper", law.ppf(0.975)),
    ]:
        assert_allclose((rows[name] - expected) / law.std(), 0, atol=tolerance, err_msg=name)
    assert_allclose(rows.prob_above, law.sf(null), rtol=50 * tolerance, atol=1e-300)
    assert_allclose(rows.lfsr, np.minimum(law.sf(null), law.cdf(null)), rtol=50 * tolerance, atol=1e-300)


def test_normal_normal_out_to_40_sd():
    prior = Distribution.from_scipy(stats.norm(), pieces=16_000, reach=37)
    x, sd = np.array([-40, -9, 0.3, 4, 40, 1, 1.0]), np.array([1, 1, 0.5, 2, 1, 1e6, 0.05])
    shrink = 1 / (1 + sd**2)
    assert_matches(unsmear.posterior(prior, x, Normal(sd)), stats.norm(shrink * x, np.sqrt(shrink) * sd), 0)
    found = log_marginal(prior, unsmear.Observations(x, Normal(sd)))
    assert_allclose(found, stats.norm(0, np.hypot(1, sd)).logpdf(x), atol=1e-5)


def test_gamma_poisson():
    x, exposure = np.array([0, 0, 3, 40, 2_000_000]), np.array([1, 50, 0.5, 1, 1e6])
    prior = Distribution.from_scipy(stats.gamma(2.5, scale=1 / 1.5), pieces=8000, reach=14)
    rows = unsmear.posterior(prior, x, unsmear.Poisson(exposure), null=2)
    assert_matches(rows, stats.gamma(2.5 + x, scale=1 / (1.5 + exposure)), 2)


def test_beta_binomial():
    x, trials = np.array([0, 3, 10, 0, 400]), np.array([5, 6, 10, 0, 1000])
    rows = unsmear.posterior(Distribution.from_scipy(stats.beta(2, 3)), x, unsmear.Binomial(trials), null=0.4)
    assert_matches(rows, stats.beta(2 + x, 3 + trials - x), 0.4)


@pytest.mark.parametrize("model", [Normal, Laplace])
@pytest.mark.parametrize("sd", [1e-4, 0.05, 1, 30])
@pytest.mark.parametrize("place", [-1.7, 0.0, 0.4, 2.5, "40 sd out"])
def test_wide_pieces_and_atoms_match_brute_force(model, sd, place):
    x = 4 + 40 * sd if place == "40 sd out" else place
    prior = Distribution.from_pieces([-2, 0, 0, 1], [0, 0, 1, 4], [0.3, 0.2, 0.1, 0.4], [0.5, 0, -1, -0.3])
    near = min(x, 4) + sd * np.linspace(-30, 30, 120_001)
    edges = np.unique(np.r_[np.linspace(-2, 4, 60_001), 0, near[(near > -2) & (near < 4)]])
    middle = (edges[1:] + edges[:-1]) / 2
    theta, mass = np.r_[middle, 0], np.r_[prior.pdf(middle) * np.diff(edges), 0.2]
    theta, mass = np.sort(theta[mass > 0]), mass[mass > 0][np.argsort(theta[mass > 0])]
    log = (stats.norm(x, sd) if model is Normal else stats.laplace(x, sd / np.sqrt(2))).logpdf(
        theta
    ) + np.log(mass)
    weight = np.exp(log - logsumexp(log))
    mean = weight @ theta
    spread = np.sqrt(weight @ (theta - mean) ** 2)

    row = unsmear.posterior(prior, [x], model(sd)).isel(obs=0)
    assert log_marginal(prior, unsmear.Observations(np.array([x]), model(sd))) == pytest.approx(
        logsumexp(log), abs=1e-4
    )
    assert (row.posterior_mean, row.posterior_sd) == pytest.approx((mean, spread), abs=2e-4 * spread)
    quantiles = np.interp([0.025, 0.5, 0.975], np.cumsum(weight) - weight / 2 * (theta != 0), theta)
    assert_allclose(
        [row.lower, row.posterior_median, row.upper], quantiles, atol=2e-3 * spread + 1e-3 * min(sd, 0.1)
    )
    assert row.lfdr == pytest.approx(weight[theta == 0].sum(), rel=1e-3, abs=1e-300)
    assert row.prob_above == pytest.approx(weight[theta > 0].sum(), rel=2e-3, abs=1e-300)


@pytest.mark.parametrize("model", [Normal, Laplace])
@pytest.mark.parametrize("unequal", [False, True])
def test_many_rows_get_what_each_would_get_alone(model, unequal):
    x, sd = two_humps(30_000, unequal=unequal)
    knots = np.linspace(-8, 8, 100)
    prior = Distribution.from_density(knots, stats.norm.pdf(knots, -3) + 2 * stats.norm.pdf(knots, 3))
    together = unsmear.posterior(prior, x, model(sd)).isel(obs=slice(200))
    alone = unsmear.posterior(prior, x[:200], model(sd[:200]))
    for name, tolerance in [
        ("posterior_mean", 2e-5),
        ("posterior_sd", 2e-5),
        ("lower", 1e-3),
        ("upper", 1e-3),
    ]:
        assert_allclose((together[name] - alone[name]) / alone.posterior_sd, 0, atol=tolerance)
    assert_allclose(together.lfsr, alone.lfsr, rtol=1e-4)


@pytest.mark.parametrize("unequal", [False, True])
def test_many_rows_under_steps_gaps_and_an_atom(unequal):
    x, sd = two_humps(50_000, unequal=unequal)
    steps = np.random.default_rng(0).gamma(2, size=40) * (np.arange(40) % 9 > 0)
    prior = Distribution.mixture(
        [Distribution.from_histogram(np.linspace(-7, 7, 41), steps), Distribution.from_atoms(3, 1)], [4, 1]
    )
    together = unsmear.posterior(prior, x, Normal(sd)).isel(obs=slice(250))
    # The exact posterior probability below each quantile, with and without any atom there.
    for name, level in (("lower", 0.025), ("posterior_median", 0.5), ("upper", 0.975)):
        q, own, scale = together[name].values, x[:250], sd[:250]
        lower, upper, height = (
            v[~prior.is_atom, None]
            for v in (prior.lower, prior.upper, prior.mass / np.maximum(prior.width, 1e-9))
        )
        below, everything = (
            (
                height
                * (stats.norm.cdf(np.clip(at, lower, upper), own, scale) - stats.norm.cdf(lower, own, scale))
            ).sum(axis=0)
            for at in (q, 9)
        )
        atom = 0.2 * stats.norm.pdf(3, own, scale)
        assert np.all((below + atom * (q > 3)) / (everything + atom) < level + 1e-3)
        assert np.all((below + atom * (q >= 3)) / (everything + atom) > level - 1e-3)


@pytest.mark.parametrize("unequal", [False, True])
def test_the_log_likelihood_of_many_rows_is_that_of_each(unequal):
    x, sd = two_humps(100_000, unequal=unequal)
    fit = unsmear.fit(x, Normal(sd), Fixed(Distribution.from_histogram([-5, 0, 5], [1, 2])))
    below = stats.norm.cdf(np.array([[-5], [0], [5]]), x, sd)
    assert fit.log_likelihood == pytest.approx(
        np.log([1 / 15, 2 / 15] @ np.diff(below, axis=0)).sum(), abs=5e-3
    )


def test_memory_does_not_grow_with_rows_times_pieces():
    rng = np.random.default_rng(0)
    prior, x = Distribution.from_atoms(np.linspace(-5, 5, 1000), np.ones(1000)), rng.normal(size=20_000)
    tracemalloc.start()
    unsmear.posterior(prior, x, Normal(rng.uniform(0.5, 2, x.size)))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 8 * x.size * len(prior) / 10


def test_exact_silent_and_missing_rows_keep_their_places():
    prior = Distribution.from_histogram([0, 4], [1])
    rows = unsmear.posterior(prior, [1, 9, np.nan, 2], Normal([0, np.inf, 1, 1]), nan_policy="omit")
    assert_allclose(rows.posterior_mean, [1, 2, np.nan, 2])
    assert_allclose(rows.posterior_sd[:3], [0, 4 / np.sqrt(12), np.nan])
    assert_allclose(rows.upper[:3], [1, 3.9, np.nan])


def test_a_row_beyond_the_data_is_flagged_and_not_given_a_confident_interval():
    x, _ = two_humps(300)
    fit = unsmear.fit(x, Normal(1), "npmle")
    with pytest.warns(unsmear.UnsmearWarning, match="1 of 2 rows lie beyond"):
        rows = unsmear.posterior(fit, [3, 50], Normal(1))
    assert rows.extrapolated.values.tolist() == [False, True]
    far = rows.isel(obs=1)
    assert (far.lower, far.posterior_mean, far.upper) == pytest.approx((48.04, 50, 51.96), abs=0.2)


@pytest.mark.parametrize("x", [pd.Series([1.0, 2], ["a", "b"]), xr.DataArray([1.0, 2], {"gene": ["a", "b"]})])
def test_labels_carry_through(x):
    rows = unsmear.posterior(
        Distribution.from_atoms([0, 3], [1, 1]), x, Normal(1), quantities=["posterior_mean"]
    )
    assert list(rows) == ["posterior_mean"]
    assert rows.posterior_mean.sel(obs="b") == pytest.approx(3 / (1 + np.exp(-1.5)))


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"quantities": ["mean"]}, "posterior_mean"),
        ({"level": 95}, "level"),
        ({"quantities": ["lfdr"]}, "atom at 0"),
    ],
)
def test_bad_requests_are_refused(keywords, message):
    with pytest.raises(unsmear.InputError, match=message):
        unsmear.posterior(Distribution.from_atoms([1], [1]), [1], Normal(1), **keywords)


def closed_form_cases():
    rng, n = np.random.default_rng(0), 300_000
    x, sd = rng.normal(0, 2, n), np.sort(10 ** rng.uniform(-0.7, 1, n))
    shrink = 1 / (1 + sd**2)
    yield (
        stats.norm(),
        x / 2 * np.hypot(1, sd),
        Normal(sd),
        lambda x: stats.norm(shrink * x, np.sqrt(shrink) * sd),
    )
    trials = rng.integers(1, 300, n)
    counts = rng.binomial(trials, rng.beta(2, 3, n))
    yield stats.beta(2, 3), counts, unsmear.Binomial(trials), lambda x: stats.beta(2 + x, 3 + trials - x)


@pytest.mark.parametrize(
    ("law", "x", "error", "exact"), list(closed_form_cases()), ids=["normal", "binomial"]
)
def test_rows_beyond_the_first_chunk_and_outside_the_sample(law, x, error, exact):
    rows, expected = unsmear.posterior(Distribution.from_scipy(law, 512), x, error), exact(x)
    assert_allclose((rows.posterior_mean - expected.mean()) / expected.std(), 0, atol=1e-4)
    assert_allclose(rows.posterior_sd, expected.std(), rtol=1e-4)
    assert_allclose(expected.cdf(rows.lower), 0.025, atol=2e-4)
    assert_allclose(expected.cdf(rows.posterior_median), 0.5, atol=1e-3)


def test_no_quantile_is_interpolated_across_a_gap():
    prior, x = Distribution.from_pieces([-3, 0, 2], [-2, 0, 3], [1, 8, 1]), np.linspace(-2, 2, 30_001)
    beyond, before = (0.1 * (stats.norm.cdf(end - x) - stats.norm.cdf(end - 1 - x)) for end in (3, -2))
    chance = beyond / (beyond + before + 0.8 * stats.norm.pdf(x))
    np.testing.assert_array_equal(unsmear.posterior(prior, x, Normal(1)).upper >= 2, chance > 0.025)


def test_a_tabulated_quantile_crosses_a_valley_where_the_direct_one_does():
    rng = np.random.default_rng(0)
    edges = np.linspace(0, 8, 161)
    mass = 1e-7 + (np.abs(edges[1:] - 2) < 0.5) + 0.3 * (np.abs(edges[1:] - 5.5) < 0.5)
    prior, exposure = unsmear.Distribution.from_histogram(edges, mass), rng.uniform(0.5, 3, 12_000)
    x = rng.poisson(prior.sample(exposure.size) * exposure)
    whole = unsmear.posterior(prior, x, unsmear.Poisson(exposure))
    for part in np.array_split(np.arange(x.size), 50):
        direct = unsmear.posterior(prior, x[part], unsmear.Poisson(exposure[part]))
        for name in ("lower", "posterior_median", "upper"):
            assert np.all(
                np.abs(whole[name].values[part] - direct[name].values) < 3e-3 * direct["posterior_sd"].values
            )


@pytest.mark.parametrize("size", [0.05, 0.5, 4])
def test_rows_that_share_a_smoothed_prior_match_the_closed_form(size):
    """Hundreds of rows with normal errors take a short cut. Their tiniest chances must keep their digits too."""
    rng = np.random.default_rng(0)
    sd = size * rng.uniform(0.3, 2, 400)
    x, shrink = rng.normal(1, np.hypot(1, sd)), 1 / (1 + sd**2)
    prior = Distribution.from_scipy(stats.norm(1), pieces=4000, reach=12)
    rows = unsmear.posterior(prior, x, Normal(sd))
    assert_matches(rows, stats.norm(1 + shrink * (x - 1), np.sqrt(shrink) * sd), 0)
    found = log_marginal(prior, unsmear.Observations(x, Normal(sd)))
    assert_allclose(found, stats.norm(1, np.hypot(1, sd)).logpdf(x), atol=1e-5)


@pytest.mark.parametrize("origin", [0, 1e9])
def test_the_short_cut_leaves_rows_in_gaps_and_far_out_to_the_general_method(origin):
    rng = np.random.default_rng(1)
    prior = Distribution.from_pieces(origin + np.array([-9, 0, 3, 20]), origin + np.array([-4, 0, 5, 20]), 1)
    x, sd = origin + rng.uniform(-14, 26, 300), rng.uniform(0.4, 1.2, 300)
    together = unsmear.posterior(prior, x, Normal(sd), null=origin)
    parts = [
        unsmear.posterior(prior, x[k : k + 30], Normal(sd[k : k + 30]), null=origin)
        for k in range(0, 300, 30)
    ]
    apart = xr.concat(parts, "obs", combine_attrs="drop")
    for name in ("posterior_mean", "posterior_sd", "lower", "upper"):
        assert np.all(
            abs(together[name].values - apart[name].values) <= 1e-4 * apart.posterior_sd.values + 1e-6
        )
    for name in ("prob_above", "lfsr", "lfdr"):
        assert_allclose(together[name], apart[name], rtol=3e-4, atol=1e-290)


@pytest.mark.parametrize("count", [30, 300])
@pytest.mark.parametrize("tail", [1e-3, 1e-4, 1e-6, 1e-9])
def test_intervals_reach_far_into_the_tails(count, tail):
    rng = np.random.default_rng(0)
    x, sd = rng.uniform(-3, 33, count), rng.uniform(0.5, 1.5, count)
    rows = unsmear.posterior(Distribution.from_pieces([0], [30], 1), x, Normal(sd), level=1 - 2 * tail)
    assert_allclose(rows["lower"], x + sd * stats.truncnorm.ppf(tail, -x / sd, (30 - x) / sd), atol=1e-3)
    assert_allclose(rows["upper"], x - sd * stats.truncnorm.ppf(tail, (x - 30) / sd, x / sd), atol=1e-3)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_many_rows_with_minute_or_vast_errors_keep_their_own_value_or_the_prior():
    x, sd = np.linspace(1, 2, 210), np.repeat([1e-200, 0.1, 1e200], 70)
    rows = unsmear.posterior(Distribution.from_pieces([0], [4], 1), x, Normal(sd))
    assert_allclose(rows["posterior_mean"], np.where(sd > 1, 2, x), atol=1e-6)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_the_likelihood_of_atoms_holds_in_minute_units():
    x, unit = np.linspace(-2, 3, 100), 1e-155
    rows = unsmear.Observations(unit * x, Normal(unit))
    found = log_marginal(Distribution.from_atoms([0, unit], [0.5, 0.5]), rows)
    assert_allclose(found + np.log(unit), np.log((stats.norm.pdf(x) + stats.norm.pdf(x, 1)) / 2))
