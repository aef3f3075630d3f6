import attrs
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal, stats
from support.samples import additive_samples, two_humps

import unsmear
from unsmear.registry.discovery import installed


def auto(x, error, **keywords):
    return unsmear.fit(x, error, "auto", **keywords)


def means(fit, x, error):
    return unsmear.posterior(fit, x, error, quantities=["posterior_mean"]).posterior_mean.values


def seen(law, error, n, seed=0):
    rng = np.random.default_rng(seed)
    return error.simulate(law.rvs(n, random_state=rng), rng)


def a_hundred_million(chances):
    """Whole counts in these proportions. Rounding each on its own would cut off the tails."""
    return np.diff(np.round(1e8 * np.cumsum(chances) / chances.sum()), prepend=0)


def test_it_is_the_weighted_average_of_its_members():
    x, sd = two_humps(300)
    grid = np.linspace(-8, 8, 81)
    fit = auto(x, unsmear.Normal(sd), grid=grid)
    weights = fit.auto_member_weight.to_series().drop("atoms")
    parts = [
        weight * unsmear.fit(x, unsmear.Normal(sd), name, grid=grid).cdf for name, weight in weights.items()
    ]
    assert weights.sum() == pytest.approx(1)
    np.testing.assert_allclose(fit.cdf, sum(parts), atol=5e-3)
    assert fit.atom_mass.size == 0


def test_a_strangers_estimator_changes_nothing(monkeypatch):
    @attrs.frozen
    class Stranger(unsmear.MixingEstimator):
        name = "a-stranger"

        def estimate(self, problem):
            raise AssertionError

    x, sd = two_humps(100)
    before = auto(x, unsmear.Normal(sd))
    monkeypatch.setitem(installed().estimators.classes, Stranger.name, Stranger)
    np.testing.assert_array_equal(auto(x, unsmear.Normal(sd)).density, before.density)


@pytest.mark.parametrize(
    ("law", "error", "model"),
    [
        (stats.uniform(0, 4), unsmear.Normal(0.3), "uniform"),
        (stats.lognorm(0.8), unsmear.Normal(0.2), "lognormal"),
        (stats.t(2), unsmear.Laplace(0.5), "student"),
    ],
)
def test_shapes_names_the_law_behind_the_data(law, error, model):
    fit = unsmear.fit(seen(law, error, 20_000), error, "shapes")
    # A box is also the flattest of the exponential power laws, and no data can tell the two apart.
    weights = fit.shapes_model_weight.to_series().rename({"exponential-power": "uniform"})
    assert weights.groupby(level=0).sum().idxmax() == model


@pytest.mark.parametrize(
    ("law", "error"),
    [
        (stats.cauchy(), unsmear.Normal(0.5)),
        (stats.norm(), unsmear.Normal(1e-9)),
        (stats.gamma(2), unsmear.Laplace(0.5)),
        (stats.gamma(2, scale=0.01), unsmear.Poisson(np.geomspace(1, 1e6, 20_000))),
        (stats.beta(2, 5), unsmear.Binomial(np.arange(20_000) % 1000 + 1)),
    ],
    ids=["cauchy", "precise", "laplace", "poisson", "binomial"],
)
def test_it_finds_the_density_and_the_cdf(law, error):
    theta = law.ppf(np.linspace(0.1, 0.95, 50))
    fit = auto(seen(law, error, 20_000), error, grid=theta)
    np.testing.assert_allclose(fit.density, law.pdf(theta), rtol=0.06)
    np.testing.assert_allclose(fit.cdf, law.cdf(theta), atol=0.012)


MANY = 300_000


@pytest.mark.parametrize(
    "error",
    [
        unsmear.error_model("uniform", sd=np.linspace(0.02, 0.05, MANY)),
        unsmear.Laplace(np.linspace(0.02, 0.05, MANY)),
        unsmear.Normal(np.linspace(0.0003, 0.1, MANY)),
        unsmear.Binomial(np.arange(MANY) % 1000 + 1),
    ],
    ids=lambda error: error.name,
)
def test_very_many_rows_do_not_turn_the_bins_into_spikes(error):
    law = stats.gamma(3, scale=1 / 30)
    theta = law.ppf(np.linspace(0.1, 0.95, 200))
    np.testing.assert_allclose(
        auto(seen(law, error, MANY), error, grid=theta).density, law.pdf(theta), rtol=0.04
    )


