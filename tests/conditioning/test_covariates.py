import dask.array as da
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats
from scipy.special import expit

import unsmear
from unsmear import Normal


def means(x, error, covariates=None, estimator="normal", **keywords):
    fit = unsmear.fit(x, error, estimator, covariates=covariates, **keywords)
    return unsmear.posterior(
        fit, x, error, covariates=covariates, quantities="posterior_mean"
    ).posterior_mean.values


def regret(found, x, location, tau=0.5, sd=1.0):
    """Against the posterior means of one who knows each row's normal prior."""
    return np.mean((found - location - (x - location) * tau**2 / (tau**2 + sd**2)) ** 2)


def observed(location, rng, tau=0.5):
    return rng.normal(location, np.hypot(tau, 1))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="module")
def straight():
    rng = np.random.default_rng(1)
    table = pd.DataFrame(
        {"age": rng.uniform(20, 60, 800), "region": rng.choice(["north", "south", "east"], 800)}
    )
    x = observed(table.age / 10 + (table.region == "north"), rng)
    return x, table, unsmear.fit(x, Normal(1), "normal", covariates=table)


@pytest.mark.parametrize("estimator", ["auto", "npmle", "haar", "fourier", "unimodal", "gmodel"])
def test_a_curve_is_found_around_any_estimator(estimator, rng):
    z = rng.uniform(0, 6, 2000)
    x = observed(2 * np.sin(z), rng)
    assert regret(means(x, Normal(1), {"z": z}, estimator), x, 2 * np.sin(z)) < 0.02


def test_units_of_the_values_and_of_a_covariate_do_not_matter(straight):
    x, table, _ = straight
    other = table.assign(age=1e9 - 1e3 * table.age)
    moved = means(5e4 + 1e-3 * x, Normal(1e-3), other)
    np.testing.assert_allclose((moved - 5e4) * 1e3, means(x, Normal(1), table), atol=2e-3)


def test_a_very_skewed_covariate_with_an_outlier(rng):
    log = np.append(rng.normal(0, 2.5, 1999), 25)
    location = np.minimum(log, 8) / 2
    x = observed(location, rng)
    assert regret(means(x, Normal(1), {"income": np.exp(log)}), x, location) < 0.005


def test_interactions_of_numbers_and_of_categories_are_found(rng):
    a, b, group = rng.normal(size=3000), rng.normal(size=3000), rng.integers(4, size=3000)
    location = a * b + a * (group - 1.5)
    x = observed(location, rng)
    assert regret(means(x, Normal(1), {"a": a, "b": b, "group": pd.Categorical(group)}), x, location) < 0.01


@pytest.mark.parametrize("rows", [6000, 90_000])
def test_thousands_of_groups_get_the_random_effects_answer(rows, rng):
    """With known variances, the best prediction has a closed form. The larger size is more than is fitted at once."""
    size = rows // 3000
    group = np.arange(rows) % 3000
    theta = rng.normal(size=3000)[group] + rng.normal(0, 0.5, rows)
    x, table = rng.normal(theta), {"group": group.astype(str)}
    level = (np.bincount(group, x) / size * size / (size + 1.25))[group]
    found = unsmear.posterior(
        unsmear.fit(x, Normal(1), "normal", covariates=table), x, Normal(1), covariates=table
    )
    assert regret(found.posterior_mean.values, x, level) < 0.006
    assert np.mean((found.lower <= theta) & (theta <= found.upper)) == pytest.approx(0.95, abs=0.02)


def test_useless_constant_copied_and_naming_columns_do_no_harm(rng):
    z = rng.normal(size=1500)
    x = np.sort(observed(z * 0, rng))
    table = {"z": z, "one": np.ones(1500), "name": [f"r{i}" for i in range(1500)], "row": np.arange(1500)}
    np.testing.assert_allclose(means(x, Normal(1), table), means(x, Normal(1)), atol=0.03)
    x = observed(z, rng)
    np.testing.assert_allclose(
        means(x, Normal(1), {"z": z, "copy": 3 * z + 1}), means(x, Normal(1), {"z": z})
    )


