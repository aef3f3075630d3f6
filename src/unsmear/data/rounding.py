"""Tells whether measurements were rounded. Their few distinct values could otherwise pass for structure."""

from typing import Self

import attrs
import numpy as np

from unsmear.arrays import Array, Mask, thinning
from unsmear.data.observations import Observations

ROWS_INSPECTED = 2000
# Fewer distinct values can lie on a lattice by chance, or be clusters if they are over `NEAR` resolutions apart.
FEWEST_VALUES, NEAR = {"near": 3, "far": 5}, 4
# A value is common at this share of the commonest one's weight.
COMMON = 0.1
# In steps: how far floating point may have moved a rounded value.
SLACK = 0.01
# Some rows may have been filled in, or recorded more finely.
LEAST_SHARE = 0.9


@attrs.frozen
class Rounding:
    """The rows' own estimates are `value` plus whole multiples of `step`."""

    value: float
    step: float

    @classmethod
    def of(cls, rows: Observations) -> Self | None:
        """The lattice that the rows lie on, if some of them are tied and there is one."""
        rows = rows.take(thinning(len(rows), ROWS_INSPECTED / len(rows)))
        values, tie = np.unique(rows.centre, return_inverse=True)
        if values.size < FEWEST_VALUES["near"] or (values.size == len(rows) and rows.weights.max() <= 1):
            return None
        weights = np.bincount(tie, rows.weights)
        common = values[weights > COMMON * weights.max()]
        # The usual gap between common values is untroubled by odd ones, but skips steps where ties are few.
        for gaps, level in ((np.diff(common), 0.5), (np.diff(values), 0.0)):
            if gaps.size:
                lattice = cls(
                    float(values[np.argmax(weights)]), _step(gaps, np.quantile(gaps, level, method="lower"))
                )
                is_near = lattice.step <= NEAR * np.median(rows.resolution)
                held = lattice._holds(values)
                if (
                    held.sum() >= FEWEST_VALUES["near" if is_near else "far"]
                    and weights[held].sum() >= LEAST_SHARE * rows.n
                ):
                    return lattice
        return None

    def near(self, place: float) -> Self:
        """The same lattice, with its `value` nearest to this place."""
        return attrs.evolve(self, value=self.value + self.step * round((place - self.value) / self.step))

    def _holds(self, values: Array) -> Mask:
        """Which values lie on the lattice. Where it is as fine as floating point, that would mean nothing."""
        position = (values - self.value) / self.step
        return np.asarray(
            (np.abs(position - np.round(position)) < SLACK) & (np.spacing(np.abs(values)) < SLACK * self.step)
        )


def _step(gaps: Array, guess: float) -> float:
    """A more exact step, from the gaps that are whole multiples of the guess."""
    steps = np.round(gaps / guess)
    whole = np.abs(gaps / guess - steps) < SLACK
    return float(gaps[whole].sum() / steps[whole].sum())
