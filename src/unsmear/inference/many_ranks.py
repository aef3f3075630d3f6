"""Ranks among many rows, without simulating whole rankings.

Let S[j](t) be the chance that row j's true value exceeds t. The number of rows above t is nearly normal, with mean
sum S[j] and variance sum S[j] (1 - S[j]). A row's rank is one more than that number at its own true value, with its
own terms taken out of both sums.
"""

from typing import Self

import attrs
import numpy as np
from scipy.special import ndtr, ndtri

from unsmear.arrays import Array, chunks
from unsmear.model.observations import Observations
from unsmear.priors.prior import Prior
from unsmear.quadrature.by_row import quantiles_of, stratified_levels

# The two sums are estimated from this many draws in all, within these limits for each row.
POOLED_DRAWS, FEWEST_DRAWS, MOST_DRAWS = 1_000_000, 3, 200
# A row's expected rank is averaged over its quantiles at these normal scores.
SCORES = np.linspace(-2.5, 2.5, 11)
# The edge of the top is tried at this many places, out to this normal score. More serve where few rows are near it.
EDGES, EDGES_AMONG_FEW, EDGE_REACH, FEW = 8, 32, 3.5, 4.0
# Among this many rows, the outermost places will do if no row is likelier than this to lie between them.
SHARP_ROWS, SHARP_CHANCE = 200_000, 0.05
# A count of few rows stays this near its mean, and a chance below this is taken to be a Poisson rate.
COUNT_REACH, UNLIKELY = 48, 0.01


