"""Rows of like precision counted in a few cells, beside the chance of each cell under each true value."""

from typing import Self

import attrs
import numpy as np

from unsmear.arrays import Array, Indices, even_picks
from unsmear.data.classes import log_classes
from unsmear.data.rounding import Rounding
from unsmear.mixtures.weights import mixture_weights
from unsmear.model.censored import Censored
from unsmear.model.error_model import ErrorModel
from unsmear.model.observations import Observations
from unsmear.model.pieces import Pieces
from unsmear.model.rounded import Stepped
from unsmear.model.selection import Selective
from unsmear.model.wrapped import layer, unwrapped

# Cells of equal counts are further cut at half as many even steps, which finds gaps.
MOST_CELLS, ROWS_PER_CELL = 14, 12
# In resolutions. Narrower cells would take a few tied or filled-in values for a misfit.
NARROWEST = 0.4
# True values are tried at these distances from each edge, but no closer together than `SPACING`, in resolutions.
OFFSETS = np.array([-5, -3, -2, -1.3, -0.8, -0.4, -0.15, 0.15, 0.4, 0.8, 1.3, 2, 3, 5])[:, None]
SPACING = 0.2
# A level spans this much in the log of the precision, or more until it has this many rows and this share of them.
LEVEL_WIDTH, FEWEST_ROWS, LEAST_SHARE = 0.35, 40, 0.09
# This many rows' errors stand for a narrow level, and for any other.
STAND_INS = {"narrow": 3, "wide": 16}
# No stated error is exact, so the best fit may also use errors of this share of their size.
SLACK = 0.9
# No cell is less likely than this, so that a row or two cannot settle anything.
LEAST_CHANCE = 1e-4
# Values are taken for discrete if this share of the distinct ones are tied.
TIED = 0.25


