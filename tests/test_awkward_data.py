"""Awkward data, for every registered estimator. Each test asserts the right value."""

import tracemalloc
import warnings
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import special, stats
from support.registered import ESTIMATORS, for_estimators

import unsmear
from unsmear import Binomial, Normal, Poisson

RNG = np.random.default_rng(0)
THETA, NOISE = RNG.normal(0, 2, 600), RNG.normal(size=600)
X = THETA + NOISE
LEVELS = np.linspace(0.05, 0.95, 19)
additive = for_estimators(Normal(1))


def fit(name, x, error, at=0.0, **keywords):
    """A null value that the estimator fixes by default is moved to `at`, along with the data."""
    default = unsmear.estimator(name)
    places = {option: at for option in default.location_options if getattr(default, option) is not None}
    return unsmear.fit(x, error, unsmear.estimator(name, **places), **keywords)


@cache
def clean(name):
    return fit(name, X, Normal(1))


def means(result, x=X, error=None):
    return unsmear.posterior(
        result, x, error or Normal(1), quantities=["posterior_mean"]
    ).posterior_mean.values


def assert_same_means(found, expected):
    """To a fiftieth of the error, which leaves room for a sampler's Monte Carlo error."""
    assert np.sqrt(np.mean((found - expected) ** 2)) < 0.02


def assert_proper(result):
    assert result.atom_mass.sum() + result.piece_mass.sum() == pytest.approx(1)
    assert np.isfinite(result.density).all()
    assert np.all(np.diff(result.cdf) >= 0)
    assert result.unsmear.distribution.variance() >= 0


@additive
def test_one_value_a_million_sd_away(name):
    expected, x = means(clean(name)), np.r_[X, 1e6]
    tracemalloc.start()
    result = fit(name, x, Normal(1))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_same_means(means(result), expected)
    assert means(result, x)[-1] == pytest.approx(1e6, abs=0.5)
    assert peak < 100e6


@additive
def test_two_clusters_very_far_apart(name):
    result = fit(name, np.r_[X, X + 1e7], Normal(1))
    assert result.unsmear.distribution.cdf(5e6) == pytest.approx(0.5, abs=1e-3)
    assert_same_means(means(result), means(clean(name)))
    assert np.mean((means(result, X + 1e7) - 1e7 - THETA) ** 2) < 1.02 * np.mean(
        (means(clean(name)) - THETA) ** 2
    )


@additive
@pytest.mark.parametrize(("shift", "scale"), [(1e12, 1), (0, 1e-12), (1e9, 1e-6)])
def test_any_units(name, shift, scale):
    x = (X + shift) * scale
    found = means(fit(name, x, Normal(scale), at=shift * scale), x, Normal(scale))
    assert_same_means(found / scale - shift, means(clean(name)))


@additive
def test_small_types(name):
    x = np.round(15 * X).astype(np.int8)
    expected = fit(name, x.astype(float), Normal(15.0))
    for kind in (np.int8, np.float32):
        assert_allclose(fit(name, x.astype(kind), Normal(kind(15))).cdf, expected.cdf)


@additive
def test_errors_over_six_decades(name):
    sd = 10 ** np.linspace(-3, 3, X.size)
    x = THETA + sd * NOISE
    result = fit(name, x, Normal(sd))
    found, law = means(result, x, Normal(sd)), result.unsmear.distribution
    assert np.all(np.abs(found - x)[sd < 0.01] < 3 * sd[sd < 0.01])
    assert_allclose(found[sd > 300], law.mean(), atol=0.1)
    assert (law.mean(), law.sd()) == pytest.approx((0, 2), abs=0.4)


@additive
def test_infinite_and_zero_sd(name):
    result = fit(name, np.r_[X, 99], Normal(np.r_[np.ones(X.size), np.inf]))
    assert_allclose(result.cdf, clean(name).cdf)
    rows, law = (
        unsmear.posterior(result, [99, 1.5], Normal([np.inf, 0]), plug_in=True),
        result.unsmear.distribution,
    )
    assert_allclose([rows.posterior_mean, rows.posterior_sd], [[law.mean(), 1.5], [law.sd(), 0]], atol=1e-6)
    assert_allclose(rows.upper, [law.quantile(0.975), 1.5], atol=1e-6)
    with pytest.raises(unsmear.InputError, match=r"zero in row 1 .* small positive sd"):
        fit(name, [1, 2, 3], Normal([1, 0, 1]))


@additive
def test_missing_values(name):
    x = np.ma.array(np.r_[7, X, np.nan], mask=np.arange(X.size + 2) == 0)
    with pytest.raises(unsmear.InputError, match="rows 0, 601"):
        fit(name, x, Normal(1))
    result = fit(name, x, Normal(1), nan_policy="omit")
    assert result.rows_missing == 2
    assert_allclose(means(result, x), np.r_[np.nan, means(clean(name)), np.nan], atol=1e-4)


