"""Which rows stand out, by name."""

import json

import numpy as np
import pandas as pd
import xarray as xr

from unsmear.arrays import Array
from unsmear.inference.ranks import top_count
from unsmear.summaries.of_vectors import one_value_a_row

# A table of the highest rows, or of the lowest, has this many. If there are at most three times as many in all,
# one table shows them all.
ENDS = 10
HEADINGS = {"posterior_mean": "estimate", "prob_top": "chance of top", "prob_false": "chance false"}


def are_ratios(rows: xr.Dataset) -> bool:
    """Whether the values are the logs of ratios, which a reader wants as ratios."""
    return bool(json.loads(rows.attrs.get("provenance", "{}")).get("ratios"))


def as_read(rows: xr.Dataset, values: Array | float) -> Array:
    """Values on the scale that the user gave them."""
    return np.asarray(np.exp(values) if are_ratios(rows) else values)


def in_order(rows: xr.Dataset) -> np.ndarray:
    """The places of the rows that are present, from the highest: by rank if there is one, or else by mean."""
    key = rows["rank"].values if "rank" in rows else -rows["posterior_mean"].values
    return np.argsort(key, kind="stable")[: np.count_nonzero(~np.isnan(key))]


def names_of(rows: xr.Dataset) -> list[str]:
    """Each row's label as one line of text."""
    labels = rows.indexes["obs"] if "obs" in rows.indexes else range(rows.sizes["obs"])
    texts = (", ".join(map(str, label)) if isinstance(label, tuple) else str(label) for label in labels)
    return [" ".join(text.split()) for text in texts]


def selection_fact(rows: xr.Dataset) -> dict[str, str]:
    """How many rows were selected and as what, if this is a selection."""
    if "selected" not in rows or "prob_false" not in rows or "claim" not in rows.attrs:
        return {}
    false, attrs = rows["prob_false"].values, rows.attrs
    chosen, present = rows["selected"].values.astype(bool), int(np.count_nonzero(~np.isnan(false)))
    if attrs["claim"] == "top":
        share = attrs["top"] < 1
        claim = (
            f"in the top {100 * attrs['top']:g}%"
            if share
            else f"in the top {top_count(attrs['top'], present):,}"
        )
    elif attrs["claim"] == "sign":
        null = f"{as_read(rows, attrs['null']):g}" if "null" in attrs else "their own nulls"
        higher = np.count_nonzero(rows["sign"].values[chosen] > 0)
        claim = f"on a known side of {null} ({higher:,} above, {chosen.sum() - higher:,} below)"
    else:
        claim = f"{attrs['claim']} {as_read(rows, attrs['threshold']):g}"
    expected = f"; about {false[chosen].sum():,.1f} of them are expected to be false" if chosen.any() else ""
    unit = "rows" if false.ndim == 1 else "values"
    rate = f"at a false discovery rate of {100 * attrs['fdr']:g}%"
    return {"Selected": f"{chosen.sum():,} of {present:,} {unit} are {claim}, {rate}{expected}"}


def selected_table(rows: xr.Dataset, most: int) -> dict[str, pd.DataFrame]:
    """The surest of the selected rows, under a title, if there are any."""
    rows = one_value_a_row(rows)
    if not selection_fact(rows) or not (chosen := np.flatnonzero(rows["selected"].values)).size:
        return {}
    surest = chosen[np.argsort(rows["prob_false"].values[chosen], kind="stable")]
    title = (
        "The selected rows, the surest first" if chosen.size <= most else f"The {most} surest selected rows"
    )
    return {title: _table(rows.isel(obs=surest[:most]))}


def ranked_tables(rows: xr.Dataset) -> dict[str, pd.DataFrame]:
    """The highest rows and the lowest, by title, or all of them if they are few."""
    if "posterior_mean" not in rows or rows["posterior_mean"].ndim > 1:
        return {}
    rows, order = rows.drop_vars("prob_false", errors="ignore"), in_order(rows)
    if order.size <= 3 * ENDS:
        return {"All the rows, from the highest": _table(rows.isel(obs=order))} if order.size else {}
    return {
        f"The {ENDS} highest rows": _table(rows.isel(obs=order[:ENDS])),
        f"The {ENDS} lowest rows": _table(rows.isel(obs=order[: -ENDS - 1 : -1])),
    }


def _table(rows: xr.Dataset) -> pd.DataFrame:
    level = f"{100 * rows.attrs['level']:g}%"
    values = {
        name: as_read(rows, rows[name].values)
        for name in ("observed", "null", "posterior_mean", "lower", "upper")
        if name in rows.variables
    }
    text = _alike(values)
    columns = {HEADINGS.get(name, name): text[name] for name in text if name not in ("lower", "upper")}
    if "lower" in text and "upper" in text:
        columns[f"{level} interval"] = [
            f"{a} to {b}" for a, b in zip(text["lower"], text["upper"], strict=True)
        ]
    if "rank" in rows:
        columns["expected rank"] = [f"{rank:,.1f}" for rank in rows["rank"].values]
    if "rank_lower" in rows and "rank_upper" in rows:
        ends = zip(rows["rank_lower"].values, rows["rank_upper"].values, strict=True)
        columns[f"{level} ranks"] = [f"{first:,.0f} to {last:,.0f}" for first, last in ends]
    if chance := next((name for name in ("prob_top", "prob_false") if name in rows), None):
        columns[HEADINGS[chance]] = [f"{value:.1%}" for value in rows[chance].values]
    return pd.DataFrame(columns, pd.Index(names_of(rows), name=rows.attrs.get("label", "row")))


def _alike(values: dict[str, Array]) -> dict[str, list[str]]:
    """The values as text, all with the decimals that give a typical interval's width two or three digits."""
    width = np.median(values["upper"] - values["lower"]) if {"lower", "upper"} <= values.keys() else 0
    decimals = 1 - int(np.floor(np.log10(width / 2))) if 0 < width < np.inf else None
    form = f".{max(decimals, 0)}f" if decimals is not None and -9 < decimals < 9 else ".5g"
    return {name: [f"{value:z{form}}" for value in column] for name, column in values.items()}
