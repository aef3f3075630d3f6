"""A Gibbs sampler for a mixture of sparse factor models, and the record of its draws."""

from typing import Self

import attrs
import numpy as np

from unsmear.toolkit import Array, Indices, Mask
from unsmear_multivariate import sweeps
from unsmear_multivariate.likelihoods import log_likelihoods
from unsmear_multivariate.table import Table

# Likelihoods held at once.
MOST_NUMBERS = 1 << 20
# Runs are shortened for tables with more numbers than this, which leave less doubt to average over.
SMALL_TABLE, FEWEST_SWEEPS = 5000, 10
# A coordinate has only a trace of a pattern if it has under this share of the largest sd, and adds
# less log-likelihood than this.
TRACE_SHARE, TRACE_GAIN = 0.25, 12.0
# A run is still climbing if its second half's log-likelihood is above its first's by this many of its own sds
# (a steady climb gives 3.5), and by enough to matter: this much, and this much more for each row.
CLIMB_SDS, LEAST_CLIMB, CLIMB_PER_ROW = 2.5, 2.0, 1e-3


@attrs.frozen(eq=False)
class Draws:
    """Mixtures in standard units. Each array begins with the axes (draw, cluster)."""

    mass: Array
    """With a last axis for the scales."""
    W: Array
    scales: Array
    score: float
    """The sum of each row's log-likelihood had it been left out, as estimated by WAIC (Watanabe 2010)."""
    is_climbing: bool = False
    """Whether the log-likelihood rose throughout, so that the chain had not yet reached the posterior."""

    def averaged(self) -> tuple[Array, Array, Array]:
        """The mass, mean and covariance of each component, matched to those of all its draws together."""
        W = self.W
        mass = self.mass.mean(axis=0)
        share = self.mass / self.mass.sum(axis=0)
        # Measured from the first draw, so that a mean which never moves has a variance of exactly zero.
        location = W[0, :, None, :, -1] + np.einsum("tks,tkj->ksj", share, W[..., -1] - W[0, ..., -1])
        offset = W[:, :, None, :, -1] - location
        within = np.einsum("tks,tkjl->ksjl", share * self.scales**2, W[..., :-1] @ W[..., :-1].mT)
        cov = within + np.einsum("tksj,tksl->ksjl", share[..., None] * offset, offset)
        # The scales of a cluster without spread are all the same atom.
        is_atom = ~W[..., :-1].any(axis=(0, 2, 3))
        mass[is_atom, 0], mass[is_atom, 1:] = mass[is_atom].sum(axis=1), 0
        return mass.ravel(), location.reshape(mass.size, -1), cov.reshape(mass.size, *cov.shape[2:])