@pytest.mark.parametrize("model", [unsmear.Normal, unsmear.Laplace])
@pytest.mark.parametrize("sds", [[1.0], np.linspace(0.5, 1.5, 21)], ids=["equal", "unequal"])
def test_a_hundred_million_observations_do_not_turn_the_bins_into_wiggles(model, sds):
    """The rows are a fine table of the exact marginal, so any error is the estimator's own."""
    law, knots = stats.gumbel_r(4, 1.1), np.linspace(-1, 25, 1301)
    x, sd = (values.ravel() for values in np.meshgrid(np.linspace(-12, 32, 3001), sds))
    error, theta = model(sd), law.ppf(np.linspace(0.05, 0.95, 100))
    marginal = sum(height * error.pdf(x - knot) for knot, height in zip(knots, law.pdf(knots), strict=True))
    fit = auto(x, error, weights=a_hundred_million(marginal), grid=theta)
    np.testing.assert_allclose(fit.density, law.pdf(theta), rtol=0.01)


def test_twenty_narrow_modes_each_get_their_share():
    rng = np.random.default_rng(0)
    fit = auto(rng.integers(0, 20, 20_000) + rng.normal(0, 0.14, 20_000), unsmear.Normal(0.1))
    cdf = fit.unsmear.distribution.cdf
    np.testing.assert_allclose(cdf(np.arange(20) + 0.3) - cdf(np.arange(20) - 0.3), 0.05, atol=0.007)


def test_twenty_four_peaks_are_all_shown_and_predict_as_well_as_the_npmle():
    rng, error = np.random.default_rng(0), unsmear.Normal(1)
    x, new = 5.0 * rng.integers(0, 24, (2, 50_000)) + rng.normal(0, np.hypot(0.5, 1), (2, 50_000))
    ours, npmle = (unsmear.fit(x, error, name).unsmear.distribution for name in ("auto", "npmle"))
    peaks, _ = signal.find_peaks(ours.pdf(np.arange(-5, 120, 0.02)), prominence=0.002)
    np.testing.assert_allclose(peaks * 0.02 - 5, 5 * np.arange(24), atol=0.2)
    held_out = unsmear.Observations(new, error)
    assert ours.log_marginal(held_out).sum() > npmle.log_marginal(held_out).sum()


def test_support_holds_all_the_mass_and_the_density_may_jump_there():
    error = unsmear.Normal(0.5)
    fit = auto(seen(stats.expon(), error, 3000), error, support=(0, None), grid=[-0.01, 0.01])
    assert fit.cdf[0] == fit.density_upper[0] == fit.cdf_upper[0] == 0
    assert fit.density[1] == pytest.approx(1, abs=0.25)


def test_less_spread_than_the_error_explains():
    x, error = 3 + 0.5 * stats.norm.ppf(np.linspace(0.001, 0.999, 1000)), unsmear.Normal(1)
    fit = auto(x, error, misfit="allow")
    assert 0 < fit.unsmear.distribution.sd() < 0.15
    np.testing.assert_allclose(means(fit, x, error), 3, atol=0.03)


@settings(max_examples=10)
@given(additive_samples(), st.floats(-1e4, 1e4), st.sampled_from([1e-12, 0.37, 1e9]))
def test_shift_scale_and_row_order_carry_through(sample, shift, scale):
    x, sd, model = sample
    moved = (x[::-1] + shift) * scale, model(sd[::-1] * scale)
    fit = unsmear.fit(*moved, unsmear.estimator("auto", null=shift * scale))
    found = means(fit, *moved)[::-1] / scale - shift
    np.testing.assert_allclose(found, means(auto(x, model(sd)), x, model(sd)), atol=2e-3 * sd.mean())


def test_efron_and_morris_batters(reference):
    batters = reference("efron_morris")
    error, later = unsmear.Binomial(batters.AtBats), batters.RemainingAverage
    predicted = means(auto(batters.Hits, error), batters.Hits, error)
    assert ((predicted - later) ** 2).sum() < 0.5 * ((batters.Hits / batters.AtBats - later) ** 2).sum()


