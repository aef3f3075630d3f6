import numpy as np
import pytest

import unsmear
from unsmear_directions.binning import binned


@pytest.mark.parametrize("size", [2, 3])
def test_bins_prefer_one_law_to_another_by_as_much_as_their_rows_do(size):
    rng = np.random.default_rng(size)
    truth, other = (
        unsmear.SphericalComponents.from_modes([2, 1], np.eye(size)[:2], kappa)
        for kappa in ([20, 40], [23, 34])
    )
    error = unsmear.VonMisesFisher(rng.uniform(8, 12, 50_000))
    rows = unsmear.Observations(error.simulate(truth.sample(50_000, rng), rng), error)
    bins = binned(rows)
    exact, found = (
        each.weights @ (truth.log_marginal(each) - other.log_marginal(each)) for each in (rows, bins)
    )
    assert len(bins) < len(rows) / 3
    assert bins.n == rows.n
    # A log-likelihood ratio varies between samples with a variance of twice its mean.
    assert found == pytest.approx(exact, abs=0.1 * np.sqrt(2 * exact))
