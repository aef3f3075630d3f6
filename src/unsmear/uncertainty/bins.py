"""The bins that a result keeps. Their likelihoods are tabulated, so that using them needs no error model."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any, Self

import attrs
import numpy as np
import xarray as xr

from unsmear.arrays import Array
from unsmear.data.classes import EDGE_OFFSET
from unsmear.data.problem import Problem
from unsmear.mixtures.likelihoods import interval_log_likelihood, scaled_likelihood
from unsmear.model.censored import is_censored
from unsmear.model.observations import Observations
from unsmear.results.deferred import Deferred
from unsmear.uncertainty.grid import MOST_PIECES, MOST_SPANS, Spans, grid_edges, mode_of

MOST_BINS = 512
# Bins are first widened until there are this many for each root of n, since more rows notice smaller errors.
BINS_PER_ROOT_N, MOST_WIDENED = 3, 8192
# With fewer observations than this, the coarse bins are kept in place of many finer ones.
MANY_ROWS = 20_000
# Of EM, for the distribution at which sampled bins are calibrated, and of Newton's method for their weights.
PILOT_STEPS, RAKING_STEPS = 20, 10
# An error under this share of the rows' spread is too small for the grid to see.
PRECISE = 0.02
# Each bin's likelihoods are at least this share of its largest, so that no distribution finds a bin impossible.
LEAST_LIKELIHOOD = 1e-30


@attrs.frozen
class SavedBins:
    """Bins, and their `likelihood` of shape (piece, bin) if the true value is uniform on a piece of the grid.

    The pieces are in order and leave no gaps. One of no width is an atom at a bound of the support.
    Equal bins compare equal, so that what is derived from them can be cached.
    """

    weights: Array = attrs.field(eq=False)
    centre: Array = attrs.field(eq=False)
    resolution: Array = attrs.field(eq=False)
    edges: Array = attrs.field(eq=False)
    likelihood: Array = attrs.field(eq=False)
    spans: Spans = attrs.field(eq=False)
    mode: float
    support: tuple[float, float]
    fingerprint: bytes = attrs.field(init=False, repr=False)
    """Stands for the arrays when bins are compared."""

    @fingerprint.default
    def _sums(self) -> bytes:
        parts = self.weights, self.centre, self.resolution, self.edges, self.likelihood.sum(axis=1)
        return np.concatenate(parts).tobytes()

    @classmethod
    def of(cls, fit: xr.Dataset) -> Self | None:
        """The bins of a fit. Format version 1 has none."""
        if "bins" not in fit.variables:
            return None
        arrays = fit.variables
        return cls.from_arrays(arrays, (float(arrays["support_lower"]), float(arrays["support_upper"])))

    @classmethod
    def from_arrays(cls, arrays: Mapping[Any, Any], support: tuple[float, float]) -> Self:
        """From the variables of `PendingBins`, less their padding."""
        rows, spans = (np.asarray(arrays[name]) for name in ("bins", "bins_spans"))
        mode, spread, *edges = np.asarray(arrays["bins_grid"])
        weights, centre, resolution = rows[:, np.isfinite(rows[0])]
        lower, upper, count = spans[:, np.isfinite(spans[0])]
        used = np.compress(np.isfinite(edges), edges)
        likelihood = np.asarray(arrays["bins_likelihood"])[: used.size - 1, : weights.size].astype(np.float64)
        return cls(
            weights, centre, resolution, used, likelihood, Spans(lower, upper, count, spread), mode, support
        )

    @property
    def n(self) -> float:
        """The number of observations."""
        return float(self.weights.sum())

    @property
    def width(self) -> Array:
        """The width of each piece."""
        return np.diff(self.edges)


class PendingBins:
    """A problem's bins, which are tabulated only when something reads them."""

    def __init__(self, problem: Problem) -> None:
        bins = problem.bins
        if len(bins) > MOST_BINS / 2 and bins.n < MANY_ROWS and not bins.is_kinked:
            bins = problem.coarse_bins
        size = min(len(bins), MOST_BINS)
        self._support = problem.support
        self._sizes = {
            "bins": {"bins_field": 3, "bin": size},
            "bins_spans": {"bins_field": 3, "bins_span": MOST_SPANS},
            "bins_grid": {"bins_point": MOST_PIECES + 3},
            "bins_likelihood": {"bins_piece": MOST_PIECES, "bin": size},
        }
        bins = problem.rounding.added_to(bins) if problem.rounding else bins
        self._deferred = Deferred(partial(_padded_arrays, bins, problem.support, self._sizes))

    def variables(self) -> dict[str, xr.Variable]:
        """The variables of a Dataset that hold them."""
        return {
            name: self._deferred.variable(
                name, sizes, np.float32 if name == "bins_likelihood" else np.float64
            )
            for name, sizes in self._sizes.items()
        }

    def saved(self) -> SavedBins:
        """The bins, as they will be read back."""
        return SavedBins.from_arrays(self._deferred.arrays, self._support)


