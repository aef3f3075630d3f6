"""Where new mass would help: the peaks of the gradient D(theta) = sum(w L(theta) / f) / n.

The atoms are optimal exactly when D <= 1 everywhere, and by Jensen's inequality the log-likelihood is
within n log(max D) of its maximum (Lindsay 1983).
"""

import numpy as np

from unsmear.toolkit import Array, Indices
from unsmear_npmle.objective import Objective

MOST_STEPS = 12
# In resolutions. Newton's method squares the distance left, so the next step would change nothing.
SETTLED = 1e-3
# Between grid points D rises by far less than this, so lower peaks cannot reach one.
HOPELESS = 0.9
# Grid points in each local polynomial, and points at which it is read between two of them.
STENCIL = 8
SUBDIVISIONS = 16


def local_maxima(gradient: Array) -> Indices:
    """The indices of the peaks that could reach one. The highest is always among them."""
    padded = np.concatenate([[-np.inf], gradient, [-np.inf]])
    is_peak = (gradient > padded[:-2]) & (gradient >= padded[2:])
    return np.flatnonzero(is_peak & (gradient >= min(HOPELESS, gradient.max())))


def neighbours(points: Array, index: Indices) -> tuple[Array, Array]:
    """The points before and after each index, stopping at the ends."""
    return points.take(index - 1, mode="clip"), points.take(index + 1, mode="clip")


class Interpolator:
    """Guesses the peaks of a smooth D from its values on the grid, with no pass over the rows."""

    def __init__(self, grid: Array, resolution: Array) -> None:
        size = min(STENCIL, grid.size)
        self.stencil = np.clip(np.arange(grid.size - 1) - (size - 2) // 2, 0, grid.size - size)[
            :, None
        ] + np.arange(size)
        share = np.arange(SUBDIVISIONS) / SUBDIVISIONS
        step = np.diff(grid)
        self.points = np.append(grid[:-1, None] + step[:, None] * share, grid[-1])
        nodes = (grid[self.stencil] - grid[:-1, None]) / step[:, None]
        # Lagrange weights of shape (interval, subdivision, node), in barycentric form.
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            barycentric = 1 / (nodes[:, :, None] - nodes[:, None, :] + np.eye(size)).prod(axis=2)
            weights = barycentric[:, None] / (share[:, None] - nodes[:, None] + 1e-100)
            weights /= weights.sum(axis=2, keepdims=True)
        # Across a gap in the grid a polynomial means nothing, and no peak lies there.
        wild = ~(np.abs(weights).sum(axis=2).max(axis=1, initial=0) < 100) | (
            step > np.maximum(resolution[1:], resolution[:-1])
        )
        weights[wild] = (
            np.maximum(1 - np.abs(nodes[wild][:, None] - share[:, None]), 0)
            * np.isin(nodes[wild], (0, 1))[:, None]
        )
        self.weights = weights

    def peaks(self, gradient: Array) -> tuple[Array, Array]:
        """Locations and heights, from a parabola through the highest subdivisions."""
        fine = np.append(self.weights @ gradient[self.stencil][:, :, None], gradient[-1])
        top = local_maxima(fine)
        (before, after), (left, right) = neighbours(fine, top), neighbours(self.points, top)
        theta, height = self.points[top], fine[top]
        inner = (left < theta) & (theta < right)
        a, b = (theta - left)[inner], (right - theta)[inner]
        rise, fall = (height - before)[inner] / a, (height - after)[inner] / b
        move = (rise * b - fall * a) / (rise + fall) / 2
        theta[inner] += move
        height[inner] += (rise + fall) / (a + b) * move**2
        return theta, height


def climb(objective: Objective, pull: Array, start: Array, lower: Array, upper: Array) -> tuple[Array, Array]:
    """The peaks of D = L @ pull between `lower` and `upper`, and their heights, by guarded Newton steps."""
    theta, lower, upper = start.copy(), lower.copy(), upper.copy()
    best, height = start.copy(), np.full(start.size, -np.inf)
    moving = np.arange(start.size)
    for _ in range(MOST_STEPS):
        if moving.size == 0:
            break
        here, unit = theta[moving], objective.resolution_at(theta[moving])
        value, slope, curvature = (part @ pull for part in objective.derivatives(here))
        low = lower[moving] = np.where(slope > 0, here, lower[moving])
        high = upper[moving] = np.where(slope < 0, here, upper[moving])
        newton = here - unit * slope / np.where(curvature < 0, curvature, -1)
        trusted = (curvature < 0) & (newton >= low) & (newton <= high)
        there = theta[moving] = np.where(trusted, newton, (low + high) / 2)

        step = (there - here) / unit
        settled = np.abs(step) < SETTLED
        value = np.where(settled & trusted, value + slope * step / 2, value)
        higher = value > height[moving]
        best[moving[higher]] = np.where(settled & trusted, there, here)[higher]
        height[moving[higher]] = value[higher]
        moving = moving[~settled]
    return best, height
