"""Colours, dashes and legends that stay readable with colour blindness."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import LogLocator, NullFormatter

# Okabe and Ito's palette, less its yellow. Dashes and markers repeat with other periods than the colours.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
DASHES = ("-", "--", "-.", ":")
MARKERS = ("o", "s", "^", "D", "v", "P")
ESTIMATE, FITTED, DATA = COLOURS[0], COLOURS[1], "#D4D4D4"


def line_style(position: int) -> dict[str, Any]:
    """The look of the estimator at this position."""
    return {"color": COLOURS[position % len(COLOURS)], "linestyle": DASHES[position % len(DASHES)]}


def marker(position: int) -> str:
    """The marker of the estimator at this position."""
    return MARKERS[position % len(MARKERS)]


def as_text(label: object) -> str:
    """A user's label, kept from being read as mathematics."""
    return str(label).replace("$", r"\$")


def plain_log_ticks(axis: Axis) -> None:
    """Label a log axis with ordinary numbers, and with few enough that they do not collide."""
    low, high = axis.get_view_interval()
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter("{x:g}" if high < 4 * low else NullFormatter())


def finish(ax: Axes, xlabel: str, ylabel: str, legend: Sequence[tuple[Any, str]] = ()) -> None:
    """Label the axes, and add a legend of (artist, label) pairs."""
    ax.set(xlabel=as_text(xlabel), ylabel=as_text(ylabel))
    ax.spines[["top", "right"]].set_visible(False)
    if legend:
        ax.legend(
            [artist for artist, _ in legend],
            [as_text(label) for _, label in legend],
            frameon=False,
            fontsize="small",
        )
