import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from scipy import stats
from support.estimators import Failing
from support.samples import two_humps

import unsmear

matplotlib.use("agg")
X, SD = two_humps(300, unequal=True)
ERROR = unsmear.Normal(SD)
RESULTS = {
    "density": lambda: unsmear.fit(X, ERROR, "gmodel"),
    "atoms": lambda: unsmear.fit([0, 1, 2, 7], unsmear.Poisson(), "npmle", weights=[9, 5, 3, 1]),
    "one row": lambda: unsmear.fit([1], unsmear.Normal(1), "npmle"),
    "posterior": lambda: unsmear.posterior(unsmear.fit(X, ERROR, "normal"), X, ERROR),
    "comparison": lambda: unsmear.compare(X, ERROR, {"$\\bad{$": "normal", "_npmle": "npmle", "no": "gamma"}),
    "no fits": lambda: unsmear.compare(X, ERROR, [Failing()]),
    "study": lambda: unsmear.study(["bell", "rates"], ["normal", "npmle"], [30, 90], 2),
    "part of a study": lambda: unsmear.study("bell", "npmle", 30, 1, "held-out-log-likelihood").sel(
        scenario="bell"
    ),
}


@pytest.fixture(autouse=True)
def close_figures():
    pyplot.close("all")
    yield
    pyplot.close("all")


@pytest.mark.parametrize("kind", RESULTS)
def test_every_result_draws_with_labelled_axes(kind):
    result = RESULTS[kind]()
    _, given = pyplot.subplots()
    assert result.unsmear.plot(ax=given) is given
    assert len(pyplot.get_fignums()) == 1
    for ax in (given, result.unsmear.plot()):
        ax.figure.canvas.draw()
        assert ax.get_xlabel()
        assert all(panel.get_ylabel() for panel in ax.figure.axes)


def test_the_lines_are_the_results_own_numbers():
    fit, runs = RESULTS["density"](), RESULTS["study"]()
    np.testing.assert_array_equal(fit.unsmear.plot().lines[0].get_ydata(), fit.density)
    ax = runs.unsmear.plot(metric="wasserstein")
    assert (ax.get_xscale(), ax.get_yscale()) == ("log", "log")
    np.testing.assert_allclose(
        ax.lines[0].get_ydata().astype(float), runs.wasserstein[0, :, :, 0].mean("replicate")
    )


def test_the_marginal_check_holds_the_two_cdfs():
    fit = unsmear.fit(X, ERROR, "normal")
    edges = fit.marginal_edge.values[:, None]
    np.testing.assert_allclose(fit.marginal_observed, (edges > X).mean(axis=1))
    expected = stats.norm.cdf(edges, fit.normal_mean.item(), np.hypot(fit.normal_sd.item(), SD)).mean(axis=1)
    np.testing.assert_allclose(fit.marginal_fitted, expected, atol=0.005)


def test_the_labels_of_an_effects_log_axis_do_not_collide():
    rng = np.random.default_rng(0)
    trials = rng.integers(20, 400, 300)
    fit = unsmear.fit(rng.binomial(trials, 0.2 + 0.1 * np.log(trials / 20)), unsmear.Binomial(trials))
    figure = fit.unsmear.plot().figure
    figure.draw_without_rendering()
    (ax,) = (ax for ax in figure.axes if ax.get_xscale() == "log")
    low, high = ax.get_xlim()
    shown = [t.get_text() for t in ax.get_xticklabels(which="both") if low <= t.get_position()[0] <= high]
    assert {*shown} - {"", "20"} == {"50", "100", "200"}