def _padded_arrays(
    bins: Observations, support: tuple[float, float], sizes: Mapping[str, Mapping[str, int]]
) -> dict[str, np.ndarray]:
    padded = {}
    for name, values in _arrays(bins, support).items():
        padded[name] = np.full(tuple(sizes[name].values()), np.nan, values.dtype)
        padded[name][tuple(map(slice, values.shape))] = values
    return padded


def _arrays(bins: Observations, support: tuple[float, float]) -> dict[str, np.ndarray]:
    spans = Spans.of(bins, support)
    is_precise = (bins.resolution < PRECISE * spans.spread) & ~is_censored(bins)
    precise, others = bins.take(is_precise), bins.take(~is_precise)
    if len(others) > (most := int(np.clip(BINS_PER_ROOT_N * bins.n**0.5, MOST_BINS, MOST_WIDENED))):
        others = Problem(others, rounding=None).bins_at_most(most)
    rows = Observations.concatenate([precise, others])
    mode = mode_of(rows, spans)
    edges = grid_edges(rows, spans, mode, support)
    # A bound that the rows reach comes twice, which makes a piece of no width.
    bounds = np.intersect1d(support, [spans.lower[0], spans.upper[-1]])
    edges = np.sort(np.r_[edges, bounds])
    parts = [tabulate(part, edges) for tabulate, part in ((_counted, precise), (_integrated, others)) if part]
    fields, likelihood = map(np.hstack, zip(*parts, strict=True))
    fields, likelihood = _at_most(fields, likelihood, np.diff(edges))
    return {
        "bins": fields,
        "bins_spans": np.array([spans.lower, spans.upper, spans.count]),
        "bins_grid": np.r_[mode, spans.spread, edges],
        "bins_likelihood": np.maximum(likelihood, LEAST_LIKELIHOOD).astype(np.float32),
    }


def _integrated(rows: Observations, edges: Array) -> tuple[Array, Array]:
    """The rows' weights, centres and resolutions, and their likelihoods."""
    is_atom, log = np.diff(edges) == 0, np.empty((edges.size - 1, len(rows)))
    log[~is_atom] = interval_log_likelihood(rows, np.unique(edges))
    log[is_atom] = rows.log_likelihood(edges[:-1][is_atom])
    likelihood = scaled_likelihood(np.nan_to_num(log, nan=-1e300, neginf=-1e300, posinf=1e300))
    return np.array([rows.weights, rows.centre, rows.resolution]), likelihood


def _counted(rows: Observations, edges: Array) -> tuple[Array, Array]:
    """The same for rows as good as exact, with one bin for those in each piece."""
    centre = np.clip(rows.centre, edges[0], edges[-1])
    piece = np.where(centre < edges[-1], np.searchsorted(edges, centre).clip(1) - 1, edges.size - 2)
    used, number = np.unique(piece, return_inverse=True)
    weights = np.bincount(number, rows.weights)
    means = [np.bincount(number, rows.weights * values) / weights for values in (centre, rows.resolution)]
    return np.array([weights, *means]), np.eye(edges.size - 1)[:, used]


def _at_most(fields: Array, likelihood: Array, width: Array) -> tuple[Array, Array]:
    """A sample of the bins that keeps the heavy ones, with its weights calibrated as in a survey.

    The totals that are matched are the pieces' expected counts, and so the log-likelihood keeps its gradient.
    """
    weights = fields[0]
    if weights.size <= MOST_BINS:
        return fields, likelihood
    mass = width + width.mean() * (width == 0)
    for _ in range(PILOT_STEPS):
        mass = mass * (likelihood @ (weights / (mass @ likelihood))) + 1e-100
    shares = likelihood * mass[:, None] / (mass @ likelihood)
    # Bins that stand out, by weight or by lying where few others do, are the likeliest to be kept.
    chance = np.sqrt(weights) * np.sqrt((1 / (shares @ weights + 1e-100)) @ shares**2) ** 0.5
    for _ in range(20):
        chance = np.minimum(chance * (MOST_BINS - 1) / chance.sum(), 1)
    order = np.argsort(fields[1], kind="stable")
    kept = order[np.diff(np.floor(np.append(0, np.cumsum(chance[order])) + EDGE_OFFSET)) > 0]
    # The ridge is from all the bins, so that a total which the sample can barely reach is not chased.
    ridge = np.diag(1e-3 * shares**2 @ weights + 1e-9 * weights.min())
    wanted, shares, own = shares @ weights, shares[:, kept], weights[kept] / chance[kept]
    for _ in range(RAKING_STEPS):
        gram = (shares * own) @ shares.T + ridge
        step = np.linalg.solve(gram, wanted - shares @ own) @ shares
        own = own * np.exp(step / max(np.abs(step).max(), 1))
    return np.array([own, *fields[1:, kept]]), likelihood[:, kept]
