"""The distribution of the true values of many rows together, where each row has the base moved and rescaled."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr

from unsmear.arrays import Array, weighted_quantile
from unsmear.model.pieces import Pieces, share_of_mass
from unsmear.model.standardising import Standardising
from unsmear.priors.ensemble import Ensemble

# The result is cut at these of its quantiles, and at this many even steps across its bulk.
SCORES, EVEN_STEPS = np.linspace(-5.5, 5.5, 111), 120


def pooled(
    base: Ensemble, maps: Sequence[tuple[Standardising, Array]], weights: Array, null: float
) -> Ensemble:
    """The pooled distribution for each draw of the base. The draws take turns among the `maps`.

    Each of those holds the rows' maps and their chances of being `null`. The rows have these `weights`.
    """
    weights, template = (
        weights / weights.sum(),
        Pieces(base.lower, base.upper, base.mass.mean(axis=0), base.tilt),
    )
    # An atom that every row leaves in one place stays an atom. Others are spread with the rest.
    atoms = np.flatnonzero(template.is_atom)
    images = np.hstack([mapping.true(base.lower[atoms, None]) for mapping, _ in maps])
    stays = np.ptp(images, axis=1) == 0
    moving = np.ones(len(template))
    moving[atoms[stays]] = 0
    places = np.r_[images[stays, 0], [null] * bool(maps[0][1].any())]
    edges = _edges(template, [mapping for mapping, _ in maps], weights, places)
    mass = np.zeros((len(base), edges.size - 1 + places.size))
    for turn, (mapping, share) in enumerate(maps):
        own, slab = base.mass[turn :: len(maps)], weights * (1 - share)
        below = _below(template, mapping.standard(edges[:, None]), slab)
        below[0], below[-1] = 0, slab.sum()
        at_null = np.full((len(own), places.size - stays.sum()), weights @ share)
        between = np.maximum((own * moving) @ np.diff(below, axis=0).T, 0)
        mass[turn :: len(maps)] = np.hstack([between, own[:, atoms[stays]] * slab.sum(), at_null])
    tilt = np.r_[_tilts(mass[:, : edges.size - 1].mean(axis=0), np.diff(edges)), 0 * places]
    return Ensemble.from_masses(
        np.r_[edges[:-1], places], np.r_[edges[1:], places], mass, tilt, origin=base.origin
    )


def _edges(base: Pieces, maps: list[Standardising], weights: Array, atoms: Array) -> Array:
    """Edges that follow the pooled mass, with one at each atom."""
    points = np.r_[base.ends[0], base.quantile(ndtr(SCORES)), base.ends[1]]
    theta = np.hstack([mapping.true(points[:, None]) for mapping in maps[:3]])
    chance = np.outer(np.r_[1e-12, np.exp(-(SCORES**2) / 2), 1e-12], np.resize(weights, theta.shape[1]))
    quantiles = weighted_quantile(theta.ravel(), chance.ravel(), np.r_[0.001, 0.999, ndtr(SCORES)])
    even = np.linspace(quantiles[0], quantiles[1], EVEN_STEPS)
    # Quantiles that lie closer than the even steps already do would only add noise.
    crowded = np.diff(quantiles[2:], append=np.inf) < (even[1] - even[0]) / 2
    tails = (quantiles[2:] < even[0]) | (quantiles[2:] > even[-1])
    return np.unique(np.r_[theta.min(), theta.max(), even, quantiles[2:][crowded | tails], atoms])


def _below(base: Pieces, u: Array, weights: Array) -> Array:
    """The weighted sum over rows of the share of each piece that lies below u, with shape (edge, piece)."""
    piece, share = base.locate(u)
    cell, size = piece + len(base) * np.arange(len(u))[:, None], len(u) * len(base)
    located, within = (
        np.bincount(cell.ravel(), (weights * part).ravel(), size).reshape(len(u), -1)
        for part in (np.ones_like(share), share_of_mass(share, base.tilt[piece]))
    )
    return np.asarray(weights.sum() - np.cumsum(located, axis=1) + within)


def _tilts(mass: Array, width: Array) -> Array:
    """Each piece's tilt, from the densities of its neighbours."""
    if mass.size < 2:
        return 0 * mass
    # Slopes go as one over the square of the unit, so they could overflow in the data's own.
    width = width / width[np.argmax(mass)]
    density = mass / width
    slopes = np.pad(2 * np.diff(density) / (width[1:] + width[:-1]), 1, mode="edge")
    # The gentler of the two slopes, and none at a peak, so that a jump is not overshot.
    slope = np.where(
        np.sign(slopes[1:]) == np.sign(slopes[:-1]),
        np.where(np.abs(slopes[1:]) < np.abs(slopes[:-1]), slopes[1:], slopes[:-1]),
        0,
    )
    return np.asarray(np.clip(slope * width / 2 / np.where(density > 0, density, np.inf), -1, 1))
