import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import stats

import unsmear
from unsmear import InputError, MultivariateNormal, NormalComponents, VonMisesFisher
from unsmear.cli import main

TRUTH = NormalComponents.from_normals([1], [[1, -2, 3]], [[[2, 1.2, 0], [1.2, 2, 0], [0, 0, 1]]])
ERROR = MultivariateNormal(sd=[0.5, 1, 0.7])
X = pd.DataFrame(
    ERROR.simulate(TRUTH.sample(600), np.random.default_rng(1)),
    [f"gene {j}" for j in range(600)],
    ["liver", "lung", "$kin"],
)
X.iloc[3, 1] = np.nan


@pytest.fixture(scope="module")
def fit():
    return unsmear.fit(X, ERROR)


def test_a_saved_fit_gives_the_same_labelled_posteriors(fit, tmp_path):
    unsmear.save(fit, tmp_path / "fit.nc")
    loaded = unsmear.load(tmp_path / "fit.nc")
    rows = unsmear.posterior(fit, X, ERROR, draws=5)
    assert rows.equals(unsmear.posterior(loaded, X, ERROR, draws=5))
    assert loaded.unsmear.describe().equals(fit.unsmear.describe())
    assert rows.posterior_draws.dims == ("obs", "draw", "coordinate")
    gap = rows.sel(obs="gene 3", coordinate="lung")
    assert np.isnan(gap.observed)
    assert gap.lower < gap.posterior_mean < gap.upper
    unsmear.save(rows, tmp_path / "rows.nc")
    assert unsmear.load(tmp_path / "rows.nc").equals(rows)


def test_the_description_agrees_with_normal_theory(fit):
    found = fit.unsmear.describe(above=1, quantiles=[0.9])
    mean, sd, se = X.mean(), np.sqrt(X.var() - ERROR.sd**2), X.std() / np.sqrt(len(X))
    assert_allclose(
        found.estimate, [mean, sd, mean, mean + 1.2816 * sd, stats.norm.sf(1, mean, sd)], atol=0.06
    )
    assert_allclose((found.upper - found.lower).sel(quantity="mean"), 2 * 2.1 * se, rtol=0.3)
    pair = found.sel(coordinate="liver", other_coordinate="lung")
    assert 0.4 < pair.correlation_lower < 0.6 < pair.correlation_upper < 0.8
    assert fit.unsmear.marginal("lung").mean() == pytest.approx(fit.unsmear.distribution.mean()[1])


def test_the_bootstrap_gives_limits_to_an_estimator_that_has_none():
    x = X[:150]
    assert unsmear.fit(x, ERROR, "npmle").unsmear.describe().lower.isnull().all()
    found = unsmear.fit(x, ERROR, "npmle", bootstrap=12).unsmear.describe().sel(quantity="mean")
    assert_allclose((found.upper - found.lower) / 4.4, x.std() / np.sqrt(150), rtol=0.5)


def test_comparison(tmp_path):
    result = unsmear.compare(X[:300], ERROR, ["auto", "npmle", "haar"], folds=2)
    assert list(result.status.values[:2]) == ["ok", "ok"]
    assert result.status.values[2].startswith("skipped")
    assert result.cv_difference.sel(estimator="npmle") < -5
    alone = unsmear.fit(X[:300], ERROR)
    assert_allclose(result.sel(estimator="auto").unsmear.describe().upper, alone.unsmear.describe().upper)
    result.unsmear.report(tmp_path / "page.html")


def test_summaries_plots_and_reports_name_the_coordinates(fit, tmp_path):
    chosen = unsmear.select(fit, X, ERROR)
    assert chosen.selected.dims == ("obs", "coordinate")
    assert "liver and lung 0." in fit.unsmear.summary()
    assert "of 1,800 values" in chosen.unsmear.summary()
    assert fit.unsmear.plot(Figure().add_subplot()).get_xlabel() == "liver"
    fit.unsmear.report(tmp_path / "page.html", rows=chosen)
    assert ", $kin" in (tmp_path / "page.html").read_text()


