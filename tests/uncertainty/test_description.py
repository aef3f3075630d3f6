import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import unsmear
from unsmear import Binomial, Laplace, Normal, Poisson
from unsmear.uncertainty.error_table import chance_below


def limits(fit, **keywords):
    return fit.unsmear.describe(**keywords).to_pandas()


def test_bcg_agrees_with_metafor(reference):
    data = reference("bcg")
    found = limits(unsmear.fit(data.yi, Normal(data.se)))
    assert_allclose(found.loc["mean"], [-0.715, -1.108, -0.321], atol=0.06)
    assert_allclose(found.loc["sd", ["lower", "upper"]], [0.346, 1.054], rtol=0.12)


def test_beta_blockers_fit_no_spread(reference):
    data = reference("beta_blockers")
    fit = unsmear.fit(data.yi, Normal(data.se))
    assert limits(fit).lower["sd"] == 0
    assert "no spread at all" in fit.unsmear.summary()


def test_exact_rows_give_the_limits_of_student_and_chi_square():
    x = stats.norm.ppf((np.arange(12) + 0.5) / 12) * 3 + 50
    found, s = limits(unsmear.fit(x, Normal(0.1), "normal")), x.std(ddof=1)
    assert_allclose(
        found.loc["mean", ["lower", "upper"]] - 50, stats.t.interval(0.95, 11, 0, s / 12**0.5), rtol=0.15
    )
    assert_allclose(
        found.loc["sd", ["upper", "lower"]], s * np.sqrt(11 / stats.chi2.ppf([0.025, 0.975], 11)), rtol=0.12
    )


@pytest.mark.slow
@pytest.mark.parametrize("rows", [3, 20, 300])
def test_limits_cover_with_a_true_sd_of_zero_included(rows):
    rng, covered = np.random.default_rng(rows), []
    for spread in np.tile([0, 0.5, 2], 40):
        se = rng.uniform(0.5, 1.5, rows)
        found = limits(unsmear.fit(rng.normal(1, np.hypot(spread, se)), Normal(se), "npmle"), above=1.5)
        truth = [1, spread, 1, stats.norm.sf(0.5 / spread) if spread else 0]
        covered.append((found.lower <= np.add(truth, 1e-9)) & (truth <= found.upper))
    assert np.mean(covered, axis=0).min() >= 0.9


@pytest.mark.parametrize("guaranteed", [False, True])
def test_units_do_not_matter(guaranteed):
    x = np.random.default_rng(0).gamma(3, size=200) + np.random.default_rng(1).normal(size=200)
    plain, moved = (
        limits(unsmear.fit(a + b * x, Normal(b), "normal"), above=a + b * 4, guaranteed=guaranteed)
        for a, b in ((0, 1), (3, 1e-5))
    )
    restored = (moved.values - np.c_[[3, 0, 3, 0]]) / np.c_[[1e-5, 1e-5, 1e-5, 1]]
    assert_allclose(restored, plain, atol=2e-3)


@pytest.mark.parametrize(
    "error",
    [
        Normal(np.linspace(0.2, 2, 20_000)),
        Laplace(0.7),
        Poisson(np.tile([1, 2.5, 7, 30], 5000)),
        Poisson(2, zero_truncated=True),
        Binomial(np.tile([3, 10, 11, 400], 5000)),
    ],
    ids=["normal", "laplace", "poisson", "truncated", "binomial"],
)
def test_the_saved_error_law_matches_simulation(error):
    x = error.simulate(np.full(20_000, 0.6), np.random.default_rng(0))
    edges = np.array([-0.513, 0.013, 0.347, 0.613, 0.951, 1.57])
    chance = chance_below(unsmear.fit(x, error, "npmle"), edges, np.array([0.6]))
    assert_allclose(chance[:, 0], (error.centre(x) < edges[:, None]).mean(axis=1), atol=0.01)


def test_guaranteed_limits_of_exact_rows_are_those_of_dkw():
    x = np.random.default_rng(0).random(2000)
    fit = unsmear.fit(x, Normal(1e-6), "gmodel", support=(-1, 2))
    edge, distance = float(fit.marginal_edge[10]) + 1e-5, np.sqrt(np.log(2 / 0.05) / 4000)
    found = limits(fit, above=edge, guaranteed=True)
    assert found.upper["share_above"] == pytest.approx(np.mean(x > edge) + distance, abs=1e-3)
    assert 0.4 < found.lower["mean"] < x.mean() - distance < x.mean() + distance < found.upper["mean"] < 0.6
    assert 0.2 < found.lower["sd"] < 12**-0.5 < found.upper["sd"] < 0.55


def test_guaranteed_limits_are_infinite_where_the_support_is():
    found = limits(unsmear.fit(np.random.default_rng(0).poisson(4, 300), Poisson(), "gamma"), guaranteed=True)
    assert 0 < found.lower["mean"] < 4
    assert (found.upper["mean"], found.lower["sd"], found.upper["sd"]) == (np.inf, 0, np.inf)
    assert found.lower["median"] < 4 < found.upper["median"] < np.inf


