"""Whole analyses with the default estimator: the fit, and then an answer for every row, by both doors."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import SIZES, command, dependent, hidden, milliseconds, seconds, show, sum_of

import unsmear
from unsmear import (
    Censored,
    LogNormal,
    MultivariateNormal,
    Normal,
    Rounded,
    Selected,
    Truncated,
    VonMisesFisher,
)

SOME_SIZES = [n for n in SIZES if n in (100, 10_000, 1_000_000)]


def cases(n):
    """By name: the columns, the error model, the command line's words, and any arguments that differ."""
    rng = np.random.default_rng(n)
    theta, sd = hidden(4 * n, rng) - 4, rng.uniform(0.5, 1.5, 4 * n)
    pool = pd.DataFrame({"x": rng.normal(theta, sd), "sd": sd})
    plain, theta = pool[:n], theta[:n]
    normal = Normal(plain.sd)

    yield "plain", plain, normal, "--sd sd", {}
    for kind, flag in (("precision", ""), ("covariates", "--covariate"), ("groups", "--category")):
        table = dependent(kind, n)
        names = list(table.columns[2:])
        words = " ".join(["--sd sd", *(f"{flag} {name}" for name in names)])
        yield kind, table, Normal(table.sd), words, {"covariates": table[names]} if names else {}
    yield "ranks", plain, normal, "--sd sd --top 0.1", {"then": lambda *a: unsmear.posterior(*a, top=0.1)}
    yield "select", plain, normal, "--sd sd --fdr 0.05", {"then": unsmear.select}
    yield "describe", plain, normal, "--sd sd --above 2", {"then": lambda f, *_: f.unsmear.describe(above=2)}

    table = plain.assign(sd=plain.sd * np.sqrt(rng.chisquare(6, n) / 6))
    yield "estimated sds", table, Normal(table.sd, df=6), "--sd sd --df 6", {}
    yield "rounded", plain.assign(x=plain.x.round()), Rounded(normal, step=1), "--sd sd --step 1", {}
    table = plain.assign(x=plain.x.clip(0))
    yield "censored", table, Censored(normal, below=0), "--sd sd --censored-below 0", {}
    table = pool[pool.x > 0][:n]
    yield "truncated", table, Truncated(Normal(table.sd), below=0), "--sd sd --truncated-below 0", {}
    table = pool[(pool.x.abs() > 1.96 * pool.sd) | (rng.random(4 * n) < 0.3)][:n]
    yield "selected", table, Selected(Normal(table.sd)), "--sd sd --selected 1.96", {}
    table = pd.DataFrame({"x": LogNormal(0.2).simulate(theta + 4, rng)})
    yield "lognormal", table, LogNormal(0.2), "--cv 0.2", {}

    sds = rng.uniform(0.5, 1.5, (n, 3))
    xyz = rng.normal(theta[:, None] * [1, 0.5, -1] + rng.normal(size=(n, 3)), sds)
    table = pd.DataFrame(np.c_[xyz, sds], columns=[*"xyzabc"])
    words = "--value y --value z --sd a --sd b --sd c"
    yield "vectors of three", table, MultivariateNormal(sd=sds), words, {"values": [*"xyz"]}
    error = VonMisesFisher(kappa=10)
    table = pd.DataFrame(error.simulate(np.c_[np.cos(theta / 2), np.sin(theta / 2)], rng), columns=[*"xy"])
    yield "directions", table, error, "--value y --kappa 10", {"values": [*"xy"]}


def measure(name, table, error, words, arguments, folder):
    then, fits = arguments.pop("then", unsmear.posterior), []
    x = table[arguments.pop("values", "x")]
    fitting = seconds(lambda: fits.append(unsmear.fit(x, error, **arguments)), 0.1)
    answering = seconds(lambda: then(fits[-1], x, error, **arguments), 0.1)
    table.to_parquet(folder / "in.parquet")
    rows = [] if name == "describe" else ["--posterior", folder / "out.parquet"]
    time, _ = command("-m", "unsmear", "fit", folder / "in.parquet", "--value", "x", *words.split(), *rows)
    return name, [sum_of([fitting, answering]), milliseconds(time)]


if __name__ == "__main__":
    # The first calls import and compile what they need.
    unsmear.estimator("vector-auto").prepare()
    unsmear.posterior(unsmear.fit(few := np.arange(9.0), Normal(1)), few, Normal(1))
    with tempfile.TemporaryDirectory() as folder:
        columns = [dict(measure(*case, Path(folder)) for case in cases(n)) for n in SOME_SIZES]
    show(
        "Milliseconds by rows: fit + answer in Python, and the whole command from Parquet to Parquet.",
        ["", *(f"{n:,}, {door}" for n in SOME_SIZES for door in ("Python", "command"))],
        [[name, *(cell for column in columns for cell in column[name])] for name in columns[0]],
    )
