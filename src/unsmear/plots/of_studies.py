"""A study's error against the sample size."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from unsmear.plots import style
from unsmear.studies.statistics import averages


def draw_errors(runs: xr.Dataset, metric: str, ax: Axes) -> dict[str, Any]:
    """Means with two standard errors, on log axes; over several scenarios, their geometric mean."""
    found = averages(runs).sortby("n").dropna("scenario", how="all", subset=[metric])
    mean, se, count = found[metric], found[f"{metric}_se"], found.sizes["scenario"]
    is_positive = bool(((mean > 0) | mean.isnull()).all())
    if is_positive:
        relative = ((se / mean) ** 2).sum("scenario", skipna=False) ** 0.5 / max(count, 1)
        mean = mean.prod("scenario", skipna=False, min_count=1) ** (1 / max(count, 1))
        se = relative * mean
    else:
        mean, se = mean.mean("scenario", skipna=False), (se**2).sum("scenario", skipna=False) ** 0.5 / count
    lines = {}
    for position, label in enumerate(found["estimator"].values):
        own, margin = mean.sel(estimator=label).values, 2 * se.sel(estimator=label).fillna(0).values
        if count and np.isfinite(own).any():
            look = {"marker": style.marker(position), "ms": 4, "lw": 1.3, **style.line_style(position)}
            lines[str(label)] = ax.errorbar(found["n"].values, own, margin, **look)[0]
    if not lines:
        ax.text(0.5, 0.5, "no scores", ha="center", transform=ax.transAxes)
        ax.set_yticks([])
    elif is_positive:
        ax.set_yscale("log")
        style.plain_log_ticks(ax.yaxis)
    sizes = found["n"].values
    ax.set(xscale="log", xlim=(sizes[0] / 1.3, sizes[-1] * 1.3))
    ax.set_xticks(sizes, [f"{size:,}" for size in sizes])
    ax.set_xticks([], minor=True)
    names = runs["scenario"].values
    ax.set_title(
        style.as_text(names[0] if names.size == 1 else f"mean of {count} scenarios"), fontsize="medium"
    )
    style.finish(ax, "rows (n)", metric)
    return lines