@pytest.mark.filterwarnings("ignore:1 of 11 rows lie beyond")
@pytest.mark.parametrize("sample", "12")
def test_lord_and_cressie(reference, sample):
    data, error = reference("lord_cressie"), Binomial(20)
    fit, published = (
        unsmear.fit(data.x, error, weights=data[f"N{sample}"]),
        data.dropna(subset=f"Lower{sample}"),
    )
    found = limits(fit, guaranteed=True, at=published.x, error=error)[3:]
    means = unsmear.posterior(fit, published.x, error).posterior_mean.values
    assert np.all((found.lower <= means) & (means <= found.upper))
    assert np.all(found.lower.values <= published[f"Lower{sample}"].values + 0.02)
    assert np.all(found.upper.values >= published[f"Upper{sample}"].values - 0.02)


def test_data_that_no_distribution_fits_have_no_guaranteed_limits():
    fit = unsmear.fit(np.random.default_rng(0).normal(0, 0.8, 5000), Normal(1), "npmle")
    with pytest.raises(unsmear.InputError, match="No distribution"):
        fit.unsmear.describe(guaranteed=True)


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"level": 95}, "level"),
        ({"quantiles": [90]}, "quantiles"),
        ({"above": "high"}, "above"),
        ({"at": [1]}, "at and error"),
    ],
)
def test_bad_requests_are_refused(keywords, words):
    with pytest.raises(unsmear.InputError, match=words):
        unsmear.fit([1, 2, 5], Normal(1), "normal").unsmear.describe(**keywords)


def test_the_command_line_describes_and_plugs_in(cli):
    x = np.random.default_rng(0).normal(0, 2, 60)
    pd.DataFrame({"x": x, "s": 1.0}).to_csv("in.csv", index=False)
    words = "fit in.csv --value x --sd s --estimator normal --above 1 --guaranteed --at 0.5 --plug-in --posterior r.csv"
    lines, fit = cli(*words.split()).stdout.splitlines(), unsmear.fit(x, Normal(1), "normal")
    share = 100 * limits(fit, above=1, guaranteed=True).loc["share_above"]
    assert "(-inf to inf)" in lines[0]
    assert lines[2].split() == "Share above 1 {:.3g}% ({:.3g}% to {:.3g}%)".format(*share).split()
    assert lines[3].startswith("Posterior mean at 0.5")
    assert_allclose(
        pd.read_csv("r.csv").lower, unsmear.posterior(fit, x, Normal(1), plug_in=True).lower, atol=1e-4
    )


def test_a_threshold_outside_the_support_is_refused():
    x, error = np.random.default_rng(0).binomial(200, 0.13, 30), Binomial(200)
    fit = unsmear.fit(x, error, "beta")
    with pytest.raises(unsmear.InputError, match=r"lie from 0 to 1\. For 13%, give 0\.13"):
        fit.unsmear.describe(above=13)
    with pytest.raises(unsmear.InputError, match="below is -1, but"):
        unsmear.select(fit, x, error, below=-1)
    assert limits(fit, above=1).estimate["share_above"] == 0


def test_a_large_atom_holds_the_median():
    rng = np.random.default_rng(0)
    theta = (rng.random(3000) < 0.1) * rng.normal(0, 4, 3000)
    found = limits(unsmear.fit(rng.normal(theta), Normal(1)), quantiles=[0.99])
    assert list(found.loc["median"]) == [0, 0, 0]
    assert found.lower["quantile_0.99"] < np.quantile(theta, 0.99) < found.upper["quantile_0.99"]


@pytest.mark.parametrize("rows", [3, 16])
def test_a_new_rows_range_is_the_interval_of_a_row_that_says_nothing(rows):
    fit = unsmear.fit(np.random.default_rng(rows).normal(0, 2, rows), Normal(1))
    (line,) = (line for line in fit.unsmear.summary().splitlines() if line.startswith("A new row"))
    blank = unsmear.posterior(fit, [0], Normal(np.inf))
    assert f"from {blank.lower.item():.4g} to {blank.upper.item():.4g}," in line


@pytest.mark.parametrize("seed", [0, 1])
def test_a_share_that_starts_at_an_atom_allows_for_its_being_exact(seed):
    rng = np.random.default_rng(seed)
    x = (rng.random(4000) < 0.1) * rng.normal(0, 3, 4000) + rng.normal(size=4000)
    shares = limits(unsmear.fit(x, Normal(1), "point-normal"), above=0, below=0).iloc[-2:]
    assert_allclose(shares["estimate"], 0.05, atol=0.01)
    assert shares["lower"].between(0.005, 0.04).all()
    assert (shares["upper"] > 0.06).all()
