"""Posterior means, quantiles and probabilities for ordinary rows."""

from collections.abc import Iterator, Mapping
from functools import cached_property

import attrs
import numpy as np
from scipy.special import ndtri

from unsmear.arrays import Array, Indices
from unsmear.model.observations import Observations
from unsmear.model.pieces import Pieces
from unsmear.quadrature.blocking import row_blocks
from unsmear.quadrature.log_odds import LogOdds
from unsmear.quadrature.marginal import is_worth_interpolating
from unsmear.quadrature.smoothed import smoothed_summaries
from unsmear.quadrature.summary import Summary
from unsmear.quadrature.tiles import RowFunction

# Interpolation error allowed: in posterior sds for moments and quantiles, relative for probabilities.
MOMENT_TOLERANCE = 2e-5
# A quantile is less smooth than the rest, so its estimated error gets a tenth of the 1e-3 that is promised.
QUANTILE_TOLERANCE = 1e-4
PROBABILITY_TOLERANCE = 1e-4
# Smaller probabilities come from the floor under the pieces' weights, and are zero.
LEAST_PROBABILITY = 1e-300
SIDES = ("below", "at", "above")


@attrs.frozen(eq=False)
class RowPosterior(RowFunction):
    """The "mean", the "sd", the named `quantiles` and, given a `null`, the chance of each of `SIDES`.

    A row that is impossible under the prior gets NaN. No piece of the prior may straddle the null.
    """

    prior: Pieces
    quantiles: Mapping[str, float]
    null: float | None

    @property
    def names(self) -> list[str]:
        """The quantities, in order."""
        return ["mean", "sd", *self.quantiles, *(() if self.null is None else SIDES)]

    def directly(self, rows: Observations) -> Array:
        return self._in_range(self._values(rows, as_log_odds=False)[0])

    def can_interpolate(self, rows: Observations) -> bool:
        # Interpolation could pick the wrong atom for a quantile.
        return is_worth_interpolating(self.prior, rows) and not (self.quantiles and self.prior.is_atom.all())

    def smoothly(self, rows: Observations) -> tuple[Array, Array]:
        """With quantiles as their log odds under the prior, and probabilities in logs."""
        values, allowed = self._values(rows, as_log_odds=True)
        allowed[:2], allowed[self._of_sides] = MOMENT_TOLERANCE * values[1], PROBABILITY_TOLERANCE
        values[self._of_sides] = np.log(np.maximum(values[self._of_sides], LEAST_PROBABILITY / 10))
        return values, allowed

    def allowed_across(self, smooth: Array, allowed: Array) -> Array:
        """Between two nodes a quantile may cross a valley of the prior, where a small error moves it far."""
        least, sd = super().allowed_across(smooth, allowed), smooth[1].min(axis=1)
        for log_odds, own in zip(smooth[self._of_quantiles], least[self._of_quantiles], strict=True):
            slope = self._log_odds.least_slope(log_odds.min(axis=1), log_odds.max(axis=1))
            np.minimum(own, QUANTILE_TOLERANCE * sd * slope, out=own)
        return least

    def restored(self, smooth: Array) -> Array:
        for log_odds in smooth[self._of_quantiles]:
            log_odds[:] = self._log_odds.at(log_odds)
        np.exp(smooth[self._of_sides], out=smooth[self._of_sides])
        return self._in_range(smooth)

    @property
    def _of_quantiles(self) -> slice:
        return slice(2, 2 + len(self.quantiles))

    @property
    def _of_sides(self) -> slice:
        return slice(2 + len(self.quantiles), None)

    @cached_property
    def _log_odds(self) -> LogOdds:
        return LogOdds(self.prior)

    def _in_range(self, values: Array) -> Array:
        for name, column in zip(self.names, values, strict=True):
            if name in SIDES:
                column *= column >= LEAST_PROBABILITY
            ends = (0, 1) if name in SIDES else (0, np.inf) if name == "sd" else self.prior.ends
            column.clip(*ends, out=column)
        return values

    def _values(self, rows: Observations, as_log_odds: bool) -> tuple[Array, Array]:
        """The values and, for quantiles that come `as_log_odds`, the error allowed in each."""
        values, allowed = np.empty((2, len(self.names), len(rows)))
        levels = np.array([*self.quantiles.values()])[:, None]
        for block, found in self._summaries(rows, levels):
            quantiles = found.quantiles(rows.take(block))
            if as_log_odds and self.quantiles:
                quantiles, allowed[self._of_quantiles, block] = self._as_log_odds(found, quantiles, levels)
            own = np.vstack([found.mean, found.sd, quantiles, found.sides])
            own[:, ~np.isfinite(found.log_marginal)] = np.nan
            values[:, block] = own
        return values, allowed

    def _summaries(self, rows: Observations, levels: Array) -> Iterator[tuple[Indices, Summary]]:
        is_left = np.ones(len(rows), dtype=bool)
        yield from smoothed_summaries(self.prior, rows, levels, self.null, is_left)
        if (rest := np.flatnonzero(is_left)).size:
            for block, pieces in row_blocks(self.prior, rows.take(rest), self.null):
                yield rest[block], Summary.of(pieces, rows.take(rest[block]), levels, self.null)

    def _as_log_odds(self, found: Summary, quantiles: Array, levels: Array) -> tuple[Array, Array]:
        prior, piece = found.prior, found.piece
        log_odds, slope, density = self._log_odds.log_odds(
            _parents(self.prior, prior)[piece], quantiles, found.within
        )
        by_level = _normal_height(levels) * prior.mass[piece] / found.weight
        mass_per_sd = np.where(prior.is_atom[piece], by_level, np.minimum(by_level, found.sd * density))
        # Less what rounding costs, which rules out an empty valley between two humps.
        return log_odds, QUANTILE_TOLERANCE * mass_per_sd * slope - 1e-13


def _parents(whole: Pieces, parts: Pieces) -> Indices:
    """The piece of `whole` from which each of the parts was cut."""
    piece = whole.locate(parts.lower)[0]
    return piece - (parts.is_atom & ~whole.is_atom[piece])


def _normal_height(level: Array) -> Array:
    """The probability per sd at this quantile of a normal posterior."""
    return np.asarray(np.exp(-(ndtri(level) ** 2) / 2) / np.sqrt(2 * np.pi))