def test_a_row_is_not_shrunk_towards_a_trend_that_it_set(rng):
    z = np.append(rng.normal(size=60), 40)
    x = np.append(observed(0 * z[:-1], rng, tau=0.1), 6)
    rows = unsmear.posterior(
        unsmear.fit(x, Normal(1), covariates={"z": z}), x, Normal(1), covariates={"z": z}
    )
    assert rows.posterior_sd[-1] > 0.8


@pytest.mark.parametrize("is_explained", [False, True])
def test_far_rows_stay_where_they_are(is_explained, rng):
    z, far = rng.normal(size=600), np.arange(600) < (60 if is_explained else 1)
    location = 2 * z + far * (1e4 if is_explained else 1e9)
    x = observed(location, rng)
    found = means(x, Normal(1), {"z": z, "far": far & is_explained}, "auto")
    assert np.abs(found - x)[far].max() < 3
    without_them = means(x[~far], Normal(1), {"z": z[~far]}, "auto")
    assert np.mean((found[~far] - without_them) ** 2) < 0.001


def test_truncation_does_not_turn_an_effect_on_level_into_one_on_spread(rng):
    z = rng.normal(size=4000)
    x = rng.normal(0.5 + z + rng.normal(0, 0.7, z.size), 0.6)
    fit = unsmear.fit(x[x > 0], unsmear.Truncated(Normal(0.6), below=0), covariates={"z": z[x > 0]})
    for value in (0, 1):
        given = fit.unsmear.given(z=value)
        assert (given.mean(), given.sd()) == pytest.approx((0.5 + value, 0.7), abs=0.1)


def test_many_kinds_of_binomial_row_show_no_dependence_that_is_not_there(rng):
    error = unsmear.Binomial(rng.integers(1, 1000, 20_000))
    fit = unsmear.fit(error.simulate(rng.beta(3, 4, 20_000), rng), error)
    assert fit.prior_kind == "distribution"


def test_given_is_the_distribution_for_one_kind_of_row(straight):
    *_, fit = straight
    north, new = (fit.unsmear.given(age=30, region=region) for region in ("north", "west"))
    assert (north.mean(), north.sd()) == pytest.approx((4, 0.5), abs=0.2)
    assert new.mean() == pytest.approx(3 + 1 / 3, abs=0.2)
    assert new.sd() > 1.2 * north.sd()
    assert fit.unsmear.distribution.sd() == pytest.approx(np.sqrt(16 / 12 + 2 / 9 + 0.25), rel=0.07)
    with pytest.raises(unsmear.InputError, match="Did you mean 'region'"):
        fit.unsmear.given(regoin="north")


def test_the_slope_and_its_interval_are_those_of_least_squares(straight):
    x, table, fit = straight
    X = np.column_stack([table.age, pd.get_dummies(table.region)]).astype(float)
    slope, se = np.linalg.lstsq(X, x)[0][0], np.sqrt(1.25 * np.linalg.inv(X.T @ X)[0, 0])
    words = " ".join(fit.unsmear.summary().split()).split("a slope of ")[1].replace(")", "").split()
    assert [float(words[j]) for j in (0, 3, 5)] == pytest.approx(
        slope + 1.96 * se * np.array([0, -1, 1]), abs=se / 3
    )


def test_beyond_the_fitted_range_effects_stop_and_rows_are_marked(straight):
    *_, fit = straight
    with pytest.warns(unsmear.UnsmearWarning, match="2 of 3 rows"):
        rows = unsmear.posterior(
            fit, [6, 6, 6], Normal(1), covariates={"age": [55, 100, 1e6], "region": ["east"] * 3}
        )
    assert rows.extrapolated.values.tolist() == [False, True, True]
    assert rows.posterior_mean[1] == pytest.approx(rows.posterior_mean[2].item())


def test_missing_covariates_follow_the_nan_policy(straight):
    x, table, _ = straight
    table = table.assign(region=table.region.where(table.index != 3), age=table.age.where(table.index != 5))
    with pytest.raises(unsmear.InputError, match=r"covariates\['age'\] is missing \(NaN\) in row 5"):
        unsmear.fit(x, Normal(1), "normal", covariates=table)
    assert np.flatnonzero(np.isnan(means(x, Normal(1), table, nan_policy="omit"))).tolist() == [3, 5]


