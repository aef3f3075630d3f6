"""The share of a list that is expected to be false, from each row's own chance of being false."""

from collections.abc import Sequence
from typing import Self

import attrs
import numpy as np

from unsmear.arrays import Array

# A tally of more rows than this rounds their chances to so many binary digits, which bounds its size.
MOST_EXACT_ROWS, DIGITS = 2_000_000, 13


def false_share(chance: Array) -> Array:
    """For each row, the mean chance among the rows whose chance is no larger. Of `lfsr`, this is the s-value.

    Tied rows enter a list together. NaN stays NaN, and each column of a matrix is a list of its own.
    """
    if chance.ndim > 1:
        return np.column_stack([false_share(column) for column in chance.T])
    order = np.argsort(chance)
    ordered = chance[order]
    share = np.cumsum(ordered) / np.arange(1, chance.size + 1)
    if (is_tied := ordered[1:] == ordered[:-1]).any():
        last = np.flatnonzero(np.append(~is_tied, True))
        share = share[last].repeat(np.diff(last, prepend=-1))
    found = np.empty_like(share)
    found[order] = share
    return found


@attrs.frozen(eq=False)
class Tally:
    """The distinct chances in some parts of a table of `rows` rows, for one that is read a part at a time."""

    chance: Array
    count: Array
    rows: int

    @classmethod
    def of(cls, chance: Array, rows: int) -> Self:
        """The tally of one part."""
        distinct, count = np.unique(_rounded(chance[~np.isnan(chance)], rows), return_counts=True)
        return cls(distinct, count.astype(np.float64), rows)

    @classmethod
    def merge(cls, parts: Sequence[Self]) -> Self:
        """The tally of all these parts."""
        distinct, place = np.unique(np.concatenate([part.chance for part in parts]), return_inverse=True)
        count = np.bincount(place, np.concatenate([part.count for part in parts]))
        return cls(distinct, count.astype(np.float64), parts[0].rows)

    def false_share(self, chance: Array) -> Array:
        """What `false_share` of the whole table gives for this part."""
        if self.chance.size == 0:
            return chance
        # Interpolated, since a chance that is computed again may differ from the tallied one in its last digits.
        share = np.cumsum(self.chance * self.count) / np.cumsum(self.count)
        found = np.interp(_rounded(chance, self.rows), self.chance, share)
        return np.where(np.isnan(chance), np.nan, found)


def _rounded(chance: Array, rows: int) -> Array:
    if rows <= MOST_EXACT_ROWS:
        return chance
    fraction, exponent = np.frexp(chance)
    return np.asarray(np.ldexp(np.rint(fraction * 2**DIGITS), exponent - DIGITS))
