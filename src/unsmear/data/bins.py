"""The bins of a source of rows, at any width. Each width is computed once."""

import math
from collections.abc import Callable
from functools import cached_property

import attrs
import numpy as np

from unsmear.data.binning import Binner, as_bins
from unsmear.data.sources import InMemory, Source
from unsmear.model.error_model import Pooling
from unsmear.model.observations import Observations

# In resolutions. The maximised log-likelihood then loses under 0.01 at a million rows of normal errors.
BIN_WIDTH = 0.35
WIDEST = 1000.0
# Bins this wide add far less than the sampling error of this many rows. What they lose grows as the fourth power of
# their width, so with fewer rows that may grow as the eighth root of the ratio, up to the last factor.
COARSE_WIDTH, COARSE_ROWS, MOST_WIDENING = 0.7, 150_000, 12 / 7
# Rows that keep their own count never become few. Wider bins would only tie their rates to their exposures.
WIDEST_AT_ONE_COUNT = 1.5
# Under equal errors, bins this narrow change a log-likelihood by about 2e-10 a row. They pay once each holds this many.
FINEST_WIDTH, CROWDED = 1 / 32, 16
# Rows that `total` hands over at once: enough that tabulating a function for them costs little.
SUMMED_ROWS = 1 << 21


@attrs.frozen(eq=False)
class Bins:
    """Few weighted rows that stand for all those of the `source`."""

    source: Source
    _by_width: dict[float, Observations] = attrs.field(init=False, repr=False, factory=dict)

    def of_width(self, width: float = BIN_WIDTH) -> Observations:
        """Bins that are `width` resolutions wide. Vectors rarely lie so close, so they stand for themselves."""
        if self.source.extent.example.error.value_axes:
            return self.source.loaded()
        if width not in self._by_width:
            binner = Binner(width, self.source.extent.lowest)
            finest = self._finest() if width > FINEST_WIDTH else None
            tally = binner.tally(finest) if finest else self.source.reduce(binner.tally, binner.merge)
            self._by_width[width] = as_bins(tally)
        return self._by_width[width]

    @cached_property
    def coarse(self) -> Observations:
        """The usual bins, widened as far as so few observations allow."""
        bins = self.of_width()
        widening = 1 if bins.is_kinked else np.clip((COARSE_ROWS / bins.n) ** (1 / 8), 1, MOST_WIDENING)
        return Bins(InMemory(bins)).of_width(float(COARSE_WIDTH * widening))

    def at_most(self, count: int) -> Observations:
        """The usual bins, with the lighter ones widened if there are too many."""
        bins = self.of_width()
        if len(bins) <= count:
            return bins
        is_heavy = bins.weights > np.sort(bins.weights)[-count // 2]
        keeps_x = ~is_heavy & (bins.error.pooling(bins.x) != Pooling.ALL)
        parts = [bins.take(is_heavy)]
        for which, widest in ((~is_heavy & ~keeps_x, WIDEST), (keeps_x, WIDEST_AT_ONE_COUNT)):
            if which.any():
                light, width = Bins(InMemory(bins.take(which))), 2 * BIN_WIDTH
                while len(parts[0]) + len(light.of_width(width)) > count and width < widest:
                    width *= 1.5
                parts.append(light.of_width(width))
        return Observations.concatenate(parts)

    def total(self, function: Callable[[Observations], float]) -> float:
        """The sum over chunks of a function that adds up a smooth term for each raw row."""
        finest = None if self.source.extent.example.covariates else self._finest()
        return function(finest) if finest else self.source.reduce(function, math.fsum, SUMMED_ROWS)

    def _finest(self) -> Observations | None:
        """Bins that stand for crowded rows in any smooth sum, so that those are read only once."""
        extent = self.source.extent
        row = extent.example
        if row.error.varying or "additive" not in row.error.traits or row.error.value_axes or row.is_kinked:
            return None
        count = (extent.highest["x"] - extent.lowest["x"]) / row.resolution[0] / FINEST_WIDTH
        return self.of_width(FINEST_WIDTH) if extent.size > CROWDED * (count + 256) else None
