"""s-values and `select`, against their definitions and against simulated truths."""

import dask.array
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats

import unsmear
from unsmear import Distribution, InputError, Normal
from unsmear.inference import error_rates

NORMAL = Distribution.from_scipy(stats.norm(0, 2))
RNG = np.random.default_rng(3)
SD = RNG.uniform(0.5, 1.5, 3000)
SPARSE = np.where(RNG.random(3000) < 0.2, RNG.normal(0, 3, 3000), 0)
X = RNG.normal(SPARSE, SD)


@pytest.fixture(scope="module")
def fit():
    return unsmear.fit(X, Normal(SD), "npmle")


def slowly(chance):
    return np.array([np.nan if np.isnan(c) else chance[chance <= c].mean() for c in chance])


def test_an_svalue_is_the_mean_lfsr_of_rows_as_sure_or_surer(fit):
    x = np.r_[X[:200].round(), np.nan]
    rows = unsmear.posterior(fit, x, Normal(1), nan_policy="omit")
    np.testing.assert_allclose(rows.svalue, slowly(rows.lfsr.values))
    alone = unsmear.posterior(fit, x, Normal(1), nan_policy="omit", quantities="svalue")
    assert list(alone) == ["svalue"]
    np.testing.assert_allclose(alone.svalue, rows.svalue, rtol=1e-3)


def test_a_large_tally_is_small_and_close(monkeypatch):
    monkeypatch.setattr(error_rates, "MOST_EXACT_ROWS", 10)
    chance = np.r_[RNG.uniform(0.25, 0.5, 50_000), np.full(5000, 0.3), np.nan]
    tally = error_rates.Tally.merge([error_rates.Tally.of(p, chance.size) for p in np.array_split(chance, 7)])
    assert tally.chance.size < 5000
    # Rounding may take in the rows whose chances agree with a row's own to four digits, and no others.
    least, most = ([chance[chance <= c * slack].mean() for c in chance[:-1:200]] for slack in (1, 1.0003))
    found = tally.false_share(chance)
    assert np.all((np.subtract(least, 1e-4) < found[:-1:200]) & (found[:-1:200] < np.add(most, 1e-4)))
    assert np.isnan(found[-1])


@pytest.mark.parametrize("slip", [1 - 1e-6, 1 + 1e-6])
def test_a_tally_knows_chances_that_were_computed_again(slip):
    chance = np.r_[np.repeat([0.01, 0.2, 0.5], 40), np.nan]
    found = error_rates.Tally.of(chance, chance.size).false_share(chance * slip)
    np.testing.assert_allclose(found, slowly(chance), rtol=1e-4)


@pytest.mark.parametrize(("claim", "side"), [({"above": 1}, "cdf"), ({"below": 1}, "sf")])
def test_the_chance_of_a_false_claim_has_its_closed_form(claim, side):
    x = np.linspace(-6, 6, 41)
    rows = unsmear.select(NORMAL, x, Normal(1), fdr=0.1, **claim)
    expected = getattr(stats.norm(0.8 * x, np.sqrt(0.8)), side)(1)
    np.testing.assert_allclose(rows.prob_false, expected, atol=1e-4)
    np.testing.assert_array_equal(rows.selected, slowly(expected) <= 0.1)


def test_lists_from_sparse_data_keep_their_promise(fit):
    signs = unsmear.select(fit, X, Normal(SD), fdr=0.1)
    np.testing.assert_array_equal(signs.selected, signs.svalue <= 0.1)
    wrong = {"sign": (signs, signs.sign.values != np.sign(SPARSE))}
    for name, value in (("above", 0), ("below", 0), ("above", 2)):
        rows = unsmear.select(fit, X, Normal(SD), fdr=0.1, **{name: value})
        wrong[name, value] = rows, (value >= SPARSE if name == "above" else value <= SPARSE)
    for rows, is_false in wrong.values():
        assert rows.selected.sum() > 80
        assert 0.03 < is_false[rows.selected].mean() < 0.15


def test_a_missing_row_is_never_selected_and_changes_nothing(fit):
    x = pd.Series([9.0, np.nan, 0.1, 3.0], index=list("abcd"))
    for claim in ({}, {"above": 1}, {"top": 1}):
        rows = unsmear.select(fit, x, Normal(1), nan_policy="omit", **claim)
        assert rows.selected.values.tolist()[:3] == [True, False, False]
        xr.testing.assert_allclose(
            rows.drop_sel(obs="b"), unsmear.select(fit, x.dropna(), Normal(1), **claim)
        )
    nothing = unsmear.select(fit, [np.nan], Normal(1), nan_policy="omit", top=0.5)
    assert not nothing.selected.any()


@pytest.mark.parametrize(
    ("function", "keywords", "is_lazy"),
    [
        (unsmear.posterior, {}, True),
        (unsmear.posterior, {"top": 0.1, "draws": 2, "null": SD}, False),
        (unsmear.select, {"above": 1}, False),
    ],
)
def test_dask_arrays_give_what_the_whole_table_gives(fit, function, keywords, is_lazy):
    x = np.where(np.arange(3000) == 5, np.nan, X)
    lazy = [dask.array.from_array(column, 700) for column in (x, SD)]
    rows = function(fit, lazy[0], Normal(lazy[1]), nan_policy="omit", **keywords)
    assert bool(rows.svalue.chunks) == is_lazy
    whole = function(fit, x, Normal(SD), nan_policy="omit", **keywords)
    xr.testing.assert_allclose(rows.compute(), whole, atol=2e-3)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"fdr": 5}, "fdr must lie between 0 and 1"),
        ({"above": 1, "top": 0.1}, "above or top, not both"),
        ({"below": np.nan}, "below must be one finite number"),
        ({"top": 1.5}, "top must be a share"),
        ({"top": 0}, "top must be a share"),
        ({"top": 10}, "only 3 rows"),
        ({"null": [0, 1]}, "null has length 2"),
        ({"null": [0, np.nan, 1]}, "null is missing"),
        ({"null": pd.Series([0, 1, 2], index=[2, 1, 0])}, "different row labels"),
    ],
)
def test_bad_requests_are_refused(keywords, message):
    with pytest.raises(InputError, match=message):
        unsmear.select(NORMAL, pd.Series([1.0, 2, 3]), Normal(1), **keywords)
