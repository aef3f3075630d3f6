"""Divides rows into blocks, each with just those pieces of the prior that can matter to it."""

from collections.abc import Iterator

import numpy as np

from unsmear.arrays import Array, Indices, Mask, blocks, chunks
from unsmear.data.classes import log_classes
from unsmear.model.observations import Observations
from unsmear.model.pieces import Pieces

# Pieces are kept or left out in runs of this many, for this many neighbouring rows at a time.
RUN = 4
# If there would be more runs than this, a first look is at runs this many times as long.
MOST_RUNS, LONGER = 100, 8
ROWS_TOGETHER = 512
FEWEST_PIECES = 96
# Neighbours have resolutions within this factor.
ALIKE = 4
# A run is left out if it is surely this many log units lighter than another. That is 1e-11.
NEGLIGIBLE = 25.0
# Wide pieces are cut this far apart and this far out, in the rows' resolutions. Ever wider cuts follow.
STEP, REACH, TAIL_CUTS = 0.45, 4.5, 1.4 ** np.arange(16) - 1
MOST_CUTS = 600


def row_blocks(
    prior: Pieces, rows: Observations, null: float | None = None
) -> Iterator[tuple[Indices | slice, Pieces]]:
    """Pairs of some rows and their pieces. Each side of a `null` keeps its relative accuracy, however light."""
    if len(prior) < FEWEST_PIECES and prior.is_atom.all():
        yield from ((block, prior) for block in blocks(len(rows), len(prior)))
        return
    for near in neighbours(rows):
        some = rows.take(near)
        pieces = _cut_for(prior, some)
        sides = [np.arange(len(pieces))] if null is None else map(np.flatnonzero, sides_of(pieces, null))
        pieces = pieces.take(np.concatenate([_mattering(pieces, side, some) for side in sides if side.size]))
        yield from ((near[block], pieces) for block in blocks(near.size, len(pieces)))


def sides_of(prior: Pieces, null: float | None) -> Mask:
    """The pieces below, at and above the null, if there is one. None may straddle it."""
    if null is None:
        return np.empty((0, len(prior)), dtype=bool)
    below, above = prior.lower < null, prior.upper > null
    return np.array([below, ~below & ~above, above])


def cuts_around(rows: Observations, step: float) -> Array | None:
    """Cuts this far apart across these neighbours' likelihoods, if that takes few."""
    centre, reach = rows.centre, REACH * rows.resolution.max()
    low, high = centre.min() - reach, centre.max() + reach
    if not high - low < MOST_CUTS * step:
        return None
    return np.concatenate([low - reach * TAIL_CUTS, np.arange(low, high, step), high + reach * TAIL_CUTS])


def neighbours(rows: Observations) -> Iterator[Indices]:
    """Runs of rows that lie near each other. Vague ones go apart, as they would bring in all the pieces."""
    order = np.argsort(rows.centre)
    kind = np.zeros(len(rows))
    if len(rows) > ROWS_TOGETHER:
        kind = log_classes(rows.resolution[order], np.log(ALIKE))
    for each in np.unique(kind):
        alike = order[kind == each]
        yield from (alike[run] for run in chunks(alike.size, ROWS_TOGETHER))


def _mattering(prior: Pieces, pieces: Indices, rows: Observations, run: int = RUN) -> Indices:
    """Bounds each run's weight by the likelihood at its nearest and its farthest point."""
    if pieces.size > MOST_RUNS * run:
        pieces = _mattering(prior, pieces, rows, LONGER * run)
    first = np.arange(0, pieces.size, run)
    lower, upper = prior.lower[pieces[first]], np.maximum.reduceat(prior.upper[pieces], first)
    log_mass = np.log(np.add.reduceat(prior.mass[pieces], first))[:, None]
    at_most = (
        rows.error.log_likelihood(rows.x, np.clip(rows.centre, lower[:, None], upper[:, None])) + log_mass
    )
    at_least = np.minimum(rows.log_likelihood(lower), rows.log_likelihood(upper)) + log_mass
    matters = (at_most >= np.minimum(at_least.max(axis=0), at_most.max(axis=0)) - NEGLIGIBLE).any(axis=1)
    return np.compress(np.repeat(matters, run)[: pieces.size], pieces)


def _cut_for(prior: Pieces, rows: Observations) -> Pieces:
    """The same prior with wide pieces cut up, since many narrow ones integrate faster than one rough one."""
    step = STEP * rows.resolution.min()
    if prior.width.max() <= step or (cuts := cuts_around(rows, step)) is None:
        return prior
    return prior.split(cuts[prior.width[prior.locate(cuts)[0]] > step])
