"""Rows that hardly overlap, so that binning saves little."""

import numpy as np
from measuring import QUICK, fit_and_posterior, hidden, show, sum_of

import unsmear

ROWS = 100 if QUICK else 100_000
ESTIMATORS = ["auto", "unimodal", "npmle"]


def rows():
    rng = np.random.default_rng(0)
    for name, error in {
        "sd 1/100 of the spread": unsmear.Normal(0.03),
        "sd 1/10,000 of the spread": unsmear.Normal(0.0003),
        "sd over three decades": unsmear.Normal(3 * 10 ** rng.uniform(-2, 1, ROWS)),
        "sd over six decades": unsmear.Normal(3 * 10 ** rng.uniform(-3, 3, ROWS)),
        "exposure over six decades": unsmear.Poisson(10 ** rng.uniform(-1, 5, ROWS)),
    }.items():
        x = error.simulate(hidden(ROWS, rng), rng)
        yield [name, *(sum_of(fit_and_posterior(x, error, estimator)) for estimator in ESTIMATORS)]


if __name__ == "__main__":
    show(f"Milliseconds for fit + full posterior of {ROWS:,} rows.", ["", *ESTIMATORS], list(rows()))
