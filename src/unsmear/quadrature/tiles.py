"""A costly function of a row, tabulated once and then read for very many rows.

Rows that are exactly alike share one value. Where others are crowded, the function is computed at a tile's
Chebyshev nodes and interpolated. The highest coefficients estimate the error. A tile that misses its tolerance
is divided, and rows on no tile are computed directly, so the tolerance needs no assumption about the function.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Self

import attrs
import numpy as np

from unsmear.arrays import Array, Indices, Mask, Selection, thinning
from unsmear.data.extent import Extent
from unsmear.data.grouping import Layout, by_pooling, coordinates_of, moved
from unsmear.model.error_model import Pooling
from unsmear.model.observations import Observations
from unsmear.quadrature import chebyshev

# Tile widths to try in turn, in resolutions.
WIDTHS = tuple(2.6**-k for k in range(5))
# A tile is tried only if it has this many rows per node, so that failures cannot cost much.
ROWS_PER_NODE = 2
FEWEST_ROWS, FEWEST_SAMPLED = 256, 10
# With fewer rows, placing the tiles costs more than they save.
FEWEST_INTERPOLATED = 2000
MOST_TILES = 50_000
# Tiles are placed by at least this many of the rows, and at least this share of them.
SAMPLE_ROWS, SAMPLE_SHARE = 16_384, 1 / 8
# A tile reaches past its sampled rows by this many of the gaps between them, so that it misses few others.
MARGIN = 2


class RowFunction(ABC):
    """Quantities that depend on one row each. Arrays have the shape (quantity, row)."""

    @abstractmethod
    def directly(self, rows: Observations) -> Array:
        """The values."""

    @abstractmethod
    def can_interpolate(self, rows: Observations) -> bool:
        """Whether `smoothly` is valid and worth while."""

    @abstractmethod
    def smoothly(self, rows: Observations) -> tuple[Array, Array]:
        """The values in a form that is smooth in the row, and the error allowed in each."""

    def allowed_across(self, smooth: Array, allowed: Array) -> Array:
        """The error allowed anywhere on each tile, from arrays of shape (quantity, tile, node)."""
        return np.asarray(allowed.min(axis=2))

    def restored(self, smooth: Array) -> Array:
        """The values, from their smooth form. It may be overwritten."""
        return smooth


def sample_of(rows: int) -> Selection:
    """Enough of the rows to place tiles by."""
    return thinning(rows, max(SAMPLE_ROWS / max(rows, 1), SAMPLE_SHARE))


@attrs.frozen(eq=False)
class _Tiles:
    """The groups of one layout in which the function is known. Arrays run over the tiles last."""

    layout: Layout
    members: Observations
    """One row of each tile."""
    low: Array
    half: Array
    """The lowest of each coordinate, and half its range."""
    coefficients: Array
    """With shape (tile, quantity, term). Where there are no coordinates, the one term is the value."""

    def read(self, function: RowFunction, rows: Observations) -> tuple[Indices, Array]:
        """The rows that lie on a tile, and their values."""
        count = len(self.members)
        groups = self.layout.groups(Observations.concatenate([self.members, rows]))
        tile_of_group = np.full(len(groups), count)
        tile_of_group[groups.number[:count]] = np.arange(count)
        tile = tile_of_group[groups.number[count:]]
        if not groups.coordinates:
            served = np.flatnonzero(tile < count)
            return served, self.coefficients[:, :, 0].T.take(tile[served], axis=1)
        # A tile of no extent holds only rows that are equal in that coordinate.
        u = np.stack([values[count:] for values in groups.coordinates.values()])
        u -= self.low.take(tile, axis=1, mode="clip")
        u *= (1 / np.maximum(self.half, 1e-150)).take(tile, axis=1, mode="clip")
        u -= 1
        tile[(np.abs(u) > 1 + 1e-9).any(axis=0)] = count
        served = np.argsort(tile.astype(np.min_scalar_type(count)), kind="stable")
        served = served[: np.count_nonzero(tile < count)]
        smooth = chebyshev.evaluate(self.coefficients, tile[served], u.take(served, axis=1))
        return served, function.restored(smooth)


@attrs.frozen(eq=False)
class Tabulated:
    """A function, with tiles for each kind of pooling from the widest to the narrowest."""

    function: RowFunction
    tiles: dict[Pooling, list[_Tiles]]

    @classmethod
    def of(cls, function: RowFunction, sample: Observations, total: int) -> Self:
        """Ready for `total` rows that are like the `sample`."""
        if len(sample) < FEWEST_ROWS:
            return cls(function, {})
        tiles: dict[Pooling, list[_Tiles]] = {}
        for pooling, where in by_pooling(sample).items():
            if pooling == Pooling.NONE:
                tiles[pooling] = list(_ties(function, sample.take(where)))
            elif total >= FEWEST_INTERPOLATED and function.can_interpolate(sample):
                tiles[pooling] = list(
                    _interpolants(function, sample.take(where), pooling, len(sample) / total)
                )
        return cls(function, {pooling: found for pooling, found in tiles.items() if found})

    def __call__(self, rows: Observations) -> Array:
        """The function's values, with shape (quantity, row)."""
        if not self.tiles:
            return self.function.directly(rows)
        places, values, left = [], [], []
        for pooling, where in by_pooling(rows).items():
            pending = np.arange(len(rows))[where]
            for tiles in self.tiles.get(pooling, []):
                served, found = tiles.read(
                    self.function, rows if pending.size == len(rows) else rows.take(pending)
                )
                places.append(pending[served])
                values.append(found)
                pending = np.delete(pending, served)
            left.append(pending)
        if (rest := np.concatenate(left)).size:
            places.append(rest)
            values.append(self.function.directly(rows.take(rest)))
        # Gathering is several times quicker than scattering.
        origin = np.empty(len(rows), dtype=np.intp)
        origin[np.concatenate(places)] = np.arange(len(rows))
        return np.concatenate(values, axis=1).take(origin, axis=1)


