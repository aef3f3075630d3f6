"""Limits under truncation and selection, against the populations that the rows were drawn from."""

import re

import numpy as np
import pytest
from scipy import stats

import unsmear
from unsmear import Normal, Selected, Truncated

MEAN, SLOPE, SCATTER, ROWS = 0.8, 0.6, 0.7, 400
TRUTH = stats.norm(MEAN, np.hypot(SLOPE, SCATTER))


def fitted(kind, seed):
    rng = np.random.default_rng(seed)
    z = rng.normal(size=10 * ROWS)
    sd = 0.6 * np.exp(-0.3 * z) if "precision" in kind else rng.uniform(0.4, 0.8, z.size)
    x = rng.normal(MEAN + SLOPE * z, np.hypot(SCATTER, sd))
    is_seen = x > 0 if "truncated" in kind else (np.abs(x) > 1.96 * sd) | (rng.random(z.size) < 0.2)
    seen = np.flatnonzero(is_seen)[:ROWS]
    error = Truncated(Normal(sd[seen]), below=0) if "truncated" in kind else Selected(Normal(sd[seen]))
    return unsmear.fit(x[seen], error, covariates=None if "alone" in kind else {"z": z[seen]})


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["truncated", "truncated, with precision", "selected", "selected alone"])
def test_limits_and_bands_cover(kind):
    true, means, bands = np.array([MEAN, TRUTH.std(), MEAN]), [], []
    for seed in range(30):
        fit = fitted(kind, seed)
        limits, cdf = fit.unsmear.describe(), TRUTH.cdf(fit.theta)
        means.append((limits.lower <= true) & (true <= limits.upper))
        bands.append(((fit.cdf_lower <= cdf) & (cdf <= fit.cdf_upper))[np.abs(cdf - 0.5) < 0.45].mean())
    assert np.mean(means, axis=0).min() > 0.85
    assert np.mean(bands) > 0.88


def test_a_slope_is_no_surer_than_in_a_truncated_regression():
    summary = " ".join(fitted("truncated", 0).unsmear.summary().split())
    lower, upper = map(float, re.search(r"interval (\S+) to (\S+)\) for each unit of z", summary).groups())
    # The information in the seen rows about the intercept, the slope and the log of the scatter, by simulation.
    rng = np.random.default_rng(1)
    z, sd = rng.normal(size=200_000), rng.uniform(0.4, 0.8, 200_000)
    x = rng.normal(MEAN + SLOPE * z, np.hypot(SCATTER, sd))

    def log_likelihood(intercept, slope, log_scatter):
        law = stats.norm(intercept + slope * z, np.hypot(np.exp(log_scatter), sd))
        return (law.logpdf(x) - law.logsf(0))[x > 0]

    true = np.array([MEAN, SLOPE, np.log(SCATTER)])
    scores = [(log_likelihood(*true + step) - log_likelihood(*true)) / 1e-5 for step in 1e-5 * np.eye(3)]
    se = np.sqrt(np.linalg.inv(np.cov(scores))[1, 1] / ROWS)
    assert (upper - lower) / 3.92 == pytest.approx(se, rel=0.2)


def test_a_limit_that_hides_next_to_nothing_is_said_to():
    x = np.random.default_rng(0).normal(10, 1.5, 400)
    notes = unsmear.fit(x, Truncated(Normal(1), below=0)).unsmear.provenance["notes"]
    assert "Under 1% of them were not seen." in str(notes)


def test_vectors_cannot_be_rounded():
    with pytest.raises(unsmear.InputError, match="Only single numbers can be rounded"):
        unsmear.Rounded(unsmear.MultivariateNormal(cov=np.eye(2)), 1)
