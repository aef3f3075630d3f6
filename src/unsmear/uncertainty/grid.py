"""The fixed grid on which a result keeps its bins' likelihoods."""

from __future__ import annotations

from itertools import pairwise
from typing import Self

import attrs
import numpy as np

from unsmear.arrays import TIE_TOLERANCE, Array, weighted_quantile
from unsmear.data.spacing import densest_rows
from unsmear.model.observations import Observations

# Edges that are spread evenly over the spans, that follow the rows, and that widen steadily away from the mode.
EVEN_EDGES, ROW_EDGES, WIDENING_EDGES = 56, 24, 56
MOST_SPANS = 9
# With the ends of the spans, and an atom at each bound.
MOST_PIECES = EVEN_EDGES + ROW_EDGES + WIDENING_EDGES + 2 * MOST_SPANS + 2
# The grid reaches this many times as far as the rows do. Three rows leave the sd that uncertain.
FARTHEST = 30
# A row's true value lies within this many resolutions of it.
REACH = 4
# In the search for the mode, a row can cost no more log-likelihood than this, so that far rows have no say.
OUTLYING = 6.0


@attrs.frozen(eq=False)
class Spans:
    """The intervals in which the rows' true values lie. Wide empty gaps separate them."""

    lower: Array
    upper: Array
    count: Array
    """The observations in each."""
    spread: float
    """Roughly the sd of the rows where they are densest, errors included."""

    @classmethod
    def of(cls, rows: Observations, support: tuple[float, float]) -> Self:
        """From the rows' own estimates."""
        centre, resolution, weights = np.clip(rows.centre, *support), rows.resolution, rows.weights
        densest = densest_rows(centre, weights)
        share = weights[densest].sum() / weights.sum()
        typical = float(weighted_quantile(resolution, weights / resolution, 0.5))
        # Near its middle, a normal has 0.4 of its mass in each sd.
        spread = max(0.4 * float(np.ptp(centre[densest])) / share, typical)
        # A vague row's distance from the rest is mostly its error.
        middle, slack = centre[densest].mean(), REACH * np.maximum(resolution - 2 * spread, 0)
        near = np.clip(middle, centre - slack, centre + slack)
        reach = np.maximum(REACH * np.where(near == middle, typical, resolution), 2 * spread)
        # A span about a wild row must still have a width in floating point.
        reach = np.maximum(reach, 1024 * np.spacing(np.abs(near)))
        order = np.argsort(near - reach)
        start, end = (near - reach)[order], np.maximum.accumulate((near + reach)[order])
        gap = start[1:] - end[:-1]
        cuts = np.sort(np.argsort(-gap)[: min(np.count_nonzero(gap > 0), MOST_SPANS - 1)])
        first = np.r_[0, cuts + 1]
        lower, upper = np.clip([start[first], end[np.r_[cuts, -1]]], *support)
        return cls(lower, upper, np.add.reduceat(weights[order], first), spread)

    def length_below(self, theta: Array) -> Array:
        """The length of the spans up to each point."""
        return np.asarray(np.clip(theta[:, None] - self.lower, 0, self.upper - self.lower).sum(axis=1))


def mode_of(rows: Observations, spans: Spans) -> float:
    """The one true value that would explain most of the rows best."""
    centre = np.clip(rows.centre, spans.lower[0], spans.upper[-1])
    peak = np.nan_to_num(rows.error.log_likelihood(rows.x, centre[None]), neginf=0.0)
    mode, half = float(centre[densest_rows(centre, rows.weights)].mean()), spans.spread
    for _ in range(4):
        points = np.clip(mode + half * np.linspace(-1, 1, 13), spans.lower[0], spans.upper[-1])
        score = np.maximum(rows.log_likelihood(points) - peak, -OUTLYING) @ rows.weights
        mode, half = float(points[score >= score.max() - TIE_TOLERANCE].mean()), half / 6
    return mode


def grid_edges(rows: Observations, spans: Spans, mode: float, support: tuple[float, float]) -> Array:
    """Edges that are fine where rows are crowded, and finest at the mode, where all true values might coincide."""
    # The least spread that n rows can tell from none goes as their error over the fourth root of n.
    finest, length = spans.spread / max(rows.n, 1) ** 0.25 / 4, spans.upper - spans.lower
    farthest = FARTHEST * (spans.upper[-1] - spans.lower[0]) / max(rows.n, 1) ** 0.5
    ends = np.clip([spans.lower[0] - farthest, spans.upper[-1] + farthest], *support)
    turns = np.arcsinh((ends - mode) / finest)

    # Each kind of edge is a measure on the line. Adding the measures first keeps the widths changing gradually.
    points = np.r_[
        ends,
        np.linspace(spans.lower, spans.upper, 64).ravel(),
        (mode + finest * np.sinh(np.linspace(turns[0], turns[1], 256)))[1:-1],
    ]
    points = np.unique(points[(points >= ends[0]) & (points <= ends[1])])
    allotted = np.cbrt(spans.count) * np.sqrt(length)
    even = np.clip((points[:, None] - spans.lower) / length, 0, 1) @ (allotted / allotted.sum())
    centre = np.clip(rows.centre, *support)
    order = np.argsort(centre)
    below = np.append(0, np.cumsum(rows.weights[order])) / rows.n
    blurred = points + spans.spread * np.linspace(-1, 1, 8)[:, None] * (1 - TIE_TOLERANCE)
    crowded = below[np.searchsorted(centre[order], blurred)].mean(axis=0)
    widening = (np.arcsinh((points - mode) / finest) - turns[0]) / (turns[1] - turns[0])
    measure = EVEN_EDGES * even + ROW_EDGES * crowded + WIDENING_EDGES * widening

    # The ends of the spans are edges too, so that no piece carries their mass out into a gap.
    fixed = np.unique(np.r_[ends, spans.lower, spans.upper])
    at = np.interp(fixed, points, measure)
    levels = [np.linspace(a, b, int(b - a + TIE_TOLERANCE) + 1)[1:-1] for a, b in pairwise(at)]
    return np.union1d(fixed, np.interp(np.concatenate(levels), measure, points))
