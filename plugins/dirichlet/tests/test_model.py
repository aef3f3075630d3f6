"""The tabulated likelihood and the Jacobi coordinates, against formulas."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, stats

import unsmear
from unsmear_dirichlet.kernels import LAPLACE, NORMAL
from unsmear_dirichlet.model.building import build_posterior
from unsmear_dirichlet.model.priors import Priors, default_base
from unsmear_dirichlet.model.sample import Sample
from unsmear_dirichlet.sampler.jacobi import to_atoms, to_coordinates
from unsmear_dirichlet.sampler.likelihood import log_gain
from unsmear_dirichlet.sampler.state import new_state, refresh

N = 1_000_000
UNEQUAL = np.random.default_rng(1).uniform(0.3, 1.2, N)


@pytest.mark.parametrize(
    ("kernel", "law", "error", "step"),
    [
        (LAPLACE, stats.laplace, unsmear.Normal(0.7), 0),
        (LAPLACE, stats.laplace, unsmear.Laplace(UNEQUAL), 0),
        (LAPLACE, stats.laplace, unsmear.Normal(0.01), 0),
        (NORMAL, stats.norm, unsmear.error_model("uniform", sd=0.6), 0),
        (NORMAL, stats.norm, unsmear.error_model("student-t", sd=0.6, df=4), 0),
        (NORMAL, stats.norm, unsmear.StudentT(scale=0.5, df=1), 0),
        (None, None, unsmear.Normal(UNEQUAL), 0),
        (NORMAL, stats.norm, unsmear.Normal(0.3), 1),
        (NORMAL, stats.norm, unsmear.Normal(0.01), 1),
        (NORMAL, stats.norm, unsmear.Normal(0.01), 0.2),
        (LAPLACE, stats.laplace, unsmear.Normal(0.01), 0.05),
        (LAPLACE, stats.laplace, unsmear.Laplace(2), 1),
        (LAPLACE, stats.laplace, unsmear.Laplace(UNEQUAL), 0.25),
        (None, None, unsmear.Normal(UNEQUAL), 1),
    ],
)
def test_the_true_model_expects_the_counts_of_a_million_rows(kernel, law, error, step):
    rng, atoms, shares, scale = (
        np.random.default_rng(0),
        np.array([-1.3, 0.4, 2]),
        np.array([0.3, 0.5, 0.2]),
        0.45,
    )
    theta = rng.choice(atoms, N, p=shares) + (law.rvs(0, scale, N, random_state=rng) if law else 0)
    x = error.simulate(theta, rng)
    x = step * np.round(x / step) if step else x
    sample = Sample.of(unsmear.Problem(unsmear.Observations(x, error)))
    base = default_base(sample, (-np.inf, np.inf))
    priors = Priors(
        kernel=kernel, scale=None, concentration=None, base=base, base_is_uniform=False, lightest=0.01
    )
    posterior = build_posterior(sample, priors)
    state = new_state(
        posterior, sample.standard(atoms), N * shares, np.log(scale / sample.unit) if law else 0, 1
    )
    refresh(posterior, state)
    full = state.expected > 20
    # Sharing each row between two cells leaves a count two thirds of Poisson's variance. Rounded rows can
    # all lie on the cells' points, and are then not shared.
    z = (posterior.counts - state.expected)[full] / np.sqrt((1 if step else 2 / 3) * state.expected[full])
    assert posterior.counts.sum() == pytest.approx(N)
    assert np.mean(z**2) < 1 + 4 * np.sqrt(2 / z.size)


@pytest.mark.parametrize("size", [1, 2, 3])
def test_jacobi_coordinates_go_there_and_back(size):
    rng, work = np.random.default_rng(size), np.empty((2, 3))
    for _ in range(200):
        z = np.c_[np.exp(rng.normal(0, 2, size)), rng.normal(size=size)].ravel()
        atoms, again = np.empty((2, 3)), np.empty(2 * size)
        to_atoms(z, size, atoms, work)
        values, vectors = linalg.eigh_tridiagonal(z[1::2], np.sqrt(z[2::2]))
        assert_allclose(atoms[:, :size], [values, z[0] * vectors[0] ** 2], rtol=1e-6, atol=1e-9)
        to_coordinates(atoms, size, again, work)
        assert_allclose(again, z, rtol=1e-5, atol=1e-6)


def test_the_series_for_the_log_likelihood():
    rng = np.random.default_rng(0)
    counts, expected = rng.uniform(0, 100, (2, 500))
    change = expected * np.expm1(rng.normal(0, 0.5, 500))
    assert log_gain(counts, expected, change) == pytest.approx(counts @ np.log1p(change / expected), abs=1e-5)
    assert np.isnan(log_gain(counts, expected, -2 * expected))