def _crowded(count: Indices, fewest: float) -> Indices:
    """The groups with enough rows, or else the fullest of them."""
    groups = np.flatnonzero(count >= fewest)
    return groups[np.argsort(-count[groups], kind="stable")[:MOST_TILES]]


def _ties(function: RowFunction, rows: Observations) -> Iterator[_Tiles]:
    layout = Layout(Pooling.NONE, 0.0, {})
    groups = layout.groups(rows)
    if members := rows.take(groups.member[_crowded(np.bincount(groups.number), 2)]):
        nowhere = np.empty((0, len(members)))
        yield _Tiles(layout, members, nowhere, nowhere, function.directly(members).T[:, :, None])


def _interpolants(
    function: RowFunction, rows: Observations, pooling: Pooling, share: float
) -> Iterator[_Tiles]:
    """Tiles that meet the tolerance, for rows that are a `share` of all."""
    lowest = Extent.of(rows).lowest
    for width in WIDTHS:
        layout = Layout(pooling, width, lowest)
        groups = layout.groups(rows)
        nodes = chebyshev.NODES ** len(groups.coordinates)
        count = np.bincount(groups.number)
        tried = _crowded(count, max(ROWS_PER_NODE * nodes * share, FEWEST_SAMPLED))
        if tried.size == 0:
            return
        low, high = (ends[:, tried] for ends in groups.bounds())
        margin = (high - low) * MARGIN * (1 - share) / count[tried]
        members, low, half = rows.take(groups.member[tried]), low - margin, (high - low) / 2 + margin
        coefficients, passed = _fit(function, members, pooling, low, half)
        if passed.any():
            yield _Tiles(layout, members.take(passed), low[:, passed], half[:, passed], coefficients[passed])
        if passed.all():
            return
        rows = rows.take(np.isin(groups.number, tried[~passed]))


def _fit(
    function: RowFunction, members: Observations, pooling: Pooling, low: Array, half: Array
) -> tuple[Array, Mask]:
    """Each tile's coefficients, and whether they meet the tolerance."""
    nodes, to_coefficients, error_weight = chebyshev.rule(len(low))
    start = low - np.stack(list(coordinates_of(members, pooling).values()))
    offsets = (start[:, :, None] + half[:, :, None] * (1 + nodes[:, None])).reshape(len(nodes), -1)
    at_nodes = moved(members.take(np.arange(len(members)).repeat(nodes.shape[1])), pooling, offsets)
    exact, allowed = (part.reshape(-1, len(members), nodes.shape[1]) for part in function.smoothly(at_nodes))
    with np.errstate(invalid="ignore"):
        coefficients = (exact - exact[:, :, :1]) @ to_coefficients
        passed = np.all(
            np.abs(coefficients) @ error_weight <= function.allowed_across(exact, allowed), axis=0
        )
        coefficients[:, :, 0] += exact[:, :, 0]
    return np.ascontiguousarray(coefficients.transpose(1, 0, 2)), np.asarray(passed)
