import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.samples import additive_samples

import unsmear
from unsmear_npmle.solver import solve, whole_line


def npmle(x, error, **keywords):
    return unsmear.fit(x, error, "npmle", **keywords)


def means(fit, x, error):
    return unsmear.posterior(fit, x, error, quantities=["posterior_mean"]).posterior_mean.values


@given(additive_samples())
def test_a_proper_distribution_comes_out(sample):
    x, sd, model = sample
    fit = npmle(x, model(sd))
    assert fit.converged
    assert fit.atom_mass.min() > 0
    assert fit.atom_mass.sum() == pytest.approx(1)
    assert x.min() - sd.max() < fit.atom_location.min() <= fit.atom_location.max() < x.max() + sd.max()
    assert np.all(np.diff(fit.cdf) >= 0)
    assert fit.cdf.values[[0, -1]] == pytest.approx([0, 1])


@given(additive_samples(), st.floats(-1e4, 1e4), st.sampled_from([1e-12, 0.37, 1e9]))
def test_shift_and_scale_carry_through(sample, shift, scale):
    x, sd, model = sample
    plain, moved = npmle(x, model(sd)), npmle((x + shift) * scale, model(sd * scale))
    assert moved.log_likelihood + x.size * np.log(scale) == pytest.approx(
        float(plain.log_likelihood), abs=1e-3
    )
    found = means(moved, (x + shift) * scale, model(sd * scale)) / scale - shift
    np.testing.assert_allclose(found, means(plain, x, model(sd)), atol=1e-3 * sd.mean())


@given(additive_samples())
def test_row_order_does_not_matter(sample):
    x, sd, model = sample
    order = np.random.default_rng(0).permutation(x.size)
    plain, shuffled = npmle(x, model(sd)), npmle(x[order], model(sd[order]))
    np.testing.assert_allclose(
        means(shuffled, x, model(sd)), means(plain, x, model(sd)), atol=1e-5 * sd.mean()
    )


@given(additive_samples(sizes=(2, 60, 400)))
def test_weights_equal_repeated_rows(sample):
    x, sd, model = sample
    weights = np.random.default_rng(0).integers(1, 6, x.size)
    weighted, repeated = (
        npmle(x, model(sd), weights=weights),
        npmle(x.repeat(weights), model(sd.repeat(weights))),
    )
    assert weighted.log_likelihood == pytest.approx(float(repeated.log_likelihood), abs=1e-4)
    np.testing.assert_allclose(
        means(weighted, x, model(sd)), means(repeated, x, model(sd)), atol=1e-4 * sd.mean()
    )


@given(additive_samples(sizes=(2500,), models=(unsmear.Normal,)))
def test_binned_agrees_with_unbinned(sample):
    x, sd, model = sample
    rows = unsmear.Observations(x, model(sd))
    atoms, _ = solve(whole_line(rows, (-np.inf, np.inf)), 1e-3, 500)
    unbinned = np.log(atoms.mass @ np.exp(rows.log_likelihood(atoms.location))).sum()
    assert npmle(x, model(sd)).log_likelihood == pytest.approx(unbinned, abs=0.02)
