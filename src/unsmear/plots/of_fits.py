"""A fit over its data, the check of its marginal, and several fits overlaid."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from unsmear.arrays import Array
from unsmear.comparing.verdict import CLEAR, comparison_table, fits_in
from unsmear.plots import style
from unsmear.results.schema import distribution_of, has_distribution

# The axis ends at this many times the data's tallest bar, so that one spike does not flatten the rest.
HIGHEST_SHOWN = 6


def draw_fit(fit: xr.Dataset, ax: Axes) -> None:
    """The estimate and its band over the data's histogram, with the histogram that it implies."""
    law, edges, theta = distribution_of(fit), fit["marginal_edge"].values, fit["theta"].values
    legend = [draw_data(fit, ax)]
    implied = ax.stairs(_heights(fit, "marginal_fitted"), edges, color=style.FITTED, baseline=None)
    legend.append((implied, "observed, as the fit predicts"))
    if has_band(fit, "density"):
        band = ax.fill_between(
            theta, fit["density_lower"], fit["density_upper"], color=style.ESTIMATE, alpha=0.25, lw=0
        )
        legend.append((band, _band_label(fit)))
    if not law.is_atom.all():
        legend.append(
            (ax.plot(theta, fit["density"], color=style.ESTIMATE, lw=2)[0], "true values, estimated")
        )
    _frame(fit, ax)
    if law.is_atom.any():
        legend.append((_draw_atoms(fit, _mass_axis(ax, [fit]), 0), "true values: atoms (right axis)"))
    style.finish(ax, "value", "density", legend)


def has_band(fit: xr.Dataset, curve: str) -> bool:
    """Whether the fit has a band for "density" or "cdf"."""
    return f"{curve}_lower" in fit and bool(fit[f"{curve}_lower"].notnull().any())


def draw_cdf(fit: xr.Dataset, ax: Axes) -> None:
    """The cdf with its band, which is the only band that atoms can have."""
    band = ax.fill_between(
        fit["theta"], fit["cdf_lower"], fit["cdf_upper"], color=style.ESTIMATE, alpha=0.25, lw=0
    )
    ax.plot(fit["theta"], fit["cdf"], color=style.ESTIMATE)
    ax.set_xlim(*fit["marginal_edge"].values[[0, -1]])
    style.finish(ax, "true value", "cdf", [(band, _band_label(fit))])


def _band_label(fit: xr.Dataset) -> str:
    return f"{float(fit['band_coverage']):.0%} band ({fit['band_kind'].item()})"


def draw_marginal_check(fit: xr.Dataset, ax: Axes) -> None:
    """The data's cdf minus the fitted one, against what chance alone would give."""
    edges, fitted = fit["marginal_edge"].values, fit["marginal_fitted"].values
    margin = 196 * np.sqrt(fitted * (1 - fitted) / float(fit["marginal_rows"]))
    chance = ax.fill_between(edges, -margin, margin, color=style.DATA, lw=0)
    (excess,) = ax.plot(
        edges, 100 * (fit["marginal_observed"].values - fitted), color=style.FITTED, marker="."
    )
    ax.axhline(0, color="black", lw=0.5)
    ax.margins(y=0.35)
    ax.locator_params(axis="x", nbins=5)
    style.finish(
        ax,
        "observed value",
        "cdf: observed - fitted (% points)",
        [(excess, "misfit"), (chance, "95% range of chance")],
    )


def draw_estimates(comparison: xr.Dataset, ax: Axes) -> None:
    """Every estimator's estimate over the data's histogram."""
    fits = {label: fit for label, fit in fits_in(comparison).items() if has_distribution(fit)}
    if not fits:
        style.finish(ax, "value", "density")
        return
    first = next(iter(fits.values()))
    legend, with_atoms = [draw_data(first, ax)], [fit for fit in fits.values() if fit["atom_mass"].any()]
    masses = _mass_axis(ax, with_atoms) if with_atoms else ax
    for position, (label, fit) in enumerate(fits_in(comparison).items()):
        if fit["atom_mass"].any():
            legend.append((_draw_atoms(fit, masses, position), f"{label}: atoms (right axis)"))
        if fit["piece_mass"].any():
            legend.append(
                (ax.plot(fit["theta"], fit["density"], lw=1.6, **style.line_style(position))[0], label)
            )
    _frame(first, ax)
    style.finish(ax, "value", "density", legend)


def draw_scores(comparison: xr.Dataset, ax: Axes) -> None:
    """Each estimator's held-out log-likelihood below the best, or its loss on later measurements above the least."""
    score, what = (
        ("later", "squared error on later measurements")
        if "later_loss" in comparison
        else ("cv", "held-out log-likelihood")
    )
    table, positions = comparison_table(comparison), list(fits_in(comparison))
    for height, (label, row) in enumerate(table.iterrows()):
        position = positions.index(str(label))
        colour = style.line_style(position)["color"]
        ax.errorbar(
            row[f"{score}_difference"],
            height,
            xerr=CLEAR * row[f"{score}_difference_se"],
            fmt=style.marker(position),
            color=colour,
        )
    ax.axvline(0, color="black", lw=0.5)
    ax.locator_params(axis="x", nbins=4)
    ax.set_yticks(range(len(table)), [style.as_text(label) for label in table.index])
    ax.set_ylim(max(len(table), 1) - 0.5, -0.5)
    style.finish(ax, f"{what}\nfrom the best (± {CLEAR:g} se)", "estimator")


def _heights(fit: xr.Dataset, name: str) -> Array:
    return np.asarray(np.diff(fit[name].values) / np.diff(fit["marginal_edge"].values))


def draw_data(fit: xr.Dataset, ax: Axes) -> tuple[Any, str]:
    """The histogram of the data, with its label for the legend."""
    bars = ax.stairs(
        _heights(fit, "marginal_observed"), fit["marginal_edge"].values, fill=True, color=style.DATA
    )
    return bars, "observed"


def _frame(fit: xr.Dataset, ax: Axes) -> None:
    """Show the bulk of the data, whatever outliers and spikes there are."""
    low, high = fit["marginal_edge"].values[[0, -1]]
    ax.set_xlim(low - (high - low) / 30, high + (high - low) / 30)
    # The room at the top is for the legend.
    ax.set_ylim(0, min(1.2 * ax.dataLim.y1, HIGHEST_SHOWN * _heights(fit, "marginal_observed").max()) or 1)


def _mass_axis(ax: Axes, fits: list[xr.Dataset]) -> Axes:
    twin = ax.twinx()
    twin.set(ylabel="mass of an atom", ylim=(0, 1.45 * max(float(fit["atom_mass"].max()) for fit in fits)))
    twin.spines["top"].set_visible(False)
    return twin


def _draw_atoms(fit: xr.Dataset, ax: Axes, position: int) -> Any:
    real = fit["atom_mass"].values > 0
    location, mass = fit["atom_location"].values[real], fit["atom_mass"].values[real]
    colour = style.line_style(position)["color"]
    ax.vlines(location, 0, mass, color=colour, lw=1.2)
    return ax.plot(location, mass, style.marker(position), color=colour, ms=4, scalex=False)[0]
