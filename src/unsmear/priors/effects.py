"""Effects of what is known about a row: a sum of terms, each a smooth function or one value for each category."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, Self, TypeAlias

import attrs
import numpy as np
import pandas as pd
from numpy.polynomial.legendre import legvander

from unsmear.arrays import Array, Indices, Mask

Features: TypeAlias = Mapping[str, Any]
"""Columns by name: the covariates, and the parameter of the error that says how precise a row is."""

# Two numbers interact through polynomials of up to this degree in each.
JOINT_DEGREE = 4
# Joins the labels of two categories. No label holds it.
SEPARATOR = "\x1f"


def _tuple(values: Any) -> tuple[Any, ...]:
    return tuple(values)


def _floats(values: Any) -> Array:
    return np.asarray(values, dtype=np.float64)


@attrs.frozen
class Axis:
    """How a numeric column enters its effects. They are constant below `lowest` and above `highest`.

    A smooth effect is a straight line plus a polynomial in asinh((value - origin) / knee). That is nearly the
    value itself if the knee is large, and nearly its log if it is small, so it serves any skewness.
    """

    lowest: float
    highest: float
    centre: float
    unit: float
    origin: float
    knee: float
    first: float
    last: float
    """The polynomial runs from `first` to `last`, which leave out far values."""
    degree: int
    means: tuple[float, ...] = attrs.field(default=(0.0,) * JOINT_DEGREE, converter=_tuple)
    """Of the first polynomials over the fitted rows. Products of centred ones leave each column its own effect."""
    with_inverse: bool = False
    """Whether one over the value is a further function, as suits the size of an error."""

    def warped(self, values: Array) -> Array:
        """The polynomial's argument, from -1 to 1."""
        first, last = np.arcsinh((np.array([self.first, self.last]) - self.origin) / self.knee)
        t = np.arcsinh((np.clip(values, self.first, self.last) - self.origin) / self.knee)
        return np.asarray((2 * t - first - last) / (last - first))

    def basis(self, values: Array) -> Array:
        """With shape (function, row): the straight line, Legendre polynomials from degree one, and any inverse."""
        functions = legvander(self.warped(values), self.degree).T
        functions[0] = (np.clip(values, self.lowest, self.highest) - self.centre) / self.unit
        if self.with_inverse:
            return np.vstack([functions, self.centre / np.clip(values, self.lowest, self.highest)])
        return np.asarray(functions)

    def centred(self, values: Array) -> Array:
        """The first polynomials less their means, with shape (degree, row)."""
        degree = min(self.degree, JOINT_DEGREE)
        return np.asarray((legvander(self.warped(values), degree)[:, 1:] - self.means[:degree]).T)

    def is_beyond(self, values: Array, margin: float) -> Mask:
        """Which values lie outside by more than this share of the range, on the warped scale."""
        lowest, highest = np.arcsinh((np.array([self.lowest, self.highest]) - self.origin) / self.knee)
        t, slack = np.arcsinh((values - self.origin) / self.knee), margin * (highest - lowest)
        return np.asarray((t < lowest - slack) | (t > highest + slack))


def basis_of(names: tuple[str, ...], axes: Mapping[str, Axis], features: Features) -> Array:
    """The functions of one number, or the products of those of two, with shape (function, row)."""
    if len(names) == 1:
        return axes[names[0]].basis(features[names[0]])
    first, second = (axes[name].centred(features[name]) for name in names)
    return np.asarray((first[:, None] * second).reshape(-1, first.shape[1]))


def groups_of(names: tuple[str, ...], features: Features) -> tuple[Indices, list[str]]:
    """Each row's group, by one category or by a pair of them, and the groups' labels."""
    columns = [features[name] for name in names]
    sizes = [len(column.categories) for column in columns]
    number, present = pd.factorize(np.ravel_multi_index([column.codes for column in columns], sizes))
    labels = [
        np.asarray(c.categories)[codes]
        for c, codes in zip(columns, np.unravel_index(present, sizes), strict=True)
    ]
    return number, [SEPARATOR.join(parts) for parts in zip(*labels, strict=True)]


@attrs.frozen(eq=False)
class Term:
    """A smooth effect of `numbers`. With `categories` it is a level for each group, or a slope on one number."""

    numbers: tuple[str, ...] = attrs.field(converter=_tuple)
    categories: tuple[str, ...] = attrs.field(converter=_tuple)
    probability: float
    """That there is any such effect. The coefficients are averaged over that."""
    coefficients: Array = attrs.field(converter=_floats)
    covariance: Array = attrs.field(converter=_floats)
    """Given the other terms. For groups it is only the diagonal, and the last entries are a new group's."""
    centre: Array = attrs.field(converter=_floats)
    """The functions' means, which are subtracted from them."""
    labels: list[str] = attrs.field(factory=list)
    inflation: float = 1.0
    """How many times larger the variances are once the other terms are not given, as they resemble this one."""

    @property
    def names(self) -> tuple[str, ...]:
        """The columns that it depends on."""
        return self.categories + self.numbers

    def at(self, axes: Mapping[str, Axis], features: Features) -> tuple[Array, Array]:
        """Each row's effect, and its variance."""
        if not self.categories:
            basis = basis_of(self.numbers, axes, features) - self.centre[:, None]
            return self.coefficients @ basis, np.einsum("kr,kr->r", self.covariance @ basis, basis)
        number, labels = groups_of(self.categories, features)
        group = self._index.get_indexer(pd.Index(labels, dtype=object))[number]
        slope = axes[self.numbers[0]].warped(features[self.numbers[0]]) - self.centre if self.numbers else 1.0
        return slope * self.coefficients[group], slope**2 * self.covariance[group]

    def likelier(self, factor: float) -> Self:
        """A smooth term, as it would be if the prior odds of there being any were this many times higher."""
        ratio = factor / (1 + (factor - 1) * self.probability)
        spread = ratio * (self.covariance + (1 - ratio) * np.outer(self.coefficients, self.coefficients))
        return attrs.evolve(
            self,
            probability=ratio * self.probability,
            coefficients=ratio * self.coefficients,
            covariance=spread,
        )

    def drawn(self, rng: np.random.Generator) -> Self:
        """The term with a draw from the posterior of its coefficients."""
        if self.categories:
            return attrs.evolve(self, coefficients=rng.normal(self.coefficients, np.sqrt(self.covariance)))
        values, vectors = np.linalg.eigh(self.covariance)
        return attrs.evolve(
            self, coefficients=self.coefficients + vectors @ rng.normal(0, np.sqrt(values.clip(0)))
        )

    @cached_property
    def _index(self) -> "pd.Index[Any]":
        return pd.Index(self.labels, dtype=object)


def _terms(terms: Any) -> tuple[Term, ...]:
    return tuple(term if isinstance(term, Term) else Term(**term) for term in terms)


@attrs.frozen(eq=False)
class Predictor:
    """An intercept plus terms."""

    intercept: float
    terms: tuple[Term, ...] = attrs.field(default=(), converter=_terms)

    def at(self, axes: Mapping[str, Axis], features: Features, rows: int) -> tuple[Array, Array]:
        """Each row's value, and the variance of its terms."""
        value, variance = np.full(rows, float(self.intercept)), np.zeros(rows)
        for term in self.terms:
            effect, doubt = term.at(axes, features)
            value += effect
            variance += doubt
        return value, np.maximum(variance, 0)
