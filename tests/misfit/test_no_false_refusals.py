import numpy as np
import pytest

import unsmear
from unsmear import Binomial, Censored, Laplace, LogNormal, Normal, Poisson, Selected, Truncated, Uniform
from unsmear.fitting.request import Request

SHAPES = [
    lambda rng, n: np.zeros(n),
    lambda rng, n: rng.normal(size=n),
    lambda rng, n: rng.normal(0, 3, n) * (rng.random(n) < 0.05),
    lambda rng, n: rng.choice([-1.0, 1], n),
    lambda rng, n: rng.exponential(size=n),
    lambda rng, n: rng.standard_cauchy(n),
    lambda rng, n: rng.random(n),
]


def measurements(rng, n):
    """Errors that are misstated by up to 5% or slightly heavy-tailed, with true values that may depend on them."""
    sd = np.exp(rng.choice([0, 0, 0.3, 1, 2]) * rng.normal(size=n))
    theta = SHAPES[rng.integers(len(SHAPES))](rng, n) * rng.choice([0.3, 1, 3, 30])
    theta = [theta, theta, theta * sd, theta + 3 * np.log(sd)][rng.integers(4)] + rng.choice([0, 0, 2, 100])
    kind = rng.choice([Normal, Normal, Normal, Laplace, Uniform])
    noise = kind(sd=sd).sample(n, rng)
    if kind is Normal and rng.random() < 0.4:
        noise = sd * rng.standard_t(8, n) * rng.choice([1, 0.75**0.5])
    x, error = theta + noise * rng.choice([0.95, 0.95, 1, 1.05]), kind(sd=sd)
    match rng.integers(10):
        case 0 | 1:
            step = rng.choice([0.01, 0.1, 1])
            return step * np.round(x / step), error, None
        case 2:
            return np.maximum(x, np.quantile(x, 0.3)), Censored(error, below=np.quantile(x, 0.3)), None
        case 3:
            seen = x <= np.quantile(x, 0.8)
            return x[seen], Truncated(error.take(seen), above=np.quantile(x, 0.8)), None
        case 4:
            seen = (np.abs(x) > 1.96 * sd) | (rng.random(n) < 0.3) | (np.arange(n) == 0)
            return x[seen], Selected(error.take(seen), odds=0.3), None
        case 5:
            return x, error, (theta.min(), None)
    return x, error, None


def counts(rng, n):
    """As counts, or as estimates whose standard errors are computed from them."""
    size = np.ceil(rng.choice([1, 5, 30, 3000]) * np.exp(rng.choice([0, 0.5, 1.5]) * rng.normal(size=n)))
    theta = rng.beta(*[(1, 1), (0.5, 8), (30, 70), (3e5, 7e5)][rng.integers(4)], n)
    match rng.integers(5):
        case 0:
            return rng.poisson(theta * size), Poisson(size), None
        case 1:
            x = rng.binomial(size.astype(int) + 20, theta) / (size + 20)
            inside = np.clip(x, 0.5 / (size + 20), 1 - 0.5 / (size + 20))
            return x, Normal(np.sqrt(inside * (1 - inside) / (size + 20))), None
        case 2:
            error = LogNormal(cv=1 / np.sqrt(size))
            return error.simulate(theta, rng), error, None
    return rng.binomial(size.astype(int), theta), Binomial(size), None


def refusal(seed):
    rng = np.random.default_rng(seed)
    n = int(np.exp(rng.uniform(np.log(3), np.log(100_000))))
    x, error, support = (measurements if rng.random() < 0.75 else counts)(rng, n)
    try:
        Request.check(x, error, None, support, "raise", 0, misfit="raise").judge(None)
    except unsmear.InputError as refused:
        return seed, n, error.name, str(refused)
    return None


@pytest.mark.parametrize("seeds", [range(80), pytest.param(range(80, 1000), marks=pytest.mark.slow)])
def test_data_that_nearly_follow_their_error_are_never_refused(seeds):
    assert not list(filter(None, map(refusal, seeds)))


@pytest.mark.parametrize("rows", [1500, 6000])
def test_counts_with_one_ceiling_and_many_exposures(rows):
    rng = np.random.default_rng(0)
    error = unsmear.Censored(unsmear.Poisson(rng.uniform(0.3, 4, rows)), above=18)
    fit = unsmear.fit(error.simulate(rng.lognormal(2, 0.7, rows), rng), error, "npmle")
    assert "misfit" not in fit.unsmear.summary()
