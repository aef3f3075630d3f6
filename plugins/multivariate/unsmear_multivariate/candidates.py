"""Fitted models, and their average."""

from collections.abc import Collection, Sequence
from typing import Self

import attrs
import numpy as np
from scipy.special import softmax

import unsmear
from unsmear.toolkit import Array, ComponentDraws
from unsmear_multivariate.chain import Chain, Draws
from unsmear_multivariate.table import Table

# Scores are noisy by about this much, so smaller differences should not settle the weights.
TEMPERATURE = 3.0
# A model with less weight is not worth its components.
LEAST_WEIGHT = 0.03
# Models are searched for on at most this many rows, and the good ones are then fitted to all.
SEARCH_ROWS = 10_000
FINAL_SWEEPS, SAVED_DRAWS = 120, 120
MOST_RUNS = 4


@attrs.frozen(eq=False)
class Candidate:
    """One model's draws. `chain` can make more, if the model has a sampler."""

    family: str
    table: Table
    draws: Draws
    penalty: float
    """Minus the log of the model's prior weight."""
    chain: Chain | None = None
    is_thin: bool = False
    """Whether its clusters lack any width in some direction. They then get as much as the data could not show."""

    @property
    def score(self) -> float:
        """The log-likelihood to expect of as many new rows, less the penalty."""
        return self.draws.score - self.penalty

    def finished(self, table: Table) -> Self:
        """After a longer run on all the rows, which is repeated while the likelihood still climbs."""
        if self.chain is None:
            return self
        if len(table) > len(self.table):
            self.chain.advance(table, FINAL_SWEEPS)
        for _ in range(MOST_RUNS):
            if not (draws := self.chain.run(table, FINAL_SWEEPS)).is_climbing:
                break
        return attrs.evolve(self, table=table, draws=draws)


def weights_of(candidates: Sequence[Candidate]) -> Array:
    """The models' shares of the average."""
    weights = softmax(np.array([candidate.score for candidate in candidates]) / TEMPERATURE)
    weights[weights < LEAST_WEIGHT * weights.max()] = 0
    return np.asarray(weights / weights.sum())


def average(candidates: Sequence[Candidate], families: Collection[str] = ()) -> unsmear.Estimate:
    """The mean of the models' draws, with some of the draws themselves."""
    shares = weights_of(candidates)
    used = [(share, candidate) for share, candidate in zip(shares, candidates, strict=True) if share]
    parts = []
    for share, candidate in used:
        mass, location, cov = candidate.draws.averaged()
        if candidate.is_thin:
            information = candidate.table.weights @ np.minimum(candidate.table.precision, 1e100) ** 2
            cov += np.diag(np.sqrt(2 / (information + 1)))
        parts.append((share * mass, *candidate.table.frame.restored(location, cov)))
    prior = unsmear.NormalComponents.from_normals(*map(np.concatenate, zip(*parts, strict=True)))
    drawn = [_saved(candidate, round(share * SAVED_DRAWS)) for share, candidate in used if candidate.chain]
    weights = {f"weight_{name}": float(sum(s for s, c in used if c.family == name)) for name in families}
    trouble = f"its sampler's likelihood was still rising after {MOST_RUNS} runs. Try another seed."
    return unsmear.Estimate(
        attrs.evolve(prior, draws=ComponentDraws.concatenate(drawn) if drawn else None),
        trouble=trouble if any(candidate.draws.is_climbing for _, candidate in used) else None,
        diagnostics=weights if len(weights) > 1 else {},
    )


def _saved(candidate: Candidate, count: int) -> ComponentDraws:
    draws = candidate.draws
    picked = np.linspace(0, len(draws.mass) - 1, max(count, 1)).round().astype(np.intp)
    W = draws.W[picked]
    location, cov = candidate.table.frame.restored(W[..., -1], W[..., :-1] @ W[..., :-1].mT)
    return ComponentDraws.from_scaled(draws.mass[picked], location, cov, draws.scales)
