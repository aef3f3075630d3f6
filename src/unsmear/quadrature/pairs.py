"""Careful integrals of one row's likelihood over one piece, for many such pairs at once."""

from functools import cache
from typing import Self

import attrs
import numpy as np

from unsmear.arrays import LOG_FLOOR, Array, Mask, gauss_rule
from unsmear.model.observations import Observations
from unsmear.model.pieces import share_of_width

NODES = 5
# Steps away from the likelihood's highest point in a piece, in units of its local scale. They resolve
# a normal or an exponential fall; geometric steps then cover a heavy tail to the piece's end.
NEAR_STEPS = np.array([0.6, 1.3, 2.2, 3.3, 4.7, 6.5, 9.0, 13.0, 20.0])
FAR_STEPS = 7
# A likelihood that has fallen this many log units needs no more steps.
DIED_OUT = 30.0
NEWTON_STEPS = 3
LONG_ROW = 256


@attrs.frozen(eq=False)
class Pairs:
    """Row i with the piece `[lower[i], upper[i]]`, whose density has the given `tilt`."""

    rows: Observations
    lower: Array
    upper: Array
    tilt: Array

    def take(self, pairs: Mask) -> Self:
        """Some of the pairs."""
        return type(self)(self.rows.take(pairs), self.lower[pairs], self.upper[pairs], self.tilt[pairs])

    def integrate(self, in_halves: bool = False) -> tuple[Array, Array, Array]:
        """The log of the likelihood averaged over the piece, and theta's mean and variance within it.

        `in_halves` is much quicker, and does for a likelihood with no sharp feature in the piece.
        """
        mesh = (
            np.array([self.lower, (self.lower + self.upper) / 2, self.upper]) if in_halves else self._mesh()
        )
        theta, height, log_scale = self._integrand(mesh)
        weight = height * gauss_rule(NODES)[1][:, None, None] * np.diff(mesh, axis=0)
        total = weight.sum(axis=(0, 1))
        weight /= np.where(total > 0, total, 1)
        anchor = np.clip(self.rows.centre, self.lower, self.upper)
        mean = anchor + (weight * (theta - anchor)).sum(axis=(0, 1))
        variance = (weight * (theta - mean) ** 2).sum(axis=(0, 1))
        with np.errstate(divide="ignore"):
            return np.log(total / (self.upper - self.lower)) + log_scale, mean, variance

    def quantile(self, level: Array, rough: Mask) -> Array:
        """Quantiles of theta within the pieces. `rough` pairs are first narrowed to a smooth interval."""
        ends, level = np.stack([self.lower, self.upper]), level.copy()
        if rough.any():
            ends[:, rough], level[rough] = self.take(rough)._narrow(level[rough])
        _, height, _ = self._integrand(ends)
        return np.asarray(ends[0] + (ends[1] - ends[0]) * _invert_polynomial(height[:, 0], level))

    def _narrow(self, level: Array) -> tuple[Array, Array]:
        mesh = self._mesh()
        _, height, _ = self._integrand(mesh)
        weight = np.tensordot(gauss_rule(NODES)[1], height, 1) * np.diff(mesh, axis=0)
        step, level = find_level(weight, running_sum(weight), level)
        return np.take_along_axis(mesh, np.stack([step, step + 1]), axis=0), level

    def _mesh(self) -> Array:
        """Points that cut each piece into intervals on which the likelihood is nearly polynomial."""
        x, error, width = self.rows.x, self.rows.error, self.upper - self.lower
        anchor = np.clip(self.rows.centre, self.lower, self.upper)
        reach = np.minimum(self.rows.resolution, width)
        inward = np.where(anchor - self.lower < width / 2, 0.01, -0.01) * reach
        near = error.log_likelihood(x, np.stack([anchor, anchor + inward]))
        with np.errstate(invalid="ignore"):
            fall = np.nan_to_num(100 * np.abs(near[1] - near[0]), nan=0, posinf=0)
        scale = reach / np.maximum(fall, 1)
        growth = (
            np.maximum(width / scale / NEAR_STEPS[-1], 1) ** (np.arange(1, FAR_STEPS) / FAR_STEPS)[:, None]
        )
        steps = np.concatenate([NEAR_STEPS[:, None] * scale, NEAR_STEPS[-1] * scale * growth])
        steps = steps[(steps < width).any(axis=1)]
        below, above = (
            self._needed(np.clip(anchor + side * steps, self.lower, self.upper), anchor, near[0])
            for side in (-1, 1)
        )
        mesh = np.concatenate([self.lower[None], below[::-1], anchor[None], above, self.upper[None]])
        if not self.rows.is_kinked:
            return mesh
        return np.sort(np.concatenate([mesh, np.clip(error.kinks(x), self.lower, self.upper)]), axis=0)

    def _needed(self, points: Array, anchor: Array, at_anchor: Array) -> Array:
        """Points ever further from the anchor, up to the first beyond which every likelihood has died out."""
        alive = (self.rows.error.log_likelihood(self.rows.x, points) >= at_anchor - DIED_OUT) & (
            points != anchor
        )
        return points[: np.flatnonzero(alive.any(axis=1)).max(initial=-1) + 2]

    def _integrand(self, mesh: Array) -> tuple[Array, Array, Array]:
        """Nodes of shape (node, interval, pair), likelihood times density there, and the log of its unit."""
        length = np.diff(mesh, axis=0)
        theta = mesh[:-1] + length * ((1 + gauss_rule(NODES)[0]) / 2)[:, None, None]
        log = self.rows.error.log_likelihood(self.rows.x, theta.reshape(-1, len(self.rows))).reshape(
            theta.shape
        )
        log = np.where((length > 0) & (log < np.inf), log, -np.inf)
        log_scale = np.nan_to_num(log.max(axis=(0, 1)), neginf=0)
        u = 2 * (theta - self.lower) / (self.upper - self.lower) - 1
        log -= log_scale
        return theta, np.exp(np.maximum(log, LOG_FLOOR)) * (log > LOG_FLOOR) * (1 + self.tilt * u), log_scale


