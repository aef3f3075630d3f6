"""Standard errors that vary by chance, and true values that really depend on precision."""

import numpy as np
import pytest

import unsmear
from unsmear import Normal


@pytest.mark.parametrize(("df", "share", "size"), [(2, 1, 1), (4, 1, 1), (4, 0.15, 2), (9, 0.15, 2)])
def test_estimated_errors_without_their_df_are_refused(df, share, size):
    rng = np.random.default_rng(0)
    replicates = rng.normal(0, np.sqrt(df + 1), (df + 1, 4000))
    x = replicates.mean(axis=0) + rng.normal(0, size, 4000) * (rng.random(4000) < share)
    se = replicates.std(axis=0, ddof=1) / np.sqrt(df + 1)
    with pytest.raises(unsmear.InputError, match="df="):
        unsmear.fit(x, Normal(se), "npmle")


@pytest.mark.parametrize("power", [-0.3, -0.6, -1])
@pytest.mark.parametrize("size", [0.3, 1, 3])
def test_true_values_that_spread_more_among_precise_rows_are_not(power, size):
    rng = np.random.default_rng(0)
    sd = np.sqrt(rng.chisquare(4, 4000) / 4)
    x = rng.normal(0, np.hypot(size * sd**power, sd))
    assert "df=" not in unsmear.fit(x, Normal(sd), "npmle").unsmear.summary()


def test_wild_rows_do_not_upset_the_comparison():
    rng = np.random.default_rng(0)
    x, se = rng.normal(0, np.sqrt(2), 4000), np.sqrt(rng.chisquare(4, 4000) / 4)
    x[0], se[1], se[2] = 1e9, 1e-30, 1e30
    with pytest.raises(unsmear.InputError, match="df="):
        unsmear.fit(x, Normal(se), "npmle")
