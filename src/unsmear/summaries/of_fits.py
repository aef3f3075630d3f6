"""What a fit says about the true values, in words."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
import xarray as xr

from unsmear.arrays import weighted_quantile
from unsmear.results.schema import distribution_of, provenance_of, support_of
from unsmear.uncertainty.bins import SavedBins
from unsmear.uncertainty.description import expected_range

LEVELS = (0.05, 0.25, 0.75, 0.95)
NO_SPREAD = (
    "The data also fit no spread at all: every true value may be the same, with the differences between rows "
    "due to error alone."
)
# The user never typed these models' names, which say little on their own.
LEARNT_ERRORS = {
    "moderated": "normal errors whose sds were estimated",
    "growing": "errors that grow with the level",
}


def answer_facts(fit: xr.Dataset, described: xr.Dataset) -> dict[str, str]:
    """The quantities that were described, the quantiles, a new row's range and the rows' reliability."""
    law, level = distribution_of(fit), described.attrs["level"]
    ratios = bool(provenance_of(fit).get("ratios"))
    value = _ratio if ratios else partial(_number, scale=law.sd() or math.sqrt(float(fit["error_variance"])))

    def stated(name: str, as_text: Callable[[float], str] = value) -> str:
        row = described.sel(quantity=name)
        estimate, lower, upper = (as_text(float(row[end])) for end in ("estimate", "lower", "upper"))
        return estimate if np.isnan(row["lower"]) else f"{estimate} ({lower} to {upper})"

    mean, sd = stated("mean"), stated("sd", "{:.3g}".format)
    facts = (
        {"True ratios": f"geometric mean {mean}, sd of the logs {sd}"}
        if ratios
        else {"True values": f"mean {mean}, sd {sd}"}
    )
    for name in described["quantity"].values[2:].tolist():
        if name.startswith("share_"):
            side = name.removeprefix("share_")
            facts[f"Share {side} {value(described.attrs[side])}"] = stated(name, _percent)
        else:
            facts[name.replace("_", " ").capitalize()] = stated(name)
    quantiles = zip(LEVELS, law.quantile(LEVELS), strict=True)
    lower, upper = map(value, expected_range(fit, level))
    return facts | {
        **_atoms(fit, value),
        "Quantiles": ", ".join(f"{share:.0%}: {value(quantile)}" for share, quantile in quantiles),
        "A new row": f"its true value lies from {lower} to {upper}, with a chance of {_percent(level)}",
        **_reliability(fit, law.variance()),
    }


def answer_remarks(described: xr.Dataset) -> list[str]:
    """What the limits mean, and whether they allow no spread."""
    lowest_sd, level = float(described["lower"].sel(quantity="sd")), _percent(described.attrs["level"])
    if np.isnan(lowest_sd):
        return []
    if described.attrs["limits"] == "guaranteed":
        return [f"In brackets are {level} limits that hold for any distribution of true values."]
    return [f"In brackets are {level} limits.", *[NO_SPREAD] * (lowest_sd == 0)]


def errors_in_words(name: str) -> str:
    """An error model's name, as it reads in a sentence."""
    return LEARNT_ERRORS.get(name, f"{name} errors")


def _atoms(fit: xr.Dataset, as_text: Callable[[float], str]) -> dict[str, str]:
    """The shares at zero and at the bounds, where they stand out from a continuous remainder."""
    law = distribution_of(fit)
    if not law.mass[~law.is_atom].any():
        return {}
    places = sorted({0.0, *support_of(fit)})
    shares = {place: law.mass[law.is_atom & (law.lower == place)].sum() for place in places}
    return {
        f"Exactly {as_text(place)}": f"about {_percent(share)} of the true values"
        for place, share in shares.items()
        if share
    }


def _reliability(fit: xr.Dataset, variance: float) -> dict[str, str]:
    """The share of a row's variance that is real. It differs between rows as their errors do."""
    if not (bins := SavedBins.of(fit)):
        return {}
    errors = weighted_quantile(bins.resolution, bins.weights, np.array([0.5, 0.9, 0.1]))
    typical, vague, precise = (f"{share:.0%}" for share in variance / (variance + errors**2))
    others = "" if vague == precise else f" ({vague} for a vague row, {precise} for a precise one)"
    return {"Reliability": f"{typical} of a typical row's variance is real{others}"}


def _ratio(log: float) -> str:
    return f"{np.exp(min(log, 700)) if log < np.inf else log:.4g}"


def _percent(share: float) -> str:
    return f"{100 * round(share, 6):.3g}%"


def _number(value: float, scale: float) -> str:
    """Enough digits to show differences of a hundredth of `scale`, however far from zero."""
    above_scale = math.log10(abs(value) / scale) if 0 < abs(value) < math.inf and 0 < scale < math.inf else 0
    return f"{value:.{min(max(4, 3 + math.ceil(above_scale)), 16)}g}"
