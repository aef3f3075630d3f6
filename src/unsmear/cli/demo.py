"""`unsmear demo`."""

import tomllib
from importlib import resources

import click
import numpy as np
import pandas as pd
import xarray as xr

from unsmear.arrays import Array
from unsmear.files import check_destination
from unsmear.fitting.pipeline import DEFAULT_ESTIMATOR, fit
from unsmear.inference.row_posterior import posterior
from unsmear.priors.distribution import Distribution
from unsmear.results.schema import distribution_of
from unsmear.studies.specs import scenario
from unsmear.summaries.outline import Outline
from unsmear.summaries.text import as_text

DISTANCE, ROW_ERROR, COVERED = "distance from the truth", "error of a row", "95% intervals that hold"
LEVELS = (np.arange(10_000) + 0.5) / 10_000
LEGEND = (
    "The distance is the area between the estimated and the true cdf. The error of a row is the root mean square "
    "of its estimate minus its true value. Lower is better for both. npmle puts all the true values at a few points, "
    "so it is far from the true distribution even though its estimates of the rows are good."
)


@click.command("demo")
@click.option("--report", default="unsmear-demo.html", show_default=True, metavar="FILE.html")
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True)
def demo_command(report: str, seed: int) -> None:
    """Simulate true values, add error, and see how well the estimators recover them."""
    from unsmear.reports.demo import write_demo

    check_destination(report)
    demo = tomllib.loads(resources.files(__package__).joinpath("demo.toml").read_text(encoding="utf-8"))
    example = scenario(demo["scenario"])
    rows, true = example.sample(demo["rows"], seed)
    truth = example.prior.overall()
    names = dict.fromkeys([DEFAULT_ESTIMATOR, *demo["estimators"]])
    fits = {name: fit(rows.x, rows.error, name, seed=seed) for name in names}
    answers = {name: posterior(result, rows.x, rows.error) for name, result in fits.items()}

    margin = 1.96 * rows.resolution
    raw = xr.Dataset({"posterior_mean": rows.x, "lower": rows.x - margin, "upper": rows.x + margin})
    observed = Distribution.from_atoms(rows.x, rows.weights)
    scores = {"none (the observed values)": _scores(observed, raw, truth, true)} | {
        name + " (the default)" * (name == DEFAULT_ESTIMATOR): _scores(
            distribution_of(fits[name]), answers[name], truth, true
        )
        for name in names
    }
    story = demo["story"].format(rows=demo["rows"])
    table = pd.DataFrame.from_dict(scores, orient="index").rename_axis("estimator")
    click.echo(as_text(Outline({}, remarks=[story])), nl=False)
    click.echo(f"\n\n{as_text(Outline({}, table, [LEGEND]))}")
    write_demo(report, story, table, LEGEND, fits[DEFAULT_ESTIMATOR], truth, answers[DEFAULT_ESTIMATOR], true)
    click.echo(f"\nThe picture is in {report}.")


def _scores(estimate: Distribution, answers: xr.Dataset, truth: Distribution, true: Array) -> dict[str, str]:
    mean, lower, upper = (answers[name].values for name in ("posterior_mean", "lower", "upper"))
    return {
        DISTANCE: f"{np.abs(estimate.quantile(LEVELS) - truth.quantile(LEVELS)).mean():.2f}",
        ROW_ERROR: f"{np.sqrt(np.mean((mean - true) ** 2)):.2f}",
        COVERED: f"{np.mean((lower <= true) & (true <= upper)):.0%}",
    }
