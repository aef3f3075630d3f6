"""How much signal the data hold at each frequency, and so how much a linear inverse should be damped.

At frequency t the data estimate the true values' characteristic function with variance 1 / D(t),
where the precision D is the sum of the errors' squared transforms. If its squared modulus is about S(t),
the best linear estimate divides by D + 1 / S in place of D (Wiener's filter).

S is not known. Each candidate falls through 1 / D at some crossing frequency, with some shape. Candidates
are weighed by Whittle's likelihood and their filters averaged, which is steadier than choosing one.
"""

from collections.abc import Iterator
from typing import Self

import attrs
import numpy as np

from unsmear.arrays import Array
from unsmear.data.error_classes import ErrorClasses
from unsmear.data.problem import Problem
from unsmear.toolkit.linear.window import Window

# At the crossing S falls as t to the power of minus these, and goes on as a power or as an exponential.
SLOPES = np.array([4.0, 8.0, 16.0])
CROSSINGS = 48
# Neighbouring frequencies are pooled into at most this many bands, evenly spaced in their logs.
BANDS = 96
# Signal-to-noise ratios above this all mean "keep", so how well a shape fits them must not count.
CLEAR = 1e4
# Where D is lower than this, even S = 1 would be mostly noise.
LEAST_PRECISION = 0.3
# In inverse scales: the first limit, which holds all the signal of most smooth densities.
FIRST_LIMIT = 24
# A filter that keeps this share at half its highest frequency may have signal beyond it.
STILL_OPEN = 0.5
TINY = 1e-200


def frequency_limits(problem: Problem, window: Window, first: float, last: float) -> Iterator[float]:
    """Ever higher frequencies to look up to: at most `first`, then on to `last` or until the errors hide all."""
    classes = ErrorClasses.of(problem.bins)
    if problem.rounding:
        last = min(last, np.pi / problem.rounding.step)
    t = np.geomspace(min(0.5 / window.scale, last), last, 64)
    seen = np.flatnonzero(classes.precision(t) > _least_precision(classes.weight.sum()))
    highest = float(t[min(seen.max(initial=0) + 1, t.size - 1)])
    limit = min(FIRST_LIMIT / window.scale, first)
    while limit < highest:
        yield limit
        limit *= 3
    yield highest


@attrs.frozen(eq=False)
class Spectrum:
    """log S at the frequencies `t`. Beyond them there is taken to be no signal."""

    t: Array
    log_signal: Array
    kept: Array
    """The filter, S D / (1 + S D)."""

    @classmethod
    def fit(cls, t: Array, power: Array, precision: Array) -> Self:
        """From evenly spaced `t` that start at zero. `power` is D times the estimate's squared modulus."""
        n, usable = precision[0], slice(1, _usable_count(power, precision))
        # Frequencies closer than the inverse of the data's width repeat each other. This is the width's
        # share of the period, by Parseval's identity, doubled as simulation found best.
        independent = 2 / (1 + 2 * max(np.sum(power[usable] - 1) / n, 0))

        count, t, power, precision = _in_bands(t[usable], power[usable], precision[usable])

        # The envelope passes over the zeros of an error's transform, where S need not rise.
        envelope = np.log(np.maximum.accumulate(precision[::-1])[::-1])
        faint = t[np.argmax(np.r_[power[:-1] < 10, True])]
        crossing = np.geomspace(faint / 2, t[-1], CROSSINGS)[:, None]
        falls = np.stack([np.log(t / crossing), t / crossing - 1])
        log_signal = -np.interp(crossing, t, envelope) - SLOPES[:, None, None, None] * falls
        ratio = np.exp(np.clip(log_signal, -60, 0)) * precision

        expected = 1 + np.minimum(ratio, CLEAR)
        deviance = (np.log(expected) + np.minimum(power, CLEAR) / expected) @ count
        # The prior leans a little towards smoother estimates.
        log_weight = -independent * deviance - np.log(crossing[:, 0] / t[-1])
        weight = np.exp(log_weight - log_weight.max())
        lost = np.tensordot(weight, 1 / (1 + ratio), 3)
        kept = np.tensordot(weight, ratio / (1 + ratio), 3)
        return cls(t, np.log(kept / lost / precision), kept / weight.sum())

    def ridge(self, t: Array) -> Array:
        """1 / S, which is zero at t = 0 so that the total mass is kept."""
        return np.where(t > 0, np.exp(-np.interp(t, self.t, self.log_signal, right=np.log(TINY))), 0)

    def cutoff(self, share: float = 0.5) -> float:
        """The first frequency beyond which the filter stays under `share`."""
        return float(self.t[min(np.flatnonzero(self.kept >= share).max(initial=0) + 1, self.t.size - 1)])

    def ends_before(self, limit: float) -> bool:
        """Whether looking beyond `limit` would find nothing more."""
        return self.cutoff(STILL_OPEN) < limit / 2


def _least_precision(n: float) -> float:
    return min(LEAST_PRECISION, n / 20)


def _usable_count(power: Array, precision: Array) -> int:
    """How many frequencies come before the errors hide everything, or rounded data repeat their spectrum."""
    count = int(np.flatnonzero(precision > _least_precision(precision[0]))[-1]) + 1
    # No characteristic function exceeds one. Where the estimate does so after dying down, it is an artefact.
    echo = np.flatnonzero((power > 1.5 * precision + 25) & (np.minimum.accumulate(power) < 3))
    return max(min(count, echo[0] * 2 // 3) if echo.size else count, 3)


def _in_bands(t: Array, power: Array, precision: Array) -> tuple[Array, Array, Array, Array]:
    """The number of frequencies in each band, and the means of the arguments there."""
    starts = np.unique(np.geomspace(1, t.size + 0.5, BANDS).astype(np.intp)) - 1
    count = np.diff(starts, append=t.size).astype(np.float64)
    t, power, precision = np.add.reduceat([t, power, precision], starts, axis=1) / count
    return count, t, power, np.maximum(precision, TINY)
