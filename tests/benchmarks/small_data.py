"""The default with its full posterior on small data with unequal errors, beside ashr on the same rows."""

import numpy as np
from measuring import QUICK, hidden, milliseconds, seconds, show
from peers import ASHR, run_r

import unsmear

SHAPES = {
    "Student t": lambda n, rng: rng.standard_t(4, n),
    "normal": lambda n, rng: rng.normal(0, 1.5, n),
    "skewed, with a shoulder": lambda n, rng: hidden(n, rng),
    "mostly null": lambda n, rng: (rng.random(n) < 0.2) * rng.normal(0, 3, n),
}
SAMPLES = 1 if QUICK else 5


def pair(shape, n, seed):
    """Our seconds and ashr's."""
    rng = np.random.default_rng([n, seed])
    sd = rng.uniform(0.4, 1.2, n)
    x = rng.normal(SHAPES[shape](n, rng), sd)
    error, peer = unsmear.Normal(sd), run_r("ashr", ASHR, x, sd, repeats=5)
    return seconds(lambda: unsmear.posterior(unsmear.fit(x, error), x, error), 0, 5), peer[
        0
    ] if peer else np.nan


def row(shape, n):
    own, peer = np.transpose([pair(shape, n, seed) for seed in range(SAMPLES)])
    against = [None, "not installed"]
    if np.isfinite(peer).all():
        against = [milliseconds(np.median(peer)), f"{np.median(peer / own):.1f}x"]
    return [shape, n, milliseconds(np.median(own)), *against]


if __name__ == "__main__":
    show(
        f"Medians over {SAMPLES} samples, each timed as the best of five calls.",
        ["true values", "rows", "ms", "ashr's ms", "ratio"],
        [row(shape, n) for n in ((100,) if QUICK else (100, 1000, 5000)) for shape in SHAPES],
    )