def test_eight_schools_agree_with_the_normal_hierarchical_model(reference):
    """Rubin's model, with flat priors on the mean and on the sd between schools, by quadrature."""
    schools = reference("eight_schools")
    x, sd = schools.effect.to_numpy(), schools.stderr.to_numpy()
    mu, tau = (
        each.reshape(-1, 1) for each in np.meshgrid(np.linspace(-30, 45, 151), np.linspace(0, 40, 161))
    )
    weight = stats.norm.pdf(x, mu, np.hypot(sd, tau)).prod(axis=1)
    expected = weight @ (mu + (x - mu) * tau**2 / (tau**2 + sd**2)) / weight.sum()
    rows = unsmear.posterior(auto(x, unsmear.Normal(sd)), x, unsmear.Normal(sd))
    np.testing.assert_allclose(rows.posterior_mean, expected, atol=1)
    assert np.all((rows.posterior_sd > 0.3 * sd) & (rows.posterior_sd < 0.8 * sd))


def relative_error(fit, law):
    theta = law.ppf(np.linspace(0.1, 0.9, 500))
    return np.abs(fit.unsmear.distribution.pdf(theta) / law.pdf(theta) - 1).max()


@pytest.mark.parametrize(
    ("law", "error"),
    [(stats.norm(), unsmear.Scipy(stats.lognorm(2))), (stats.t(2), unsmear.Uniform(sd=1))],
    ids=["errors", "truth"],
)
def test_long_tails_under_a_kinked_error_leave_the_centre_smooth(law, error):
    assert relative_error(auto(seen(law, error, 100_000), error), law) < 0.06


@pytest.mark.parametrize(
    "error",
    [
        unsmear.Laplace(2),
        unsmear.Normal(0.0001),
        unsmear.Normal(0.01),
        unsmear.Normal(0.5),
        unsmear.Normal(np.linspace(0.2, 3, 100_000)),
        unsmear.StudentT(sd=1, df=3),
        unsmear.Gamma(sd=2, shape=1),
        unsmear.Gamma(sd=np.linspace(0.3, 1.2, 100_000), shape=2),
    ],
    ids=lambda error: error.name,
)
def test_rounded_rows_give_a_smooth_density(error):
    law = stats.norm(0.3, 3)
    x = np.round(seen(law, error, 100_000))
    x[:50] = x.mean()  # as if they had been filled in
    assert relative_error(auto(x, error), law) < 0.03


@pytest.mark.parametrize("step", [0.013, 0.07, 0.2, 1])
@pytest.mark.parametrize("error", [unsmear.Laplace(1), unsmear.Normal(1)], ids=lambda error: error.name)
def test_a_hundred_million_rounded_observations(error, step):
    law, knots, x = stats.gumbel_r(4, 1.1), np.linspace(-1, 25, 1301), np.arange(-12, 32, step)
    offset = x - knots[:, None]
    chance = law.pdf(knots) @ (error.cdf(offset + step / 2) - error.cdf(offset - step / 2))
    assert relative_error(auto(x, error, weights=a_hundred_million(chance)), law) < 0.02


def test_rounded_rows_keep_their_own_degrees_of_freedom():
    error = unsmear.StudentT(scale=0.5, df=np.resize([2.0, 30], 20_000))
    x = np.round(4 * seen(stats.norm(), error, 20_000)) / 4
    assert auto(x, error).unsmear.distribution.sd() == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize(("alpha", "n"), [(0.5, 2000), (0.5, 10_000), (0.3, 10_000), (1.0, 500)])
def test_the_outliers_of_very_heavy_errors_do_not_set_the_scale(alpha, n):
    rng, error = np.random.default_rng(0), unsmear.Stable(alpha=alpha, scale=0.3)
    theta, levels = rng.gamma(4, size=n), [0.1, 0.5, 0.9]
    law = unsmear.fit(error.simulate(theta, rng), error).unsmear.distribution
    np.testing.assert_allclose(law.quantile(levels), np.quantile(theta, levels), atol=0.35)