@additive
@pytest.mark.parametrize(
    "x", [np.full(200, 7.0), 7 + 0.3 * NOISE, 7 + np.round(0.5 * NOISE)], ids=["equal", "narrow", "ties"]
)
def test_less_spread_than_the_error_explains(name, x):
    with pytest.raises(unsmear.InputError, match="less spread"):
        fit(name, x, Normal(1), at=7)
    result = fit(name, x, Normal(1), at=7, misfit="allow")
    assert_proper(result)
    assert result.unsmear.distribution.mean() == pytest.approx(7, abs=0.1)
    assert result.unsmear.distribution.sd() < 1


@additive
@pytest.mark.parametrize("x", [[7.0], [6.5, 7.5]])
def test_one_or_two_rows(name, x):
    if len(x) < ESTIMATORS[name].fewest_rows:
        with pytest.raises(unsmear.InputError, match=f"at least {ESTIMATORS[name].fewest_rows} rows"):
            fit(name, x, Normal(1))
        return
    result = fit(name, x, Normal(1), at=7)
    assert_proper(result)
    assert result.unsmear.distribution.quantile(0.5) == pytest.approx(7, abs=0.6)


@additive
def test_very_strong_signals(name):
    x = 8 * THETA + NOISE
    result = fit(name, x, Normal(1))
    rows, law = unsmear.posterior(result, x, Normal(1), plug_in=True), result.unsmear.distribution
    assert np.all((rows.prob_above >= 0) & (rows.prob_above <= 1) & (rows.lfsr >= 0) & (rows.lfsr <= 1))
    row = np.argmin(np.abs(x + 15))
    fine = law.split(np.r_[np.linspace(-30, 0, 30_001), np.linspace(0, 3, 30_001)])
    middle = (fine.lower + fine.upper) / 2
    log = np.log(fine.mass) - (x[row] - middle) ** 2 / 2
    assert np.log(rows.prob_above[row]) == pytest.approx(
        special.logsumexp(log[middle > 0]) - special.logsumexp(log), abs=0.01
    )


@additive
def test_a_weak_signal_in_many_rows(name):
    x = np.random.default_rng(1).normal(0, np.sqrt(1.02), 100_000)
    first, second = (fit(name, x, Normal(1), seed=seed) for seed in (0, 1))
    assert_same_means(means(first, x), means(second, x))
    assert first.unsmear.distribution.mean() == pytest.approx(x.mean(), abs=0.01)
    if name in ("npmle", "normal", "point-normal", "unimodal"):  # those that maximise the likelihood
        assert (
            first.log_likelihood
            >= -x.size / 2 * (1 + np.log(2 * np.pi * x.var())) - 0.6 * (name != "npmle") - 0.01
        )


@additive
def test_student_t_with_infinite_degrees_of_freedom(name):
    error = unsmear.error_model("student-t", sd=1, df=np.inf)
    assert_same_means(means(fit(name, X, error), X, error), means(clean(name)))


@additive
def test_new_rows_beyond_the_data(name):
    with pytest.warns(unsmear.UnsmearWarning, match="2 of 3 rows lie beyond"):
        rows = unsmear.posterior(clean(name), [0, 500, -500], Normal(1))
    assert rows.extrapolated.values.tolist() == [False, True, True]
    assert rows.upper[1] > 499
    assert rows.lower[2] < -499


@additive
def test_an_outlier_does_not_vouch_for_the_gap_before_it(name):
    with pytest.warns(unsmear.UnsmearWarning, match="2 of 4 rows"):
        rows = unsmear.posterior(fit(name, np.r_[X, 9999], Normal(1)), [0, 50, 1000, 9999], Normal(1))
    assert rows.extrapolated.values.tolist() == [False, True, True, False]
    assert np.all((rows.lower <= rows.observed + 1) & (rows.observed - 1 <= rows.upper))


@additive
def test_hidden_values_that_depend_on_precision(name):
    sd = np.linspace(0.5, 2, X.size)
    x, location = THETA + sd * NOISE - 3 * sd + 4, 4 - 3 * sd
    result = fit(name, x, Normal(sd))
    if "precision" in unsmear.estimator(name).honours:
        oracle = location + (x - location) * 4 / (4 + sd**2)
        assert np.sqrt(np.mean((means(result, x, Normal(sd)) - oracle) ** 2)) < 0.15
    else:
        assert "depend on precision" in str(result.unsmear.provenance["notes"])
    assert not fit(name, THETA + sd * NOISE, Normal(sd)).unsmear.provenance["notes"]


