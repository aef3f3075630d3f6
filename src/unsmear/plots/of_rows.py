"""Each row's interval, and how far each row was shrunk."""

import numpy as np
import xarray as xr
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from unsmear.exceptions import InputError
from unsmear.plots import style
from unsmear.summaries.of_rows import are_ratios, as_read, in_order, names_of
from unsmear.summaries.of_vectors import one_value_a_row

MOST_POINTS = 3000
MOST_INTERVALS = 60
# In widths of the central 90% of the rows. One row further out would squeeze the rest into a dot.
FENCE = 5
# Up to this many rows are named, in a forest plot. Of more, so many are drawn, in a caterpillar plot.
MOST_NAMED, MOST_LINES = 40, 200
LONGEST_NAME = 32


def has_intervals(rows: xr.Dataset) -> bool:
    """Whether `draw_intervals` can draw these rows."""
    is_whole = {"posterior_mean", "lower", "upper"} <= set(rows) and "coordinate" not in rows.dims
    return is_whole and bool(rows["posterior_mean"].count())


def draw_intervals(rows: xr.Dataset, ax: Axes) -> None:
    """The rows' intervals, with the highest at the top, and any selected ones in their own colour."""
    order = in_order(rows)
    places = np.unique(np.linspace(0, order.size - 1, min(MOST_LINES, order.size)).astype(int))
    shown, is_named = rows.isel(obs=order[places]), order.size <= MOST_NAMED
    mean, lower, upper = (as_read(rows, shown[name].values) for name in ("posterior_mean", "lower", "upper"))
    selected = (
        shown["selected"].values.astype(bool) if "selected" in shown else np.zeros(places.size, dtype=bool)
    )
    legend: list[tuple[Artist, str]] = []
    for which, colour, label in (
        (~selected, style.ESTIMATE, f"estimate and {100 * rows.attrs['level']:g}% interval"),
        (selected, style.FITTED, "selected"),
    ):
        if which.any():
            height, look = 1 + places[which], {"lw": 1.5} if is_named else {"lw": 0.8, "alpha": 0.45}
            ax.hlines(height, lower[which], upper[which], color=colour, **look)  # type: ignore[arg-type]
            (points,) = ax.plot(mean[which], height, "o", ms=4.5 if is_named else 1.5, color=colour)
            legend.append((points, label))
    if are_ratios(rows):
        ax.set_xscale("log")
        style.plain_log_ticks(ax.xaxis)
    if is_named:
        names = (
            name if len(name) <= LONGEST_NAME else name[: LONGEST_NAME - 1] + "…" for name in names_of(shown)
        )
        ax.set_yticks(1 + places, list(map(style.as_text, names)), fontsize="small")
        (own,) = ax.plot(
            as_read(rows, shown["observed"].values), 1 + places, "x", ms=4, color="grey", zorder=1
        )
        legend.append((own, "observed"))
    reference = as_read(rows, rows.attrs.get("threshold", rows.attrs.get("null", np.nan)))
    if lower.min() < reference < upper.max():
        ax.axvline(float(reference), color="black", lw=0.8, ls="--", zorder=0)
    ax.invert_yaxis()
    some = f" ({places.size} of the {order.size:,} rows)" if places.size < order.size else ""
    style.finish(ax, "true ratio" if are_ratios(rows) else "true value", "" if is_named else f"place{some}")
    ax.legend(
        *zip(*legend, strict=True),
        loc="lower center",
        bbox_to_anchor=(0.5, 1),
        ncols=3,
        frameon=False,
        fontsize="small",
    )


def draw_shrinkage(rows: xr.Dataset, ax: Axes) -> None:
    """Posterior means against the rows' own estimates, with some of the intervals."""
    if "posterior_mean" not in rows:
        raise InputError("Drawing a posterior needs its posterior_mean.")
    rows = one_value_a_row(rows)
    order = np.argsort(rows["observed"].values)
    order = order[np.isfinite((rows["posterior_mean"].values + rows["observed"].values)[order])]
    observed, xlabel = rows["observed"].values[order], "observed value"
    if order.size:
        low, high = np.quantile(observed, [0.05, 0.95])
        near = np.abs(observed - (low + high) / 2) <= FENCE * ((high - low) or np.inf)
        order, xlabel = (
            order[near],
            xlabel + ("" if near.all() else f" (leaving out {(~near).sum():,} far away)"),
        )

    def spread_over(most: int) -> xr.Dataset:
        return rows.isel(
            obs=order[np.unique(np.linspace(0, order.size - 1, min(most, order.size)).astype(int))]
        )

    shown, few = spread_over(MOST_POINTS), spread_over(MOST_INTERVALS)
    points = ax.scatter(shown["observed"], shown["posterior_mean"], s=9, color=style.ESTIMATE, lw=0, zorder=3)
    legend: list[tuple[Artist, str]] = [
        (points, "posterior mean" + (f" ({MOST_POINTS:,} of the rows)" if order.size > MOST_POINTS else ""))
    ]
    if "lower" in rows and "upper" in rows:
        bars = ax.vlines(few["observed"], few["lower"], few["upper"], color=style.ESTIMATE, alpha=0.3, lw=1)
        legend.append(
            (
                bars,
                f"{100 * rows.attrs['level']:g}% interval"
                + (" (some rows)" if order.size > MOST_INTERVALS else ""),
            )
        )
    limits = ax.get_ylim()
    (same,) = ax.plot(ax.get_xlim(), ax.get_xlim(), color="black", lw=0.8, ls="--", scalex=False)
    ax.set_ylim(limits[0], limits[1] + 0.2 * np.ptp(limits))
    logs = ", as a log" * are_ratios(rows)
    style.finish(ax, xlabel + logs, "true value, estimated" + logs, [*legend, (same, "no shrinkage")])
