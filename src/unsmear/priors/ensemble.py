"""Draws of the distribution: the one form that uncertainty about it takes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, Self

import attrs
import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from unsmear.arrays import Array, even_picks
from unsmear.data.classes import EDGE_OFFSET
from unsmear.exceptions import InputError
from unsmear.model.observations import Observations
from unsmear.model.pieces import Pieces, share_of_mass, share_of_width
from unsmear.priors.distribution import Distribution
from unsmear.priors.prior import Prior

# Weighted draws are resampled to this many equal ones, which place a 95% limit to a tenth of an sd.
RESAMPLED_DRAWS = 600
# Distributions with pieces of their own are laid on about this many shared ones, and keep this many gaps.
SHARED_PIECES, SHARED_GAPS = 600, 24
# An atom stays one if this share of the distributions have it. Others are spread over the piece around them.
SHARED_ATOM = 0.1
DIMENSIONS = ("ensemble_draw", "ensemble_piece")


@attrs.frozen(eq=False)
class Ensemble(Prior):
    """Equally likely distributions, as a `mass` of shape (draw, piece) on pieces that they share.

    The pieces are like those of a `Distribution`. Build one with `from_masses` or `from_distributions`.
    Its functions of the distribution have one row for each draw. As a prior, it is the mean of its draws.
    """

    kind: ClassVar[str] = "ensemble"

    lower: Array
    upper: Array
    mass: Array
    tilt: Array
    origin: str = "credible"
    """How the draws came about, in a word or two. It becomes the result's `band_kind`."""

    @classmethod
    def from_masses(
        cls,
        lower: ArrayLike,
        upper: ArrayLike,
        mass: ArrayLike,
        tilt: ArrayLike = 0.0,
        *,
        weights: ArrayLike | None = None,
        origin: str = "credible",
    ) -> Self:
        """From masses on pieces that do not overlap. The draws may have `weights`, as in importance sampling."""
        a, b, t = np.broadcast_arrays(*(np.asarray(v, dtype=np.float64) for v in (lower, upper, tilt)))
        m, order = np.atleast_2d(np.asarray(mass)), np.lexsort((b, a))
        if weights is not None:
            m = m[even_picks(np.asarray(weights, dtype=np.float64), RESAMPLED_DRAWS, EDGE_OFFSET)]
        total = m.sum(axis=1, keepdims=True, dtype=np.float64)
        if m.shape[1] != a.size or not (np.all(m >= 0) and np.all((total > 0) & (total < np.inf))):
            raise InputError("Each draw needs a finite mass for every piece, none negative and not all zero.")
        a, b = a[order], b[order]
        if not (np.all(a <= b) and np.all(a[1:] >= b[:-1])):
            raise InputError("The pieces of an ensemble must not overlap. Cut a piece in two at an atom.")
        return cls(a, b, m[:, order] / total, t[order], origin)

    @classmethod
    def from_distributions(
        cls, draws: Sequence[Distribution], *, weights: ArrayLike | None = None, origin: str = "credible"
    ) -> Self:
        """From distributions with pieces of their own."""
        location, count = np.unique(np.concatenate([d.lower[d.is_atom] for d in draws]), return_counts=True)
        atoms = location[count >= max(SHARED_ATOM * len(draws), min(len(draws), 2))]
        ends = np.unique(np.concatenate([np.r_[d.lower, d.upper] for d in draws]))
        gaps = np.argsort(-np.diff(ends))[:SHARED_GAPS]
        picked = np.linspace(0, ends.size - 1, SHARED_PIECES + 1).round().astype(np.intp)
        edges = np.union1d(ends[np.r_[picked, gaps, gaps + 1]], atoms)
        # Each edge gives a piece of no width, which holds the atoms there, and the piece up to the next edge.
        before = np.nextafter(edges, -np.inf)
        mass = np.array([np.diff(d.cdf(np.column_stack([before, edges]).ravel())) for d in draws]).clip(0)
        # An atom that few of the draws have joins the narrower piece beside it, so that none is spread across a gap.
        width = np.pad(np.diff(edges), 1, constant_values=np.inf)
        for j in np.flatnonzero(~np.isin(edges, atoms) & (edges.size > 1)):
            mass[:, 2 * j + (1 if width[j + 1] < width[j] else -1)] += mass[:, 2 * j]
            mass[:, 2 * j] = 0
        used, bounds = mass.any(axis=0), edges.repeat(2)
        return cls.from_masses(
            bounds[:-1][used], bounds[1:][used], mass[:, used], weights=weights, origin=origin
        )

    def __len__(self) -> int:
        return len(self.mass)

    def cdf(self, theta: ArrayLike) -> Array:
        """P(true value <= theta), with shape (draw, point)."""
        piece, share = self._pieces.locate(np.atleast_1d(np.asarray(theta, dtype=np.float64)))
        within = self.mass[:, piece] * share_of_mass(share, self.tilt[piece])
        return np.asarray(np.minimum(self._below[:, piece] + within, 1))

    def pdf(self, theta: ArrayLike) -> Array:
        """The density of the continuous part, with shape (draw, point)."""
        points = np.atleast_1d(np.asarray(theta, dtype=np.float64))
        return np.asarray(self.mass[:, self._pieces.locate(points)[0]] * self._pieces.pdf(points))

    def quantile(self, level: ArrayLike) -> Array:
        """The quantiles, with shape (draw, level)."""
        levels = np.clip(np.atleast_1d(np.asarray(level, dtype=np.float64)), 1e-300, self._below[:, -1].min())
        piece = np.array([np.searchsorted(below[1:], levels) for below in self._below])
        below, mass = (np.take_along_axis(values, piece, axis=1) for values in (self._below, self.mass))
        share = share_of_width(np.clip((levels - below) / mass, 0, 1), self.tilt[piece])
        return np.asarray(self.lower[piece] + share * self._pieces.width[piece])

    def mean(self) -> Array:
        """Each draw's mean."""
        return np.asarray(self.overall().mean() + self.mass @ self._offsets)

    def sd(self) -> Array:
        """Each draw's standard deviation."""
        between = (self.mass * (self._offsets - (self.mass @ self._offsets)[:, None]) ** 2).sum(axis=1)
        return np.asarray(np.sqrt(between + self.mass @ (self._pieces.width**2 * (3 - self.tilt**2) / 36)))

    def overall(self, coordinate: int = 0) -> Distribution:
        return Distribution.from_pieces(self.lower, self.upper, self.mass.mean(axis=0), self.tilt)

    def log_marginal(self, rows: Observations) -> Array:
        return self.overall().log_marginal(rows)

    def posterior(
        self, rows: Observations, quantiles: Mapping[str, float], null: float | None
    ) -> dict[str, np.ndarray]:
        return self.overall().posterior(rows, quantiles, null)

    def sample(self, size: int, seed: int | np.random.Generator = 0) -> Array:
        return self.overall().sample(size, seed)

    def variables(self) -> dict[str, Any]:
        shared = {
            f"ensemble_{name}": (DIMENSIONS[1], getattr(self, name)) for name in ("lower", "upper", "tilt")
        }
        return {
            **shared,
            "ensemble_mass": (DIMENSIONS, self.mass.astype(np.float32)),
            "band_kind": self.origin,
        }

    @classmethod
    def from_variables(cls, result: xr.Dataset) -> Self:
        lower, upper, mass, tilt = (
            result.variables[f"ensemble_{name}"].values for name in ("lower", "upper", "mass", "tilt")
        )
        draw, piece = np.isfinite(mass[:, 0]), np.isfinite(lower)
        origin = str(result.variables["band_kind"].values)
        return cls.from_masses(lower[piece], upper[piece], mass[draw][:, piece], tilt[piece], origin=origin)

    @cached_property
    def _pieces(self) -> Pieces:
        """The shared pieces, each of unit mass."""
        return Pieces(self.lower, self.upper, np.ones(self.lower.size), self.tilt)

    @cached_property
    def _below(self) -> Array:
        """Each draw's mass before each piece, and after the last."""
        return np.pad(np.cumsum(self.mass, axis=1), [(0, 0), (1, 0)])

    @cached_property
    def _offsets(self) -> Array:
        """The pieces' means, measured from the overall mean so that nothing cancels."""
        return self.lower - self.overall().mean() + self._pieces.mean_offset
