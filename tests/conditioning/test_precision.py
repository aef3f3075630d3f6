import numpy as np
import pytest
from scipy.special import expit

import unsmear
from unsmear import Normal
from unsmear.results.schema import prior_of


def means(x, error, estimator="auto", **keywords):
    fit = unsmear.fit(x, error, estimator, **keywords)
    return unsmear.posterior(fit, x, error, quantities="posterior_mean").posterior_mean.values


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_the_default_models_a_level_that_depends_on_precision_and_others_do_when_asked(rng):
    sd = rng.lognormal(0, 0.6, 1500)
    location = 5 - np.log(sd)
    x = rng.normal(location, np.hypot(0.5, sd))
    oracle = location + (x - location) * 0.25 / (0.25 + sd**2)

    def regret(*arguments, **keywords):
        return np.mean((means(x, Normal(sd), *arguments, **keywords) - oracle) ** 2)

    assert max(regret(), regret("normal", precision="model")) < 0.015
    assert min(regret(precision="ignore"), regret("normal")) > 0.15


def test_effects_in_proportion_to_the_error(rng):
    sd = rng.lognormal(0, 0.7, 3000)
    fit = unsmear.fit(sd * rng.normal(0, np.sqrt(5), 3000), Normal(sd))
    assert [fit.unsmear.given(sd=each).sd() for each in (0.4, 3)] == pytest.approx([0.8, 6], rel=0.08)
    assert "to the power 1.00" in " ".join(fit.unsmear.summary().split())


def test_precise_rows_that_are_less_often_null(rng):
    sd = rng.lognormal(0, 0.5, 6000)
    theta = np.where(rng.random(6000) < expit(3 * np.log(sd)), 0, rng.normal(5, 1, 6000))
    fit = unsmear.fit(rng.normal(theta, sd), Normal(sd))
    shares = [float(np.diff(fit.unsmear.given(sd=each).cdf([-1e-9, 0]))[0]) for each in (0.5, 1.5)]
    assert shares == pytest.approx(expit(3 * np.log([0.5, 1.5])), abs=0.05)


@pytest.mark.slow
def test_intervals_of_vague_rows_cover_where_humps_move_and_spread_with_precision():
    covered = []
    for rng in map(np.random.default_rng, range(30)):
        sd = rng.lognormal(0, 0.5, 400)
        humps = rng.choice([-0.9, 0.9], 400) + rng.normal(0, 0.35, 400)
        theta = 3 - np.tanh(3 * np.log(sd)) + sd**0.3 * humps
        x = rng.normal(theta, sd)
        rows = unsmear.posterior(unsmear.fit(x, Normal(sd)), x, Normal(sd))
        covered.append(((rows.lower <= theta) & (theta <= rows.upper)).values[sd > np.quantile(sd, 0.8)])
    assert 0.9 < np.mean(covered) < 0.98


def proportions(size, rng):
    theta = rng.beta(8, 40, size.size)
    x = rng.binomial(size, theta) / size
    return theta, x, np.sqrt(x * (1 - x) / size)


def adjusted_proportions(size, rng):
    theta, x, _ = proportions(size, rng)
    adjusted = (x * size + 2) / (size + 4)
    return theta, x.round(3), np.sqrt(adjusted * (1 - adjusted) / (size + 4)).round(4)


def rates(size, rng):
    theta = rng.gamma(10, 1.5, size.size)
    count = rng.poisson(theta * size / 100)
    return theta, 100 * count / size, 100 * np.sqrt(count) / size


def correlations(size, rng):
    z = rng.normal(0.7, 0.15, size.size)
    x = np.tanh(rng.normal(z, size**-0.5))
    return np.tanh(z), x, (1 - x**2) / np.sqrt(size - 1)


def log_odds(size, rng):
    theta = rng.normal(-2, 0.4, size.size)
    events = rng.binomial(size, expit(theta)) + 0.5
    return theta, np.log(events / (size + 1 - events)), np.sqrt(1 / events + 1 / (size + 1 - events))


def log_rates(size, rng):
    theta = rng.normal(-2, 0.3, size.size)
    count = rng.poisson(size * np.exp(theta)) + 0.5
    return theta, np.log(count / size), count**-0.5


