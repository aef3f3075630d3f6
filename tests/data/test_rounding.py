import numpy as np
import pytest

import unsmear
from unsmear import Normal, Observations, Problem

X = np.random.default_rng(0).normal(120, 15, 50_000)


def rounding(x, weights=None):
    return Problem(Observations(x, Normal(1), np.ones(x.size) if weights is None else weights)).rounding


@pytest.mark.parametrize("rows", [200, X.size])
@pytest.mark.parametrize("step", [0.1, 1, 2.5])
@pytest.mark.parametrize("kind", [np.float64, np.float32])
def test_the_step_is_found(rows, step, kind):
    x = (step * np.round(X[:rows] / step) + 0.03).astype(kind).astype(float)
    assert rounding(x).step == pytest.approx(step, rel=1e-4)


def test_a_frequency_table_is_rounded_too():
    assert rounding(*np.unique(np.round(X), return_counts=True)).step == 1


@pytest.mark.parametrize("x", [X, np.repeat(X[:50], 3), np.arange(100.0), np.repeat([-5.0, 0, 5], 50)])
def test_other_data_are_not_rounded(x):
    assert rounding(x) is None


@pytest.mark.parametrize(("sd", "notes"), [(0.5, 1), (3, 0)])
def test_coarse_rounding_is_noted(sd, notes):
    found = unsmear.fit(np.round(X), Normal(sd), "normal").unsmear.provenance["notes"]
    assert sum("steps of 1," in note and "0.0833" in note for note in found) == notes


def test_some_rows_may_be_off_the_lattice():
    assert rounding(np.where(np.arange(X.size) % 20, np.round(X / 5) * 5, X)).step == 5


def test_a_scale_of_three_points():
    assert rounding(np.repeat([1.0, 2, 3], [20, 50, 30])).step == 1


def test_the_order_of_the_rows_does_not_move_the_cells():
    x = np.round(X, 1)
    first, second = (unsmear.fit(rows, Normal(8), "haar") for rows in (x, np.sort(x)))
    np.testing.assert_allclose(first.density, second.density, atol=1e-9)
