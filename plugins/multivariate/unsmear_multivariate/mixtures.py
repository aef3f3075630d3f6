"""Mixtures of normals, with more and more components."""

import attrs
import numpy as np

from unsmear.toolkit import Array
from unsmear_multivariate.candidates import Candidate
from unsmear_multivariate.chain import Chain
from unsmear_multivariate.likelihoods import log_likelihoods
from unsmear_multivariate.starts import cluster_of, grouped, stacked, unstacked
from unsmear_multivariate.table import Table

FAMILY = "mixtures"
COUNTS = (1, 2, 3, 4, 6, 8, 11, 15, 20, 27, 36, 48)
# A mixture's prior weight falls as this power of its number of components, and by this much log for each free
# entry. They stand in for the cost of a spare cluster, which a short run barely shows.
PARSIMONY, ENTRY_COST = 4.0, 0.25
# Each cluster starts with this many rows. Segments of a curve have like shares, and so start with more.
PSEUDO_COUNT, SEGMENT_COUNT = 3.0, 6.0
BURN_IN, TRIAL_SWEEPS = 20, 20
PROPOSALS, BIRTH_SHARES = 16, (0.02, 0.1)
# In standard units. Rows beyond this get clusters of their own to start with.
FAR = 8.0
# A cluster may be the null if its mean square is under this share of an error's variance. So tight a cluster is
# unlikely to lie there by chance, so the mixture with the null gets this much more log prior weight.
NEAR_NULL, NULL_FAVOUR = 0.3, 8.0
# The sizes that one shape takes in the model for heavy tails.
TAIL_SCALES = np.array([0.5, 1, 2, 4, 8])


def smallest(table: Table, rng: np.random.Generator) -> list[Candidate]:
    """One normal, and two."""
    return [_tried(_started(table, count, rng), table) for count in COUNTS[:2]]


def larger(found: list[Candidate], rng: np.random.Generator, rival: float) -> list[Candidate]:
    """Adds components until that has twice failed to help, or is too slow to catch up with the `rival` score."""
    found, table, best = list(found), found[0].table, 0
    for step, count in enumerate(COUNTS[2:], 2):
        best = int(np.argmax([candidate.score for candidate in found]))
        if step > best + 2 or count > len(table):
            break
        if step > 3 and rival - found[best].score > found[best].score - found[-2].score:
            return found
        found.append(_tried(_grown(found[-1], count, rng), table))
    if best > 0:
        found.append(_tried(_started(table, 1, rng, TAIL_SCALES), table))
    if best > 1 and table.size > 1:
        found += [_segments(table, count, rng) for count in COUNTS[best + 1 : best + 3]]
    return found


def with_null(parent: Candidate) -> list[Candidate]:
    """The mixture with an exact null in place of its narrow clusters near there, if it has any."""
    table, chain = parent.table, parent.chain
    assert chain is not None
    _, location, cov = parent.draws.averaged()
    distance = ((location - table.frame.standard_null) ** 2 + np.einsum("kjj->kj", cov)) @ np.median(
        table.precision, axis=0
    )
    if len(chain.scales) > 1 or not (near := distance < NEAR_NULL * table.size).any() or near.all():
        return []
    nulled = attrs.evolve(chain.take(np.r_[near.argmax(), np.flatnonzero(~near)]), fixed=1)
    nulled.W[0, :, :-1], nulled.W[0, :, -1], nulled.mass[0] = (
        0,
        table.frame.standard_null,
        chain.mass[near].sum(),
    )
    found = _tried(nulled, table)
    return [attrs.evolve(found, penalty=found.penalty - NULL_FAVOUR)]


def _tried(chain: Chain, table: Table, entry_cost: float = ENTRY_COST) -> Candidate:
    chain.advance(table, BURN_IN)
    draws = chain.run(table, TRIAL_SWEEPS)
    penalty = PARSIMONY * np.log(chain.mass.size) + entry_cost * np.count_nonzero(chain.W)
    return Candidate(FAMILY, table, draws, float(penalty), chain)


def _segments(table: Table, count: int, rng: np.random.Generator) -> Candidate:
    """Clusters that are line segments, which suit true values along a curve."""
    chain = _started(table, count, rng)
    chain.W[:, :, 1:-1], chain.pseudo_counts[:] = 0, SEGMENT_COUNT
    return attrs.evolve(_tried(chain, table, entry_cost=0), is_thin=True)


def _started(table: Table, count: int, rng: np.random.Generator, scales: Array | None = None) -> Chain:
    scales = np.ones(1) if scales is None else scales
    is_far = (np.abs(table.x).max(axis=1) > FAR) & (count > 1)
    far_count = int(np.ceil((count - 1) * is_far.mean()))
    groups = [
        rows[group]
        for rows, own in ((np.flatnonzero(~is_far), count - far_count), (np.flatnonzero(is_far), far_count))
        if rows.size
        for group in grouped(np.arcsinh(table.x[rows] / FAR), own, rng)
    ]
    W = stacked([cluster_of(table, group) for group in groups])
    mass = np.outer([len(group) for group in groups], scales**-2.0)
    return Chain(
        W, mass / mass.sum(), np.full(mass.shape, PSEUDO_COUNT / len(scales) ** 2), scales, False, rng
    )


def _grown(parent: Candidate, count: int, rng: np.random.Generator) -> Chain:
    """With more clusters. Each is the most useful of some neighbourhoods, and of the worst explained rows."""
    table, chain = parent.table, parent.chain
    assert chain is not None
    clusters, mass, log_marginal = unstacked(chain.W), chain.mass[:, 0], chain.log_marginal(table)
    proposals = [cluster_of(table, np.argsort(log_marginal)[: max(len(table) // 30, 1)])]
    for row in rng.integers(len(table), size=PROPOSALS + count - len(clusters)):
        size = int(len(table) * rng.uniform(0.2, 1) / count)
        near = np.argpartition(((table.x - table.x[row]) ** 2).sum(axis=1), size)[: size + 1]
        proposals.append(cluster_of(table, near))
    log = log_likelihoods(stacked(proposals), chain.scales, table.pairs, table.entries)[:, 0]
    while len(clusters) < count:
        ratio = np.exp(np.clip(log - log_marginal, -30, 30, dtype=np.float32))
        gain = np.array([np.log(1 - share + share * ratio) @ table.weights for share in BIRTH_SHARES])
        choice, best = divmod(int(gain.argmax()), len(proposals))
        share = BIRTH_SHARES[choice]
        log_marginal = np.logaddexp(log_marginal + np.log1p(-share), log[best] + np.log(share))
        clusters, mass = [*clusters, proposals.pop(best)], np.r_[mass * (1 - share), share]
        log = np.delete(log, best, axis=0)
    return Chain(
        stacked(clusters), mass[:, None], np.full((count, 1), PSEUDO_COUNT), chain.scales, False, rng
    )
