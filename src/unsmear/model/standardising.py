"""Rows whose priors differ in location and scale, restated as rows that share one prior."""

from typing import ClassVar, Self

import attrs
import numpy as np

from unsmear.arrays import Array, Selection
from unsmear.model.additive import AdditiveError, Transform
from unsmear.model.error_model import ErrorModel, Pooling, per_row
from unsmear.model.links import Link
from unsmear.model.observations import Observations
from unsmear.model.wrapped import Wrapped

# On the link's scale. A row's own estimate is kept this near the pivot, since a small scale would send it far.
FARTHEST = 30.0
# In sds of the standard value: how far its bulk reaches.
BULK = 3.0


@attrs.frozen(eq=False)
class Standardising:
    """link(theta) = location + scale * (link(u) - pivot), between a row's true value theta and its standard one u."""

    link: Link
    pivot: float
    location: Array
    scale: Array
    bulk: tuple[float, float] | None = None
    """On the link's scale, from the pivot. Beyond it the scale is smaller, by the factor `outer`."""
    outer: Array = attrs.field(default=attrs.Factory(lambda self: np.ones_like(self.scale), takes_self=True))

    def widened(self, doubt: Array, mean: float, variance: float) -> Self:
        """With `doubt` added to the variance of link(theta), where link(u) has this mean and variance.

        On a log scale only the bulk is stretched, since a stretched tail would raise far values to a power.
        """
        scale, offset, reach = (
            np.sqrt(self.scale**2 + doubt / variance),
            mean - self.pivot,
            BULK * variance**0.5,
        )
        bulk = (offset - reach, offset + reach) if self.link.name == "log" and reach < np.inf else None
        location = self.location + (self.scale - scale) * offset
        return attrs.evolve(self, location=location, scale=scale, bulk=bulk, outer=self.scale / scale)

    def take(self, rows: Selection) -> Self:
        """The map for some of the rows."""
        return attrs.evolve(
            self, location=self.location[rows], scale=self.scale[rows], outer=self.outer[rows]
        )

    def true(self, u: Array) -> Array:
        """theta, from u."""
        return self.link.inverse(self.location + self.scale * self._bent(self.link(u) - self.pivot, 1))

    def standard(self, theta: Array) -> Array:
        """u, from theta."""
        return self.link.inverse(self.pivot + self._bent((self.link(theta) - self.location) / self.scale, -1))

    def rows(self, rows: Observations) -> tuple[Observations, Array | float]:
        """The rows as observations of u, and what must be added to their log-likelihoods to give the rows' own."""
        error = rows.error
        if self.link.name != "identity" or not isinstance(error, AdditiveError):
            linked = _Linked(error, self.location, self.scale, self.outer, self.link, self.pivot, self.bulk)
            return Observations(rows.x, linked, rows.weights), 0.0
        if lengths := {
            name: values / self.scale for name, values in error.parameters.items() if name in error.lengths
        }:
            error = error.with_parameters(lengths)
        else:
            error = _Rescaled(error, 1 / self.scale)
        return Observations(self.standard(rows.x), error, rows.weights), -np.log(self.scale)

    def _bent(self, offset: Array, power: int) -> Array:
        if self.bulk is None:
            return offset
        inner = np.clip(offset, *self.bulk)
        return np.asarray(inner + (offset - inner) * self.outer**power)


@attrs.frozen(eq=False)
class _Rescaled(Wrapped[AdditiveError], AdditiveError):
    """An additive error times `factor`."""

    name: ClassVar[str] = "rescaled"

    factor: Array = attrs.field(converter=per_row)

    def log_pdf(self, e: Array) -> Array:
        return np.asarray(self.error.log_pdf(e / self.factor) - np.log(self.factor))

    def sample(self, size: int, rng: np.random.Generator) -> Array:
        return self.factor * self.error.sample(size, rng)

    def cdf(self, e: Array) -> Array:
        return self.error.cdf(e / self.factor)

    def characteristic(self, t: Array) -> Transform:
        return self.error.characteristic(t * self.factor)

    def mode(self) -> Array:
        return self.factor * self.error.mode()

    def known_mode(self) -> Array:
        return self.factor * self.error.known_mode()

    def spread(self) -> Array:
        return self.factor * self.error.spread()

    def has_pole(self) -> bool:
        return self.error.has_pole()

    def variance(self, x: Array) -> Array:
        return self.factor**2 * self.error.variance(x / self.factor)

    def kinks(self, x: Array) -> Array:
        own = self.error.kinks(x / self.factor)
        return self.factor * own if own.size else own


@attrs.frozen(eq=False)
class _Linked(Wrapped[ErrorModel]):
    """Any error, as a law of x given the standard value."""

    name: ClassVar[str] = "linked"

    row_location: Array = attrs.field(converter=per_row)
    row_scale: Array = attrs.field(converter=per_row)
    row_outer: Array = attrs.field(converter=per_row)
    link: Link
    pivot: float
    bulk: tuple[float, float] | None

    @property
    def traits(self) -> frozenset[str]:  # type: ignore[override]
        return (self.error.traits | {self.error.name}) - {"additive"}

    @property
    def domain(self) -> tuple[float, float]:  # type: ignore[override]
        return self.link.lower, self.link.upper

    @property
    def pooled(self) -> tuple[str, ...]:  # type: ignore[override]
        return ()

    def pooling(self, x: Array) -> Pooling:
        return Pooling.NONE

    def log_likelihood(self, x: Array, theta: Array) -> Array:
        return self.error.log_likelihood(x, self._map.true(theta))

    def simulate(self, theta: Array, rng: np.random.Generator) -> Array:
        return self.error.simulate(self._map.true(theta), rng)

    def centre(self, x: Array) -> Array:
        return self._standard(self.error.centre(x))

    def resolution(self, x: Array) -> Array:
        centre, resolution = np.clip(self.error.centre(x), *self.domain), self.error.resolution(x)
        ends = np.clip([centre - resolution, centre + resolution], *self.domain)
        lower, upper = self._standard(ends)
        width = resolution * (upper - lower) / (ends[1] - ends[0])
        return np.asarray(np.maximum(width, 4 * np.spacing(np.abs(upper))))

    def kinks(self, x: Array) -> Array:
        own = self.error.kinks(x)
        return self._standard(own) if own.size else own

    @property
    def _map(self) -> Standardising:
        return Standardising(
            self.link, self.pivot, self.row_location, self.row_scale, self.bulk, self.row_outer
        )

    def _standard(self, theta: Array) -> Array:
        u = self._map.standard(theta)
        if self.link.name == "identity":
            return u
        near = np.clip(u, *self.link.inverse(self.pivot + np.array([-FARTHEST, FARTHEST])))
        return np.where((theta <= self.link.lower) | (theta >= self.link.upper), u, near)
