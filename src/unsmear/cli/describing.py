"""The options that add to what the summary says about the true values."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click
import numpy as np
import xarray as xr

from unsmear.cli.settings import together
from unsmear.exceptions import InputError
from unsmear.results.schema import has_distribution
from unsmear.uncertainty.description import describe

if TYPE_CHECKING:
    from unsmear.cli.file_data import FileData

describe_options = together(
    click.option("--above", type=float, help="Report the share of true values above this."),
    click.option("--below", type=float, help="Report the share of true values below this."),
    click.option(
        "--quantile", type=float, multiple=True, help="Report this quantile, such as 0.9, with limits."
    ),
    click.option("--guaranteed", is_flag=True, help="Give limits that hold for any distribution."),
    click.option(
        "--at",
        type=float,
        multiple=True,
        metavar="X",
        help="With --guaranteed, give limits for the posterior mean of a row observed at X.",
    ),
)


def described(fit: xr.Dataset, data: FileData, level: float) -> xr.Dataset | None:
    """What `describe` gives for the options. A rule may have nothing to describe."""
    options = data.options
    is_asked = any(options[name] not in (None, ()) for name in ("above", "below", "quantile", "at"))
    if not (has_distribution(fit) or is_asked or options["guaranteed"]):
        return None
    above, below = data.thresholds
    at = np.array([data.as_fitted(x, "--at") for x in options["at"]])
    if at.size and not (options["guaranteed"] and fit.get("equal_errors")):
        raise InputError("--at needs --guaranteed, and single values that all have the same error.")
    return describe(
        fit,
        above=above,
        below=below,
        quantiles=options["quantile"],
        level=level,
        guaranteed=options["guaranteed"],
        at=at if at.size else None,
        error=data.error.take(np.zeros(at.size, dtype=np.intp)) if at.size else None,
    )
