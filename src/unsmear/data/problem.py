"""Everything that an estimator is handed."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import TypeVar

import attrs
import numpy as np

from unsmear.arrays import CHUNK_ROWS, Array, thinning
from unsmear.data.binning import Binner, as_bins
from unsmear.data.checking import NOTHING_LEFT
from unsmear.data.extent import Extent
from unsmear.data.observations import Observations
from unsmear.data.sources import Combine, Filter, Stream, reduce_rows
from unsmear.exceptions import InputError

T = TypeVar("T")

# In resolutions. The maximised log-likelihood then loses under 0.01 at a million rows of normal errors.
BIN_WIDTH = 0.35
WIDEST = 1000.0
# Resampling redraws the rows themselves up to this many, and beyond that bins too narrow to tell from them.
MOST_ROWS_RESAMPLED = 20_000
NARROW_WIDTH = {"equal": 1 / 128, "unequal": 1 / 8}


@attrs.frozen(eq=False)
class Problem:
    """Checked observations, where their hidden values may lie, and a seed.

    Work on `bins`, so that the cost does not grow with the rows.
    """

    _source: Observations | Stream = attrs.field(alias="rows")
    support: tuple[float, float] = attrs.field()
    """The interval that holds the hidden values. Either end may be infinite."""
    seed: int = 0
    _bins: dict[float, Observations] = attrs.field(init=False, repr=False, factory=dict)

    @support.default
    def _whole_domain(self) -> tuple[float, float]:
        source = self._source
        return (source.error if isinstance(source, Observations) else source.parts.error).domain

    @cached_property
    def rows(self) -> Observations:
        """The raw rows that say something. Where many are read from disk, very narrow bins stand in for them."""
        return self._source if isinstance(self._source, Observations) else self.resampling_rows()

    @property
    def bins(self) -> Observations:
        """Few weighted rows that stand for all of them. Their weights can be fractional."""
        return self.binned(BIN_WIDTH)

    def binned(self, width: float) -> Observations:
        """Bins that are `width` resolutions wide. Each width is computed once."""
        if width not in self._bins:
            binner = Binner(width, self.extent.lowest)
            self._bins[width] = as_bins(self.reduce(binner.summarise, binner.merge))
        return self._bins[width]

    def bins_at_most(self, count: int) -> Observations:
        """`bins`, widened if there are too many. That suits a model far coarser than the errors."""
        width = BIN_WIDTH
        while len(self.binned(width)) > count and width < WIDEST:
            width *= 2 if self.bins.error.varying else 2 * len(self.binned(width)) / count
        return self.binned(width)

    def counts(self, edges: Array) -> Array:
        """The exact weight of the rows with `edges[j] <= x < edges[j + 1]`."""
        return self.reduce(partial(_counts, edges), partial(np.sum, axis=0))

    @cached_property
    def extent(self) -> Extent:
        """The number of rows, the sum of their weights, and their range."""
        return self.reduce(Extent.of, Extent.merge)

    def reduce(
        self, function: Callable[[Observations], T], combine: Combine[T], chunk: int = CHUNK_ROWS
    ) -> T:
        """One pass over the raw rows, wherever they are: `function` of each chunk, joined by `combine`."""
        source = self._source
        found = (
            reduce_rows(source, function, combine, chunk)
            if isinstance(source, Observations)
            else source.reduce(function, combine, chunk)
        )
        if found is None:
            raise InputError(NOTHING_LEFT)
        return found

    def where(self, belongs: Filter) -> "Problem":
        """The problem of some of the rows."""
        source = self._source
        return attrs.evolve(
            self,
            rows=source.take(belongs(source)).simplified()
            if isinstance(source, Observations)
            else source.where(belongs),
        )

    def some_rows(self, most: int) -> Observations:
        """The rows, or a fixed random sample of about `most` of them."""
        return self.reduce(partial(_thinned, most / self.extent.rows), Observations.concatenate)

    def resampling_rows(self) -> Observations:
        """Rows whose counts can be redrawn or split, at a cost that does not grow with the data."""
        if self.extent.rows <= MOST_ROWS_RESAMPLED:
            return self.some_rows(MOST_ROWS_RESAMPLED)
        return self.binned(NARROW_WIDTH["unequal" if self.bins.error.varying else "equal"])


def _counts(edges: Array, rows: Observations) -> Array:
    if rows.weights.min() == rows.weights.max():
        # Sorting is vectorised, and so several times quicker than a search for each row.
        return np.asarray(np.diff(np.searchsorted(np.sort(rows.x), edges)) * rows.weights[0])
    cell = np.searchsorted(edges, rows.x, side="right")
    return np.bincount(cell, rows.weights, minlength=len(edges) + 1)[1:-1].astype(np.float64)


def _thinned(share: float, rows: Observations) -> Observations:
    return rows.take(thinning(len(rows), share))