@attrs.frozen(eq=False)
class CountAbove:
    """The mean and variance of the number of rows above a value, from `draws` draws of each row."""

    values: Array
    """All the draws, in order."""
    variances: Array
    """At a value with none of the draws below it, then with one, and so on."""
    draws: int

    @classmethod
    def of(cls, values: Array) -> Self:
        """From each row's draws in order, with shape (draw, row)."""
        draws, rows = values.shape
        above = np.linspace(1, 0, draws + 1)
        steps = np.diff(above * (1 - above)) * draws / (draws - 1)
        # A stable sort takes tied rows in step: the first draw of each, then the second.
        order = np.argsort(values, axis=None, kind="stable")
        return cls(values.take(order), np.append(0, np.cumsum(steps[order // rows])), draws)

    def at(self, theta: Array, within: Array) -> tuple[Array, Array]:
        """At values that lie this far `within` their ties."""
        below, order = np.empty(theta.shape, dtype=np.intp), np.argsort(theta, axis=None)
        # Searching in order is several times quicker.
        below.put(order, np.searchsorted(self.values, theta.take(order)))
        place, is_tied = below.astype(np.float64), self.values.take(below, mode="clip") == theta
        ties = np.searchsorted(self.values, theta[is_tied], side="right") - below[is_tied]
        place[is_tied] += within[is_tied] * ties
        return (self.values.size - place) / self.draws, self.variances[place.astype(np.intp)]

    def value_with(self, count: Array) -> tuple[Array, Array]:
        """The values that this many rows are expected to exceed, and how far within their ties they lie."""
        place = np.clip(self.values.size - count * self.draws, 0, self.values.size - 0.5)
        theta = self.values[place.astype(np.intp)]
        first, last = (np.searchsorted(self.values, theta, side) for side in ("left", "right"))
        return theta, (place - first) / (last - first)


def approximate_ranks(
    prior: Prior, rows: Observations, level: float, top: int | None, rng: np.random.Generator
) -> dict[str, Array]:
    """The columns that `ranks` describes."""
    size, reach = len(rows), ndtri((1 + level) / 2)
    draws = int(np.clip(POOLED_DRAWS // size, FEWEST_DRAWS, MOST_DRAWS))
    own = ndtr(np.append([reach, -reach], SCORES))[:, None]
    levels = np.vstack([own.repeat(size, axis=1), stratified_levels(draws, size, rng)])
    values, within = quantiles_of(prior.posteriors_by_block(rows), levels)
    count = CountAbove.of(values[own.size :])
    weights = np.exp(-(SCORES**2) / 2) / np.exp(-(SCORES**2) / 2).sum()
    found = np.empty((3, size))
    for chunk in chunks(size):
        mean, variance = count.at(values[: own.size, chunk], within[: own.size, chunk])
        rank, variance = mean + own, (variance - own * (1 - own)).clip(0)
        # The row's own doubt and that of the others are independent, so they add as squares.
        middle = rank[2 + SCORES.size // 2]
        margin = np.sqrt((rank[:2] - middle) ** 2 + reach**2 * variance[:2])
        found[:, chunk] = weights @ rank[2:], np.rint(middle - margin[0]), np.rint(middle + margin[1])
    columns = dict(zip(("rank", "rank_lower", "rank_upper"), found.clip(1, size), strict=True))
    return columns if top is None else {**columns, "prob_top": _chance_of_top(prior, rows, count, top)}


def _chance_of_top(prior: Prior, rows: Observations, count: CountAbove, top: int) -> Array:
    """The chance that fewer than `top` other rows exceed a row, summed over where it lies about the edge of the top."""
    if top == len(rows):
        return np.ones(top)
    sd = np.sqrt(count.at(*count.value_with(np.array([top])))[1][0].clip(1, top))
    # A count near zero or near all the rows is skewed, so the steps are even on the scale that steadies its variance.
    angle = np.arcsin(np.sqrt(top / (len(rows) + 1)))
    scores = np.linspace(-EDGE_REACH, EDGE_REACH, EDGES if sd > FEW else EDGES_AMONG_FEW)
    angles = (angle - scores * sd / (len(rows) * np.sin(2 * angle))).clip(0, np.pi / 2)
    # A gap between the top and the rest gets an edge on either side.
    beside_gap = [] if sd > FEW else [top - 0.01, top + 0.01]
    edges, within = count.value_with(np.sort(np.append(len(rows) * np.sin(angles) ** 2, beside_gap))[::-1])
    if len(rows) >= SHARP_ROWS:
        ends = [(prior.posterior(rows, {}, edges[j]), within[j]) for j in (0, -1)]
        most, least = (sides["above"] + sides["at"] * (1 - share) for sides, share in ends)
        if np.max(most - least) < SHARP_CHANCE:
            return np.asarray((most + least) / 2).clip(0, 1)
    above = np.empty((edges.size, len(rows)))
    for block, posterior in prior.posteriors_by_block(rows):
        _, at, beyond = posterior.sides(edges[:, None].repeat(block.size, axis=1))
        above[:, block] = beyond + at * (1 - within[:, None])
    room = np.array([(_room_among_many if sd > FEW else _room_among_few)(chances, top) for chances in above])
    between = -np.diff(above, axis=0) * (room[1:] + room[:-1]) / 2
    return np.asarray((between.sum(axis=0) + above[-1]).clip(0, 1))


def _room_among_many(chance: Array, top: int) -> Array:
    """For each row, the chance that fewer than `top` of the others succeed, if each has its own `chance`."""
    mean, variance = (terms.sum() - terms for terms in (chance, chance * (1 - chance)))
    return np.asarray(ndtr((top - 0.5 - mean) / np.sqrt(variance.clip(1e-6))))


def _room_among_few(chance: Array, top: int) -> Array:
    """The same where the count is far from normal, by inverting its characteristic function."""
    counts = round(chance.sum()) + np.arange(-COUNT_REACH, COUNT_REACH + 1)
    w = np.exp(2j * np.pi * np.arange(counts.size) / counts.size)
    fails, succeeds = chance < UNLIKELY, chance > 1 - UNLIKELY
    factors = 1 + chance[~fails & ~succeeds, None] * (w - 1)
    # Of the rows that are nearly sure of their side, the number that fall on the other is about Poisson.
    surprises = np.exp(chance[fails].sum() * (w - 1) + (1 - chance[succeeds]).sum() * (1 / w - 1))
    whole = factors.prod(axis=0) * w ** succeeds.sum() * surprises
    terms = whole * (w ** -counts[counts < top, None]).sum(axis=0) / counts.size
    room = np.where(succeeds, (terms / w).sum().real, terms.sum().real)
    room[~fails & ~succeeds] = (terms / factors).sum(axis=1).real
    return np.asarray(room)
