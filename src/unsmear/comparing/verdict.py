"""A comparison as a table, and what it does and does not show."""

import numpy as np
import pandas as pd
import xarray as xr

from unsmear.results.schema import distribution_of, has_distribution, provenance_of

# A difference counts only if it passes this many standard errors, and this much log-likelihood.
CLEAR = 2.0
SCORES = (
    "later_loss",
    "later_difference",
    "later_difference_se",
    "cv_log_likelihood",
    "cv_difference",
    "cv_difference_se",
)


def comparison_table(comparison: xr.Dataset) -> pd.DataFrame:
    """One row for each estimator that gave a fit, the best first."""
    rows = {}
    for label, fit in fits_in(comparison).items():
        rows[label] = {
            **{name: float(fit[name]) for name in SCORES if name in fit},
            **_moments(fit),
            "converged": bool(fit["converged"]),
            "seconds": float(fit["seconds"]),
        }
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("estimator")
    by = "later_loss" if "later_loss" in comparison else "cv_log_likelihood"
    return table.sort_values(by, ascending=by == "later_loss", kind="stable") if rows else table


def _moments(fit: xr.Dataset) -> dict[str, float]:
    if "coordinate" in fit.dims:
        return {}
    if not has_distribution(fit):
        return {"mean": np.nan, "sd": np.nan}
    law = distribution_of(fit)
    return {"mean": law.mean() if abs(law.mean()) > 1e-9 * law.sd() else 0.0, "sd": law.sd()}


def fits_in(comparison: xr.Dataset) -> dict[str, xr.Dataset]:
    """The slices that are fits, by label."""
    labels = comparison["estimator"].values[comparison["status"].values == "ok"]
    return {str(label): comparison.sel(estimator=label) for label in labels}


def verdict(comparison: xr.Dataset) -> list[str]:
    """Sentences on which estimators the data can tell apart, and on any that gave no fit."""
    difference, se = comparison["cv_difference"].values, comparison["cv_difference_se"].values
    order = [j for j in np.argsort(-difference, kind="stable") if np.isfinite(difference[j])]
    labels = [str(label) for label in comparison["estimator"].values]
    behind = [labels[j] for j in order if -difference[j] > CLEAR * max(se[j], 1)]
    level = [labels[j] for j in order if labels[j] not in behind]
    sentences = _on_later(comparison) if "later_loss" in comparison else []
    if len(level) > 1:
        sentences.append(
            f"These data cannot tell {_listing(level)} apart. Held-out likelihood separates good estimates only "
            "weakly, so trust the features that they share."
        )
    elif behind:
        sentences.append(f"{level[0]} predicts held-out rows clearly better than the others.")
    if behind and len(level) > 1:
        sentences.append(f"Clearly worse at predicting held-out rows: {_listing(behind)}.")
    if rules := [label for label, fit in fits_in(comparison).items() if not has_distribution(fit)]:
        sentences.append(f"With no distribution, there is no held-out likelihood for {_listing(rules)}.")
    sentences += [
        f"{label} {status}"
        for label, status in zip(labels, comparison["status"].values, strict=True)
        if status != "ok"
    ]
    # Estimators repeat a note about the data, with their own figures, so only one of those that start alike is kept.
    notes = {
        note[:40]: (label, note)
        for label, fit in reversed(fits_in(comparison).items())
        for note in provenance_of(fit)["notes"]
    }
    return sentences + [f"{label}: {note}" for label, note in notes.values()]


def _on_later(comparison: xr.Dataset) -> list[str]:
    scored = comparison[["later_difference", "later_difference_se", "later_rows"]].to_dataframe().dropna()
    if len(scored) < 2:
        return []
    scored = scored.sort_values("later_difference", kind="stable")
    best, *level = map(str, scored.index[scored["later_difference"] <= CLEAR * scored["later_difference_se"]])
    rest = f", but cannot be told from {_listing(level)}" if level else ", and clearly so"
    return [f"{best} predicts the {scored['later_rows'].max():,.10g} later measurements best{rest}."]


def _listing(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