def test_sds_with_a_correlation_are_a_covariance(fit):
    correlation, sd = 0.4 + 0.6 * np.eye(3), np.array([0.5, 1, 0.7])
    errors = (
        MultivariateNormal(sd=sd, correlation=correlation),
        MultivariateNormal(cov=correlation * np.outer(sd, sd)),
    )
    assert_allclose(*(unsmear.posterior(fit, X, error).upper for error in errors))


def test_a_row_with_nothing_measured_is_missing(fit):
    x = X.copy()
    x.iloc[7] = np.nan
    with pytest.raises(InputError, match=r"missing \(NaN\) in row 7"):
        unsmear.posterior(fit, x, ERROR)
    assert unsmear.posterior(fit, x, ERROR, nan_policy="omit").lower.isnull().sum() == 3


def with_row(matrix):
    return np.array([np.eye(2), matrix, np.eye(2)])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: MultivariateNormal(cov=with_row([[1, 2], [2, 1]])), "not positive definite in row 1"),
        (lambda fit: MultivariateNormal(cov=with_row([[1, 1], [1, 1]])), "not positive definite in row 1"),
        (lambda fit: MultivariateNormal(cov=with_row([[1, 0.5], [0, 1]])), "not symmetric in row 1"),
        (lambda fit: MultivariateNormal(sd=[[1, 1], [1, 0]]), "sd is zero or negative in row 1"),
        (lambda fit: MultivariateNormal(sd=1, correlation=2 * np.eye(2)), "ones on its diagonal"),
        (lambda fit: MultivariateNormal(), "either cov, or sd"),
        (lambda fit: unsmear.fit(X, MultivariateNormal(sd=[1, 1])), "x has 3 coordinates"),
        (lambda fit: unsmear.fit(X, MultivariateNormal(sd=[1, np.nan, 1])), "NaN for a coordinate"),
        (lambda fit: unsmear.fit(X, MultivariateNormal(sd=np.ones((5, 3)))), "sd has length 5"),
        (lambda fit: unsmear.fit(X, MultivariateNormal(sd=np.ones((5, 3)) * np.nan)), "sd has length 5"),
        (lambda fit: unsmear.fit(X, MultivariateNormal(sd=1 + 0 * X.iloc[:, ::-1])), "different orders"),
        (lambda fit: unsmear.fit(X, MultivariateNormal(sd=1 + 0 * X[::-1])), "different row labels"),
        (lambda fit: unsmear.fit(X.T, MultivariateNormal(sd=1)), "at most 50"),
        (lambda fit: unsmear.fit(X.replace(X.iloc[2, 0], np.inf), ERROR), "infinite.* row 2"),
        (lambda fit: unsmear.fit(X, unsmear.Normal(1)), "MultivariateNormal"),
        (lambda fit: unsmear.fit(X, ERROR, covariates={"a": np.arange(600)}), "cannot have covariates"),
        (lambda fit: unsmear.fit(X, ERROR, support=(0, 1)), "cannot have a support"),
        (lambda fit: unsmear.fit(X, ERROR, "gmodel"), "would work: sharing, vector-auto"),
        (lambda fit: unsmear.fit(X.liver, unsmear.Normal(1), "sharing"), "needs multivariate-normal"),
        (lambda fit: unsmear.posterior(fit, X.iloc[:, ::-1], ERROR), "same order"),
        (lambda fit: unsmear.posterior(fit, X.liver, unsmear.Normal(1)), "fit is of vectors"),
        (lambda fit: unsmear.posterior(fit, np.eye(3), VonMisesFisher(1)), "need MultivariateNormal"),
        (lambda fit: fit.isel(coordinate=[2, 1, 0]).unsmear.describe(), "selected or moved"),
        (lambda fit: fit.unsmear.marginal("lungs"), "Did you mean 'lung'"),
    ],
)
def test_refusals(fit, call, message):
    with pytest.raises(InputError, match=message):
        call(fit)


def command(tmp_path, table, options):
    table.to_csv(tmp_path / "rows.csv", index=False)
    return CliRunner().invoke(
        main, ["fit", str(tmp_path / "rows.csv"), *options.split(), "--posterior", str(tmp_path / "out.csv")]
    )