@pytest.mark.parametrize(
    "draw", [proportions, adjusted_proportions, rates, correlations, log_odds, log_rates]
)
def test_a_standard_error_computed_from_the_estimate_is_not_dependence(draw, rng):
    theta, x, se = draw(rng.integers(150, 300, 2000), rng)
    default, ignoring = (np.mean((means(x, Normal(se), precision=p) - theta) ** 2) for p in (None, "ignore"))
    assert default < 1.01 * ignoring


def test_true_dependence_is_still_found_behind_a_computed_standard_error(rng):
    size = rng.integers(40, 600, 2000)
    theta = rng.beta(20 + size / 40, 60)
    x = rng.binomial(size, theta) / size
    error = Normal(np.sqrt(x * (1 - x) / size))
    default, ignoring = (np.mean((means(x, error, precision=p) - theta) ** 2) for p in (None, "ignore"))
    assert default < 0.9 * ignoring


def weak_signals(rng):
    sd = rng.uniform(0.5, 2, 100_000)
    return rng.normal(rng.laplace(0, 0.1, sd.size), sd), Normal(sd)


def rare_events(rng):
    trials = rng.integers(5, 500, 5000)
    return rng.binomial(trials, rng.beta(0.5, 200, trials.size)), unsmear.Binomial(trials)


def two_spikes(rng):
    sd = rng.lognormal(-1.5, 1, 5000)
    return rng.normal(rng.choice([2, 5], sd.size), sd), Normal(sd)


@pytest.mark.parametrize("draw", [weak_signals, rare_events, two_spikes])
def test_without_dependence_next_to_nothing_changes(draw, rng):
    x, error = draw(rng)
    default, ignoring = (means(x, error, precision=p) for p in (None, "ignore"))
    assert np.mean((default - ignoring) ** 2) < 0.01 * np.var(ignoring)


def test_a_misspelt_choice_is_refused():
    with pytest.raises(unsmear.InputError, match="Did you mean 'ignore'"):
        unsmear.fit([1, 2], Normal(1), precision="ignored")


def test_the_pitchers_of_2005_are_not_predicted_to_hit_like_batters(reference):
    data = reference("baseball").query("year == 2005 and AB2 > 0")
    predicted, pitchers = means(data.H, unsmear.Binomial(data.AB)), data.pitcher == 1
    hit = data.H2[pitchers].sum() / data.AB2[pitchers].sum()
    assert np.average(predicted[pitchers], weights=data.AB2[pitchers]) == pytest.approx(hit, abs=0.03)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("unit", [1e-140, 1e140])
def test_dependence_is_found_in_extreme_units(unit):
    rng = np.random.default_rng(0)
    sd = np.exp(rng.normal(0, 0.5, 800))
    x = rng.normal(1.5 * np.log(sd), np.hypot(1, sd))
    means = []
    for each in (1, unit):
        error = unsmear.Normal(sd * each)
        fit = unsmear.fit(x * each, error, "normal", precision="model")
        means.append(unsmear.posterior(fit, x * each, error)["posterior_mean"].values / each)
    assert means[1] == pytest.approx(means[0], abs=1e-3)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_wild_row_sets_no_effect_however_far_it_lies():
    rng = np.random.default_rng(0)
    sd = np.exp(rng.normal(0, 0.5, 800))
    x = rng.normal(1.5 * np.log(sd), np.hypot(1, sd))
    likelihoods = []
    for wild in (1e9, 1e100):
        fit = unsmear.fit(np.r_[x, wild], unsmear.Normal(np.r_[sd, 1]), misfit="allow")
        likelihoods.append(prior_of(fit).log_marginal(unsmear.Observations(x, unsmear.Normal(sd))).sum())
    assert likelihoods[1] == pytest.approx(likelihoods[0], abs=1)


@pytest.mark.parametrize("decades", [3, 6])
def test_many_rows_of_very_unequal_precision_show_no_false_dependence(decades):
    rng = np.random.default_rng(0)
    theta, sd = rng.gamma(4, size=20_000), 10 ** rng.uniform(-3, decades - 3, 20_000)
    x, error = rng.normal(theta, sd), unsmear.Normal(sd)
    fits = (unsmear.fit(x, error, precision=precision) for precision in (None, "ignore"))
    default, pooled = (
        np.mean((unsmear.posterior(fit, x, error).posterior_mean.values - theta) ** 2) for fit in fits
    )
    assert default == pytest.approx(pooled, rel=0.01)