def test_covariates_that_do_not_match_the_fit_are_refused(straight):
    x, table, fit = straight
    with pytest.raises(unsmear.InputError, match="'age' is not given"):
        unsmear.posterior(fit, x, Normal(1))
    with pytest.raises(unsmear.InputError, match="made without covariates"):
        unsmear.posterior(unsmear.fit(x, Normal(1), "normal"), x, Normal(1), covariates=table)
    with pytest.raises(unsmear.InputError, match="has length 799"):
        unsmear.fit(x, Normal(1), covariates=table[1:])


def test_a_saved_fit_and_a_comparison_score_rows_alike(straight, tmp_path):
    x, table, fit = straight
    both = unsmear.compare(x, Normal(1), ["normal", "npmle"], covariates=table, folds=2)
    unsmear.save(both, tmp_path / "both.nc")
    first, second = (
        unsmear.posterior(each, x, Normal(1), covariates=table)
        for each in (fit, unsmear.load(tmp_path / "both.nc").sel(estimator="normal"))
    )
    xr.testing.assert_allclose(first, second)


def test_dask_arrays_give_the_same_answer(straight):
    x, table, _ = straight
    lazy = {"age": da.from_array(table.age.to_numpy(), 300), "region": table.region.to_numpy()}
    np.testing.assert_allclose(
        means(da.from_array(x, 250), Normal(1), lazy), means(x, Normal(1), table), atol=1e-3
    )


def test_weights_are_repeated_rows(rng):
    z, counts = rng.normal(size=400), rng.integers(1, 4, 400)
    x = observed(z, rng)
    repeated = means(x.repeat(counts), Normal(1), {"z": z.repeat(counts)})
    np.testing.assert_allclose(
        means(x, Normal(1), {"z": z}, weights=counts).repeat(counts), repeated, atol=0.03
    )


@pytest.mark.parametrize("estimator", ["auto", "gamma"])
def test_rates_change_by_factors(estimator, rng):
    z, exposure = rng.normal(size=2000), rng.uniform(1, 5, 2000)
    x = rng.poisson(exposure * np.exp(z) * rng.gamma(4, 1 / 4, 2000))
    oracle = (4 + x) / (4 / np.exp(z) + exposure)
    assert np.mean(np.log(means(x, unsmear.Poisson(exposure), {"z": z}, estimator) / oracle) ** 2) < 0.003


def test_chances_change_by_odds(rng):
    z = rng.normal(size=1500)
    x = rng.binomial(20, expit(z - 1 + rng.normal(0, 0.4, 1500)))
    fit = unsmear.fit(x, unsmear.Binomial(20), "beta", covariates={"z": z})
    assert [fit.unsmear.given(z=at).quantile(0.5) for at in (-1, 1)] == pytest.approx(
        expit([-2, 0]), abs=0.015
    )


def test_a_covariate_changes_the_weight_of_the_null_and_not_its_place(rng):
    z = rng.normal(size=4000)
    theta = np.where(rng.random(4000) < expit(1 - 2 * z), 0, rng.normal(3, 1, 4000))
    fit = unsmear.fit(rng.normal(theta), Normal(1), covariates={"z": z})
    for at in (-1, 0, 1):
        law = fit.unsmear.given(z=at)
        assert law.lower[law.is_atom].tolist() == [0]
        assert law.mass[law.is_atom].item() == pytest.approx(expit(1 - 2 * at), abs=0.05)


def test_the_command_line_takes_covariates(straight, cli):
    x, table, _ = straight
    table.assign(x=x, code=pd.factorize(table.region)[0]).to_csv("rows.csv", index=False)
    words = (
        "fit rows.csv --value x --sd 1 --estimator normal --covariate age --category code --posterior out.csv"
    )
    done = cli(*words.split(), "--report", "page.html")
    assert "The true values depend on age and code" in done.output
    np.testing.assert_allclose(pd.read_csv("out.csv").posterior_mean, means(x, Normal(1), table), atol=1e-6)


def test_the_slope_on_latitude_agrees_with_meta_regression(reference):
    """metafor's REML slope is -0.0291, with a standard error of 0.0072."""
    data = reference("bcg")
    fit = unsmear.fit(data.yi, Normal(data.se), covariates=data[["ablat"]])
    assert (fit.unsmear.given(ablat=50).mean() - fit.unsmear.given(ablat=15).mean()) / 35 == pytest.approx(
        -0.0291, abs=0.0072 / 2
    )


