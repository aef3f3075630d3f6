"""What an estimator is handed."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

import attrs
import numpy as np

from unsmear.arrays import CHUNK_ROWS, Array, Mask, weighted_quantile
from unsmear.data.bins import Bins
from unsmear.data.extent import Extent
from unsmear.data.rounding import Rounding
from unsmear.data.sources import Combine, Source, Stream, as_source
from unsmear.model.additive import AdditiveError
from unsmear.model.observations import Observations

T = TypeVar("T")


@attrs.frozen(eq=False)
class Problem:
    """A read-only view of checked observations, with where their true values may lie, and a seed.

    Work on `bins`, so that the cost does not grow with the rows.
    """

    source: Source = attrs.field(alias="rows", converter=as_source)
    support: tuple[float, float] = attrs.field()
    """The interval that holds the true values. Either end may be infinite."""
    seed: int = 0
    precision: str | None = attrs.field(default=None, kw_only=True)
    """Whether the core is to "model" or "ignore" dependence on precision. None leaves it to the estimator's `honours`."""
    seen: Observations | None = attrs.field(default=None, kw_only=True)
    """Under truncation or selection, the classes of rows that are alike in their chance of being seen."""
    _bins: Bins = attrs.field(init=False, repr=False)
    rounding: Rounding | None = attrs.field(kw_only=True)
    """The steps that measurements were rounded to, if they were. By default they are looked for in the rows."""

    @support.default
    def _whole_domain(self) -> tuple[float, float]:
        return self.extent.example.error.domain

    @_bins.default
    def _no_bins_yet(self) -> Bins:
        return Bins(self.source)

    @rounding.default
    def _rounding_of_rows(self) -> Rounding | None:
        found = isinstance(self.extent.example.error, AdditiveError) and Rounding.of(self.sample)
        # Anchored by all the rows, so that neither their order nor their chunks matter.
        return found.near(float(weighted_quantile(self.bins.x, self.bins.weights, 0.5))) if found else None

    @property
    def rows(self) -> Observations:
        """All the raw rows that say something. Rows on disk are loaded, so prefer `reduce` for many."""
        return self.source.loaded()

    @property
    def is_streamed(self) -> bool:
        """Whether the rows are read a part at a time, and so may not fit in memory."""
        return isinstance(self.source, Stream)

    @property
    def sample(self) -> Observations:
        """The rows, or a fixed random sample of them if they are many."""
        return self.source.sample

    @property
    def extent(self) -> Extent:
        """The number of rows, the sum of their weights, and their range."""
        return self.source.extent

    @property
    def bins(self) -> Observations:
        """Few weighted rows that stand for all of them. Their weights can be fractional."""
        return self._bins.of_width()

    @property
    def coarse_bins(self) -> Observations:
        """Wider bins, which do for a smooth distribution with up to about a million rows."""
        return self._bins.coarse

    def binned(self, width: float) -> Observations:
        """Bins that are `width` resolutions wide."""
        return self._bins.of_width(width)

    def bins_at_most(self, count: int) -> Observations:
        """`bins`, with the lighter ones widened if there are too many. That suits a model coarser than the errors.

        Small counts with unequal exposures or trials may need more than `count`.
        """
        return self._bins.at_most(count)

    def counts(self, edges: Array) -> Array:
        """The exact weight of the rows with `edges[j] <= centre < edges[j + 1]`."""
        return self.reduce(partial(Observations.counts, edges=edges), partial(np.sum, axis=0))

    def reduce(
        self, function: Callable[[Observations], T], combine: Combine[T], chunk: int = CHUNK_ROWS
    ) -> T:
        """One pass over the raw rows, wherever they are: `function` of each chunk, joined by `combine`."""
        return self.source.reduce(function, combine, chunk)

    def total(self, function: Callable[[Observations], float]) -> float:
        """The sum over chunks of a function that adds up a smooth term for each raw row."""
        return self._bins.total(function)

    def where(self, belongs: Callable[[Observations], Mask]) -> "Problem":
        """The problem of some of the rows."""
        some = self.source.mapped(partial(_kept, belongs)).simplified()
        return Problem(some, self.support, self.seed, seen=self.seen)


def _kept(belongs: Callable[[Observations], Mask], rows: Observations) -> Observations:
    return rows.take(belongs(rows))
