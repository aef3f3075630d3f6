"""The summary says in plain words what the fit found."""

import re

import numpy as np
import pytest

import unsmear


def test_the_share_of_exact_nulls_is_stated_only_beside_a_continuous_part():
    rng = np.random.default_rng(0)
    x, error = rng.normal((np.arange(1000) < 300) * rng.normal(0, 5, 1000)), unsmear.Normal(1)
    summary = str(unsmear.fit(x, error, "point-normal").unsmear.summary())
    (line,) = (line for line in summary.splitlines() if line.startswith("Exactly 0"))
    assert 66 < float(line.split("about ")[1].split("%")[0]) < 74
    for estimator in ("normal", "npmle"):
        assert "Exactly" not in str(unsmear.fit(x, error, estimator).unsmear.summary())


def test_the_limits_of_a_vectors_mean_hold_it_when_the_model_is_symmetric():
    rng = np.random.default_rng(0)
    theta = (rng.random((400, 1)) < 0.3) * rng.normal(0, 3, (400, 1)) * np.ones(2)
    fit = unsmear.fit(rng.normal(theta), unsmear.MultivariateNormal(sd=1), "sharing")
    mean = fit.unsmear.describe().sel(quantity="mean")
    assert (mean["lower"] < theta.mean(axis=0)).all()
    assert (theta.mean(axis=0) < mean["upper"]).all()
    assert (mean["upper"] - mean["lower"] < 0.5).all()


@pytest.mark.parametrize("odds", [1, 0.3])
def test_the_strength_of_selection_is_a_percentage(odds):
    rng = np.random.default_rng(0)
    x = rng.normal(1.5, 1.5, 3000)
    x = x[(np.abs(x) > 1.96) | (rng.random(3000) < odds)]
    fit = unsmear.fit(x, unsmear.Selected(unsmear.Normal(1), z=1.96), "normal")
    note = " ".join(fit.unsmear.provenance["notes"])
    estimate, lower, upper = map(int, re.search(r"has (\d+)% of .* (\d+)% to (\d+)%", note).groups())
    assert lower <= min(estimate, 100 * odds) <= max(estimate, 100 * odds) <= upper < 2 * lower


def test_a_dependence_on_precision_is_named_as_a_reader_would():
    rng = np.random.default_rng(0)
    trials = rng.integers(20, 400, 400)
    hits = rng.binomial(trials, 0.2 + 0.1 * np.log(trials / 20) + rng.normal(0, 0.02, 400))
    rate = hits / trials
    for x, error, name in (
        (hits, unsmear.Binomial(trials), "the number of trials"),
        (rate, unsmear.Normal(np.sqrt(rate * (1 - rate) / trials)), "1/sqrt(sample size)"),
    ):
        summary = " ".join(unsmear.fit(x, error).unsmear.summary().split())
        assert f"depend on {name}," in summary
        assert "the error's" not in summary
