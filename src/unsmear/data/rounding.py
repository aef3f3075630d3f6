"""Tells whether measurements were rounded. Their few distinct values could otherwise pass for structure."""

from typing import Self

import attrs
import numpy as np

from unsmear.arrays import thinning
from unsmear.data.observations import Observations

ROWS_INSPECTED = 2000
# Fewer distinct values can lie on a lattice by chance.
FEWEST_VALUES = 5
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
        if values.size < FEWEST_VALUES or (values.size == len(rows) and rows.weights.max() <= 1):
            return None
        weights, gaps = np.bincount(tie, rows.weights), np.diff(values)
        commonest = values[np.argmax(weights)]
        for guess in (np.quantile(gaps, 0.5, method="lower"), gaps.min()):
            steps = np.round(gaps / guess)
            whole = np.abs(gaps / guess - steps) < SLACK
            step = gaps[whole].sum() / steps[whole].sum()
            position = (values - commonest) / step
            on_lattice = np.abs(position - np.round(position)) < SLACK
            # Any values lie on a lattice that is as fine as floating point.
            is_coarse = SLACK * step > np.spacing(np.abs(values).max())
            if (
                is_coarse
                and on_lattice.sum() >= FEWEST_VALUES
                and weights[on_lattice].sum() >= LEAST_SHARE * rows.n
            ):
                return cls(float(commonest), float(step))
        return None
