"""Array types, and the few numerical helpers that the whole core shares."""

from collections.abc import Iterator
from functools import cache
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[np.float64]
Mask: TypeAlias = NDArray[np.bool_]
Indices: TypeAlias = NDArray[np.intp]
Selection: TypeAlias = slice | Mask | Indices

# Numbers per temporary array: few enough to stay in cache, enough to hide Python's overhead.
BLOCK_SIZE = 49_152
# Rows that are binned, or read from tiles, at once.
CHUNK_ROWS = 131_072
# exp() is slow where its result underflows, and the difference is far below rounding.
LOG_FLOOR = -700.0
# Round data often sit exactly on a threshold, where floating-point error would decide their side, and differently
# in different units. Thresholds move by this share of their scale. It is irrational, so as to make no new ties.
TIE_TOLERANCE = float(np.exp(-10))

# glibc hands freed memory back to the system unless it has seen a larger block freed. Freeing this one spares a
# small fit hundreds of page faults.
np.empty(12 * BLOCK_SIZE)


def chunks(rows: int, size: int = CHUNK_ROWS) -> Iterator[slice]:
    """Slices of the rows, so that temporaries never grow with their number."""
    return (slice(start, start + size) for start in range(0, rows, size))


def blocks(rows: int, numbers_per_row: int) -> Iterator[slice]:
    """Slices of the rows, so that memory never grows with rows times points."""
    return chunks(rows, max(BLOCK_SIZE // max(numbers_per_row, 1), 16))


def thinning(rows: int, share: float) -> Selection:
    """A fixed random sample of about this share of the rows, spread evenly through them."""
    if share >= 1:
        return slice(None)
    count = int(np.ceil(share * rows))
    # One row from each of `count` runs, so that none is taken twice.
    starts = np.linspace(0, rows, count + 1).astype(np.intp)
    return starts[:-1] + (np.diff(starts) * np.random.default_rng(0).random(count)).astype(np.intp)


def even_picks(weights: Array, count: int, offset: float = 0.5) -> Indices:
    """One index from each of `count` strata of equal weight, at this share of the way through it."""
    running = np.cumsum(weights)
    return np.asarray(np.searchsorted(running, running[-1] * (np.arange(count) + offset) / count))


@cache
def gauss_rule(order: int) -> tuple[Array, Array]:
    """Gauss-Legendre nodes on [-1, 1], with weights that sum to one."""
    nodes, weights = np.polynomial.legendre.leggauss(order)
    return nodes, weights / 2


def weighted_quantile(values: Array | Indices, weights: Array, levels: Array | float) -> Array:
    """Quantiles of `values` repeated `weights` times. A level between two values gives the lower one."""
    # np.quantile takes weights too, but its checks cost a small fit several milliseconds.
    order = np.argsort(values)
    running = np.cumsum(weights[order])
    target = np.maximum(levels * (1 - TIE_TOLERANCE * (1 - levels)) * running[-1], 1e-300)
    return np.asarray(values[order.take(np.searchsorted(running, target), mode="clip")])