def test_the_command_line_gives_pythons_answer(tmp_path):
    table = X.iloc[:200, :2].assign(se=np.linspace(0.5, 1, 200))
    done = command(
        tmp_path,
        table,
        "--value liver --value lung --sd se --sd 1 --correlation liver lung 0.3 --fdr 0.05 --draws 2",
    )
    assert done.exit_code == 0, done.output
    error = MultivariateNormal(sd=np.c_[table.se, np.ones(200)], correlation=[[1, 0.3], [0.3, 1]])
    x, written = table.iloc[:, :2], pd.read_csv(tmp_path / "out.csv")
    rows = unsmear.posterior(unsmear.fit(x, error), x, error)
    assert_allclose(written.posterior_mean_lung, rows.posterior_mean.sel(coordinate="lung"), atol=1e-4)
    assert {"selected_liver", "draw_2_lung", "extrapolated"} <= set(written)


def test_the_command_line_takes_directions_and_names_bad_lines(tmp_path):
    angle = np.random.default_rng(0).vonmises(3, 4, 100)
    table = pd.DataFrame({"east": np.cos(angle), "north": np.sin(angle), "se": 1.0})
    assert command(tmp_path, table, "--value east --value north --kappa 10").exit_code == 0
    assert_allclose(
        np.hypot(*pd.read_csv(tmp_path / "out.csv").filter(like="posterior_mean").values.T), 1, atol=1e-5
    )
    table.loc[4, "se"] = -1
    done = command(tmp_path, table, "--value east --value north --sd se")
    assert (done.exit_code, "'se' is zero or negative in line 6" in done.output) == (2, True)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("fit --correlation a b 1.3", "--correlation is too large (1.3)"),
        ("fit --correlation a b r", "column 'r' is too large in line 3 (-1)"),
        ("fit --step 1", "--step is for a single --value"),
        ("compare --later a --later-error sd=1", "--later is for a single --value"),
    ],
)
def test_the_command_line_blames_the_option_at_fault(cli, words, message):
    pd.DataFrame({"a": [1, 2, 4], "b": [0, 3, 1], "r": [0.5, -1, 0]}).to_csv("in.csv", index=False)
    assert message in cli(*words.split(), "in.csv", "--value", "a", "--value", "b", "--sd", 1).stderr


def test_a_study_of_vectors(tmp_path):
    scenario = unsmear.Scenario("bell", TRUTH, MultivariateNormal(sd=1), {"sd": stats.uniform(0.5, 1)})
    metrics = ["regret", "loss", "interval-coverage", "false-share", "wasserstein", "rank-loss"]
    runs = unsmear.study(scenario, ["auto"], [400], 1, metrics, store=tmp_path / "store").squeeze()
    assert runs.status == "ok"
    assert 0 < runs.regret < 0.03 < runs.loss < 0.7
    assert 0.92 < runs["interval-coverage"] < 0.98
    assert runs.wasserstein.isnull()


@pytest.mark.parametrize(
    ("truth", "error"),
    [
        (
            "{ location = [0, 1], cov = [[1, 0.5], [0.5, 1]] }",
            '{ name = "multivariate-normal", sd = [1, 2] }',
        ),
        ("[{ location = [0, 1], kappa = 4, weight = 2 }]", '{ name = "von-mises-fisher", kappa = 5 }'),
    ],
)
def test_a_study_file_of_vectors(truth, error, tmp_path):
    (tmp_path / "study.toml").write_text(
        'scenarios = ["mine"]\nestimators = ["auto"]\nsizes = [200]\nreplicates = 1\nmetrics = ["regret"]\n'
        f"[scenario.mine]\ntruth = {truth}\nerror = {error}\n"
    )
    done = CliRunner().invoke(
        main, ["study", str(tmp_path / "study.toml"), "--out", str(tmp_path / "runs.nc")]
    )
    assert done.exit_code == 0, done.output
    assert 0 < unsmear.load(tmp_path / "runs.nc").regret.item() < 0.2


def test_the_default_hands_its_options_to_its_variant():
    fit = unsmear.fit(X[:100], ERROR, unsmear.estimator("auto", null=None))
    assert fit.unsmear.provenance["options"] == {"null": None}