@attrs.define(eq=False)
class Chain:
    """The sampler's state. `likelihoods` explains W."""

    W: Array
    mass: Array
    """With shape (cluster, scale)."""
    pseudo_counts: Array
    """The Dirichlet prior of `mass`."""
    scales: Array
    about_null: bool
    rng: np.random.Generator
    prior: Array = attrs.field()
    """The mean, variance and log odds of each group of W's entries."""
    fixed: int = 0
    """How many of the first clusters stay as they are."""

    @prior.default
    def _vague(self) -> Array:
        return np.ones((len(self.W), self.W.shape[2] - self.W.shape[1] + 1, 3))

    def take(self, clusters: Indices) -> Self:
        """The chain of some of the clusters."""
        return attrs.evolve(
            self, **{name: getattr(self, name)[clusters] for name in ("W", "mass", "pseudo_counts", "prior")}
        )

    def log_marginal(self, table: Table) -> Array:
        """Each row's log-likelihood, less its log peak."""
        chances, largest = self.chances(table)
        return np.asarray(largest + np.log(chances.sum(axis=0)))

    def chances(self, table: Table, rows: slice = slice(None)) -> tuple[Array, Array]:
        """Mass times likelihood, of shape (component, row), over each row's largest; and the log of that largest."""
        log = log_likelihoods(self.W, self.scales, table.pairs, table.entries[rows])
        log = log.reshape(self.mass.size, -1)
        log += np.log(self.mass.reshape(-1, 1))
        largest = log.max(axis=0)
        log -= largest
        # In single precision, exp is several times quicker, unless it underflows.
        return np.exp(np.maximum(log, -80, dtype=np.float32)), largest

    def sweep(self, table: Table) -> Array:
        """Draws everything once. Returns each row's log-likelihood before that, less its log peak."""
        labels, log_likelihood = np.empty(len(table), np.intp), np.empty(len(table))
        step = MOST_NUMBERS // self.mass.size
        for start in range(0, len(table), step):
            rows = slice(start, start + step)
            chances, largest = self.chances(table, rows)
            total = chances.sum(axis=0)
            labels[rows] = sweeps.draw_labels(chances, total * self.rng.random(len(total), np.float32))
            log_likelihood[rows] = largest + np.log(total)
        counts = np.bincount(labels, table.weights, self.mass.size).reshape(self.mass.shape)
        mass = self.rng.standard_gamma(counts + self.pseudo_counts) + 1e-100
        self.mass = mass / mass.sum()
        cluster, scale = np.divmod(np.arange(mass.size), len(self.scales))
        sweeps.draw_clusters(
            self.W[self.fixed :], self.prior[self.fixed :], self.about_null, cluster[labels] - self.fixed,
            self.scales[scale][labels], table.pairs, table.entries, table.weights, self.rng,
        )  # fmt: skip
        return log_likelihood

    def advance(self, table: Table, count: int) -> None:
        """Sweeps without keeping anything."""
        for _ in range(_shortened(count, table)):
            self.sweep(table)

    def run(self, table: Table, count: int) -> Draws:
        """Sweeps, and keeps each draw."""
        count = _shortened(count, table)
        mass, W = np.empty((count, *self.mass.shape)), np.empty((count, *self.W.shape))
        first = self.sweep(table)
        (likelihood, total, squares), history = np.zeros((3, len(table))), np.empty(count)
        for draw in range(count):
            mass[draw], W[draw] = self.mass, self.W
            change = np.clip(self.sweep(table) - first, -50, 50)
            likelihood += np.exp(change)
            total += change
            squares += change**2
            history[draw] = table.weights @ change
        variance = (squares - total**2 / count) / (count - 1)
        # A lone far row varies far more than the approximation allows for, and must not decide between models.
        scores = (
            first + table.log_peak + np.log(likelihood / count) - np.minimum(variance, 2 * table.size + 2)
        )
        if self.about_null:
            W *= _members(W, mass * table.weights.sum(), self.scales)[:, :, None]
        return Draws(mass, W, self.scales, float(table.weights @ scores), _is_climbing(history, table))


def _is_climbing(history: Array, table: Table) -> bool:
    early, late = np.array_split(history, 2)
    least = LEAST_CLIMB + CLIMB_PER_ROW * table.weights.sum()
    return bool(late.mean() - early.mean() > max(CLIMB_SDS * late.std(), least))


def _shortened(count: int, table: Table) -> int:
    return max(
        round(count * min(SMALL_TABLE / table.x.size, 1) ** 0.5), min(count, FEWEST_SWEEPS), count // 6
    )


def _members(W: Array, counts: Array, scales: Array) -> Mask:
    """The coordinates that take part in each pattern. The others are set to exactly zero.

    A trace of an effect fits as well as none, but would give rows a sign where they have none.
    """
    size, counts = W.shape[1], counts.mean(axis=0)
    shared, own, mean = (
        (part**2).sum(axis=-1).mean(axis=0) for part in np.split(W, [-size - 1, -1], axis=-1)
    )
    rows, second, fourth = (counts @ scales[:, None] ** power for power in (0, 2, 4))
    gain = (rows * mean + second * shared) / 2 + fourth * own**2 / 4
    variance = rows * mean + second * (shared + own)
    is_trace = (gain < TRACE_GAIN) & (variance < TRACE_SHARE**2 * variance.max(axis=1, keepdims=True))
    return np.asarray(((W != 0).any(axis=-1).mean(axis=0) > 0.5) & ~is_trace)