@attrs.frozen(eq=False)
class Cells:
    """`counts` of the rows below, between and above the `edges`. For counts, those are of x over its exposure."""

    edges: Array
    counts: Array
    atoms: Array
    """The true values that are tried."""
    error: ErrorModel
    """The stand-ins, which are equally common."""
    shift: float
    """From an edge to the x at which the error's chance is read."""

    @classmethod
    def of(cls, rows: Observations, grid: Rounding | None, support: tuple[float, float]) -> Self:
        """Cells of about equal counts. The outer two are empty, which shows whether the rows end too sharply."""
        error, size = rows.error, _size(rows.error)
        t = rows.x / size
        order = np.argsort(t)
        t, running = t[order], np.append(0, np.cumsum(rows.weights[order]))
        cells = int(np.clip(rows.n / ROWS_PER_CELL, 1, MOST_CELLS))
        at = np.searchsorted(running[1:], rows.n * np.arange(1, cells) / cells)
        even = np.searchsorted(t, np.linspace(t[len(t) // 100], t[-1 - len(t) // 100], cells // 2))
        at = np.unique(np.r_[0, at, (even - 1).clip(0), even, len(rows) - 1].clip(0, len(rows) - 1))
        marks = rows.take(order[at])
        resolution = marks.resolution
        if "counts" in unwrapped(error).traits and size.ndim:
            # Each count is spread over its unit interval, so that rows of unequal exposure have like laws.
            edges = _spaced(t[at], np.zeros(at.size), 0.5 / np.min(size))
            below = np.clip(edges[:, None] * size - rows.x + 0.5, 0, 1) @ rows.weights
        else:
            is_counted = "counts" in unwrapped(error).traits
            edges = _between_values(_spaced(t[at], resolution * (not is_counted), 1e-9 * is_counted), t, grid)
            tolerance = 0.01 * grid.step if grid else 0.0
            below = running[np.searchsorted(t, edges + np.array([[-tolerance], [tolerance]]), "right")].mean(
                axis=0
            )
        counts = np.diff(np.r_[0, below, rows.n]).clip(0)
        shift = -grid.step / 2 if grid and layer(error, Stepped) else 0.0
        return cls(edges, counts, _atoms(marks.centre, resolution, support), _stand_ins(rows), shift)

    def chances(self, error: ErrorModel) -> Array:
        """P(cell | true value), with shape (atom, cell)."""
        size = _size(error)
        x, theta = self.edges[:, None] * size + self.shift, self.atoms[:, None, None]
        with np.errstate(all="ignore"):
            if size.ndim:
                whole, part = np.divmod(x - 0.5, 1)
                below = (1 - part) * error.chance_below(whole, theta) + part * error.chance_below(
                    whole + 1, theta
                )
            else:
                below = error.chance_below(x, theta)
        return np.asarray(np.fmax(np.diff(below.mean(axis=2), axis=1, prepend=0, append=1), 1e-12))

    def deviance_of(self, law: Pieces) -> float:
        """How badly this distribution explains the counts."""
        mass = np.diff(law.cdf((self.atoms[1:] + self.atoms[:-1]) / 2), prepend=0, append=1)
        if selective := layer(self.error, Selective):
            mass = mass * np.exp(selective.log_seen(self.atoms[:, None])).mean(axis=1) + 1e-300
        return self._deviance(mass / mass.sum() @ self.chances(self.error))

    def least_deviance(self) -> float:
        """How badly the best of all distributions does."""
        inner, chances = unwrapped(self.error), self.chances(self.error)
        if "counts" not in inner.traits and (sizes := [p for p in inner.pooled if p in inner.parameters]):
            smaller = self.error.with_parameters({sizes[0]: SLACK * inner.parameters[sizes[0]]})
            chances = np.vstack([chances, self.chances(smaller)])
        held = self.counts > 0
        mass, _ = mixture_weights(
            chances[:, held] + LEAST_CHANCE, self.counts[held], 0.5 + 2e-4 * self.counts.sum()
        )
        return self._deviance(mass @ chances)

    def _deviance(self, chance: Array) -> float:
        held = self.counts > 0
        expected = self.counts.sum() * np.maximum(chance[held], LEAST_CHANCE)
        return float(2 * self.counts[held] @ np.log(self.counts[held] / expected))


def levels(precision: Array, weights: Array) -> list[Indices]:
    """The rows of each level, in order of the parameter that sets their precision."""
    kind = log_classes(precision, LEVEL_WIDTH).astype(np.intp)
    totals, least = np.bincount(kind, weights), max(FEWEST_ROWS, LEAST_SHARE * weights.sum())
    level, held, left = np.zeros(totals.size, dtype=np.intp), 0.0, totals.sum()
    for each, total in enumerate(totals):
        held, left = held + total, left - total
        if min(held, left) >= least:
            level[each + 1 :], held = level[each] + 1, 0.0
    return [np.flatnonzero(level[kind] == each) for each in range(level[-1] + 1)]


def _size(error: ErrorModel) -> Array:
    """The exposures or trials of counts, where they differ between rows."""
    inner = unwrapped(error)
    varying = inner.varying if "counts" in inner.traits else {}
    return next((varying[name] for name in inner.pooled if name in varying), np.ones(()))


def _spaced(marks: Array, resolution: Array, margin: float) -> Array:
    """Edges just outside the first and the last mark, and at those between that leave no cell too narrow."""
    least = NARROWEST * resolution
    short = max((least[0] + least[-1]) / 2 - (marks[-1] - marks[0]), 0) / 2
    edges, last = [marks[0] - max(least[0] / 8, short, margin)], marks[-1] + max(least[-1] / 8, short, margin)
    for mark, width in zip(marks[1:-1].tolist(), least[1:-1].tolist(), strict=True):
        if min(mark - edges[-1], last - mark) > width:
            edges.append(mark)
    return np.array([*edges, last])


def _between_values(edges: Array, values: Array, grid: Rounding | None) -> Array:
    """The edges, moved half way between the values that can occur, if those are discrete."""
    if grid:
        return np.unique(grid.value + grid.step * (np.floor((edges - grid.value) / grid.step) + 0.5))
    is_new = np.r_[True, values[1:] > values[:-1]]
    distinct = values[is_new]
    if distinct.size < 3 or np.count_nonzero(is_new[:-1] & ~is_new[1:]) < TIED * distinct.size:
        return edges
    padded = np.r_[2 * distinct[0] - distinct[1], distinct, 2 * distinct[-1] - distinct[-2]]
    return np.unique((padded[1:] + padded[:-1])[np.searchsorted(distinct, edges, side="right")] / 2)


def _atoms(centre: Array, resolution: Array, support: tuple[float, float]) -> Array:
    near = np.clip(np.r_[(centre + OFFSETS * resolution).ravel(), (centre[1:] + centre[:-1]) / 2], *support)
    order = np.argsort(near)
    unit = SPACING * np.r_[np.tile(resolution, len(OFFSETS)), resolution[1:]][order]
    # Gaps are capped, or one to a wild row would swamp all the others in the sum.
    place = np.cumsum(np.minimum(np.diff(near[order], prepend=near.min()) / unit, 1e6))
    return np.unique(near[order][np.r_[np.unique(np.floor(place), return_index=True)[1], -1]])


def _stand_ins(rows: Observations) -> ErrorModel:
    """The errors of the rows in the middle of equal strata."""
    error = rows.error
    if not error.varying:
        return error
    inner, columns = unwrapped(error), list(error.varying.values())
    is_plain = error.varying.keys() <= set(inner.pooled) and not (
        layer(error, Selective) or layer(error, Censored)
    )
    is_narrow = is_plain and columns[0].max() < np.exp(1.5 * LEVEL_WIDTH) * columns[0].min()
    count = STAND_INS["narrow" if is_narrow else "wide"]
    order = np.argsort(columns[0 if is_plain else -1])
    return error.take(order[even_picks(rows.weights[order], count)])
