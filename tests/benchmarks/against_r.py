"""Whole calls from raw vectors, beside the R packages on the same rows."""

import numpy as np
from measuring import QUICK, dependent, milliseconds, seconds, show
from peers import ASHR, DECONVOLVER_EQUAL, DECONVOLVER_UNEQUAL, MIXSQP, run_r

import unsmear

ROWS = 1000 if QUICK else 100_000


def sample(n, unequal):
    """Heavy tails under unequal errors, or the Haar paper's example."""
    rng = np.random.default_rng(n)
    theta = rng.standard_t(4, n) if unequal else rng.choice([-3, 3, 3], n) + rng.normal(size=n)
    sd = rng.uniform(0.4, 1.2, n) if unequal else np.ones(n)
    return theta + sd * rng.normal(size=n), sd


def row(estimator, x, sd, name, peer, with_posterior=False, case="", covariates=None):
    def call():
        fit = unsmear.fit(x, unsmear.Normal(sd), estimator, covariates=covariates)
        return unsmear.posterior(fit, x, unsmear.Normal(sd), covariates=covariates) if with_posterior else fit

    own = seconds(call, budget=1.5)
    label = [
        estimator + " and posterior" * with_posterior + case,
        x.size,
        "unequal" if np.ptp(sd) else "equal",
        milliseconds(own),
        name,
    ]
    if peer is None:
        return [*label, None, "not installed", None]
    lead = f"{float(call().log_likelihood) - peer[1]:+.2f}" if name == "mixsqp" else None
    return [*label, milliseconds(peer[0]), f"{peer[0] / own:,.1f}x", lead]


def rows():
    equal, unequal, many = sample(ROWS, False), sample(ROWS, True), sample(10 * ROWS, False)
    for x, sd in (equal, unequal):
        yield row("npmle", x, sd, "mixsqp", run_r("mixsqp", MIXSQP, x, sd))
    counts, edges = np.histogram(many[0], 1000)
    middles = (edges[1:] + edges[:-1])[counts > 0] / 2
    yield row(
        "npmle",
        *many,
        "mixsqp, given 1,000 bins",
        run_r("mixsqp", MIXSQP, middles, 1.0, counts[counts > 0], repeats=3),
    )
    ashr = run_r("ashr", ASHR, *unequal)
    for estimator in ("npmle", "haar", "fourier", "unimodal", "auto"):
        yield row(estimator, *unequal, "ashr", ashr, with_posterior=True)
    for kind, case in (("precision", ", depending on precision"), ("covariates", ", five covariates")):
        table = dependent(kind, ROWS)
        x, sd = table.pop("x").to_numpy(), table.pop("sd").to_numpy()
        yield row(
            "auto", x, sd, "ashr", run_r("ashr", ASHR, x, sd), True, case, None if table.empty else table
        )
    for x, sd in (sample(ROWS // 100, False), equal, many):
        yield row("gmodel", x, sd, "deconvolveR", run_r("deconvolveR", DECONVOLVER_EQUAL, x, sd, repeats=5))
    yield row("gmodel", *unequal, "deconvolveR", run_r("deconvolveR", DECONVOLVER_UNEQUAL, *unequal))


if __name__ == "__main__":
    header = ["unsmear", "rows", "errors", "ms", "peer", "peer's ms", "ratio", "log-likelihood lead"]
    show(
        "The peers are conda-forge's r-mixsqp, r-ashr and r-deconvolver. UNSMEAR_RSCRIPT names their Rscript.",
        header,
        list(rows()),
    )