def running_sum(weight: Array) -> Array:
    """`np.cumsum(weight, axis=0)`, which is several times slower for long rows."""
    if weight.shape[1] < LONG_ROW:
        return np.cumsum(weight, axis=0)
    running = np.empty_like(weight)
    running[0] = weight[0]
    for entry in range(1, len(weight)):
        np.add(running[entry - 1], weight[entry], out=running[entry])
    return running


def find_level(weight: Array, running: Array, level: Array | float) -> tuple[np.ndarray, Array]:
    """For each column, the entry in which the `running` sum passes `level` of the total, and how far in.

    Levels may have the shape (level, column).
    """
    target = level * running[-1]
    passed = (running[:-1, None] if target.ndim > 1 else running[:-1]) < target
    entry = passed.sum(axis=0, dtype=np.min_scalar_type(len(weight))).astype(np.intp)
    flat = entry * weight.shape[1] + np.arange(weight.shape[1])
    return entry, np.clip(1 - (running.take(flat) - target) / np.maximum(weight.take(flat), 1e-308), 0, 1)


@cache
def _to_powers() -> Array:
    """The matrix from values at the nodes to the coefficients of powers of s in [0, 1]."""
    return np.asarray(
        np.linalg.inv(np.vander((1 + gauss_rule(NODES)[0]) / 2, increasing=True)), dtype=np.float64
    )


def _invert_polynomial(height: Array, level: Array) -> Array:
    """The s in [0, 1] up to which the polynomial through `height` has `level` of its integral."""
    u, rule = gauss_rule(NODES)
    density, total = _to_powers() @ height, rule @ height
    integral = density / np.arange(1, NODES + 1)[:, None]
    # Start from the quantile of the straight line with the same mean.
    tilt = np.clip(3 * ((u * rule) @ height) / np.where(total > 0, total, 1), -0.999, 0.999)
    s = share_of_width(level, tilt)
    for _ in range(NEWTON_STEPS):
        below, slope = integral[-1], density[-1]
        for power in range(NODES - 2, -1, -1):
            below, slope = below * s + integral[power], slope * s + density[power]
        excess = s * below - level * total
        s = np.minimum(np.maximum(s - excess / np.where(slope > 0, slope, np.inf), 0), 1)
    return s