def test_schools_are_predicted_better_than_by_regression(reference):
    data = reference("schools")
    found = means(data.score, Normal(data.se), data[["intake", "authority"]], "auto")
    assert np.mean((found - data.held_out) ** 2 - data.held_out_se**2) < 0.46


@pytest.mark.parametrize(("estimator", "seed"), [("auto", 3), ("npmle", 3), ("auto", 20)])
def test_exact_nulls_get_no_sign_from_an_effect_that_passes_near_them(estimator, seed):
    rng = np.random.default_rng(seed)
    z, error = rng.normal(size=1000), Normal(rng.uniform(0.5, 1.5, 1000))
    theta = np.where(z > 0.5, rng.normal(2, 1, 1000), 0)
    x = error.simulate(theta, rng)
    fit = unsmear.fit(x, error, estimator, covariates={"z": z})
    rows = unsmear.select(fit, x, error, covariates={"z": z}, fdr=0.05)
    is_right = (rows["sign"].values == np.sign(theta))[rows["selected"].values]
    assert is_right.mean() > 0.92
    assert is_right.sum() > 0.75 * np.count_nonzero(theta)


@pytest.mark.parametrize("side", [-1, 1])
def test_a_censored_row_has_the_sd_that_its_interval_implies(side):
    rng = np.random.default_rng(0)
    z = rng.normal(size=400)
    x = side * np.maximum(rng.normal(rng.normal(0.5 + z, 0.6), 0.7), 0)
    error = unsmear.Censored(Normal(0.7), **{"below" if side > 0 else "above": 0})
    fit = unsmear.fit(x, error, "npmle", covariates={"z": z})
    rows = unsmear.posterior(fit, x, error, covariates={"z": z}).isel(obs=x == 0)
    assert np.median(rows["posterior_sd"] / (rows["upper"] - rows["lower"])) == pytest.approx(
        1 / 3.92, rel=0.2
    )


@pytest.mark.parametrize(("sd", "slope"), [(0.01, 1), (0.3, 3)])
def test_rows_far_past_a_limit_are_placed_by_their_covariates(sd, slope):
    rng = np.random.default_rng(1)
    z = rng.normal(size=400)
    theta = rng.normal(slope * z, 0.6)
    x, error = np.minimum(rng.normal(theta, sd), 0), unsmear.Censored(Normal(sd), above=0)
    rows = unsmear.posterior(unsmear.fit(x, error, covariates={"z": z}), x, error, covariates={"z": z})
    assert np.sqrt(((rows.posterior_mean - theta)[x == 0] ** 2).mean()) < 0.7
    assert ((rows.lower <= theta) & (theta <= rows.upper))[x == 0].mean() > 0.88


@pytest.mark.parametrize(("sd", "seed"), [(0.6, 0), (0.6, 1), (0.1, 2)])
def test_censored_counts_get_about_the_sds_of_their_true_priors(sd, seed):
    rng = np.random.default_rng(seed)
    z, exposure = rng.normal(size=300), rng.uniform(0.3, 4, 300)
    error = unsmear.Censored(unsmear.Poisson(exposure), above=20)
    x = error.simulate(rng.lognormal(2 + 0.8 * z, sd), rng)
    rows = unsmear.posterior(unsmear.fit(x, error, covariates={"z": z}), x, error, covariates={"z": z})
    scores = np.linspace(-6, 6, 301)[:, None]
    theta = np.exp(2 + 0.8 * z + sd * scores)
    count = stats.poisson(theta * exposure)
    weight = stats.norm.pdf(scores) * np.where(x < 20, count.pmf(x), count.sf(19))
    mean = np.average(theta, axis=0, weights=weight)
    true_sd = np.sqrt(np.average((theta - mean) ** 2, axis=0, weights=weight))
    assert (rows.posterior_sd / true_sd).max() < 3
    assert (((rows.posterior_mean - mean) / true_sd) ** 2).mean() < 0.2


def test_a_fixed_mode_moves_with_the_rows_locations():
    rng = np.random.default_rng(0)
    z = rng.normal(size=500)
    x = observed(3 + z, rng)
    assert regret(means(x, Normal(1), {"z": z}, "point-normal"), x, 3 + z) < 0.03
