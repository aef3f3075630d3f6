"""Puts a misfit into words: what was seen, and the call that would model it."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtr, stdtr

from unsmear.arrays import weighted_quantile
from unsmear.model.observations import Observations
from unsmear.model.precision import Precision
from unsmear.model.wrapped import unwrapped

# The sizes from which a misfit is refused. Too little spread reaches its own at 77% of the stated sd. A hole is
# refused early because its sign is unmistakable, and the harm is great.
GRAVE = {"hole": 0.008, "spread": 0.02, "other": 0.05}
GIVE_DF = " If the standard errors were estimated, give their degrees of freedom, as in Normal(sd=se, df=4)."
BY_CHANCE = (
    "The vague rows scatter less than their errors suggest and the precise rows more, "
    f"just as when standard errors vary by chance.{GIVE_DF}"
)
TOO_LITTLE = 0.85
# The shares of the rows that are called vague, or precise. At this chance, and among this many rows at least, they
# must scatter less than an error that is merely misstated by this share.
EXTREMES, SURE, FEWEST, MISSTATED = (0.15, 0.05, 0.02), 1e-4, 30, 0.08
# Shares of the rows: beyond the support by over two errors, and tied at one value.
OUTSIDE, PILED = 0.05, 0.03
# Thresholds of significance that are looked for, the width compared on each side, and the fall that marks one.
THRESHOLDS, BESIDE, FALL = (1.96, 1.645, 2.576, 3.0, 3.291, 5.451), 0.3, 0.5
# An end is sharp if this share of the rows lies within this many resolutions of it. Normal errors take over one.
AT_EDGE, SHARP = 0.05, 0.45
# Ties are isolated if this share of the rows have values that are seen this often, this many resolutions apart.
MOSTLY, OFTEN, APART = 0.9, 20, 2.0
# A standard error is a function of x if this share of the variance of its log is left, given x.
DETERMINED = 0.1
# A formula explains standard errors if dividing it out leaves this share of that variance.
STEADIER = 0.9
# Egger's test is for a meta-analysis, so for this many rows, and it is mentioned at this p-value.
FUNNEL_ROWS, FUNNEL_CHANCE = (8, 300), 0.005


class Symptom(NamedTuple):
    """What was seen, and the size from which it is refused: the log-likelihood that it costs each row."""

    message: str
    grave: float


def symptom(rows: Observations, worst: Observations, support: tuple[float, float]) -> Symptom:
    """The likeliest cause of a misfit, given the level of precision at which it is `worst`."""
    if found := outside(rows, support) or _counts(rows) or _pile(rows):
        return Symptom(found, GRAVE["other"])
    if found := _hole(rows):
        return Symptom(found, GRAVE["hole"])
    if found := _ties(rows) or _edge(rows):
        return Symptom(found, GRAVE["other"])
    if _scatter(worst) < TOO_LITTLE:
        return Symptom(
            f"The values have less spread than the errors alone would give: {_scatter(worst):.0%} of it. "
            f"Check the size of the error, and its units.{GIVE_DF * bool(rows.error.varying)}",
            GRAVE["spread"],
        )
    return Symptom(
        "The values have sharper peaks or gaps than errors of this size leave. "
        "Check the size of the error, and whether values were filled in, rounded (Rounded) or selected (Selected).",
        GRAVE["other"],
    )


def estimated_errors(few: Observations, rows: Observations) -> str | None:
    """The sign of standard errors that vary by chance: vague rows scatter too little, and precise ones far more.

    All the `rows` are looked at only if a `few` of them leave it possible.
    """
    if rows.error.name != "normal" or not rows.error.varying:
        return None
    vaguest = np.argpartition(few.resolution, -1 - len(few) // 40)[-1 - len(few) // 40 :]
    if len(few) < len(rows) and _scatter(few.take(vaguest)) > TOO_LITTLE + 0.2:
        return None
    sd = rows.resolution
    low, *highs = np.quantile(sd, [EXTREMES[0], *(1 - np.array(EXTREMES))])
    for high in highs:
        vague = rows.take(sd >= high)
        is_low = (
            vague.n >= FEWEST
            and chdtr(vague.n - 1, vague.n * (_scatter(vague) / (1 - MISSTATED)) ** 2) < SURE
        )
        if is_low and _scatter(rows.take(sd <= low)) > 1 + 3 * MISSTATED:
            return (
                f"The vague rows scatter too little, {_scatter(vague):.0%} as much as their errors alone would, "
                f"and the precise rows far more.{GIVE_DF}"
            )
    return None


def isolated_ties(rows: Observations) -> str | None:
    """The sign of uneven bins, for rows on no grid: nearly all are tied at a few values that lie errors apart."""
    values, tie = np.unique(rows.x, return_inverse=True)
    counts = np.bincount(tie, rows.weights)
    often = values[counts >= OFTEN]
    if (
        "additive" not in rows.error.traits
        or often.size < 2
        or counts[counts >= OFTEN].sum() < MOSTLY * rows.n
    ):
        return None
    return _ties(rows) if np.median(np.diff(often)) > APART * np.median(rows.resolution) else None


def is_computed_from_x(rows: Observations, precision: Precision) -> bool:
    """Whether the standard errors seem to come from the estimates. Rows of one precision then have like values."""
    if "additive" not in rows.error.traits:
        return False
    log = np.log(precision.values(rows))
    if np.mean(np.diff(log[np.argsort(rows.x)]) ** 2) / 2 < DETERMINED * log.var():
        return True
    formulas = precision.alternatives(rows)
    if any(formula.implies_counts(rows) for formula in formulas):
        return True
    # Selection too makes large estimates go with large errors, so only a far steadier quotient then counts.
    steadier = STEADIER / (4 if _hole(rows) else 1)
    return any(np.log(formula.values(rows)).var() < steadier * log.var() for formula in formulas)


def funnel(rows: Observations) -> str | None:
    """A note if vague rows lie clearly further from zero than precise ones, by the test of Egger et al. (1997)."""
    is_studies = FUNNEL_ROWS[0] <= rows.n == len(rows) <= FUNNEL_ROWS[1] and not rows.covariates
    if not (is_studies and "additive" in rows.error.traits and (precision := Precision.of(rows))):
        return None
    se = rows.resolution / np.median(rows.resolution)
    z, design = (rows.centre - np.median(rows.centre)) / rows.resolution, np.column_stack([se / se, 1 / se])
    inverse, df = np.linalg.pinv(design), len(rows) - 2
    residual = z - design @ (inverse @ z)
    t = inverse[0] @ z / np.sqrt(max(residual @ residual / df, 1e-12) * (inverse[0] @ inverse[0]))
    chance = 2 * stdtr(df, -abs(t))
    if chance > FUNNEL_CHANCE or t * np.median(rows.centre) <= 0:
        return None
    if rows.x.min() >= 0 and is_computed_from_x(rows, precision):
        return None
    return (
        f"Vague rows lie further from zero than precise ones (Egger's p = {chance:.1g}). Such a funnel suggests that "
        "results were selected for significance, and the mean is then exaggerated. Selected(error) models that."
    )


def _share(rows: Observations, which: np.ndarray) -> float:
    return float(rows.weights @ which / rows.n)


def outside(rows: Observations, support: tuple[float, float]) -> str | None:
    """The sign of a wrong support."""
    share = _share(rows, np.abs(rows.centre - np.clip(rows.centre, *support)) > 2 * rows.resolution)
    if share < OUTSIDE:
        return None
    return (
        f"{share:.0%} of the values lie well outside the support, ({support[0]:g}, {support[1]:g}). "
        "Check its units, or leave support out."
    )


def _counts(rows: Observations) -> str | None:
    if "counts" not in unwrapped(rows.error).traits:
        return None
    if rows.x.min() == 1 and _share(rows, rows.x == 1) > PILED:
        return "There are many ones but no zeros. If zeros go unseen, use Truncated(error, below=1)."
    top = rows.x.max()
    if _share(rows, rows.x == top) > 2 * _share(rows, rows.x == top - 1) > PILED and _scatter(rows) > 0.7:
        return (
            f"There is a pile at {top:g}. If it stands for that or more, use Censored(error, above={top:g})."
        )
    return "The counts have less spread, or sharper peaks, than chance alone would give. Check what they are out of."


def _pile(rows: Observations) -> str | None:
    values, tie = np.unique(rows.x, return_inverse=True)
    share = np.bincount(tie, rows.weights) / rows.n
    ends = {"below": (0, 1), "above": (-1, -2)} if values.size > 3 else {}
    piled = {side: end for side, (end, beside) in ends.items() if share[end] > max(PILED, 2 * share[beside])}
    if not piled:
        return None
    limits = ", ".join(f"{side}={float(values[end])!r}" for side, end in piled.items())
    return (
        f"There is a pile at a limit: {share[list(piled.values())].sum():.0%} of the values are at the very end. "
        f"If values beyond it were recorded as the limit, use Censored(error, {limits})."
    )


def _hole(rows: Observations) -> str | None:
    z = np.abs(rows.centre) / rows.resolution
    for threshold in THRESHOLDS:
        inside, beyond = (
            _share(rows, np.abs(z - threshold - side * BESIDE / 2) < BESIDE / 2) for side in (-1, 1)
        )
        further = _share(rows, np.abs(z - threshold - 1.5 * BESIDE) < BESIDE / 2)
        is_sure = (beyond - inside) * np.sqrt(rows.n) > 3 * np.sqrt(beyond + inside)
        # Rows that merely grow commoner away from zero go on doing so.
        is_jump = inside < FALL * beyond * min(beyond / max(further, 1e-9), 1)
        if beyond > PILED and is_sure and is_jump and np.unique(z).size > 20:
            odds = "" if _share(rows, z < threshold - 1e-6) else ", odds=0"
            return (
                f"There is a hole about zero: results within {threshold:g} standard errors of it are too few. "
                f"If significant results were favoured, use Selected(error, z={threshold:g}{odds})."
            )
    return None


def _ties(rows: Observations) -> str | None:
    count = np.unique(rows.x).size
    if count * 10 > rows.n or count == 1:
        return None
    return (
        f"There are only {count} distinct values, with less spread or sharper peaks than the errors alone would give. "
        "If they were rounded or binned, use Rounded(error, step=widths). Otherwise check the size of the error."
    )


def _edge(rows: Observations) -> str | None:
    low, high = weighted_quantile(rows.x, rows.weights, np.array([AT_EDGE, 1 - AT_EDGE]))
    reach = {"below": low - rows.x.min(), "above": rows.x.max() - high}
    # Errors that are stated too large make both ends look sharp, but the rows still thin out towards them.
    sharp = min(SHARP * np.median(rows.resolution), (high - low) / 10)
    ends = {"below": rows.x.min(), "above": rows.x.max()}
    limits = ", ".join(f"{side}=limit" for side in reach if reach[side] < sharp)
    if not limits:
        return None
    places = " and ".join(f"{ends[side]:.4g}" for side in reach if reach[side] < sharp)
    return (
        f"The values have a sharp edge at {places}, which the errors would have blurred. "
        f"If values beyond a limit were left out, use Truncated(error, {limits})."
    )


def _scatter(rows: Observations) -> float:
    """The root mean square of the rows' distances from their middle, in their own errors."""
    distance = (
        rows.centre - np.average(rows.centre, weights=rows.weights / rows.resolution**2)
    ) / rows.resolution
    return float(np.sqrt(np.average(np.minimum(distance**2, 36), weights=rows.weights)))