@for_estimators(Poisson())
def test_poisson_exposures_from_one_to_a_million(name):
    rng = np.random.default_rng(0)
    exposure, rate = 10 ** rng.uniform(0, 6, 600), rng.gamma(5, 2e-3, 600)
    x = rng.poisson(exposure * rate)
    result = fit(name, x, Poisson(exposure))
    assert_allclose(
        result.unsmear.distribution.quantile([0.25, 0.5, 0.75]),
        np.quantile(rate, [0.25, 0.5, 0.75]),
        rtol=0.15,
    )
    assert_allclose(means(result, x, Poisson(exposure))[exposure > 3e5], rate[exposure > 3e5], rtol=0.1)


@for_estimators(Poisson())
def test_all_zero_counts(name):
    result = fit(name, np.zeros(500), Poisson())
    assert_proper(result)
    assert 0 <= result.unsmear.distribution.mean() < 0.05


@for_estimators(Binomial(1))
@pytest.mark.parametrize("share", [0, 0.3, 1])
def test_binomial_rows_at_the_ends(name, share):
    result = fit(name, 20 * (np.arange(500) < 500 * share), Binomial(20))
    assert_proper(result)
    if name != "unimodal" or share != 0.3:  # no unimodal distribution has mass at both ends only
        assert result.unsmear.distribution.mean() == pytest.approx(share, abs=0.03)


@st.composite
def awkward(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n, kind = (
        draw(st.sampled_from([1, 2, 3, 9, 40, 300])),
        draw(st.sampled_from(["normal", "laplace", "poisson", "binomial"])),
    )
    size = 10 ** rng.uniform(0, draw(st.sampled_from([0, 1, 6])), n)
    weights = rng.integers(0, 4, n) if draw(st.booleans()) else None
    if kind in ("poisson", "binomial"):
        error = Poisson(size) if kind == "poisson" else Binomial(np.floor(size))
        return (
            error.simulate(rng.beta(*draw(st.sampled_from([(1e-3, 9), (0.05, 0.05), (3, 3)])), n), rng),
            error,
            weights,
        )
    shapes = [
        np.zeros(n),
        rng.normal(size=n),
        rng.standard_cauchy(n),
        rng.integers(0, 3, n),
        1e7 * (rng.random(n) < 0.2),
    ]
    sd = size * draw(st.sampled_from([1e-6, 1e-3, 1]))
    x = shapes[draw(st.integers(0, 4))] + draw(st.sampled_from([0, 1])) * sd * rng.normal(size=n)
    shift, scale = draw(st.sampled_from([(0, 1), (1e6, 1), (0, 1e-12), (5, 1e12)]))
    return (x + shift) * scale, unsmear.error_model(kind, sd=sd * scale), weights


@for_estimators()
def test_any_mixture_of_these_ends_in_a_proper_result_or_a_refusal(name):
    @settings(max_examples=10 if ESTIMATORS[name].costly else 40)
    @given(awkward())
    def check(sample):
        x, error, weights = sample
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", unsmear.UnsmearWarning)
            try:
                result = unsmear.fit(x, error, name, weights=weights)
            except unsmear.InputError:
                return
            rows = unsmear.posterior(result, x, error)
        assert_proper(result)
        assert np.isfinite(rows.to_dataarray()).all()
        assert np.all((rows.lower <= rows.upper) & (rows.posterior_sd >= 0))

    check()


@additive
def test_errors_whose_means_differ_between_rows(name):
    scale = np.random.default_rng(1).uniform(0.5, 1.5, 3000)
    x = np.resize(THETA, scale.size) + np.random.default_rng(2).normal(0, scale)
    biased = fit(name, x + 100 * scale, unsmear.Scipy(stats.norm(100, 1), scale=scale))
    assert biased.log_likelihood == pytest.approx(float(fit(name, x, Normal(scale)).log_likelihood), abs=1.5)


@additive
def test_a_vague_majority(name):
    rng = np.random.default_rng(3)
    error = Normal(np.where(rng.random(5000) < 0.1, 0.3, 30))
    law = fit(name, error.simulate(rng.normal(size=5000), rng), error).unsmear.distribution
    assert_allclose(law.quantile([0.05, 0.95]), [-1.645, 1.645], atol=0.3)


@additive
def test_one_wild_value_in_a_sample_of_noise(name):
    error = unsmear.NoiseSample(np.r_[999, NOISE[1:500]])
    assert fit(name, X, error).unsmear.distribution.quantile(0.5) == pytest.approx(0, abs=0.35)


@pytest.mark.parametrize("wild", [1e17, -1e37])
def test_one_wild_row_leaves_the_others_as_they_were(wild):
    rng = np.random.default_rng(0)
    sd = rng.uniform(0.5, 1.5, 1500)
    x, error = rng.normal(rng.normal(0, 2, 1500), sd), unsmear.Normal(sd)
    x[0] = wild
    means = unsmear.posterior(unsmear.fit(x, error), x, error).posterior_mean.values
    assert means[0] == pytest.approx(wild)
    np.testing.assert_allclose(means[1:], x[1:] * 4 / (4 + sd[1:] ** 2), atol=0.35)
